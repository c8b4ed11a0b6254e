import { isUtf8 } from 'node:buffer';
import type { LogRecord } from './records.js';

/** JSON objects, one to a line, byte for byte as they were written. */
export interface JsonLines {
  readonly bytes: Buffer;
  readonly count: number;
  /** Every field that any of them has. */
  readonly fields: readonly string[];
}

const NEWLINE = 0x0a;
/** Lines are checked in pieces that are still in the processor's cache. */
const PIECE_BYTES = 64 * 1024;
/** Each lesson compiles a pattern, so lines that keep bringing new fields are not worth it. */
const MAX_LESSONS = 64;
/** Each level doubles the pattern. */
const MAX_DEPTH = 3;

const PLAIN = String.raw`[^"\\\0-\x1f]*`;
const STRING = String.raw`"${PLAIN}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${PLAIN})*"`;
/** Only those that a double's range surely holds. */
const NUMBER = String.raw`-?(?:0|[1-9]\d{0,99})(?:\.\d+)?(?:[eE][+-]?\d\d?)?`;
const SCALAR = `${STRING}|${NUMBER}|true|false|null`;

const listOf = (open: string, item: string, close: string): string =>
  `${open}(?:${item}(?:, ?(?!${close})|(?=${close})))*${close}`;
const objectOf = (name: string, value: string): string =>
  listOf('\\{', `${name}: ?${value}`, '\\}');

function anyValue(depth: number): string {
  if (depth === 0) return `(?:${SCALAR})`;
  const inner = anyValue(depth - 1);
  return `(?:${SCALAR}|${objectOf(STRING, inner)}|${listOf('\\[', inner, '\\]')})`;
}

/**
 * Joins the records' values without parsing them. Undefined unless each is surely a JSON object on
 * one line, and `allows` agrees to their fields. `size` is at least the sum of their lengths.
 */
export function joinJsonLines(
  records: readonly Pick<LogRecord, 'value'>[],
  size: number,
  allows: (fields: readonly string[]) => boolean,
): JsonLines | undefined {
  const check = new LineCheck(allows);
  const bytes = Buffer.allocUnsafe(size + records.length);
  let checked = 0;
  let end = 0;
  for (const { value } of records) {
    if (value === null) return undefined;
    bytes.set(value, end);
    end += value.length;
    bytes[end++] = NEWLINE;
    if (end - checked < PIECE_BYTES) continue;
    if (!check.passes(bytes.subarray(checked, end))) return undefined;
    checked = end;
  }
  // A value with a line break in it could pass as two.
  if (!check.passes(bytes.subarray(checked, end)) || check.lines !== records.length)
    return undefined;
  return { bytes: bytes.subarray(0, end - 1), count: records.length, fields: check.fields };
}

/** Matches lines with one pattern, which it widens when a line has a field that is new. */
class LineCheck {
  lines = 0;
  fields: readonly string[] = [];
  private depth = 0;
  private lessons = 0;
  private pattern = /\{\}\n/y;

  constructor(private readonly allows: (fields: readonly string[]) => boolean) {}

  passes(piece: Buffer): boolean {
    const text = piece.toString('latin1');
    for (let at = 0; at < text.length; at = this.pattern.lastIndex, this.lines++) {
      this.pattern.lastIndex = at;
      if (this.pattern.test(text)) continue;
      if (!this.learn(piece.toString('utf8', at, piece.indexOf(NEWLINE, at)))) return false;
      this.pattern.lastIndex = at;
      if (!this.pattern.test(text)) return false;
    }
    return isUtf8(piece);
  }

  private learn(line: string): boolean {
    let row: object;
    try {
      row = JSON.parse(line);
    } catch {
      return false;
    }
    if (!line.startsWith('{')) return false;
    this.fields = [...new Set([...this.fields, ...Object.keys(row)])];
    if (++this.lessons > MAX_LESSONS || !this.allows(this.fields)) return false;
    if (Object.values(row).some((value) => value && typeof value === 'object'))
      this.depth = MAX_DEPTH;
    const name = `(?:${this.fields.map(patternOf).join('|')})`;
    this.pattern = new RegExp(`${objectOf(name, anyValue(this.depth))}\n`, 'y');
    return true;
  }
}

/** Matches a field's name in text that has a character for each byte. */
function patternOf(field: string): string {
  return Buffer.from(JSON.stringify(field)).toString('hex').replace(/../g, '\\x$&');
}
