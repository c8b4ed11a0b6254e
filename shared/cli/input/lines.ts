import type { Content } from './bytes.js';
import { type Entry, Unfinished } from './entry.js';

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;

class LineSplitter {
  private readonly unfinished = new Unfinished();
  private readonly lineEnd: number;
  private line = 1;

  constructor(
    head: Buffer,
    private readonly skipsEmpty = false,
  ) {
    this.lineEnd = head.includes(CR) && !head.includes(LF) ? CR : LF;
  }

  take(chunk: Buffer): Entry[] {
    const lines: Entry[] = [];
    let start = 0;
    for (;;) {
      if (this.skipsEmpty && this.unfinished.length === 0) start = this.pastEmpty(chunk, start);
      const end = chunk.indexOf(this.lineEnd, start);
      if (end < 0) break;
      lines.push(this.close(chunk.subarray(start, end)));
      start = end + 1;
    }
    this.unfinished.add(chunk.subarray(start), this.line);
    return lines;
  }

  end(): Entry[] {
    return this.unfinished.length > 0 ? [this.close()] : [];
  }

  private pastEmpty(chunk: Buffer, from: number): number {
    const { lineEnd } = this;
    for (let at = from; ; this.line++) {
      if (chunk[at] === lineEnd) at++;
      else if (chunk[at] === CR && chunk[at + 1] === lineEnd) at += 2;
      else return at;
    }
  }

  private close(last?: Buffer): Entry {
    const bytes = this.unfinished.end(last);
    return { line: this.line++, bytes: bytes.at(-1) === CR ? bytes.subarray(0, -1) : bytes };
  }
}

/** Every line, without its line end, a chunk at a time. */
export async function* linesOf(
  { head, chunks }: Content,
  empty?: 'skip empty',
): AsyncGenerator<Entry[]> {
  const splitter = new LineSplitter(head, empty !== undefined);
  for await (const chunk of chunks) yield splitter.take(chunk);
  yield splitter.end();
}

/** The whole lines of the head. */
export function firstLines({ head, isWhole }: Content): Entry[] {
  const splitter = new LineSplitter(head);
  return [...splitter.take(head), ...(isWhole ? splitter.end() : [])];
}

export function hasContent({ bytes }: Entry): boolean {
  return bytes.some((byte) => byte > SPACE);
}

export async function* linesWithContent(content: Content): AsyncGenerator<Entry[]> {
  for await (const some of linesOf(content, 'skip empty')) yield some.filter(hasContent);
}
