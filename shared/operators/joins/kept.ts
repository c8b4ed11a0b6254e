import { NO_HEADERS } from '../../formats/records.js';
import { decodeValue, encodeValue } from '../../formats/values.js';
import type { Row } from '../row.js';
import { countThrough } from '../storage/spans.js';

/** A record of one side of a stream join. */
export interface Kept {
  readonly side: number;
  readonly id: string;
  readonly time: number;
  /** As `textOf` gives it. */
  readonly text: string;
  /** A serial number, if it is to be reported as unmatched. A stored record can have matched since. */
  ticket: number | undefined;
}

export type Content = Pick<Row, 'value' | 'headers'>;

const ZERO = 0x30;

/** A row's value, and after a tab any headers. */
export function textOf({ value, valueText = encodeValue(value), headers }: Row): string {
  return headers.length === 0 ? valueText : `${valueText}\t${encodeValue(headers)}`;
}

export function contentOf(text: string): Content {
  const end = text.indexOf('\t');
  if (end < 0) return { value: decodeValue(text), headers: NO_HEADERS };
  const headers = decodeValue(text.slice(end + 1)) as Content['headers'];
  return { value: decodeValue(text.slice(0, end)), headers };
}

/** Its time is counted from `start`. Joined, the line is one flat string and not a tree of them. */
export function lineOf({ side, id, time, ticket, text }: Kept, start: number): string {
  return [side + id, time - start, ticket, `${text}\n`].join('\t');
}

export function sideAt(lines: string, at: number): number {
  return lines.charCodeAt(at) - ZERO;
}

/** The record whose line begins at `at`. */
export function readLine(lines: string, at: number, start: number): Kept {
  const idEnd = lines.indexOf('\t', at);
  const timeEnd = lines.indexOf('\t', idEnd + 1);
  const ticketEnd = lines.indexOf('\t', timeEnd + 1);
  return {
    side: sideAt(lines, at),
    id: lines.slice(at + 1, idEnd),
    time: start + Number(lines.slice(idEnd + 1, timeEnd)),
    text: lines.slice(ticketEnd + 1, lines.indexOf('\n', ticketEnd)),
    ticket: ticketEnd > timeEnd + 1 ? Number(lines.slice(timeEnd + 1, ticketEnd)) : undefined,
  };
}

const timeOf = (record: Kept): number => record.time;

/** Keeps `records` in order of time, and then of arrival. */
export function insert(records: Kept[], record: Kept): void {
  const place = countThrough(records, record.time, timeOf);
  if (place === records.length) records.push(record);
  else records.splice(place, 0, record);
}

/** Adds to `found` those of the sorted records that lie between two times, both included. */
export function collect(records: readonly Kept[], from: number, to: number, found: Kept[]): void {
  let place = countThrough(records, from - 1, timeOf);
  while (place < records.length && records[place]!.time <= to) insert(found, records[place++]!);
}
