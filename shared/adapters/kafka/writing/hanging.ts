import { isDeepStrictEqual } from 'node:util';
import type { Marker } from '../../../engine/log.js';
import { HeadraceError } from '../../../errors.js';
import { codeOf, outage } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import type { Pool } from '../network/pool.js';
import { brokerError } from '../protocol/kafkajs.js';
import {
  endMarkerRequest,
  lastTransactionRequest,
  mayHang,
  type OpenTransaction,
  openTransactionsRequest,
  stableOffsetRequest,
} from '../protocol/transaction-requests.js';
import type { ProducerIdentity, TopicPartition } from '../types.js';

const CONCURRENT_TRANSACTIONS = 51;
const OFFSETS_TOPIC = '__consumer_offsets';

/**
 * From 4.3 on, Kafka's coordinator skips the end marker of a partition that has no leader, and calls
 * the transaction complete (KAFKA-20734). The records then hang until their producer's next marker,
 * which may commit what was aborted, or abort what was committed. So a writer begins nothing while
 * a transaction of its own hangs, and ends it as the coordinator decided.
 */
export class HangingTransactions {
  private mayHang: boolean | undefined;

  constructor(private readonly cluster: Cluster) {}

  /** Comes before a new producer, which erases the decision. Returns whether any records hung. */
  async finishCommit(marker: Marker): Promise<boolean> {
    if (!(await this.isPossible())) return false;
    const { cluster } = this;
    const describe = async (informant?: Pool) =>
      (await cluster.coordinator('transaction', marker.writer, informant)).send(
        lastTransactionRequest(marker.writer),
      );
    const last = await describe();
    if (last?.state === 'PrepareCommit') throw brokerError(CONCURRENT_TRANSACTIONS);
    if (last?.state !== 'CompleteCommit') return false;
    // Open records may be those of the next transaction, and the coordinator may be a deposed one.
    // The broker that took the records knows the true one.
    return this.endOpen(marker, last.producerId, true, async (leader) => {
      if (!isDeepStrictEqual(await describe(leader), last))
        throw brokerError(CONCURRENT_TRANSACTIONS);
    });
  }

  /** Comes after a new producer. Whatever earlier ones have left open was aborted. */
  async finishAbort(
    marker: Marker,
    { producerId, producerEpoch }: ProducerIdentity,
  ): Promise<void> {
    if (!(await this.isPossible())) return;
    await this.endOpen(marker, producerId, false, async (_, open) => {
      if (open.producerEpoch >= producerEpoch) throw stillOpen(marker);
    });
  }

  /** Comes after a commit. The retry that follows its failure finishes the commit. */
  async requireNone(
    marker: Marker,
    { producerId }: ProducerIdentity,
    written: readonly TopicPartition[],
  ): Promise<void> {
    if (!(await this.isPossible())) return;
    const [records, isUnstable] = await this.look(marker, producerId, written);
    if (records.length > 0 || isUnstable) throw stillOpen(marker);
  }

  private async isPossible(): Promise<boolean> {
    this.mayHang ??= mayHang(await this.cluster.versions());
    return this.mayHang;
  }

  /** `confirm` rejects if the writer has gone on meanwhile. */
  private async endOpen(
    marker: Marker,
    producerId: string,
    commits: boolean,
    confirm: (leader: Pool, open: OpenTransaction) => Promise<void>,
  ): Promise<boolean> {
    const scope = await this.partitionsOf([marker.topic, ...(marker.outputs ?? [])]);
    const [records, isUnstable] = await this.look(marker, producerId, scope);
    try {
      const offsetsScope = isUnstable ? await this.partitionsOf([OFFSETS_TOPIC]) : [];
      for (const open of [
        ...records,
        ...(await this.openIn(offsetsScope, producerId, 'or fail')),
      ]) {
        const leader = await this.cluster.leader(open);
        await confirm(leader, open);
        await leader.send(endMarkerRequest(open, commits));
      }
    } catch (error) {
      throw codeOf(error)?.endsWith('AUTHORIZATION_FAILED') ? mayNotEnd(marker) : error;
    }
    return records.length > 0 || isUnstable;
  }

  /** The open records, and whether the marker is open. It takes no permission that writing does not. */
  private async look(
    { writer, topic }: Marker,
    producerId: string,
    partitions: readonly TopicPartition[],
  ): Promise<[records: OpenTransaction[], isUnstable: boolean]> {
    const group = await this.cluster.coordinator('group', writer);
    return Promise.all([
      this.openIn(partitions, producerId, 'if allowed'),
      group.send(stableOffsetRequest(writer, topic)).then(
        () => false,
        (error: unknown) => codeOf(error) === 'UNSTABLE_OFFSET_COMMIT' || Promise.reject(error),
      ),
    ]);
  }

  private async openIn(
    partitions: readonly TopicPartition[],
    producerId: string,
    access: 'if allowed' | 'or fail',
  ): Promise<OpenTransaction[]> {
    const replies = (await this.cluster.byLeader(partitions)).map(([leader, led]) =>
      leader.send(openTransactionsRequest(led, access)),
    );
    return (await Promise.all(replies)).flat().filter((open) => open.producerId === producerId);
  }

  private async partitionsOf(topics: readonly string[]): Promise<TopicPartition[]> {
    const found = await this.cluster.lookUp([...new Set(topics)]);
    return [...found].flatMap(([topic, leaders]) =>
      leaders.map((_, partition) => ({ topic, partition })),
    );
  }
}

function stillOpen({ writer }: Marker): HeadraceError {
  return outage(`A transaction of "${writer}" is still open.`);
}

/** An outage: a rival's open marker can look the same, and a rebuild must not give up the output. */
function mayNotEnd({ writer }: Marker): HeadraceError {
  return new HeadraceError(
    'outage',
    'KAFKA_HANGING',
    `Kafka has left a transaction of "${writer}" hanging (KAFKA-20734), and this user may not end it. Nothing is lost. Give it Alter on the cluster and Read on "${OFFSETS_TOPIC}", or run "headrace worker" for a moment as a user that has them.`,
  );
}
