import { encodeTime } from '../../formats/keys.js';
import { getOrCreate } from '../../maps.js';
import type { Range } from '../../state/store.js';
import type { StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { LAST } from '../storage/layout.js';
import { RowStore } from '../storage/row-store.js';
import { spansOf } from '../storage/spans.js';
import { nextSerial } from '../storage/time-index.js';
import { Bin, hashOf } from './bin.js';
import { collect, insert, type Kept, lineOf, readLine } from './kept.js';

const MIN_BUCKET = 10_000;
const BINS = 32;
/** From this many of a bucket's bins on, one scan of them all costs less than a scan of each. */
const MANY_BINS = 8;

const PACKED = 'p';
const LOOSE = 'l';
const ZERO = 0x30;
const digit = (value: number): string => String.fromCharCode(ZERO + value);

/** How far back and ahead of a record its matches lie. */
export type Reach = readonly [back: number, ahead: number];

/** A read within the bucket that begins at `start`. */
interface Scan extends Range {
  readonly start: number;
}

/**
 * The records of a join's two sides, in buckets of time that expire whole. They are packed by bin,
 * since an entry for each would cost more than the join. Once a bin is full, further records are
 * stored loose, where a key finds its own however many there are.
 *
 *     bucket PACKED bin pack
 *     bucket LOOSE side id time serial
 */
export class JoinStore {
  private readonly width: number;
  private readonly expiry: RowStore;
  private readonly prefix: string;
  /** The bins that the batch has reached, by the start of their bucket. */
  private readonly buckets = new Map<number, (Bin | undefined)[]>();
  /** By side and key: the loose records that the loaded rows can reach. */
  private readonly loose = [new Map<string, Kept[]>(), new Map<string, Kept[]>()] as const;
  private hasFullBins = false;

  constructor(
    private readonly context: StepContext,
    private readonly store: string,
    private readonly reaches: readonly Reach[],
  ) {
    const [back, ahead] = reaches[0]!;
    this.width = Math.max(2 * (back + ahead), MIN_BUCKET);
    this.expiry = new RowStore(context, store);
    this.prefix = this.expiry.layout.prefix;
  }

  /** Reads what `rows` could match. Until the next call, only they may be matched and added. */
  async load(rows: readonly Row[]): Promise<void> {
    for (const records of this.loose) records.clear();
    await this.loadBins(rows);
    if (this.hasFullBins) await this.loadLoose(rows);
  }

  /** The other side's records that lie within a row's reach, oldest first. */
  matchesOf({ tag: side, id, time }: Row): Kept[] {
    const [back, ahead] = this.reaches[side]!;
    const hash = hashOf(id!);
    const found: Kept[] = [];
    for (let start = this.startOf(time - back); start <= time + ahead; start += this.width) {
      const packed = this.binAt(start, hash).recordsOf(1 - side, id!, hash);
      if (packed) collect(packed, time - back, time + ahead, found);
    }
    const loose = this.hasFullBins && this.loose[1 - side]!.get(id!);
    if (loose) collect(loose, time - back, time + ahead, found);
    return found;
  }

  add(record: Kept): void {
    const { side, id, time } = record;
    const hash = hashOf(id);
    const start = this.startOf(time);
    const bin = this.binAt(start, hash);
    if (!bin.isFull) {
      bin.add(record, hash);
      return;
    }
    const serial = encodeTime(nextSerial(this.context, this.store));
    this.context.store.put(this.looseKey(start, side, id, time) + serial, lineOf(record, start));
    this.hasFullBins = true;
    this.addLoose(record);
  }

  /** Stores the batch's packs. Call it once, after the last record. */
  save(): void {
    for (const [start, bins] of this.buckets) {
      bins.forEach((bin, place) => {
        if (bin?.lines.length)
          this.context.store.put(this.binKey(start, place) + digit(bin.packs), bin.lines.join(''));
      });
    }
  }

  /** Drops the buckets that hold nothing from `time` on. */
  expireBefore(time: number): void {
    this.expiry.expireThrough(time - this.width);
  }

  private async loadBins(rows: readonly Row[]): Promise<void> {
    const unread = new Map<number, (Bin | undefined)[]>();
    for (const { tag: side, id, time } of rows) {
      const [back, ahead] = this.reaches[side]!;
      const place = hashOf(id!) % BINS;
      for (let start = this.startOf(time - back); start <= time + ahead; start += this.width) {
        const bins = getOrCreate(this.buckets, start, () => []);
        if (bins[place]) continue;
        bins[place] = new Bin(start);
        getOrCreate(unread, start, () => [])[place] = bins[place];
      }
    }
    const scans = [...unread].flatMap(([start, bins]) => {
      const places = bins.flatMap((_, place) => place);
      const groups = places.length >= MANY_BINS ? [places] : places.map((place) => [place]);
      return groups.map((group) => ({
        start,
        from: this.binKey(start, group[0]!),
        to: this.binKey(start, group.at(-1)!) + LAST,
      }));
    });
    await this.read(scans, (start, key, pack) => {
      const bin = unread.get(start)![key.charCodeAt(key.length - 2) - ZERO];
      bin?.takeIn(pack);
      if (bin?.isFull) this.hasFullBins = true;
    });
  }

  private async loadLoose(rows: readonly Row[]): Promise<void> {
    const scans: Scan[] = [];
    this.reaches.forEach(([back, ahead], side) => {
      const own = rows.filter((row) => row.tag === side);
      for (const { id, first, last } of spansOf(own, back + ahead)) {
        const [from, to] = [first - back, last + ahead + 1];
        for (let start = this.startOf(from); start < to; start += this.width) {
          if (!this.binAt(start, hashOf(id)).isFull) continue;
          scans.push({
            start,
            from: this.looseKey(start, 1 - side, id, from),
            to: this.looseKey(start, 1 - side, id, to),
          });
        }
      }
    });
    await this.read(scans, (start, _, line) => this.addLoose(readLine(line, 0, start)));
  }

  private async read(
    scans: readonly Scan[],
    takeIn: (start: number, key: string, text: string) => void,
  ): Promise<void> {
    const pages = await this.context.store.scanMany(scans);
    scans.forEach(({ start }, place) => {
      for (const [key, text] of pages[place]!) takeIn(start, key, text);
    });
  }

  private addLoose(record: Kept): void {
    const records = getOrCreate(this.loose[record.side]!, record.id, () => []);
    insert(records, record);
  }

  private startOf(time: number): number {
    return Math.floor(time / this.width) * this.width;
  }

  private binAt(start: number, hash: number): Bin {
    return this.buckets.get(start)![hash % BINS]!;
  }

  private binKey(start: number, place: number): string {
    return this.prefix + encodeTime(start) + PACKED + digit(place);
  }

  private looseKey(start: number, side: number, id: string, time: number): string {
    return this.prefix + encodeTime(start) + LOOSE + side + id + encodeTime(time);
  }
}
