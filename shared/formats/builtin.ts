import { TextDecoder } from 'node:util';
import { Refusal } from '../errors.js';
import type { Format } from './format.js';
import { frameLength } from './frame.js';
import { parseJson, parseJsonDigits, stringifyJson } from './json.js';
import { JsonShapes } from './json-shapes.js';
import { kindOf } from './kinds.js';

const skippingBom = new TextDecoder('utf-8', { fatal: true });
const keepingBom = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Each learns the shapes of what it reads, so a topic should have its own. */
export function jsonFormat(): Format {
  const shapes = new JsonShapes();
  const decodeInPlace = (batch: Buffer, start: number, end: number): unknown => {
    const fitted = shapes.read(batch, start, end);
    if (fitted) return fitted;
    if (start === end) throw new Refusal('undecodable', 'The value is empty, so it is not JSON.');
    const source = jsonText(batch.subarray(start, end));
    const value = parseJson(source);
    shapes.missed(source);
    return value;
  };
  return {
    name: 'json',
    decode: (payload) => decodeInPlace(payload, 0, payload.length),
    decodeInPlace,
    decodeDigits: (payload) => parseJsonDigits(jsonText(payload)),
    encode: stringifyJson,
  };
}

/** No JSON starts as a registry's frame does, and no Avro or Protobuf goes on as an object or array. */
function jsonText(payload: Buffer): string {
  const frame = frameLength(payload);
  if (frame === 0 || '{['.includes(String.fromCharCode(payload[frame] ?? 0)))
    return readUtf8(skippingBom, payload.subarray(frame));
  throw new Refusal(
    'undecodable',
    "The bytes are not JSON. If a registry's serializer wrote them, set the topic's format to avro(), protobuf() or jsonSchema().",
  );
}

export const json: Format = jsonFormat();

export const text: Format = {
  name: 'text',
  decode: (payload) => readUtf8(keepingBom, payload),
  encode(value) {
    if (typeof value === 'string') {
      if (value.isWellFormed()) return value;
      throw new Refusal(
        'invalid',
        'The text holds half of a surrogate pair, which UTF-8 cannot. Call toWellFormed() on it.',
      );
    }
    if (Number.isFinite(value) || typeof value === 'bigint' || typeof value === 'boolean')
      return String(value);
    throw wrongKind('text', value);
  },
};

export const bytes: Format = {
  name: 'bytes',
  // Copies, so that a callback that changes its value cannot change a record or a dead letter.
  decode: (payload) => Buffer.from(payload),
  encode(value) {
    if (value instanceof Uint8Array) return value;
    throw wrongKind('bytes', value);
  },
};

function readUtf8(decoder: TextDecoder, payload: Buffer): string {
  try {
    return decoder.decode(payload);
  } catch {
    throw new Refusal(
      'undecodable',
      "The bytes are not UTF-8. For binary data, set the topic's format.",
    );
  }
}

function wrongKind(format: string, value: unknown): Refusal {
  return new Refusal(
    'invalid',
    `A topic with format '${format}' cannot take ${kindOf(value)}. Convert the value, or use format 'json'.`,
  );
}
