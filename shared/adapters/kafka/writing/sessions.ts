import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { MARKER_LOST, type Marker, markerNumber, type OnRepair } from '../../../engine/log.js';
import { HeadraceError } from '../../../errors.js';
import type { Cluster } from '../network/cluster.js';
import { request } from '../protocol/requests.js';
import type { LastTransaction } from '../protocol/transaction-requests.js';
import type { ProducerIdentity } from '../types.js';
import type { Decision, HangingTransactions } from './hanging.js';
import { type KeptMarker, NO_MARKER, readMarker } from './markers.js';
import { Producer } from './producer.js';

export const MAX_SESSIONS = 2_000;
/** How long a rival's transaction is left to finish, before it is aborted. */
const RIVAL_WAIT_MS = 1_500;
const FIRST_POLL_MS = 10;
const CLOCK_SKEW_MS = 5_000;

/** A writer's producer, and its marker as read after all earlier producers were fenced. */
export interface Session {
  readonly producer: Producer;
  readonly timeoutMs: number;
  readonly kept: number;
  /** False until it has committed. A deposed coordinator may have given it an old marker. */
  readonly isProven: boolean;
}

/** Takes a writer over from whoever had it. */
export class SessionOpener {
  private readonly own = new LRUCache<string, ProducerIdentity>({ max: MAX_SESSIONS });

  constructor(
    private readonly cluster: Cluster,
    private readonly hanging: HangingTransactions,
  ) {}

  /** Only the marker's number, if that has plainly reached the commit: no one need then be fenced. */
  async open(marker: Marker, timeoutMs: number, onRepair: OnRepair): Promise<Session | number> {
    const { cluster, hanging } = this;
    const { writer } = marker;
    const [seen, last] = await this.outwaitRival(marker);
    // After a repair the producer is fenced, so that a rival's late repair meets no live records.
    const hadHung = await hanging.finishLast(marker, last, seen, onRepair);
    if (!hadHung && markerNumber.hasReached(seen.number, marker)) return seen.number;
    if (seen.number === NO_MARKER && mayHaveWritten(last, marker)) await this.requireKept(marker);

    const coordinator = await cluster.coordinator('transaction', writer);
    const { producerId, producerEpoch } = await coordinator.send(
      request('InitProducerId', { transactionalId: writer, transactionTimeout: timeoutMs }),
    );
    const identity = { producerId, producerEpoch };
    this.own.set(writer, identity);
    await hanging.finishAbort(marker, identity, onRepair);
    const { number: kept } = await this.read(marker, 'stable');
    return { producer: new Producer(cluster, identity, writer), timeoutMs, kept, isProven: false };
  }

  /** A consumer that does not use `read_committed` would see an aborted rival's records as repeats. */
  private async outwaitRival(marker: Marker): Promise<[KeptMarker, Decision]> {
    const began = Date.now();
    for (let pause = FIRST_POLL_MS; ; pause *= 2) {
      const [seen, last] = await Promise.all([
        this.read(marker, 'last committed'),
        this.hanging.lastTransaction(marker.writer),
      ]);
      const isAtWork = typeof last === 'object' && last.state === 'Ongoing';
      if (!isAtWork || this.isOwn(marker, last) || markerNumber.hasReached(seen.number, marker))
        return [seen, last];
      const left = Math.min(Number(last.startedAt), began) + RIVAL_WAIT_MS - Date.now();
      if (left <= 0) return [seen, last];
      await sleep(Math.min(pause, left));
    }
  }

  private isOwn({ writer }: Marker, { producerId, producerEpoch }: LastTransaction): boolean {
    const own = this.own.get(writer);
    return own?.producerId === producerId && own.producerEpoch === producerEpoch;
  }

  /** Read again, since the commit may have come just after the first read. */
  private async requireKept(marker: Marker): Promise<void> {
    if ((await this.read(marker, 'stable')).number !== NO_MARKER) return;
    const message = `The offsets of the group "${marker.writer}" have been deleted.`;
    throw new HeadraceError('stopped', MARKER_LOST, message);
  }

  private async read(marker: Marker, kind: 'stable' | 'last committed'): Promise<KeptMarker> {
    return readMarker(await this.cluster.coordinator('group', marker.writer), marker, kind);
  }
}

/** Whether the writer has committed a transaction that is recent enough to be this outbox's. */
function mayHaveWritten(last: Decision, { at }: Marker): boolean {
  if (at === undefined || typeof last !== 'object') return false;
  return last.state === 'CompleteCommit' && Number(last.startedAt) >= at - CLOCK_SKEW_MS;
}
