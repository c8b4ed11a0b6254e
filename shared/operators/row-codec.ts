import { Refusal } from '../errors.js';
import { decodeTime, encodeTime, TIME_LENGTH } from '../formats/keys.js';
import type { Header } from '../formats/records.js';
import { decodeValue, encodeValue } from '../formats/values.js';
import { MAX_RECORD_BYTES } from '../limits.js';
import { END_OF_TIME } from '../time/event-time.js';
import type { Window } from '../time/windows.js';
import { type Origin, type Place, Row } from './row.js';

const TAB = 0x09;
const ZERO = 0x30;
const ANYTHING = /^/;

/** What few rows have. */
type Extras = [
  window: Window | null,
  headers: readonly Header[],
  key: unknown,
  assumedTime?: number,
];

/**
 * A row as one line of text, for a shuffle or a store:
 *
 *     id, time tag lag, origin, extras, value      (separated by tabs)
 *
 * The tag is one character. The lag is `clock - time`, or nothing for 0.
 * An origin at `home` is its offset alone. Throws a `Refusal` if the row cannot be carried.
 */
export function encodeRow(row: Row, home?: Place, limit = MAX_RECORD_BYTES): string {
  const { id, time, origin, window, headers, assumedTime } = row;
  const from =
    origin.topic === home?.topic && origin.partition === home.partition
      ? origin.offset
      : `${origin.offset} ${origin.partition} ${origin.topic}`;
  const looseKey = id === undefined ? row.key : null;
  const isPlain = !window && headers.length === 0 && looseKey === null && assumedTime === undefined;
  const extras = isPlain ? '' : encodeValue(extrasOf(row, looseKey));
  const tag = String.fromCharCode(ZERO + row.tag);
  const lag = row.clock - time || '';
  const line = `${id ?? ''}\t${encodeTime(time) + tag + lag}\t${from}\t${extras}\t${encodeValue(row.value)}`;
  // A search makes V8 flatten the line, which would else be kept as a tree of its pieces.
  ANYTHING.test(line);
  checkSize(line, limit, 'record');
  return line;
}

function extrasOf({ window, headers, assumedTime }: Row, key: unknown): Extras {
  const extras: Extras = [window ?? null, headers, key];
  if (assumedTime !== undefined) extras[3] = assumedTime;
  return extras;
}

/** Where the id ends, in the line that starts at `start`. */
export function idEnd(lines: string, start: number): number {
  return lines.indexOf('\t', start);
}

/** A line's time and clock, without the cost of its value. */
export function timesOf(line: string): Pick<Row, 'time' | 'clock'> {
  const timeAt = idEnd(line, 0) + 1;
  const lagAt = timeAt + TIME_LENGTH + 1;
  const time = decodeTime(line, timeAt);
  // The lag from either end of time is too large to be exact.
  return { time, clock: Math.min(time + lagIn(line, lagAt, fieldEnd(line, lagAt)), END_OF_TIME) };
}

function lagIn(line: string, from: number, to: number): number {
  return wholeNumberIn(line, from, to) ?? Number(line.slice(from, to));
}

export function decodeRow(line: string, order: number, home?: Place): Row {
  const idLength = idEnd(line, 0);
  const tagAt = idLength + 1 + TIME_LENGTH;
  const lagEnd = fieldEnd(line, tagAt + 1);
  const originEnd = fieldEnd(line, lagEnd + 1);
  const extrasEnd = fieldEnd(line, originEnd + 1);

  const time = decodeTime(line, idLength + 1);
  const lag = lagIn(line, tagAt + 1, lagEnd);
  const valueText = line.slice(extrasEnd + 1);
  const origin = decodeOrigin(line, lagEnd + 1, originEnd, order, home);
  const row = new Row(
    idLength > 0 ? undefined : null,
    decodeValue(valueText),
    time,
    time + lag,
    origin,
  );
  if (idLength > 0) row.id = line.slice(0, idLength);
  row.valueText = valueText;
  row.tag = line.charCodeAt(tagAt) - ZERO;
  if (extrasEnd > originEnd + 1) {
    const [window, headers, key, assumedTime] = decodeValue(
      line.slice(originEnd + 1, extrasEnd),
    ) as Extras;
    row.window = window ?? undefined;
    row.headers = headers;
    row.assumedTime = assumedTime;
    if (idLength === 0) row.key = key;
  }
  return row;
}

function decodeOrigin(line: string, from: number, to: number, order: number, home?: Place): Origin {
  const offset = wholeNumberIn(line, from, to);
  if (home && offset !== undefined)
    return { topic: home.topic, partition: home.partition, offset, order, record: undefined };
  const [at, partition, topic = home?.topic ?? ''] = line.slice(from, to).split(' ');
  return {
    topic,
    partition: Number(partition ?? home?.partition),
    offset: Number(at),
    order,
    record: undefined,
  };
}

/** These fields are short, so looking is quicker than a call to `indexOf`. */
function fieldEnd(line: string, start: number): number {
  let at = start;
  while (at < line.length && line.charCodeAt(at) !== TAB) at++;
  return at;
}

/** Undefined unless the text is all digits. */
function wholeNumberIn(line: string, from: number, to: number): number | undefined {
  let value = 0;
  for (let at = from; at < to; at++) {
    const digit = line.charCodeAt(at) - ZERO;
    if (digit < 0 || digit > 9) return undefined;
    value = value * 10 + digit;
  }
  return value;
}

/** Counts bytes only for text that could be too long: a UTF-16 unit takes at most three. */
export function checkSize(text: string, limit: number, what: string): void {
  if (text.length * 3 > limit && Buffer.byteLength(text) > limit) {
    throw oversized(what, Buffer.byteLength(text), limit);
  }
}

export function oversized(what: string, bytes: number, limit: number): Refusal {
  return new Refusal(
    'oversized',
    `The ${what} takes ${bytes} bytes, and the limit is ${limit}. Keep large data elsewhere, and pass a reference to it.`,
  );
}
