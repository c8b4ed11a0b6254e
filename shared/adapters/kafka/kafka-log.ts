import type {
  Append,
  Bounds,
  Fetch,
  Log,
  Marker,
  OnRepair,
  ReadLimit,
  ReadResult,
  TopicSpec,
} from '../../engine/log.js';
import { Membership } from './groups/membership.js';
import { Cluster, partitionsOf } from './network/cluster.js';
import { commitOffsets, committedOffsets, offsetAt, topicBounds } from './offsets.js';
import { Reader } from './reading/reader.js';
import { createTopics, describeTopic } from './topics.js';
import type {
  GroupMember,
  GroupOptions,
  KafkaConnection,
  Position,
  TopicPartition,
} from './types.js';
import { Appender } from './writing/appender.js';
import { Transactions } from './writing/transactions.js';

/** Kafka as a log. It connects on first use, and reads only committed records. */
export class KafkaLog implements Log {
  readonly #cluster: Cluster;
  readonly #reader: Reader;
  readonly #appender: Appender;
  readonly #transactions: Transactions;
  readonly #members: Membership[] = [];

  // The fields are private at run time too, so that printing a log shows no credentials.
  constructor(connection: KafkaConnection) {
    this.#cluster = new Cluster(connection);
    this.#reader = new Reader(this.#cluster);
    this.#appender = new Appender(this.#cluster);
    this.#transactions = new Transactions(this.#cluster);
  }

  hasTransactions(): Promise<boolean> {
    return this.#cluster.retry('say what it offers', () => this.#cluster.usesTransactions());
  }

  describe(topic: string): ReturnType<Log['describe']> {
    return this.#cluster.retry(`describe "${topic}"`, () => describeTopic(this.#cluster, topic));
  }

  createTopics(topics: readonly TopicSpec[]): Promise<void> {
    return createTopics(this.#cluster, topics);
  }

  bounds(topic: string): Promise<Bounds[]> {
    const action = `list the offsets of "${topic}"`;
    return this.#cluster.retry(action, () => topicBounds(this.#cluster, topic));
  }

  read(topic: string, partition: number, from: number, limit: ReadLimit): Promise<ReadResult> {
    return this.#reader.read({ topic, partition }, from, limit);
  }

  readAhead(
    topic: string,
    partition: number,
    from: number,
    page: ReadLimit,
    limit: ReadLimit,
  ): Promise<Fetch> {
    return this.#reader.readAhead({ topic, partition }, from, page, limit);
  }

  offsetAt(topic: string, partition: number, time: number): Promise<number> {
    const action = `search "${topic}" by time`;
    return this.#cluster.retry(action, () => offsetAt(this.#cluster, { topic, partition }, time));
  }

  groupOffsets(group: string, topic: string): Promise<(number | undefined)[]> {
    return this.#cluster.retry(`read the offsets of the group "${group}"`, async () =>
      committedOffsets(
        this.#cluster,
        group,
        partitionsOf(topic, await this.#cluster.leaders(topic, 'now')),
      ),
    );
  }

  /** Publishes progress for lag monitors. It leaves alone a group that has members of its own. */
  commitOffsets(group: string, positions: readonly Position[]): Promise<void> {
    const action = `commit offsets of the group "${group}"`;
    return this.#cluster.retry(action, () => commitOffsets(this.#cluster, group, positions));
  }

  append(appends: readonly Append[], signal?: AbortSignal): Promise<void> {
    return this.#appender.append(appends, signal);
  }

  appendOnce(marker: Marker, appends: readonly Append[], onRepair?: OnRepair): Promise<boolean> {
    return this.#transactions.appendOnce(marker, appends, onRepair);
  }

  get transactionBytes(): number {
    return this.#transactions.pace.allowance;
  }

  /**
   * Joins a consumer group, and returns once `onAssigned` has had the first share. From then on
   * the member rejoins by itself after any failure, until it leaves.
   */
  async joinGroup(options: GroupOptions): Promise<GroupMember> {
    const member = new Membership(this.#cluster, options);
    this.#members.push(member);
    await member.start();
    return member;
  }

  /**
   * Waits until a read from one of the positions would get further, or find it out of bounds, and
   * names those partitions. Returns none after `maxWaitMs`, or once `signal` aborts.
   */
  waitForRecords(
    positions: readonly Position[],
    maxWaitMs: number,
    signal?: AbortSignal,
  ): Promise<TopicPartition[]> {
    return this.#reader.wait(positions, maxWaitMs, signal);
  }

  async close(): Promise<void> {
    await Promise.all(this.#members.map((member) => member.leave()));
    this.#cluster.close();
  }
}
