import { isUtf8 } from 'node:buffer';
import type { ZodType } from 'zod';
import { Refusal } from '../errors.js';
import { Deleted } from '../formats/format.js';
import { parseJson } from '../formats/json.js';
import { type Key, keyText } from '../formats/keys.js';
import { decodeValueOf, isTombstone, type LogRecord } from '../formats/records.js';
import { check } from '../formats/schema.js';
import type { Topic } from './topic.js';

export interface Decoded {
  readonly key: unknown;
  /** Null for a tombstone or a delete. */
  readonly value: unknown;
  readonly time: number;
}

/** Fetches what `decodeRecord` needs for these records, such as their schemas. */
export async function prepareToDecode(
  { format, keySchema }: Topic,
  records: readonly Pick<LogRecord, 'key' | 'value'>[],
): Promise<void> {
  await format.prepareToDecode?.(
    records.flatMap(({ key, value }) => (keySchema ? [key, value] : [value])),
  );
}

/** Throws a `Refusal`, or whatever the topic's own functions throw. */
export function decodeRecord(topic: Topic, record: LogRecord): Decoded {
  const hasValue = !isTombstone(record);
  const payload = hasValue ? decodeValueOf(record, topic.format) : null;
  const deleted = payload instanceof Deleted;
  const row = hasValue ? check(topic.schema, deleted ? payload.row : payload) : null;
  if (row === null || row === undefined) {
    return {
      key: topic.keyOf ? null : decodeKey(topic, record.key),
      value: null,
      time: record.timestamp,
    };
  }
  return {
    key: topic.keyOf ? (topic.keyOf(row) ?? null) : decodeKey(topic, record.key),
    value: deleted ? null : row,
    // A deleted row's own time is that of its last change, not of the delete.
    time: topic.timeOf && !deleted ? topic.timeOf(row, record.timestamp) : record.timestamp,
  };
}

const JSON_KEYS = new Set(['number', 'bigint', 'boolean', 'object', 'array', 'tuple', 'record']);

function decodeKey({ keySchema, format }: Topic, bytes: Buffer | null): unknown {
  if (bytes === null) return null;
  if (keySchema && format.decodeKey) {
    // Such a topic's keys may still be plain, as its writer's key converter decides.
    const own = keySchema.safeParse(format.decodeKey(bytes));
    if (own.success) return own.data;
  }
  const text = bytes.toString();
  // A key that is not text stays bytes: it can be copied to a topic, but nothing can group by it.
  const isText = !text.includes('\ufffd') || isUtf8(bytes);
  if (!keySchema) return isText ? text : bytes;
  if (!isText) throw new Refusal('invalid', 'The key is not UTF-8 text.');
  if (!JSON_KEYS.has(keySchema.def.type)) {
    const asText = keySchema.safeParse(text);
    if (asText.success) return asText.data;
    if (keySchema.def.type === 'string') return check(keySchema, text, 'key');
  }
  return check(keySchema, parseKey(text), 'key');
}

function parseKey(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    // The key's schema now refuses it, and says what it expected.
    return text;
  }
}

export function encodeRecordKey(key: unknown): string | Uint8Array | null {
  if (key === null || key === undefined) return null;
  return key instanceof Uint8Array ? key : keyText(key as Key);
}

const transforming = new WeakMap<ZodType, boolean>();

/** Checks values against the topic's schema, and gives what to write and the key that it implies. */
export function valueEncoder(
  topic: Topic,
): (value: unknown) => { payload: string | Uint8Array; key: unknown } {
  // What a transform returns could not be read back by the same schema.
  const writeInput = transforming.get(topic.schema) ?? transforms(topic.schema, new Set());
  transforming.set(topic.schema, writeInput);
  return (value) => {
    const checked = check(topic.schema, value);
    return {
      payload: topic.format.encode(writeInput ? value : checked, topic.name),
      key: topic.keyOf?.(checked),
    };
  };
}

function transforms(part: unknown, seen: Set<unknown>): boolean {
  if (typeof part !== 'object' || part === null || seen.has(part)) return false;
  seen.add(part);
  const definition = '_zod' in part ? (part as ZodType)._zod.def : part;
  if ('type' in definition && definition.type === 'transform') return true;
  if ('type' in definition && definition.type === 'pipe' && 'transform' in definition) return true;
  return Object.values(definition).some((inner) => transforms(inner, seen));
}
