import type { Append } from '../../engine/log.js';
import { HeadraceError } from '../../errors.js';
import { EmbeddedLog, TOPICS } from './embedded-log.js';
import { MemoryStorage, MemoryTable } from './memory-storage.js';

/** A deterministic log in memory, with controls for what an operator can do to a broker. */
export class MemoryLog extends EmbeddedLog<MemoryStorage> {
  private readonly transactions: boolean;
  private readonly committed = new MemoryTable<number>();

  constructor(options: { transactions?: boolean } = {}) {
    super(new MemoryStorage());
    this.transactions = options.transactions ?? true;
  }

  override async hasTransactions(): Promise<boolean> {
    return this.transactions;
  }

  /** As in Kafka, a marker is the offset of its writer's group on the first partition. */
  override async groupOffsets(group: string, topic: string): Promise<(number | undefined)[]> {
    return Array.from(
      { length: this.partitionsOf(topic) },
      (_, partition) =>
        this.committed.get(topic, `${partition}/${group}`) ??
        (partition === 0 ? this.markers.get(topic, group) : undefined),
    );
  }

  commitGroupOffset(group: string, topic: string, partition: number, offset: number): void {
    this.boundsOf(topic, partition);
    this.committed.put(topic, `${partition}/${group}`, offset);
  }

  /** As in Kafka, the offsets that groups and markers kept on the topic go with it. */
  deleteTopic(name: string): void {
    this.catalog.delete(TOPICS, name);
    this.storage.batches.deleteTopic(name);
    this.storage.table('bounds').deleteGroup(name);
    this.forgetMarkers(name);
    this.committed.deleteGroup(name);
  }

  /** Kafka does this to a marker that has not moved for a week. */
  forgetMarkers(topic: string): void {
    this.storage.table('markers').deleteGroup(topic);
  }

  addPartitions(name: string, total: number): void {
    this.catalog.put(TOPICS, name, Math.max(total, this.partitionsOf(name)));
  }

  /** Expires the records before `offset`, as retention does. */
  truncateBefore(name: string, partition: number, offset: number): void {
    const { start, end } = this.boundsOf(name, partition);
    this.setBounds(name, partition, { start: Math.min(Math.max(start, offset), end), end });
  }

  /** As in Kafka, a commit marker takes one offset in each partition that was written to. */
  protected override storeTransaction(appends: readonly Append[]): void {
    if (!this.transactions) {
      throw new HeadraceError('usage', 'NO_TRANSACTIONS', 'This log has no transactions.');
    }
    super.storeTransaction(appends);
    const marked = new Set<string>();
    for (const { topic, partition, batches } of appends) {
      const name = `${partition}/${topic}`;
      if (batches.length === 0 || marked.has(name)) continue;
      marked.add(name);
      const { start, end } = this.boundsOf(topic, partition);
      this.setBounds(topic, partition, { start, end: end + 1 });
    }
  }
}
