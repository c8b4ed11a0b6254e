import { hashText } from '../../formats/hash.js';
import { encodeTime } from '../../formats/keys.js';
import type { Range } from '../../state/store.js';
import type { StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { LAST } from '../storage/layout.js';
import { RowStore } from '../storage/row-store.js';
import { countThrough, spansOf } from '../storage/spans.js';
import { type Kept, lineOf, readLines } from './kept.js';

const MIN_BUCKET = 10_000;
const BINS = 32;
/** From this many of a bucket's bins on, one scan of them all costs less than a scan of each. */
const MANY_BINS = 8;
/** These bound what a record reads of other keys' records. */
const MAX_BIN_PACKS = 16;
const MAX_BIN_LENGTH = 65_536;

const PACKED = 'p';
const LOOSE = 'l';
const ZERO = 0x30;

/** How far back and ahead of a record its matches lie. */
export type Reach = readonly [back: number, ahead: number];

/** The records of a bucket whose keys share a hash. */
class Bin {
  packs = 0;
  length = 0;
  /** The pack that this batch adds. */
  readonly lines: string[] = [];

  get isFull(): boolean {
    return this.packs >= MAX_BIN_PACKS || this.length >= MAX_BIN_LENGTH;
  }
}

const binOf = (id: string): number => hashText(id, 2) % BINS;
const timeOf = (record: Kept): number => record.time;
const NONE: readonly Kept[] = [];

/**
 * The records of a join's two sides, in buckets of time that expire whole. A batch adds one entry
 * to each bin, with all its records. Once a bin is full, its records are stored one by one, where
 * a key finds its own however many there are.
 *
 *     bucket PACKED bin pack
 *     bucket LOOSE side id time serial
 */
export class JoinStore {
  private readonly width: number;
  private readonly expiry: RowStore;
  private readonly prefix: string;
  /** The bins that the batch reaches, by the start of their bucket. */
  private readonly buckets = new Map<number, (Bin | undefined)[]>();
  /** For each side, the keys that the batch has on the other. No other record of it can match. */
  private readonly wanted = [new Set<string>(), new Set<string>()] as const;
  /** For each side and wanted key, by time: what the batch has read, and what it has added. */
  private readonly known = [new Map<string, Kept[]>(), new Map<string, Kept[]>()] as const;

  constructor(
    private readonly context: StepContext,
    store: string,
    private readonly reaches: readonly Reach[],
  ) {
    this.width = Math.max(2 * (reaches[0]![0] + reaches[0]![1]), MIN_BUCKET);
    this.expiry = new RowStore(context, store);
    this.prefix = this.expiry.layout.prefix;
  }

  /** Reads what `rows` could match. Call it once, with every row that will be added. */
  async load(rows: readonly Row[]): Promise<void> {
    for (const { tag: side, id, time } of rows) {
      const [back, ahead] = this.reaches[side]!;
      const bin = binOf(id!);
      this.wanted[1 - side]!.add(id!);
      for (let start = this.startOf(time - back); start <= time + ahead; start += this.width)
        this.binsAt(start)[bin] ??= new Bin();
    }
    await this.loadPacks();
    const hasLoose = [...this.buckets.values()].some((bins) => bins.some((bin) => bin?.isFull));
    if (hasLoose) await this.loadLoose(rows);
  }

  /** The other side's records that lie within a record's reach. */
  matchesOf({ side, id, time }: Kept): readonly Kept[] {
    const records = this.known[1 - side]!.get(id);
    if (!records) return NONE;
    const [back, ahead] = this.reaches[side]!;
    return records.slice(
      countThrough(records, time - back - 1, timeOf),
      countThrough(records, time + ahead, timeOf),
    );
  }

  /** Makes a record known to the rest of its batch. */
  add(record: Kept): void {
    const { side, id, time } = record;
    if (!this.wanted[side]!.has(id)) return;
    const records = this.known[side]!.get(id);
    if (records) records.splice(countThrough(records, time, timeOf), 0, record);
    else this.known[side]!.set(id, [record]);
  }

  /** Stores the batch's records. */
  save(records: readonly Kept[]): void {
    const { store } = this.context;
    for (const record of records) {
      const { side, id, time, serial } = record;
      const start = this.startOf(time);
      const bin = this.binsAt(start)[binOf(id)]!;
      const line = lineOf(record, start);
      if (bin.isFull) store.put(this.looseKey(start, side, id, time) + encodeTime(serial), line);
      else {
        bin.lines.push(line);
        bin.length += line.length;
      }
    }
    for (const [start, bins] of this.buckets) {
      bins.forEach((bin, place) => {
        if (!bin?.lines.length) return;
        const pack = String.fromCharCode(ZERO + bin.packs);
        store.put(this.packKey(start, place) + pack, bin.lines.join(''));
      });
    }
  }

  /** Drops the buckets that hold nothing from `time` on. */
  expireBefore(time: number): void {
    this.expiry.expireThrough(time - this.width);
  }

  private async loadPacks(): Promise<void> {
    const scans = [...this.buckets].flatMap(([start, bins]) => {
      const places = bins.flatMap((_, place) => place);
      const groups = places.length >= MANY_BINS ? [places] : places.map((place) => [place]);
      return groups.map((group) => ({
        start,
        from: this.packKey(start, group[0]!),
        to: this.packKey(start, group.at(-1)!) + LAST,
      }));
    });
    const pages = await this.context.store.scanMany(scans);
    scans.forEach(({ start, from }, place) => {
      const bins = this.binsAt(start);
      for (const [key, text] of pages[place]!) {
        const bin = bins[key.charCodeAt(from.length - 1) - ZERO];
        if (!bin) continue;
        bin.packs++;
        bin.length += text.length;
        this.takeIn(start, text);
      }
    });
  }

  private async loadLoose(rows: readonly Row[]): Promise<void> {
    const scans: (Range & { start: number })[] = [];
    this.reaches.forEach(([back, ahead], side) => {
      const own = rows.filter((row) => row.tag === side);
      for (const { id, first, last } of spansOf(own, back + ahead)) {
        const [from, to] = [first - back, last + ahead + 1];
        for (let start = this.startOf(from); start < to; start += this.width) {
          if (!this.binsAt(start)[binOf(id)]?.isFull) continue;
          scans.push({
            start,
            from: this.looseKey(start, 1 - side, id, from),
            to: this.looseKey(start, 1 - side, id, to),
          });
        }
      }
    });
    const pages = await this.context.store.scanMany(scans);
    scans.forEach(({ start }, place) => {
      for (const [, line] of pages[place]!) this.takeIn(start, line);
    });
  }

  private takeIn(start: number, text: string): void {
    for (const record of readLines(text, start, this.wanted)) this.add(record);
  }

  private startOf(time: number): number {
    return Math.floor(time / this.width) * this.width;
  }

  private binsAt(start: number): (Bin | undefined)[] {
    let bins = this.buckets.get(start);
    if (!bins) {
      bins = new Array(BINS);
      this.buckets.set(start, bins);
    }
    return bins;
  }

  private packKey(start: number, bin: number): string {
    return this.prefix + encodeTime(start) + PACKED + String.fromCharCode(ZERO + bin);
  }

  private looseKey(start: number, side: number, id: string, time: number): string {
    return this.prefix + encodeTime(start) + LOOSE + side + id + encodeTime(time);
  }
}
