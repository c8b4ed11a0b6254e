import { isDeepStrictEqual } from 'node:util';
import type { Marker, OnRepair } from '../../../engine/log.js';
import { HeadraceError } from '../../../errors.js';
import { codeOf, isWithheld, outage } from '../failures.js';
import { type Cluster, partitionsOf } from '../network/cluster.js';
import type { Pool } from '../network/pool.js';
import { brokerError, type Versions } from '../protocol/kafkajs.js';
import {
  describesTransactions,
  endMarkerRequest,
  type LastTransaction,
  lastTransactionRequest,
  mayHang,
  type OpenTransaction,
  openTransactionsRequest,
} from '../protocol/transaction-requests.js';
import type { ProducerIdentity, TopicPartition } from '../types.js';
import { type KeptMarker, readMarker } from './markers.js';

const CONCURRENT_TRANSACTIONS = 51;
const OFFSETS_TOPIC = '__consumer_offsets';
/** Whether open records count, in each state in which no transaction is under way. */
const COMMITS: Readonly<Record<string, boolean>> = {
  CompleteCommit: true,
  CompleteAbort: false,
  Empty: false,
};

/** What the coordinator says of a writer's newest transaction, if it will say. */
export type Decision = LastTransaction | 'none' | 'hidden';

interface Ending {
  readonly producerId: string;
  readonly commits: boolean;
  /** Rejects if the writer has gone on meanwhile. */
  confirm(leader: Pool, open: OpenTransaction): Promise<void>;
}

/**
 * From 4.3 on, Kafka's coordinator skips the end marker of a partition that has no leader, and calls
 * the transaction complete (KAFKA-20734). The records then hang until their producer's next marker,
 * which may commit what was aborted, or abort what was committed. So a writer begins nothing while
 * a transaction of its own hangs, and ends it as the coordinator decided.
 */
export class HangingTransactions {
  private versions: Versions | undefined;

  constructor(private readonly cluster: Cluster) {}

  async lastTransaction(writer: string, informant?: Pool): Promise<Decision> {
    if (!(await this.brokerHas(describesTransactions))) return 'hidden';
    const coordinator = await this.cluster.coordinator('transaction', writer, informant);
    try {
      return (await coordinator.send(lastTransactionRequest(writer))) ?? 'none';
    } catch (error) {
      if (isWithheld(error)) return 'hidden';
      throw error;
    }
  }

  /**
   * Comes before a new producer, which erases the decision, and takes an epoch even if the repair
   * then fails. Returns whether anything hung.
   */
  async finishLast(
    marker: Marker,
    last: Decision,
    kept: KeptMarker,
    onRepair: OnRepair,
  ): Promise<boolean> {
    if (last === 'none' || !(await this.brokerHas(mayHang))) return false;
    if (last === 'hidden') {
      // What is open may have been committed, by the marker's producer. If not, it will time out.
      const scope = await this.scopeOf(marker);
      const [records, isUnstable] = await this.look(marker, kept.producerId, scope);
      if (records.length > 0 || isUnstable) throw undecided(marker);
      return false;
    }
    if (last.state === 'PrepareCommit') throw brokerError(CONCURRENT_TRANSACTIONS);
    const commits = COMMITS[last.state];
    if (commits === undefined) return false;
    // Open records may be those of the next transaction, and the coordinator may be a deposed one.
    // The broker that took the records knows the true one.
    const confirm = async (leader: Pool): Promise<void> => {
      if (!isDeepStrictEqual(await this.lastTransaction(marker.writer, leader), last))
        throw brokerError(CONCURRENT_TRANSACTIONS);
    };
    return this.endOpen(marker, { producerId: last.producerId, commits, confirm }, onRepair);
  }

  /** Comes after a new producer. Whatever earlier ones have left open was aborted. */
  async finishAbort(
    marker: Marker,
    { producerId, producerEpoch }: ProducerIdentity,
    onRepair: OnRepair,
  ): Promise<void> {
    if (!(await this.brokerHas(mayHang))) return;
    const confirm = async (_: Pool, open: OpenTransaction): Promise<void> => {
      if (open.producerEpoch >= producerEpoch) throw stillOpen(marker);
    };
    await this.endOpen(marker, { producerId, commits: false, confirm }, onRepair);
  }

  /** Comes after a commit. The retry that follows its failure finishes the commit. */
  async requireNone(
    marker: Marker,
    { producerId }: ProducerIdentity,
    written: readonly TopicPartition[],
  ): Promise<void> {
    if (!(await this.brokerHas(mayHang))) return;
    const [records, isUnstable] = await this.look(marker, producerId, written);
    if (records.length > 0 || isUnstable) throw stillOpen(marker);
  }

  private async brokerHas(trait: (versions: Versions) => boolean): Promise<boolean> {
    this.versions ??= await this.cluster.versions();
    return trait(this.versions);
  }

  private async endOpen(marker: Marker, ending: Ending, onRepair: OnRepair): Promise<boolean> {
    const { cluster } = this;
    const { producerId, commits } = ending;
    const [records, isUnstable] = await this.look(marker, producerId, await this.scopeOf(marker));
    try {
      const offsetsScope = isUnstable ? await this.partitionsOf([OFFSETS_TOPIC]) : [];
      for (const open of [
        ...records,
        ...(await this.openIn(offsetsScope, producerId, 'or fail')),
      ]) {
        const leader = await cluster.leader(open);
        await ending.confirm(leader, open);
        if (cluster.settings.repairsTransactions === false) throw turnedOff(marker, open, commits);
        await leader.send(endMarkerRequest(open, commits));
        onRepair({ topic: open.topic, partition: open.partition, commits });
      }
    } catch (error) {
      throw isWithheld(error) ? mayNotEnd(marker) : error;
    }
    return records.length > 0 || isUnstable;
  }

  /** The open records, and whether the marker is open. It takes no permission that writing does not. */
  private async look(
    marker: Marker,
    producerId: string | undefined,
    partitions: readonly TopicPartition[],
  ): Promise<[records: OpenTransaction[], isUnstable: boolean]> {
    const group = await this.cluster.coordinator('group', marker.writer);
    return Promise.all([
      producerId === undefined ? [] : this.openIn(partitions, producerId, 'if allowed'),
      readMarker(group, marker, 'stable').then(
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

  private scopeOf({ topic, outputs = [] }: Marker): Promise<TopicPartition[]> {
    return this.partitionsOf([topic, ...outputs]);
  }

  private async partitionsOf(topics: readonly string[]): Promise<TopicPartition[]> {
    const found = await this.cluster.lookUp([...new Set(topics)]);
    return [...found].flatMap(([topic, leaders]) => partitionsOf(topic, leaders));
  }
}

function stillOpen({ writer }: Marker): HeadraceError {
  return outage(`A transaction of "${writer}" is still open.`);
}

function undecided({ writer }: Marker): HeadraceError {
  return outage(
    `A transaction of "${writer}" is still open, and this user may not ask how it ended. It should time out. If this lasts, it is hanging (KAFKA-20734): allow this user DescribeTransactions, or run "headrace worker" for a moment as one that has it.`,
  );
}

function mayNotEnd(marker: Marker): HeadraceError {
  return hanging(
    marker,
    `this user may not end it. Nothing is lost. Give it Alter on the cluster and Read on "${OFFSETS_TOPIC}", or run "headrace worker" for a moment as a user that has them.`,
  );
}

function turnedOff(marker: Marker, open: TopicPartition, commits: boolean): HeadraceError {
  const decision = commits
    ? 'It was committed, so aborting it would lose its records.'
    : 'It was aborted, so "kafka-transactions.sh abort" is safe too.';
  return hanging(
    marker,
    `repairs are turned off. Nothing is lost. To end it in "${open.topic}" partition ${open.partition}, run "headrace worker" for a moment with HEADRACE_KAFKA_REPAIR_TRANSACTIONS=true. ${decision}`,
  );
}

/** An outage: a rival's open marker can look the same, and a rebuild must not give up the output. */
function hanging({ writer }: Marker, obstacle: string): HeadraceError {
  const message = `Kafka has left a transaction of "${writer}" hanging (KAFKA-20734), and ${obstacle}`;
  return new HeadraceError('outage', 'KAFKA_HANGING', message);
}
