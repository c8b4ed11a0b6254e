import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { type Append, type Marker, markerNumber } from '../../../engine/log.js';
import { settleAll } from '../../../promises.js';
import { codeOf, isTransient } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import { committedOffsets } from '../offsets.js';
import { byTopic, request } from '../protocol/requests.js';
import { stableOffsetRequest } from '../protocol/transaction-requests.js';
import { writing } from './appender.js';
import { HangingTransactions } from './hanging.js';
import { Producer, type Queue, queuesOf } from './producer.js';

/** How long a writer that died can hold up the readers of its partitions. */
const TRANSACTION_TIMEOUT_MS = 15_000;
/** A large outbox gets longer, or it could never be written over a slow link. */
const SLOW_BYTES_PER_MS = 1_000;
const MAX_SESSIONS = 2_000;
const MAX_BUSY_POLLS = 100;

/** A writer's producer, and its marker as read after all earlier producers were fenced. */
interface Session {
  readonly producer: Producer;
  readonly kept: number;
}

/**
 * Writes each outbox once. A marker moves only in a transaction of its writer's newest producer,
 * so a session whose marker is out of date has been fenced, and cannot commit.
 *
 * A session ends at its first failure. No request with an unknown outcome is repeated under the
 * same epoch, where a delayed copy could land in the next transaction.
 */
export class Transactions {
  private readonly sessions = new LRUCache<string, Session>({ max: MAX_SESSIONS });
  private readonly running = new Map<string, Promise<number>>();
  private readonly hanging: HangingTransactions;

  constructor(private readonly cluster: Cluster) {
    this.hanging = new HangingTransactions(cluster);
  }

  /** Calls for one writer take turns, since they would only fence one another. */
  async appendOnce(marker: Marker, appends: readonly Append[]): Promise<boolean> {
    const action = `${writing(appends.length > 0 ? appends : [marker])} as "${marker.writer}"`;
    const run = (): Promise<number> =>
      this.cluster.retry(action, () => this.attempt(marker, appends));
    const turn = this.running.get(marker.writer)?.then(run, run) ?? run();
    this.running.set(marker.writer, turn);
    try {
      return markerNumber.showsWritten(await turn, marker);
    } finally {
      if (this.running.get(marker.writer) === turn) this.running.delete(marker.writer);
    }
  }

  /** Returns the marker's number, once it has reached this commit. */
  private async attempt(marker: Marker, appends: readonly Append[]): Promise<number> {
    const queues = queuesOf(appends);
    // A missing topic is reported before there is a transaction to leave open.
    await this.cluster.byLeader([{ topic: marker.topic, partition: 0 }, ...queues]);
    const session =
      this.sessions.get(marker.writer) ?? (await whenFree(() => this.open(marker, queues)));
    if (typeof session === 'number') return session;
    const { producer } = session;
    let { kept } = session;
    this.sessions.delete(marker.writer);
    if (!markerNumber.hasReached(kept, marker)) {
      await this.transact(producer, marker, queues);
      kept = markerNumber.of(marker);
    }
    this.sessions.set(marker.writer, { producer, kept });
    return kept;
  }

  /** Only the marker's number, if that has plainly reached the commit: no one need then be fenced. */
  private async open(marker: Marker, queues: readonly Queue[]): Promise<Session | number> {
    const { writer, topic } = marker;
    const outputs = [...(marker.outputs ?? []), ...queues.map((queue) => queue.topic)];
    const [[seen], coordinator] = await Promise.all([
      committedOffsets(this.cluster, writer, [{ topic, partition: 0 }]),
      this.cluster.coordinator('transaction', writer),
    ]);
    // After a repair the producer is fenced, so that a rival's late repair meets no live records.
    const hadHung = await this.hanging.finishCommit({ ...marker, outputs });
    if (!hadHung && seen !== undefined && markerNumber.hasReached(seen, marker)) return seen;
    const fields = { transactionalId: writer, transactionTimeout: timeoutFor(queues) };
    const { producerId, producerEpoch } = await coordinator.send(request('InitProducerId', fields));
    await this.hanging.finishAbort({ ...marker, outputs }, { producerId, producerEpoch });
    const group = await this.cluster.coordinator('group', writer);
    const { responses } = await group.send(stableOffsetRequest(writer, topic));
    return {
      producer: new Producer(this.cluster, { producerId, producerEpoch }, writer),
      kept: Number(responses[0]!.partitions[0]!.offset),
    };
  }

  private async transact(producer: Producer, marker: Marker, queues: Queue[]): Promise<void> {
    const coordinator = await this.cluster.coordinator('transaction', marker.writer);
    const group = await this.cluster.coordinator('group', marker.writer);
    const ids = { ...producer.identity, transactionalId: marker.writer, groupId: marker.writer };
    const end = (transactionResult: boolean): Promise<unknown> =>
      whenFree(() => coordinator.send(request('EndTxn', { ...ids, transactionResult })));
    const moveMarker = async (): Promise<void> => {
      await whenFree(() => coordinator.send(request('AddOffsetsToTxn', ids)));
      const topics = [
        { topic: marker.topic, partitions: [{ partition: 0, offset: markerNumber.of(marker) }] },
      ];
      await whenFree(() => group.send(request('TxnOffsetCommit', { ...ids, topics })));
    };

    if (queues.length > 0) {
      const topics = byTopic(queues, ({ partition }) => partition);
      await whenFree(() => coordinator.send(request('AddPartitionsToTxn', { ...ids, topics })));
    }
    try {
      await settleAll([producer.send(queues), moveMarker()]);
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

function timeoutFor(queues: readonly Queue[]): number {
  const batches = queues.flatMap((queue) => queue.batches);
  const bytes = batches.reduce((sum, batch) => sum + batch.bytes.length, 0);
  return TRANSACTION_TIMEOUT_MS + Math.floor(bytes / SLOW_BYTES_PER_MS);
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
