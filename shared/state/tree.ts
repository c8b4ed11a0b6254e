import { type BlockRef, type DataBlock, type IndexBlock, seekRef } from './block.js';
import { type BlockReader, readData, readIndex } from './blocks.js';
import { type Entries, TOMBSTONE } from './entries.js';
import { hashKey, mayHold } from './filter.js';
import { Merger } from './merger.js';
import type { Page } from './page.js';
import type { Run } from './run.js';
import { covers, gaps, type Span } from './spans.js';
import type { Entry, Meter, Range, Snapshot } from './store.js';

/** Changes that are newer than anything in a tree. */
export interface Overlay {
  get(key: string): string | undefined;
  sorted(): readonly Entries[];
}

const READ_AHEAD = 8;

/** Reads through the layers of a shard, newest first: a draft, the head's changes, the runs. */
export class Tree implements Snapshot {
  constructor(
    private readonly reader: BlockReader,
    private readonly changes: Page | undefined,
    private readonly runs: readonly Run[],
    readonly dropped: readonly Span[],
    private readonly overlay?: Overlay,
    private readonly meter?: Meter,
  ) {}

  under(overlay: Overlay, dropped: readonly Span[], meter?: Meter): Tree {
    return new Tree(this.reader, this.changes, this.runs, dropped, overlay, meter);
  }

  async getMany(keys: readonly string[]): Promise<(string | undefined)[]> {
    const values = keys.map((key) =>
      covers(this.dropped, key, key)
        ? TOMBSTONE
        : (this.overlay?.get(key) ?? this.changes?.get(key)),
    );
    for (const value of values) if (value) this.meter?.read(value.length);
    if (this.runs.length > 0) {
      const lookup = new Lookup(this.reader, keys, values, this.meter);
      let wanted = keys.map((_, i) => i);
      for (const { roots, floor } of this.runs) {
        wanted = wanted.filter((i) => values[i] === undefined);
        const fetching = lookup.search(
          roots,
          floor === '' ? wanted : wanted.filter((i) => keys[i]! >= floor),
        );
        if (fetching) await fetching;
      }
    }
    this.meter?.check();
    return values.map((value) => (value === TOMBSTONE ? undefined : value));
  }

  async scanMany(ranges: readonly Range[]): Promise<Entry[][]> {
    const memory = [...(this.overlay?.sorted() ?? []), ...(this.changes ? [this.changes] : [])];
    const fetching: Promise<void>[] = [];
    const results = ranges.map((range) => {
      const found: Entry[] = [];
      const scan = this.scan(range, memory, found);
      const { value: fetch } = scan.next();
      if (fetch) fetching.push(resume(scan, fetch));
      return found;
    });
    if (fetching.length > 0) await Promise.all(fetching);
    this.meter?.check();
    return results;
  }

  /** Yields only to wait for blocks, so a scan of cached ones makes no promise. */
  private *scan(range: Range, memory: readonly Entries[], found: Entry[]): Scan {
    const { limit = Number.POSITIVE_INFINITY, reverse = false } = range;
    const readAhead = range.limit === undefined ? READ_AHEAD : 1;
    const spans = gaps(this.dropped, range.from, range.to);
    for (const [from, to] of reverse ? spans.reverse() : spans) {
      const pass = { reader: this.reader, from, to, reverse, readAhead };
      const merger = new Merger(pass, memory, this.runs);
      for (let front = merger.front; front && found.length < limit; front = merger.front) {
        if (this.meter?.isOver) return;
        if (front.unopened) {
          const fetch = merger.open();
          if (fetch) yield fetch;
          continue;
        }
        const { key, value } = front;
        if (value !== TOMBSTONE) {
          this.meter?.read(key.length + value.length);
          if (found.push([key, value]) === limit) return;
        }
        merger.next();
      }
    }
  }
}

type Scan = Generator<Promise<void>, undefined>;

async function resume(scan: Scan, first: Promise<void>): Promise<void> {
  for (let fetch: Promise<void> | undefined = first; fetch; fetch = scan.next().value) await fetch;
}

/** Looks for many keys at once, visiting each block once. Keys go by their positions. */
class Lookup {
  private readonly hashes: Int32Array;

  constructor(
    private readonly reader: BlockReader,
    private readonly keys: readonly string[],
    private readonly values: (string | undefined)[],
    private readonly meter: Meter | undefined,
  ) {
    this.hashes = new Int32Array(keys.length);
    for (let i = 0; i < keys.length; i++) this.hashes[i] = hashKey(keys[i]!);
  }

  search(refs: readonly BlockRef[], wanted: readonly number[]): Promise<unknown> | undefined {
    const fetching: Promise<unknown>[] = [];
    for (const [ref, group] of this.byBlock(refs, wanted)) {
      const block = ref.index ? readIndex(this.reader, ref) : readData(this.reader, ref);
      const fetch =
        block instanceof Promise
          ? block.then((fetched) => this.searchBlock(fetched, group))
          : this.searchBlock(block, group);
      if (fetch) fetching.push(fetch);
    }
    return fetching.length > 0 ? Promise.all(fetching) : undefined;
  }

  /** The keys that each block may hold. */
  private byBlock(refs: readonly BlockRef[], wanted: readonly number[]): Map<BlockRef, number[]> {
    const groups = new Map<BlockRef, number[]>();
    let ref = refs[0]!;
    for (const i of wanted) {
      const key = this.keys[i]!;
      // Keys that come in order mostly lie in the same block as the one before.
      if (key > ref.last || key < ref.first) {
        ref = refs[Math.min(seekRef(refs, key), refs.length - 1)]!;
        if (key > ref.last || key < ref.first) continue;
      }
      if (ref.filter && !mayHold(ref.filter, this.hashes[i]!)) continue;
      const group = groups.get(ref);
      if (group) group.push(i);
      else groups.set(ref, [i]);
    }
    return groups;
  }

  private searchBlock(
    block: DataBlock | IndexBlock,
    wanted: readonly number[],
  ): Promise<unknown> | undefined {
    if ('refs' in block) return this.search(block.refs, wanted);
    for (const i of wanted) {
      if (this.meter?.isOver) break;
      this.values[i] = block.get(this.keys[i]!);
      this.meter?.read(this.values[i]?.length ?? 0);
    }
    return undefined;
  }
}
