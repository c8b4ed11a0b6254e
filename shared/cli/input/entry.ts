import { HeadraceError } from '../../errors.js';
import { MAX_READ_BYTES, MAX_RECORD_BYTES } from '../../limits.js';

/** Leaves room for the padding, quotes and names that a record does not keep. */
const MAX_PARSED_BYTES = 3 * MAX_RECORD_BYTES;

/** What a file holds for one record. */
export interface Entry {
  /** Where it starts, counted from 1. */
  readonly line: number;
  /** Its place in a JSON array, which may be all on one line. */
  readonly item?: number | undefined;
  readonly bytes: Buffer;
  /** The typed cells of a row. Without it, the bytes are the record's value. */
  readonly row?: object | undefined;
  /** What is wrong with it, where the reader knows better than the topic's schema will. */
  readonly fault?: string | undefined;
}

/** Parsed, text can take fifty times its size. Such an entry goes on as it is, to be refused. */
export function isTooLongToParse({ bytes }: Entry): boolean {
  return bytes.length > MAX_PARSED_BYTES;
}

export function badInput(message: string): HeadraceError {
  return new HeadraceError('usage', 'BAD_INPUT', message);
}

/** The bytes of an entry that goes on in the next chunk. */
export class Unfinished {
  private parts: Buffer[] = [];
  length = 0;

  add(part: Buffer, line: number): void {
    if (part.length === 0) return;
    this.parts.push(part);
    this.length += part.length;
    if (this.length > MAX_READ_BYTES) {
      throw badInput(
        `The record that starts on line ${line} runs past 32 MB, and a record may have 1 MB. Give one record a line, or one JSON array of records.`,
      );
    }
  }

  end(last: Buffer = Buffer.alloc(0)): Buffer {
    if (this.length === 0) return last;
    const whole = Buffer.concat([...this.parts, last]);
    this.parts = [];
    this.length = 0;
    return whole;
  }
}
