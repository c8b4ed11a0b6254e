import { isUtf8 } from 'node:buffer';
import type { ZodType } from 'zod';
import { Refusal } from '../errors.js';
import { text as textFormat } from '../formats/builtin.js';
import { schemaIdOf, UnreadableSchema } from '../formats/frame.js';
import { integerOf } from '../formats/integers.js';
import { parseJson } from '../formats/json.js';
import { type Key, keyText } from '../formats/keys.js';
import type { LogRecord } from '../formats/records.js';
import { check, tryCheck } from '../formats/schema.js';
import type { Topic } from './topic.js';

const JSON_KEYS = new Set(['number', 'bigint', 'boolean', 'object', 'array', 'tuple', 'record']);

/**
 * A record's own key: as the topic's key schema types it, or else as its text. With no schema, one
 * that cannot be read stays bytes, which can be copied to a topic but not grouped by.
 */
export function decodeKey(topic: Topic, bytes: Buffer | null): unknown {
  if (bytes === null) return null;
  const { keySchema, keyFormat } = topic;
  if (keyFormat && keyFormat !== textFormat) return typed(keySchema, keyFormat.decode(bytes));
  const text = keyFormat ? (keyFormat.decode(bytes) as string) : textOf(bytes);
  if (text === undefined) return decodeBinary(topic, bytes);
  return keySchema ? decodeText(topic, keySchema, bytes, text) : text;
}

/** Keys that were read as text and are not, with the format whose registry has their schema, if any. */
const binaryKeys = new WeakMap<
  LogRecord,
  { text: string; bytes: Buffer; format: string | undefined }
>();

/** `decodeKey`, which also notes what `copiedKey` needs. */
export function keyOfRecord(topic: Topic, record: LogRecord, bytes: Buffer | null): unknown {
  if (bytes === null || topic.keySchema || topic.keyFormat) return decodeKey(topic, bytes);
  const plain = textOf(bytes);
  if (plain !== undefined) return plain;
  const text = decodeBinary(topic, bytes);
  if (typeof text !== 'string') return text;
  const isInteger = hasIntegerSize(bytes) && text === String(integerOf(bytes));
  binaryKeys.set(record, { text, bytes, format: isInteger ? undefined : topic.format.name });
  return text;
}

/**
 * The bytes of a record's key, if no step has changed it and neither topic says what its keys are.
 * So a copy of a topic still suits the readers, and has the partitions, of the original.
 */
export function copiedKey(
  to: Topic,
  key: unknown,
  record: LogRecord | undefined,
): Buffer | undefined {
  const read = record && binaryKeys.get(record);
  if (!read || read.text !== key || to.keySchema || to.keyFormat) return undefined;
  return (read.format ?? to.format.name) === to.format.name ? read.bytes : undefined;
}

function typed(schema: ZodType | undefined, key: unknown): unknown {
  if (schema) return check(schema, key, 'key');
  return key === null || key instanceof Uint8Array ? key : keyText(key as Key);
}

/** Undefined for bytes that are not UTF-8, or that start as a frame or a small Java integer does. */
function textOf(bytes: Buffer): string | undefined {
  if (bytes[0]! < (hasIntegerSize(bytes) ? 0x20 : 2)) return undefined;
  const text = bytes.toString();
  return !text.includes('\ufffd') || isUtf8(bytes) ? text : undefined;
}

function hasIntegerSize({ length }: Buffer): boolean {
  return length === 4 || length === 8;
}

function decodeText({ format }: Topic, schema: ZodType, bytes: Buffer, text: string): unknown {
  // Such a topic's keys may still be plain, as its writer's key converter decides.
  const own = format.decodeKey && tryCheck(schema, format.decodeKey(bytes));
  if (own?.success) return own.data;
  if (!JSON_KEYS.has(schema.def.type)) {
    const asText = schema.safeParse(text);
    if (asText.success) return asText.data;
    if (schema.def.type === 'string') return check(schema, text, 'key');
  }
  let parsed: unknown;
  try {
    parsed = parseJson(text);
  } catch {
    // biome-ignore lint/suspicious/noControlCharactersInRegex: text has none, and an integer may
    const isInteger = hasIntegerSize(bytes) && /[\x00-\x1f\x7f]/.test(text);
    // Given the text, the key's schema refuses it, and says what it expected.
    parsed = isInteger ? integerOf(bytes) : text;
  }
  return check(schema, parsed, 'key');
}

function decodeBinary({ keySchema, format }: Topic, bytes: Buffer): unknown {
  let refusal = new Refusal(
    'invalid',
    "The key is not text. Set the topic's keyFormat to what wrote it, such as 'long' or avro().",
  );
  let mayBeFramed = schemaIdOf(bytes) !== undefined;
  if (mayBeFramed && format.withSchemaIds && format.decodeKey) {
    try {
      return typed(keySchema, format.decodeKey(bytes));
    } catch (error) {
      if (!(error instanceof Refusal) || error.reason !== 'undecodable') throw error;
      refusal = error;
      mayBeFramed = error instanceof UnreadableSchema;
    }
  }
  // A Java Long can look framed, and only a registry can show that it is not.
  const mayBeInteger = hasIntegerSize(bytes) && !mayBeFramed;
  if (!keySchema) {
    // With nothing to say that keys are numbers, only a first byte that no text has will do.
    const isInteger = mayBeInteger && (bytes[0]! < 0x20 || bytes[0]! >= 0xf8);
    return isInteger ? String(integerOf(bytes)) : bytes;
  }
  const integer = mayBeInteger ? tryCheck(keySchema, integerOf(bytes)) : undefined;
  if (integer?.success) return integer.data;
  throw refusal;
}

/** As text, or JSON with sorted fields. */
export function encodeRecordKey(key: unknown): string | Uint8Array | null {
  if (key === null || key === undefined) return null;
  return key instanceof Uint8Array ? key : keyText(key as Key);
}

/** A key as this topic holds it. Call `prepareToEncode` first. */
export function encodeKeyFor(topic: Topic, key: unknown): string | Uint8Array | null {
  const { name, format, keyFormat } = topic;
  const isPlain = keyFormat ? keyFormat === textFormat : !format.encodeKey;
  if (isPlain || key === null || key === undefined || key instanceof Uint8Array)
    return encodeRecordKey(key);
  const encode = (value: unknown): string | Uint8Array | undefined =>
    keyFormat ? keyFormat.encode(value, name) : format.encodeKey!(value, name);
  try {
    return encode(key) ?? encodeRecordKey(key);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    try {
      // With no schema, a key was read as its text.
      return encode(typeof key === 'string' ? parseJson(key) : key)!;
    } catch {
      const wayOut = keyFormat
        ? ''
        : ` To pass over the subject "${name}-key", set keyFormat: 'text'.`;
      throw new Refusal(
        'invalid',
        `The key cannot be written to "${name}". ${error.message}${wayOut}`,
      );
    }
  }
}
