import type { Append } from '../engine/log.js';
import { HeadraceError, messageOf } from '../errors.js';
import { BatchWriter } from '../formats/batch-writer.js';
import { partitionOf } from '../formats/partitioner.js';
import type { Header } from '../formats/records.js';
import type { Topic } from '../plan/topic.js';
import { prepareToEncode, prepareToEncodeKeys } from '../plan/topic-codec.js';
import { encodeKeyFor } from '../plan/topic-keys.js';

/** A record to send. Only `value` is needed. */
export interface TestRecord {
  /** A `Uint8Array` is written as it is; anything else as the topic writes its keys. */
  readonly key?: unknown;
  /** Null is a tombstone. A `Uint8Array` is written as it is; anything else in the topic's format, unchecked. */
  readonly value: unknown;
  /** The record's timestamp. Default: the driver's wall clock. */
  readonly time?: number | string | Date | undefined;
  /** Default: by key, or in turn without one. */
  readonly partition?: number | undefined;
  readonly headers?: Readonly<Record<string, string | Uint8Array>> | undefined;
}

function isListOfObjects(given: unknown): boolean {
  return Array.isArray(given) && given.every((item) => typeof item === 'object' && item !== null);
}

/** Places records as a producer would. */
export class TestProducer {
  private turn = 0;

  constructor(
    private readonly topic: Topic,
    private readonly partitions: number,
  ) {}

  async appendsOf(records: readonly TestRecord[], now: number): Promise<Append[]> {
    const { topic, partitions } = this;
    const { name, format } = topic;
    if (!isListOfObjects(records)) {
      throw new HeadraceError(
        'usage',
        'BAD_RECORD',
        `Send "${name}" a list of records, such as [{ value }].`,
      );
    }
    if (records.some(({ value }) => value !== null && !(value instanceof Uint8Array)))
      await prepareToEncode(topic);
    else if (
      records.some(({ key }) => key !== undefined && key !== null && !(key instanceof Uint8Array))
    )
      await prepareToEncodeKeys(topic);
    const writers = Array.from({ length: partitions }, () => new BatchWriter());
    for (const [index, record] of records.entries()) {
      try {
        const { value, time = now, headers = {} } = record;
        const key = encodeKeyFor(topic, record.key);
        const partition =
          record.partition ??
          (key === null ? this.turn++ % partitions : partitionOf(key, partitions));
        const timestamp = typeof time === 'number' ? time : new Date(time).getTime();
        if (value === undefined)
          throw new Error('It has no "value". Send [{ value }], with null for a tombstone.');
        if (!writers[partition])
          throw new Error(`The topic has no partition ${partition}. Raise "partitions".`);
        if (!Number.isSafeInteger(timestamp))
          throw new Error('Its "time" is not epoch milliseconds, ISO text or a Date.');
        const payload =
          value === null || value instanceof Uint8Array ? value : format.encode(value, name);
        writers[partition].add(
          key,
          payload,
          timestamp,
          Object.entries(headers).map(([header, data]): Header => [header, Buffer.from(data)]),
        );
      } catch (error) {
        throw new HeadraceError(
          'usage',
          'BAD_RECORD',
          `Record ${index} for "${name}" cannot be sent. ${messageOf(error)}`,
        );
      }
    }
    return writers.map((writer, partition) => ({
      topic: name,
      partition,
      batches: writer.finish(),
    }));
  }
}
