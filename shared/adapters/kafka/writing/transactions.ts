import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { type Append, type Marker, markerNumber, type OnRepair } from '../../../engine/log.js';
import { HeadraceError } from '../../../errors.js';
import { codeOf, isTransient, outage } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import { byTopic, request } from '../protocol/requests.js';
import { writing } from './appender.js';
import { HangingTransactions } from './hanging.js';
import { offsetsOf, readMarker } from './markers.js';
import { Pace } from './pace.js';
import { type Queue, queuesOf } from './producer.js';
import { MAX_SESSIONS, type Session, SessionOpener } from './sessions.js';

const MAX_BUSY_POLLS = 100;

/**
 * Writes each outbox once. A marker moves only in a transaction of its writer's newest producer,
 * so a session whose marker is out of date has been fenced, and cannot commit.
 *
 * A session ends at its first failure. No request with an unknown outcome is repeated under the
 * same epoch, where a delayed copy could land in the next transaction.
 */
export class Transactions {
  readonly pace = new Pace();
  private readonly sessions = new LRUCache<string, Session>({ max: MAX_SESSIONS });
  private readonly running = new Map<string, Promise<number>>();
  private readonly hanging: HangingTransactions;
  private readonly opener: SessionOpener;

  constructor(private readonly cluster: Cluster) {
    this.hanging = new HangingTransactions(cluster);
    this.opener = new SessionOpener(cluster, this.hanging);
  }

  /** Calls for one writer take turns, since they would only fence one another. */
  async appendOnce(
    marker: Marker,
    appends: readonly Append[],
    onRepair: OnRepair = () => {},
  ): Promise<boolean> {
    const action = `${writing(appends.length > 0 ? appends : [marker])} as "${marker.writer}"`;
    const attempt = (): Promise<number> => {
      const queues = queuesOf(appends);
      return this.pace.inTurn(bytesOf(queues), () => this.attempt(marker, queues, onRepair));
    };
    const run = (): Promise<number> => this.cluster.retry(action, attempt);
    const turn = this.running.get(marker.writer)?.then(run, run) ?? run();
    this.running.set(marker.writer, turn);
    try {
      return markerNumber.showsWritten(await turn, marker);
    } finally {
      if (this.running.get(marker.writer) === turn) this.running.delete(marker.writer);
    }
  }

  /** Returns the marker's number, once it has reached this commit. */
  private async attempt(given: Marker, queues: Queue[], onRepair: OnRepair): Promise<number> {
    const { cluster, pace } = this;
    const kept = this.sessions.get(given.writer)?.kept;
    if (kept !== undefined && markerNumber.hasReached(kept, given)) return kept;
    // A missing topic is reported before there is a transaction to leave open.
    const [marker, leaders] = await Promise.all([
      this.placed(given, queues),
      cluster.byLeader(queues),
    ]);
    const throttleMs = (): number =>
      Math.max(0, ...leaders.map(([leader]) => leader.throttleMs('write')));
    // A throttle is waited out first, since the transaction's timeout would run meanwhile.
    if (throttleMs() > 0)
      await Promise.all(leaders.map(([leader]) => leader.outwaitThrottle('write')));

    const bytes = bytesOf(queues);
    const session = await this.takeSession(marker, bytes, onRepair);
    if (typeof session === 'number') return session;
    if (markerNumber.hasReached(session.kept, marker)) {
      this.sessions.set(marker.writer, session);
      return session.kept;
    }
    const began = Date.now();
    try {
      await this.transact(session, marker, queues);
    } finally {
      pace.wrote(bytes - bytesOf(queues), Date.now() - began, throttleMs());
    }
    const number = markerNumber.of(marker);
    this.sessions.set(marker.writer, { ...session, kept: number, isProven: true });
    return number;
  }

  /** The marker with every topic that is written, and with no spare topic if that is gone. */
  private async placed(marker: Marker, queues: readonly Queue[]): Promise<Marker> {
    const { topic, spareTopic = topic } = marker;
    const [, hasSpare] = await Promise.all([
      this.cluster.leaders(topic, 'last seen'),
      this.cluster.leaders(spareTopic, 'last seen').catch((error: unknown) => {
        if (!(error instanceof HeadraceError && error.code === 'NO_TOPIC')) throw error;
      }),
    ]);
    const outputs = [...new Set([...(marker.outputs ?? []), ...queues.map((each) => each.topic)])];
    return { ...marker, outputs, spareTopic: hasSpare ? spareTopic : undefined };
  }

  private async takeSession(
    marker: Marker,
    bytes: number,
    onRepair: OnRepair,
  ): Promise<Session | number> {
    const timeoutMs = this.pace.timeoutFor(bytes);
    const session = this.sessions.get(marker.writer);
    this.sessions.delete(marker.writer);
    if (session && session.timeoutMs >= timeoutMs) return session;
    try {
      return await whenFree(() => this.opener.open(marker, timeoutMs, onRepair));
    } catch (error) {
      const isTooLong = codeOf(error) === 'INVALID_TRANSACTION_TIMEOUT';
      if (!isTooLong || !this.pace.shortenFrom(timeoutMs)) throw error;
      return this.takeSession(marker, bytes, onRepair);
    }
  }

  private async transact(session: Session, marker: Marker, queues: Queue[]): Promise<void> {
    const { producer } = session;
    const coordinator = await this.cluster.coordinator('transaction', marker.writer);
    const group = await this.cluster.coordinator('group', marker.writer);
    const ids = { ...producer.identity, transactionalId: marker.writer, groupId: marker.writer };
    const end = (transactionResult: boolean): Promise<unknown> =>
      whenFree(() => coordinator.send(request('EndTxn', { ...ids, transactionResult })));

    try {
      // One request at a time: a broker has the coordinator verify each write, and fails it if another
      // request of the transaction is under way at either of them. That would abort the rest.
      if (queues.length > 0) {
        const topics = byTopic(queues, ({ partition }) => partition);
        await whenFree(() => coordinator.send(request('AddPartitionsToTxn', { ...ids, topics })));
      }
      await whenFree(() => coordinator.send(request('AddOffsetsToTxn', ids)));
      const topics = offsetsOf(marker, ids.producerId);
      await whenFree(() => group.send(request('TxnOffsetCommit', { ...ids, topics })));
      if (!session.isProven) {
        // Only the true coordinator can replicate a write, so what it then shows is the true marker.
        const { number } = await readMarker(group, marker, 'last committed');
        if (number > session.kept) throw outage(`Kafka gave an old marker for "${marker.writer}".`);
      }
      await producer.send(queues);
    } catch (error) {
      // A retry aborts by fencing. With none to come, readers would wait for the timeout.
      if (!isTransient(error)) await end(false).catch(() => {});
      throw error;
    }
    await end(true);
    // The commit is decided but not yet readable. Asked again, the coordinator answers once it is.
    await end(true);
    await this.hanging.requireNone(marker, producer.identity, queues);
  }
}

function bytesOf(queues: readonly Queue[]): number {
  const batches = queues.flatMap((queue) => queue.batches);
  return batches.reduce((sum, batch) => sum + batch.bytes.length, 0);
}

/** A coordinator refuses requests for the few milliseconds in which it finishes a transaction. */
async function whenFree<T>(attempt: () => Promise<T>): Promise<T> {
  for (let polls = 1; ; polls++) {
    try {
      return await attempt();
    } catch (error) {
      if (codeOf(error) !== 'CONCURRENT_TRANSACTIONS' || polls === MAX_BUSY_POLLS) throw error;
    }
    await sleep(Math.ceil(polls / 2));
  }
}
