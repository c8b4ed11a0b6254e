import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { HeadraceError } from '../../../errors.js';
import type { Request } from '../protocol/requests.js';
import type { KafkaConnection } from '../types.js';
import { Connection } from './connection.js';

/** Each has its own share of connections, so that a big read never delays a write or heartbeat. */
export type Lane = 'read' | 'write' | 'control';

const CONNECTIONS_PER_LANE = 6;
const MAX_ABANDONED = 8;

/** The connections to one broker, opened as concurrency demands and reused. */
export class Pool {
  private readonly all = new Set<Connection>();
  private readonly idle: Connection[] = [];
  private readonly abandoned = new Set<Connection>();
  private readonly lanes: Record<Lane, LimitFunction> = {
    read: pLimit(CONNECTIONS_PER_LANE),
    write: pLimit(CONNECTIONS_PER_LANE),
    control: pLimit(CONNECTIONS_PER_LANE),
  };
  /** A quota is for all of a client's connections, so the whole lane waits when one is told to. */
  private readonly throttledUntil: Record<Lane, number> = { read: 0, write: 0, control: 0 };
  private readonly closing = new AbortController();

  constructor(
    private readonly address: string,
    private readonly settings: KafkaConnection,
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  /** Nothing is sent once `signal` has aborted, however long the request had to queue. */
  send<T>(request: Request<T>, lane: Lane = 'control', signal?: AbortSignal): Promise<T> {
    return this.lanes[lane](async () => {
      if (this.throttleMs(lane) > 0) await this.outwaitThrottle(lane, signal);
      return this.use((connection) => {
        signal?.throwIfAborted();
        return this.exchange(connection, request, lane);
      });
    });
  }

  /** How much longer the broker has asked the lane to wait. */
  throttleMs(lane: Lane): number {
    return Math.max(this.throttledUntil[lane] - Date.now(), 0);
  }

  async outwaitThrottle(lane: Lane, signal?: AbortSignal): Promise<void> {
    while (this.throttleMs(lane) > 0) {
      const either = AbortSignal.any([this.closing.signal, ...(signal ? [signal] : [])]);
      await sleep(this.throttleMs(lane), undefined, { signal: either }).catch(() =>
        either.throwIfAborted(),
      );
    }
  }

  /**
   * For a request that the broker holds back. It takes no place in its lane. After `signal` aborts, a
   * few such requests are left to run out, which is cheaper than connecting and signing in again.
   */
  async hold<T>(request: Request<T>, lane: Lane, signal: AbortSignal): Promise<T> {
    await this.outwaitThrottle(lane, signal);
    return this.use(async (connection) => {
      signal.throwIfAborted();
      const abandon = (): void => {
        if (this.abandoned.size < MAX_ABANDONED) this.abandoned.add(connection);
        else connection.close();
      };
      signal.addEventListener('abort', abandon);
      try {
        return await this.exchange(connection, request, lane);
      } finally {
        signal.removeEventListener('abort', abandon);
        this.abandoned.delete(connection);
      }
    });
  }

  async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = this.takeIdle() ?? (await this.connect());
    try {
      return await work(connection);
    } finally {
      this.idle.push(connection);
    }
  }

  /** Fails every request, whether sent, queued or still to come. */
  close(reason: HeadraceError): void {
    this.closing.abort(reason);
    for (const connection of this.all) connection.close(reason);
  }

  private async exchange<T>(connection: Connection, request: Request<T>, lane: Lane): Promise<T> {
    const reply = await connection.send(request);
    this.throttledUntil[lane] = Math.max(this.throttledUntil[lane], connection.mutedUntil);
    return reply;
  }

  private takeIdle(): Connection | undefined {
    const { idle } = this;
    for (let place = idle.length - 1; place >= 0; place--) {
      if (idle[place]!.mutedUntil > Date.now()) continue;
      const connection = idle.splice(place, 1)[0]!;
      if (connection.isUsable) return connection;
      this.discard(connection);
    }
    return undefined;
  }

  private async connect(): Promise<Connection> {
    this.closing.signal.throwIfAborted();
    const connection = new Connection(this.address, this.settings);
    this.all.add(connection);
    try {
      await connection.open();
      return connection;
    } catch (error) {
      this.discard(connection);
      throw error;
    }
  }

  private discard(connection: Connection): void {
    connection.close();
    this.all.delete(connection);
  }
}

export function closedLog(): HeadraceError {
  return new HeadraceError('usage', 'LOG_CLOSED', 'The Kafka log was used after it was closed.');
}
