import type { ConnectMessage, Format, Part } from '../format.js';
import { readerOfSchema } from './connect-schema.js';
import { type Reader, within } from './readers.js';

const readers = new WeakMap<object, Reader | undefined>();

export function readerOf(schema: object): Reader | undefined {
  if (!readers.has(schema)) readers.set(schema, readerOfSchema(schema));
  return readers.get(schema);
}

/** A message's payload, with each value as the type that its schema names. */
export function readConnectMessage({ schema, payload, exact }: ConnectMessage): unknown {
  try {
    const read = readerOf(schema as object);
    return read && payload !== null ? read(payload, exact) : payload;
  } catch (error) {
    throw within(undefined, error);
  }
}

/** Decodes by another format. `readBare` gives types to what comes without Kafka Connect's. */
export function decodeTyped(format: Format, bytes: Buffer, part: Part, readBare?: Reader): unknown {
  if (format.decodeConnect) return readConnectMessage(format.decodeConnect(bytes, part));
  const isKey = part === 'key';
  const payload = isKey && format.decodeKey ? format.decodeKey(bytes) : format.decode(bytes);
  if (!readBare || payload === null) return payload;
  try {
    return readBare(payload, isKey ? undefined : format.decodeDigits?.(bytes));
  } catch (error) {
    throw within(undefined, error);
  }
}
