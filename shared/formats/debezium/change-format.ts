import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { Refusal } from '../../errors.js';
import type { Change, ChangeFormat } from '../change.js';
import type { Format } from '../format.js';
import type { LogRecord } from '../records.js';
import { encodeValue } from '../values.js';
import { changeOfMessage, connectorOf, isChange, withRow } from './changes.js';
import { ConnectJsonDecoder } from './connect-json.js';
import { oldKeyOf } from './old-key.js';
import { Placeholder } from './placeholder.js';
import { type Fields, isRecord } from './readers.js';

const [OLD_KEY, NEW_KEY] = ['__debezium.oldkey', '__debezium.newkey'];
const LONGEST_NAME = 256;
const headerJson = new ConnectJsonDecoder();

/** How a topic's messages and keys are decoded. Both throw a `Refusal`. */
export interface Decoders {
  value(record: LogRecord): unknown;
  key(bytes: Buffer, keyFormat?: Format): unknown;
}

/** A topic whose every message is one of Debezium's changes. */
export function debeziumChanges(decode: Decoders, placeholder = new Placeholder()): ChangeFormat {
  return {
    ...commonParts(decode, placeholder),
    read(record, keyFormat) {
      const message = decode.value(record);
      if (message === null) return null;
      return readChange(message, record, (key) => decode.key(key, keyFormat), placeholder);
    },
  };
}

/**
 * A topic of any messages, which are taken whole. Those that are Debezium's are completed, except
 * envelopes for a reader that `keepsEnvelopes`.
 */
export function messagesOrChanges(decode: Decoders, keepsEnvelopes = false): ChangeFormat {
  const placeholder = new Placeholder();
  return {
    ...commonParts(decode, placeholder),
    read(record) {
      const message = decode.value(record);
      if (message === null) return null;
      if (isChange(message) && (!keepsEnvelopes || '__deleted' in message)) {
        const change = readChange(message, record, decode.key, placeholder);
        return { ...change, message: (row) => withRow(message, row) };
      }
      // Nothing tells a flattened row from any other, and remembering every row would cost too much.
      const isKeyed = isRecord(message) && record.key !== null;
      if (isKeyed && placeholder.completer(message)) throw unmarkedRow();
      return { kind: 'insert', row: message, isSelfContained: true, message: (row) => row };
    },
  };
}

function readChange(
  message: unknown,
  { key, headers }: LogRecord,
  decodeKey: (bytes: Buffer) => unknown,
  placeholder: Placeholder,
): Change {
  const change = changeOfMessage(message, () => key && keyOrText(decodeKey, key));
  const isRow = change.kind !== 'delete' && !change.complete && isRecord(change.row);
  const row = change.row as Fields;
  const complete =
    isRow && placeholder.completer(row, change.previous, connectorOf(message as Fields));
  if (!complete) return change;
  const oldKey = headers.find(([name]) => name === OLD_KEY)?.[1];
  if (!oldKey) return { ...change, complete };
  const old = keyOrText((bytes) => headerJson.decodeConnect(bytes).payload, oldKey);
  const read = (bytes: Buffer): unknown => keyOrText(decodeKey, bytes);
  const from = nameOf(key && isRecord(old) ? oldKeyOf(old, key, row, read) : old);
  return { ...change, complete, move: { from, position: change.position } };
}

function commonParts(decode: Decoders, placeholder: Placeholder): Omit<ChangeFormat, 'read'> {
  return {
    nameOf: (key, keyFormat) => nameOf(keyOrText((bytes) => decode.key(bytes, keyFormat), key)),
    movesOut: ({ headers }) => headers.some(([name]) => name === NEW_KEY),
    // A table with no key must have a full replica identity.
    mayLackValues: (key, lines) => key !== null && placeholder.occursIn(lines),
  };
}

/** Keys have a converter of their own, which is often `StringConverter`. */
function keyOrText(decode: (bytes: Buffer) => unknown, bytes: Buffer): unknown {
  try {
    return decode(bytes);
  } catch (error) {
    if (error instanceof Refusal) return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
    throw error;
  }
}

/** Equal for one key under any schema's id or head, and in a header. */
function nameOf(key: unknown): string {
  const text = typeof key === 'string' ? key : encodeValue(key);
  const isFit = text.length <= LONGEST_NAME && text.isWellFormed();
  return isFit ? text : createHash('sha256').update(text).digest('base64');
}

function unmarkedRow(): Refusal {
  return new Refusal(
    'invalid',
    "The row holds Debezium's placeholder for a large value that did not change. At the source, " +
      'send envelopes, or flatten with delete.tombstone.handling.mode=rewrite, or set REPLICA IDENTITY FULL.',
  );
}
