import type { Append, Bounds, Log, ReadLimit, ReadResult, TopicSpec } from '../../engine/log.js';
import { HeadraceError } from '../../errors.js';
import { type LogRecord, recordBytes } from '../../formats/records.js';
import { MAX_RECORD_BYTES } from '../../limits.js';
import { getOrCreate, groupBy } from '../../maps.js';
import { settleAll } from '../../promises.js';
import { explain, isNotFound, noHubs } from './failures.js';
import { type EventHubsConnection, Hub } from './hub.js';

export interface EventHubsOptions {
  /** The namespace that holds a topic's hub. */
  connectionOf(topic: string): EventHubsConnection;
  /**
   * The group to read through; `$Default` unless given. No trigger may use it, because a trigger's
   * receiver shuts every other out of its group.
   */
  readonly consumerGroup?: string | undefined;
}

/** Event Hubs over AMQP. Offsets are sequence numbers, and timestamps are enqueued times. */
export class EventHubsLog implements Log {
  private readonly hubs = new Map<string, Hub>();

  constructor(private readonly options: EventHubsOptions) {}

  async hasTransactions(): Promise<boolean> {
    return false;
  }

  describe(topic: string): ReturnType<Log['describe']> {
    return this.using(topic, async (hub) => {
      try {
        return { partitions: await hub.partitions(), maxRecordBytes: MAX_RECORD_BYTES };
      } catch (error) {
        if (isNotFound(error)) return undefined;
        throw error;
      }
    });
  }

  /** Only Azure's management API creates hubs, so this rejects if any is missing. */
  async createTopics(topics: readonly TopicSpec[]): Promise<void> {
    const found = await Promise.all(topics.map(({ name }) => this.describe(name)));
    const missing = topics.filter((_, index) => !found[index]);
    if (missing.length > 0) throw noHubs(missing.map(({ name }) => name));
  }

  bounds(topic: string): Promise<Bounds[]> {
    return this.using(topic, async (hub) => {
      const length = await hub.partitions();
      const states = await Promise.all(Array.from({ length }, (_, index) => hub.state(index)));
      return states.map(({ start, end }) => ({ start, end }));
    });
  }

  read(topic: string, partition: number, from: number, limit: ReadLimit): Promise<ReadResult> {
    return this.using(topic, async (hub) => {
      const { start, end } = await hub.state(partition);
      if (from < start || from >= end) return { start, end, records: [], next: from };

      const records: LogRecord[] = [];
      let bytes = 0;
      let next = from;
      const position = { sequenceNumber: from, isInclusive: true };
      await hub.receive(partition, position, Math.min(limit.records, end - from), (record) => {
        bytes += recordBytes(record.key, record.value, record.headers);
        next = Math.min(record.offset, end);
        if (next === end || (bytes > limit.bytes && records.length > 0)) return false;
        records.push(record);
        return ++next < end && records.length < limit.records;
      });

      // A receiver skips events that expired meanwhile without a word, just as it skips compacted ones.
      if (next - from > records.length) {
        const later = await hub.state(partition);
        if (from < later.start)
          return { start: later.start, end: later.end, records: [], next: from };
      }
      return { start, end, records, next };
    });
  }

  offsetAt(topic: string, partition: number, time: number): Promise<number> {
    return this.using(topic, async (hub) => {
      const { start, end, lastTime } = await hub.state(partition);
      if (start === end || lastTime < time) return end;
      let found = end;
      // The position is exclusive, and the service compares more finely than it reports.
      await hub.receive(partition, { enqueuedOn: Math.max(time - 1, 0) }, 1, (record) => {
        found = record.offset;
        return record.timestamp < time;
      });
      return found;
    });
  }

  /** Triggers keep their checkpoints in blob storage, out of this log's sight. */
  async groupOffsets(): Promise<(number | undefined)[]> {
    return [];
  }

  async append(appends: readonly Append[], signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    await settleAll(
      byPartition(appends).map(({ topic, partition, batches }) =>
        this.using(topic, (hub) => hub.send(partition, batches, signal)),
      ),
    );
  }

  async appendOnce(): Promise<boolean> {
    throw new HeadraceError(
      'usage',
      'NO_TRANSACTIONS',
      'Event Hubs has no transactions over AMQP.',
    );
  }

  async close(): Promise<void> {
    const hubs = [...this.hubs.values()];
    this.hubs.clear();
    await Promise.all(hubs.map((hub) => hub.close()));
  }

  private async using<T>(topic: string, work: (hub: Hub) => Promise<T>): Promise<T> {
    const sdk = await import('@azure/event-hubs');
    const { consumerGroup = '$Default' } = this.options;
    const connect = (): Hub => new Hub(sdk, topic, consumerGroup, this.options.connectionOf(topic));
    const hub = getOrCreate(this.hubs, topic, connect);
    try {
      return await work(hub);
    } catch (error) {
      throw explain(topic, error);
    }
  }
}

/** Joins the appends of each partition, so that none is sent after an earlier one has failed. */
function byPartition(appends: readonly Append[]): Append[] {
  return [...groupBy(appends, ({ topic, partition }) => `${partition}/${topic}`).values()]
    .map((group) => ({ ...group[0]!, batches: group.flatMap(({ batches }) => batches) }))
    .filter(({ batches }) => batches.length > 0);
}
