import type { Append, Bounds, Log, ReadLimit, ReadResult, TopicSpec } from '../../engine/log.js';
import { HeadraceError } from '../../errors.js';
import { groupBy } from '../../maps.js';
import { settleAll } from '../../promises.js';

/** Several logs as one, each with its own topics. Event Hubs Standard has ten hubs to a namespace. */
export class RoutedLog<L extends Log = Log> implements Log {
  constructor(
    readonly logs: readonly L[],
    private readonly placeOf: (topic: string) => number,
  ) {}

  logOf(topic: string): L {
    return this.logs[this.placeOf(topic)]!;
  }

  /** No transaction can span two brokers. */
  async hasTransactions(): Promise<boolean> {
    return false;
  }

  describe(topic: string): ReturnType<Log['describe']> {
    return this.logOf(topic).describe(topic);
  }

  createTopics(topics: readonly TopicSpec[]): Promise<void> {
    return this.share(
      topics,
      ({ name }) => name,
      (log, own) => log.createTopics(own),
    );
  }

  bounds(topic: string): Promise<Bounds[]> {
    return this.logOf(topic).bounds(topic);
  }

  read(topic: string, partition: number, from: number, limit: ReadLimit): Promise<ReadResult> {
    return this.logOf(topic).read(topic, partition, from, limit);
  }

  offsetAt(topic: string, partition: number, time: number): Promise<number> {
    return this.logOf(topic).offsetAt(topic, partition, time);
  }

  groupOffsets(group: string, topic: string): Promise<(number | undefined)[]> {
    return this.logOf(topic).groupOffsets(group, topic);
  }

  async append(appends: readonly Append[], signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    return this.share(
      appends,
      ({ topic }) => topic,
      (log, own) => log.append(own, signal),
    );
  }

  async appendOnce(): Promise<boolean> {
    throw new HeadraceError('usage', 'NO_TRANSACTIONS', 'A transaction cannot span namespaces.');
  }

  async close(): Promise<void> {
    await Promise.all(this.logs.map((log) => log.close()));
  }

  /** Gives each log its own items. Nothing is in flight when the caller hears of a failure. */
  private async share<T>(
    items: readonly T[],
    topicOf: (item: T) => string,
    work: (log: L, own: T[]) => Promise<void>,
  ): Promise<void> {
    const shares = groupBy(items, (item) => this.logOf(topicOf(item)));
    await settleAll([...shares].map(async ([log, own]) => work(log, own)));
  }
}
