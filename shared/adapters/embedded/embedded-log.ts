import type {
  Append,
  Bounds,
  Fetch,
  Log,
  Marker,
  ReadLimit,
  ReadResult,
  TopicSpec,
} from '../../engine/log.js';
import { markerNumber } from '../../engine/log.js';
import { HeadraceError } from '../../errors.js';
import { readBatch } from '../../formats/batch-reader.js';
import { type LogRecord, sizeOf } from '../../formats/records.js';
import { MAX_RECORD_BYTES } from '../../limits.js';
import type { Storage, Table } from './storage.js';

/** The catalog's group of partition counts, by topic. */
export const TOPICS = 'topics';

const EMPTY: Bounds = { start: 0, end: 0 };

/** A log that keeps whole batches in a `Storage`. It accepts records of any size. */
export class EmbeddedLog<S extends Storage = Storage> implements Log {
  protected readonly catalog: Table<number>;
  private readonly partitionBounds: Table<Bounds>;
  protected readonly markers: Table<number>;

  constructor(protected readonly storage: S) {
    this.catalog = storage.table('catalog');
    this.partitionBounds = storage.table('bounds');
    this.markers = storage.table('markers');
  }

  async hasTransactions(): Promise<boolean> {
    return true;
  }

  async describe(topic: string): ReturnType<Log['describe']> {
    const partitions = this.storage.read(() => this.catalog.get(TOPICS, topic));
    return partitions === undefined ? undefined : { partitions, maxRecordBytes: MAX_RECORD_BYTES };
  }

  createTopics(topics: readonly TopicSpec[]): Promise<void> {
    return this.storage.write(() => {
      for (const { name, partitions } of topics) {
        if (this.catalog.get(TOPICS, name) === undefined)
          this.catalog.put(TOPICS, name, partitions);
      }
    });
  }

  /** Gives a topic at least this many partitions. A broker's operator would do this by other means. */
  growTopic(name: string, partitions: number): Promise<void> {
    return this.storage.write(() =>
      this.catalog.put(TOPICS, name, Math.max(partitions, this.partitionsOf(name))),
    );
  }

  async bounds(topic: string): Promise<Bounds[]> {
    return this.storage.read(() =>
      Array.from({ length: this.partitionsOf(topic) }, (_, index) => this.boundsOf(topic, index)),
    );
  }

  async read(
    topic: string,
    partition: number,
    from: number,
    limit: ReadLimit,
  ): Promise<ReadResult> {
    return this.storage.read(() => {
      const { start, end } = this.boundsOf(topic, partition);
      const records: LogRecord[] = [];
      if (from < start || from >= end) return { start, end, records, next: from };

      let bytes = 0;
      for (const batch of this.storage.batches.from(topic, partition, from)) {
        // One record past the limit says where to go on.
        const wanted = limit.records - records.length + 1;
        for (const record of readBatch(batch, batch.baseOffset, from, wanted)) {
          bytes += sizeOf(record);
          if (records.length >= limit.records || (bytes > limit.bytes && records.length > 0)) {
            return { start, end, records, next: record.offset };
          }
          records.push(record);
        }
      }
      return { start, end, records, next: end };
    });
  }

  async readAhead(topic: string, partition: number, from: number, page: ReadLimit): Promise<Fetch> {
    return () => this.read(topic, partition, from, page);
  }

  async offsetAt(topic: string, partition: number, time: number): Promise<number> {
    return this.storage.read(() => {
      const { start, end } = this.boundsOf(topic, partition);
      for (const batch of this.storage.batches.from(topic, partition, start)) {
        if (batch.maxTime < time) continue;
        const found = readBatch(batch, batch.baseOffset, start).find((r) => r.timestamp >= time);
        if (found) return found.offset;
      }
      return end;
    });
  }

  async groupOffsets(_group: string, _topic: string): Promise<(number | undefined)[]> {
    return [];
  }

  async append(appends: readonly Append[], signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    await this.storage.write(() => this.store(appends));
  }

  appendOnce(marker: Marker, appends: readonly Append[]): Promise<boolean> {
    return this.storage.write(() => {
      this.partitionsOf(marker.topic);
      const kept = this.markers.get(marker.topic, marker.writer) ?? -1;
      if (markerNumber.hasReached(kept, marker)) return markerNumber.showsWritten(kept, marker);
      this.storeTransaction(appends);
      this.markers.put(marker.topic, marker.writer, markerNumber.of(marker));
      return !marker.isVoid;
    });
  }

  /** The storage belongs to whoever opened it. */
  async close(): Promise<void> {}

  protected storeTransaction(appends: readonly Append[]): void {
    this.store(appends);
  }

  protected partitionsOf(topic: string): number {
    const partitions = this.catalog.get(TOPICS, topic);
    if (partitions !== undefined) return partitions;
    throw new HeadraceError('usage', 'NO_TOPIC', `There is no topic "${topic}". Create it first.`);
  }

  protected boundsOf(topic: string, partition: number): Bounds {
    const partitions = this.partitionsOf(topic);
    if (!Number.isInteger(partition) || partition < 0 || partition >= partitions) {
      throw new HeadraceError(
        'usage',
        'NO_TOPIC',
        `Topic "${topic}" has no partition ${partition}. Use one from 0 to ${partitions - 1}.`,
      );
    }
    return this.partitionBounds.get(topic, String(partition)) ?? EMPTY;
  }

  protected setBounds(topic: string, partition: number, bounds: Bounds): void {
    this.partitionBounds.put(topic, String(partition), bounds);
  }

  private store(appends: readonly Append[]): void {
    // A missing partition must be found before anything is written.
    for (const { topic, partition } of appends) this.boundsOf(topic, partition);
    for (const { topic, partition, batches } of appends) {
      let { start, end } = this.boundsOf(topic, partition);
      for (const { count, baseTime, maxTime, bytes } of batches) {
        const batch = { baseOffset: end, count, baseTime, maxTime, bytes };
        this.storage.batches.add(topic, partition, batch);
        end += count;
      }
      this.setBounds(topic, partition, { start, end });
    }
  }
}
