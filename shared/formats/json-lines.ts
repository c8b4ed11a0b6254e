import { isUtf8 } from 'node:buffer';
import { decodeValueOf, isTombstone, type LogRecord } from './records.js';

/** JSON objects, one to a line, byte for byte as they were written. */
export interface JsonLines {
  readonly bytes: Buffer;
  readonly count: number;
  /** Every field that any of them has. */
  readonly fields: readonly string[];
  /** Lets `bytes` be overwritten. */
  release(): void;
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

let spares: WeakRef<Buffer[]> | undefined;

/** Fresh memory costs more than filling it does. The spares last while any lines are in use. */
function spareBuffers(): Buffer[] {
  const buffers = spares?.deref() ?? [];
  spares = new WeakRef(buffers);
  return buffers;
}

/** Joins values without parsing them, for as long as each is surely a JSON object on one line. */
export class JsonLineWriter {
  count = 0;
  size = 0;
  private checked = 0;
  private readonly spares = spareBuffers();
  private buffer = this.spares.pop() ?? Buffer.alloc(0);
  private readonly reader = {
    decode: (value: Buffer) => this.append(value, 0, value.length),
    decodeInPlace: this.append.bind(this),
  };
  private readonly check: LineCheck;

  /** `allows` must agree to their fields. `likelySize` saves growing by steps. */
  constructor(
    allows: (fields: readonly string[]) => boolean,
    private readonly likelySize = 0,
  ) {
    this.check = new LineCheck(allows);
  }

  /** False if this value or an earlier one will not do. The writer is then of no more use. */
  add(record: LogRecord): boolean {
    if (isTombstone(record)) return false;
    decodeValueOf(record, this.reader);
    return this.size - this.checked < PIECE_BYTES || this.checkRest();
  }

  /** The same for text that is already in lines. */
  addLines(text: string): boolean {
    // A UTF-16 unit takes at most three bytes.
    this.makeRoom(3 * text.length + 1);
    this.size += this.buffer.write(text, this.size);
    this.buffer[this.size++] = NEWLINE;
    for (let at = 0; at >= 0; at = text.indexOf('\n', at + 1)) this.count++;
    return this.checkRest();
  }

  finish(): JsonLines | undefined {
    const { buffer, size, count, check, release } = this;
    if (!this.checkRest()) return undefined;
    return { bytes: buffer.subarray(0, size - 1), count, fields: check.fields, release };
  }

  /** Call at most once, when neither the writer nor its lines will be used again. */
  readonly release = (): void => void this.spares.push(this.buffer);

  private append(batch: Buffer, start: number, end: number): void {
    this.makeRoom(end - start + 1);
    this.size += batch.copy(this.buffer, this.size, start, end);
    this.buffer[this.size++] = NEWLINE;
    this.count++;
  }

  private makeRoom(bytes: number): void {
    const { buffer, size } = this;
    if (size + bytes <= buffer.length) return;
    this.buffer = Buffer.allocUnsafe(Math.max(2 * (size + bytes), this.likelySize));
    buffer.copy(this.buffer, 0, 0, size);
  }

  private checkRest(): boolean {
    const piece = this.buffer.subarray(this.checked, this.size);
    this.checked = this.size;
    // A value with a line break in it could pass as two.
    return this.check.passes(piece) && this.check.lines === this.count;
  }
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
