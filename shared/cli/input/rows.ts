import { CsvError, type Options, parse } from 'csv-parse/sync';
import { MAX_RECORD_BYTES } from '../../limits.js';
import { type Entry, isTooLongToParse } from './entry.js';
import { hasContent } from './lines.js';

const LINE_END = 0x0a;

/** A quote that is still open after this many lines is taken to be a stray one. */
const MAX_LINES = 50_000;

export interface Dialect {
  readonly delimiter: string;
  /** Whether spaces around a cell are only padding. */
  readonly trim: boolean;
}

export interface Row extends Entry {
  /** Undefined if a quote is never closed, or if it is too long to parse. */
  readonly cells: readonly string[] | undefined;
}

/** Parses lines into rows. A stray quote costs its own line, and never swallows the next. */
export class RowParser {
  private readonly options: Options;
  /** The lines of a row whose quoted cell may go on. */
  private held: readonly Entry[] = [];

  constructor(dialect: Dialect) {
    this.options = {
      ...dialect,
      record_delimiter: '\n',
      relax_column_count: true,
      skip_empty_lines: true,
    };
  }

  /** Empty lines may be left out: the numbers of the others show where they were. */
  take(more: readonly Entry[], isLast: boolean): Row[] {
    if (more.length === 0 && !isLast) return [];
    const lines = [...this.held, ...more];
    const parts: Row[][] = [];
    let from = 0;
    for (const [place, entry] of lines.entries()) {
      const isTooLong = isTooLongToParse(entry);
      if (!isTooLong && emptyBefore(lines, place) < MAX_LINES) continue;
      parts.push(this.parse(lines.slice(from, place), true));
      if (isTooLong) parts.push([{ ...entry, cells: undefined }]);
      from = isTooLong ? place + 1 : place;
    }
    return [...parts, this.parse(lines.slice(from), isLast)].flat();
  }

  private parse(lines: readonly Entry[], isLast: boolean): Row[] {
    const starts: number[] = [];
    let length = 0;
    for (const [place, { bytes }] of lines.entries()) {
      length += emptyBefore(lines, place);
      starts.push(length);
      length += bytes.length + 1;
    }
    const text = Buffer.alloc(length, LINE_END);
    for (const [place, { bytes }] of lines.entries()) bytes.copy(text, starts[place]);

    const rows: Row[] = [];
    let next = 0;
    /** `end` is past the row's line end. Lines before the row that held nothing are passed over. */
    const add = (cells: string[] | undefined, end: number): null => {
      let first = next;
      while (next < lines.length && starts[next]! < end) next++;
      const line = lines[next - 1]!.line - linesIn(cells) + 1;
      while (lines[first]!.line < line) first++;
      rows.push({ line, bytes: text.subarray(starts[first], end - 1), cells });
      return null;
    };
    while (next < lines.length) {
      const offset = starts[next]!;
      try {
        parse(text.subarray(offset), {
          ...this.options,
          on_record: (cells, { bytes }) => add(cells, offset + bytes),
        });
        next = lines.length;
      } catch (error) {
        if (!(error instanceof CsvError)) throw error;
        const isOpen = error.code === 'CSV_QUOTE_NOT_CLOSED';
        const mayGoOn =
          length - starts[next]! < MAX_RECORD_BYTES && lines.length - next < MAX_LINES;
        if (isOpen && !isLast && mayGoOn) break;
        while (next < lines.length - 1 && !hasContent(lines[next]!)) next++;
        add(this.parseAlone(lines[next]!), starts[next]! + lines[next]!.bytes.length + 1);
      }
    }
    this.held = lines.slice(next);
    return rows;
  }

  /** Takes a quote in the middle of a cell, as in `7" single`, for text. */
  private parseAlone({ bytes }: Entry): string[] | undefined {
    try {
      return parse(bytes, { ...this.options, relax_quotes: true })[0];
    } catch {
      return undefined;
    }
  }
}

function linesIn(cells: readonly string[] = []): number {
  let lines = 1;
  for (const cell of cells) if (cell.includes('\n')) lines += cell.split('\n').length - 1;
  return lines;
}

function emptyBefore(lines: readonly Entry[], place: number): number {
  return place === 0 ? 0 : lines[place]!.line - lines[place - 1]!.line - 1;
}
