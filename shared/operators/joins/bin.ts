import { hashText } from '../../formats/hash.js';
import { insert, type Kept, lineOf, readLine, sideAt } from './kept.js';

/** These bound what a record reads of other keys' records. */
const MAX_PACKS = 16;
const MAX_LENGTH = 65_536;

/** Of the id that `text` is, or holds between two places. It is small enough not to be boxed. */
export function hashOf(text: string, from = 0, to = text.length): number {
  return hashText(text, 2, from, to) >>> 2;
}

/** One side's lines in a bin. Most are never matched, so a line is decoded only once its key is. */
class Shelf {
  private readonly hashes: number[] = [];
  private readonly texts: string[] = [];
  private readonly offsets: number[] = [];
  private decoded: Map<string, Kept[]> | undefined;

  add(hash: number, text: string, offset: number, record?: Kept): void {
    this.hashes.push(hash);
    this.texts.push(text);
    this.offsets.push(offset);
    const records = record && this.decoded?.get(record.id);
    if (records) insert(records, record);
  }

  recordsOf(id: string, hash: number, start: number): readonly Kept[] | undefined {
    const { hashes } = this;
    let place = hashes.indexOf(hash);
    if (place < 0) return undefined;
    this.decoded ??= new Map();
    let records = this.decoded.get(id);
    if (records) return records;
    for (records = []; place >= 0; place = hashes.indexOf(hash, place + 1)) {
      const record = readLine(this.texts[place]!, this.offsets[place]!, start);
      if (record.id === id) insert(records, record);
    }
    this.decoded.set(id, records);
    return records;
  }
}

/** The records of a bucket of time whose keys hash alike. Each batch stores its own as one pack. */
export class Bin {
  /** How many packs are stored. */
  packs = 0;
  /** The pack that this batch adds. */
  readonly lines: string[] = [];
  private length = 0;
  private readonly shelves: (Shelf | undefined)[] = [undefined, undefined];

  constructor(private readonly start: number) {}

  /** Once true, it stays so. */
  get isFull(): boolean {
    return this.packs >= MAX_PACKS || this.length >= MAX_LENGTH;
  }

  takeIn(pack: string): void {
    this.packs++;
    this.length += pack.length;
    for (let at = 0; at < pack.length; at = pack.indexOf('\n', at) + 1)
      this.shelfOf(sideAt(pack, at)).add(hashOf(pack, at + 1, pack.indexOf('\t', at)), pack, at);
  }

  add(record: Kept, hash: number): void {
    const line = lineOf(record, this.start);
    this.lines.push(line);
    this.length += line.length;
    this.shelfOf(record.side).add(hash, line, 0, record);
  }

  /** In order of time. */
  recordsOf(side: number, id: string, hash: number): readonly Kept[] | undefined {
    return this.shelves[side]?.recordsOf(id, hash, this.start);
  }

  private shelfOf(side: number): Shelf {
    this.shelves[side] ??= new Shelf();
    return this.shelves[side];
  }
}
