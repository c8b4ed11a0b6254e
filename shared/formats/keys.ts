import { Refusal } from '../errors.js';
import { MAX_KEY_LENGTH, MAX_NESTING } from '../limits.js';
import { hashText } from './hash.js';
import { stringifyJson } from './json.js';
import { isPlainObject, kindOf } from './kinds.js';
import { decodeNumber, encodeNumber, numberEnd } from './sortable-numbers.js';

export { decodeTime, encodeTime, TIME_LENGTH } from './sortable-numbers.js';

/** What records are grouped and joined by. Keys are compared by content. */
export type Key =
  | string
  | number
  | bigint
  | boolean
  | readonly (Key | null)[]
  | { readonly [field: string]: Key | null };

// A key's first character gives its type. Those of numbers lie between TRUE and STRING.
const NULL = '#';
const FALSE = '*';
const TRUE = '+';
const STRING = 's';
const ARRAY = 'v';
const OBJECT = '{';
/** Closes a string, array or object. It is below all else, so that the shorter sorts first. */
const END = '\x01';

/*
 * Control characters, surrogates and U+FFFF become a leader and their distance from it. Each
 * leader lies in the range that it stands for, so order is kept.
 */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is escaped
const UNSAFE = /[\x00-\x1f\ud7ff-\udfff\ufffe\uffff]/;
const EVERY_UNSAFE = new RegExp(UNSAFE, 'g');
// biome-ignore lint/suspicious/noControlCharactersInRegex: one is a leader
const LEADER = /[\x02\ud7ff\ufffe]/;
const EVERY_ESCAPE = new RegExp(`${LEADER.source}.`, 'gs');
const DISTANCE_BIAS = 0x30;
/** Looking for these takes a quarter as long as a call to `JSON.stringify`. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is escaped
const ESCAPED_IN_JSON = /["\\\x00-\x1f\ud800-\udfff]/;

/**
 * The stored form of a key. Equal keys give equal text, none is a prefix of another, and `<` sorts
 * them as the keys ascend. It holds no tab, newline, NUL, surrogate or U+FFFF.
 */
export function encodeKey(key: unknown): string {
  if (key === null) throw notAKey(key);
  return withinLimit(encodePart(key, 0));
}

/** What the encodings of all strings, or all arrays, that start with `prefix` start with. */
export function encodeKeyPrefix(prefix: string | readonly Key[]): string {
  return encodeKey(prefix).slice(0, -END.length);
}

export function decodeKey(encoded: string): Key {
  return new KeyReader(encoded).part() as Key;
}

/** The index just past the encoded key that starts at `start`. */
export function keyEnd(text: string, start: number): number {
  let at = start;
  let depth = 0;
  do {
    const tag = text[at];
    if (tag === STRING) at = text.indexOf(END, at) + 1 || text.length;
    else if (tag === ARRAY || tag === OBJECT || tag === END) {
      depth += tag === END ? -1 : 1;
      at++;
    } else if (tag === NULL || tag === FALSE || tag === TRUE) at++;
    else at = numberEnd(text, at);
  } while (depth > 0 && at < text.length);
  return at;
}

/** A key as topics and sinks show it: a string as it is, others as JSON with sorted fields. */
export function keyText(key: Key): string {
  return typeof key === 'string' ? key : sortedJson(key);
}

/** A windowed table's key, as `keyText` would give it. */
export function windowedKeyText(key: Key, { start, end }: { start: number; end: number }): string {
  return `{"end":${end},"key":${sortedJson(key)},"start":${start}}`;
}

/** The partition that keeps the state of an encoded key. */
export function shardOf(encoded: string, partitions: number): number {
  return hashText(encoded, 1) % partitions;
}

function encodePart(part: unknown, depth: number): string {
  if (typeof part === 'string') return encodeString(part);
  if (typeof part === 'bigint' || Number.isFinite(part))
    return encodeNumber(part as number | bigint);
  if (typeof part === 'boolean') return part ? TRUE : FALSE;
  if (part === null) return NULL;
  if (depth === MAX_NESTING) {
    throw new Refusal('oversized', `The key is nested more than ${MAX_NESTING} levels deep.`);
  }
  if (Array.isArray(part)) {
    let text = ARRAY;
    for (const element of part) text = withinLimit(text + encodePart(element, depth + 1));
    return text + END;
  }
  if (!isPlainObject(part)) throw notAKey(part);
  let text = OBJECT;
  for (const field of sortedFields(part)) {
    text = withinLimit(text + encodeString(field) + encodePart(part[field], depth + 1));
  }
  return text + END;
}

function encodeString(text: string): string {
  return (
    STRING + (UNSAFE.test(text) ? withinLimit(text).replace(EVERY_UNSAFE, escapeUnit) : text) + END
  );
}

function escapeUnit(unit: string): string {
  const code = unit.charCodeAt(0);
  const leader = code < 0x20 ? 0x02 : code < 0xfffe ? 0xd7ff : 0xfffe;
  return String.fromCharCode(leader, code - leader + DISTANCE_BIAS);
}

function unescapeUnit(pair: string): string {
  return String.fromCharCode(pair.charCodeAt(0) + pair.charCodeAt(1) - DISTANCE_BIAS);
}

/** Reads the parts of an encoded key in one pass. */
class KeyReader {
  private at = 0;
  private readonly hasEscapes: boolean;

  constructor(private readonly text: string) {
    this.hasEscapes = LEADER.test(text);
  }

  part(): unknown {
    const { text } = this;
    const start = this.at++;
    switch (text[start]) {
      case STRING: {
        this.at = text.indexOf(END, start) + 1 || text.length;
        const escaped = text.slice(start + 1, this.at - 1);
        return this.hasEscapes ? escaped.replace(EVERY_ESCAPE, unescapeUnit) : escaped;
      }
      case ARRAY:
        return this.elements();
      case OBJECT: {
        const parts = this.elements();
        const entries: [string, unknown][] = [];
        for (let i = 0; i < parts.length; i += 2) entries.push([parts[i] as string, parts[i + 1]]);
        return Object.fromEntries(entries);
      }
      case NULL:
        return null;
      case FALSE:
        return false;
      case TRUE:
        return true;
      default:
        this.at = numberEnd(text, start);
        return decodeNumber(text.slice(start, this.at));
    }
  }

  private elements(): unknown[] {
    const elements: unknown[] = [];
    while (this.at < this.text.length && this.text[this.at] !== END) elements.push(this.part());
    this.at++;
    return elements;
  }
}

function sortedJson(part: unknown): string {
  if (typeof part === 'string')
    return ESCAPED_IN_JSON.test(part) ? JSON.stringify(part) : `"${part}"`;
  if (Array.isArray(part)) {
    let text = '[';
    for (let i = 0; i < part.length; i++)
      text += i > 0 ? `,${sortedJson(part[i])}` : sortedJson(part[i]);
    return `${text}]`;
  }
  if (!isPlainObject(part)) return stringifyJson(part);
  const fields = sortedFields(part).map((name) => `${sortedJson(name)}:${sortedJson(part[name])}`);
  return `{${fields.join(',')}}`;
}

/** A field that is undefined counts as absent, as in JSON. */
function sortedFields(object: Record<string, unknown>): string[] {
  return Object.keys(object)
    .filter((field) => object[field] !== undefined)
    .sort();
}

function withinLimit(text: string): string {
  if (text.length <= MAX_KEY_LENGTH) return text;
  throw new Refusal(
    'oversized',
    `The key is longer than ${MAX_KEY_LENGTH} characters. Use a shorter field, or a hash of it.`,
  );
}

function notAKey(part: unknown): Refusal {
  if (part instanceof Uint8Array) {
    return new Refusal(
      'invalid',
      "A key cannot be or hold bytes. Set the topic's keyFormat to what wrote them, such as 'long' or avro(), or turn them into text.",
    );
  }
  return new Refusal(
    'invalid',
    `A key cannot be or hold ${kindOf(part)}. Use text, a finite number, a bigint, a boolean, or an array or plain object of those.`,
  );
}
