import { KeyList } from '../formats/key-list.js';
import { sortedPlaces } from '../formats/text-order.js';
import { commonPrefix, type Entries, seekKey, TOMBSTONE } from './entries.js';
import { addSpan, type Span } from './spans.js';
import type { Entry, Meter, Range, Store } from './store.js';
import type { Overlay, Tree } from './tree.js';

/** One batch's changes on top of a version. Nothing is stored until it is committed. */
export class Draft implements Store {
  private readonly writes = new Writes();
  private tree: Tree;

  constructor(
    readonly base: Tree,
    private readonly meter?: Meter,
  ) {
    this.tree = base.under(this.writes, base.dropped, meter);
  }

  get changed(): boolean {
    return this.writes.size > 0 || this.dropped !== this.base.dropped;
  }

  get dropped(): readonly Span[] {
    return this.tree.dropped;
  }

  put(key: string, value: string): void {
    const old = this.writes.set(key, value);
    const added = value.length + (old === undefined ? key.length : -old.length);
    this.meter?.wrote(added, old === undefined);
  }

  delete(key: string): void {
    this.put(key, TOMBSTONE);
  }

  dropRange(from: string, to: string): void {
    this.tree = this.base.under(this.writes, addSpan(this.dropped, from, to), this.meter);
  }

  getMany(keys: readonly string[]): Promise<(string | undefined)[]> {
    return this.tree.getMany(keys);
  }

  scanMany(ranges: readonly Range[]): Promise<Entry[][]> {
    return this.tree.scanMany(ranges);
  }

  /** Everything written, tombstones included, in key order. */
  written(): Entries {
    return this.writes.all();
  }
}

/** Each sorted level is at least this many times as long as the next. */
const LEVEL_RATIO = 8;

/**
 * A map that sorts its keys only when asked. New keys form a short sorted level that merges into
 * longer ones as it grows, so scans between writes never sort everything again.
 */
class Writes implements Overlay {
  /** In the order of their first writes. A level is a stretch of these, sorted. */
  private readonly list = new KeyList();
  private readonly values: string[] = [];
  private readonly levels: Level[] = [];
  private levelled = 0;

  get size(): number {
    return this.values.length;
  }

  get(key: string): string | undefined {
    const place = this.list.placeOf(key);
    return place === undefined ? undefined : this.values[place];
  }

  /** Returns the value that it replaces. */
  set(key: string, value: string): string | undefined {
    const place = this.list.add(key);
    const old = place < this.values.length ? this.values[place] : undefined;
    this.values[place] = value;
    return old;
  }

  sorted(): readonly Entries[] {
    if (this.levelled < this.size) this.addLevel(LEVEL_RATIO);
    return this.levels;
  }

  all(): Entries {
    if (this.levelled < this.size || this.levels.length !== 1)
      this.addLevel(Number.POSITIVE_INFINITY);
    return this.levels[0]!;
  }

  private addLevel(ratio: number): void {
    let start = this.levelled;
    while (this.levels.length > 0 && this.levels.at(-1)!.length / ratio <= this.size - start) {
      start -= this.levels.pop()!.length;
    }
    const keys = this.list.keys.slice(start);
    const order = this.list.isAscending ? undefined : sortedPlaces(keys);
    this.levels.push(new Level(keys, order, this.values, start));
    this.levelled = this.size;
  }
}

/** A stretch of writes from `start` on. With no `order`, they were written in order. */
class Level implements Entries {
  readonly length: number;
  readonly prefix: string;
  private readonly keys: readonly string[];

  constructor(
    written: readonly string[],
    private readonly order: Int32Array | undefined,
    private readonly values: readonly string[],
    private readonly start: number,
  ) {
    this.keys = order ? written.map((_, position) => written[order[position]!]!) : written;
    this.length = written.length;
    this.prefix = commonPrefix(this.keys[0] ?? '', this.keys.at(-1) ?? '');
  }

  key(position: number): string {
    return this.keys[position]!;
  }

  value(position: number): string {
    return this.values[this.start + (this.order ? this.order[position]! : position)]!;
  }

  seek(key: string): number {
    return seekKey(this.keys, key);
  }
}
