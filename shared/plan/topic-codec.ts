import type { ZodType } from 'zod';
import { ChangeRecord } from '../formats/change.js';
import { changed, decodeValueOf, isTombstone, type LogRecord } from '../formats/records.js';
import { check } from '../formats/schema.js';
import { hasPart, isTransform } from '../formats/schema-parts.js';
import { decodeChange } from './change-codec.js';
import type { Topic } from './topic.js';
import { keyOfRecord } from './topic-keys.js';

export { encodeRecordKey } from './topic-keys.js';

export interface Decoded {
  readonly key: unknown;
  /** Null for a tombstone or a delete. */
  readonly value: unknown;
  readonly time: number;
}

/** Fetches what `decodeRecord` needs for these records, such as their schemas. */
export async function prepareToDecode(
  topic: Topic,
  records: readonly Pick<LogRecord, 'key' | 'value' | 'headers'>[],
): Promise<void> {
  const { format, keyFormat = format } = topic;
  if (!format.prepareToDecode && !keyFormat.prepareToDecode) return;
  const framed = records.map((record) => withSchemaIds(topic, record as LogRecord));
  await format.prepareToDecode?.(framed.map(({ value }) => value));
  await keyFormat.prepareToDecode?.(
    framed.map(({ key }) => key),
    'key',
  );
}

/** The same for `valueEncoder` and `encodeKeyFor`. */
export async function prepareToEncode(topic: Topic): Promise<void> {
  await topic.format.prepareToEncode?.(topic.name);
  await prepareToEncodeKeys(topic);
}

export async function prepareToEncodeKeys({ name, format, keyFormat }: Topic): Promise<void> {
  if (keyFormat) await keyFormat.prepareToEncode?.(name);
  else if (format.encodeKey) await format.prepareToEncode?.(name, 'key');
}

/** Throws a `Refusal`, or whatever the topic's own functions throw. */
export function decodeRecord(topic: Topic, logged: LogRecord): Decoded {
  const record = withSchemaIds(topic, logged);
  if (topic.format.changes) {
    // Only a source completes changes. Other readers see them as they were written.
    const change = logged instanceof ChangeRecord ? logged : changeRecordOf(topic, logged).read();
    return decodeChange(topic, change, () => keyOfRecord(topic, logged, record.key));
  }
  const hasValue = !isTombstone(record);
  const payload = hasValue ? decodeValueOf(record, topic.format) : null;
  const exact =
    hasValue && topic.takesDigits ? topic.format.decodeDigits?.(record.value!) : undefined;
  const row = hasValue ? check(topic.schema, payload, 'value', exact) : null;
  if (row === null || row === undefined) {
    return {
      key: topic.keyOf ? null : keyOfRecord(topic, logged, record.key),
      value: null,
      time: record.timestamp,
    };
  }
  return {
    key: topic.keyOf ? (topic.keyOf(row) ?? null) : keyOfRecord(topic, logged, record.key),
    value: row,
    time: topic.timeOf ? topic.timeOf(row, record.timestamp) : record.timestamp,
  };
}

/** A record of a topic whose format has `changes`, not yet read. */
export function changeRecordOf(topic: Topic, logged: LogRecord): ChangeRecord {
  const { format, keyFormat } = topic;
  return new ChangeRecord(logged, withSchemaIds(topic, logged), format.changes!, keyFormat);
}

/** The record with any schema ids of its headers put before the parts that a registry's format reads. */
export function withSchemaIds({ format, keyFormat }: Topic, record: LogRecord): LogRecord {
  if (record.headers.length === 0) return record;
  const framed = format.withSchemaIds?.(record) ?? record;
  return keyFormat
    ? changed(framed, { key: (keyFormat.withSchemaIds?.(record) ?? record).key })
    : framed;
}

const transforming = new WeakMap<ZodType, boolean>();

/** Checks values against the topic's schema, and gives what to write and the key that it implies. */
export function valueEncoder(
  topic: Topic,
): (value: unknown) => { payload: string | Uint8Array; key: unknown } {
  // What a transform returns could not be read back by the same schema.
  const writeInput = transforming.get(topic.schema) ?? hasPart(topic.schema, isTransform);
  transforming.set(topic.schema, writeInput);
  return (value) => {
    const checked = check(topic.schema, value);
    return {
      payload: topic.format.encode(writeInput ? value : checked, topic.name),
      key: topic.keyOf?.(checked),
    };
  };
}
