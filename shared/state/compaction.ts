import type { BlockRef } from './block.js';
import { BlockWriter } from './block-writer.js';
import { type Entries, TOMBSTONE } from './entries.js';
import { Merger } from './merger.js';
import { append, collect, EMPTY_RUN, type IsLive, liveness, type Run, without } from './run.js';
import { gaps, type Span } from './spans.js';
import type { Staging } from './staging.js';
import { isMerging, nextMerge, tierLength } from './tiers.js';

/** Moving a block costs about this share of rewriting it: its filter goes into a new index. */
const MOVE_COST = 1 / 8;

/**
 * A request takes as much CPU time as hundreds of entries. So a new run of this many, which a
 * backlog makes and will soon merge away, has larger blocks than those that lookups mostly read.
 */
const LARGE_FLUSH = 8_192;
const LARGE_BLOCK = 2;

/**
 * One commit's work on the runs. A merge that outlasts the budget stops at some key, which becomes
 * the floor of its sources, and any later commit carries on from there.
 */
export class Compaction {
  private budget: number;

  constructor(
    private readonly staging: Staging,
    /** Newest first. */
    public runs: readonly Run[],
    private dropped: readonly Span[],
  ) {
    this.budget = staging.layout.compactionBytes;
  }

  /** Frees the blocks that lie wholly in newly dropped spans. Only indexes are read. */
  async expire(dropped: readonly Span[]): Promise<void> {
    const added = dropped.flatMap(([from, to]) => gaps(this.dropped, from, to));
    if (added.length === 0) return;
    const shrink = async (run: Run): Promise<Run> => {
      const dead = await this.dying(run, added, liveness(run.floor, dropped));
      for (const ref of dead) this.staging.free(ref.id);
      return { ...without(run, dead), sources: await shrinkAll(run.sources) };
    };
    const shrinkAll = async (runs: readonly Run[]): Promise<Run[]> =>
      (await Promise.all(runs.map(shrink))).filter(holdsEntries);
    this.runs = await shrinkAll(this.runs);
    this.dropped = dropped;
  }

  /** Writes changes as the newest run. If they would fill a tier, it is merged with them. */
  async flush(changes: Entries): Promise<void> {
    const { tierWidth } = this.staging.layout;
    const estimate = sizeOf(changes, this.runs[0]);
    let sources = this.runs.slice(0, tierLength(estimate, this.runs, tierWidth));
    const bytes = sources.reduce((sum, run) => sum + run.bytes, 0);
    const affordable = bytes <= this.budget + estimate * tierWidth;
    if (sources.length + 1 < tierWidth || !affordable) sources = [];

    this.runs = [{ ...EMPTY_RUN, sources }, ...this.runs.slice(sources.length)];
    await this.advance(0, Number.POSITIVE_INFINITY, changes);
    // A byte is merged once a tier, and there are fewer tiers than runs, so merges keep up.
    const written = sizeOf(changes, this.runs[0]);
    this.budget += written * Math.max(tierWidth, this.runs.length);
  }

  /** Merges until the budget is spent, newest runs first: they are the smallest. */
  async compact(): Promise<void> {
    while (this.budget > 0) {
      const group = nextMerge(this.runs, this.staging.layout.tierWidth);
      if (group) {
        const [start, end] = group;
        const sources = this.runs.slice(start, end);
        this.runs = this.runs.toSpliced(start, end - start, { ...EMPTY_RUN, sources });
      }
      const position = this.runs.findIndex(isMerging);
      if (position < 0) return;
      this.budget -= await this.advance(position, this.budget);
    }
  }

  /** Carries on the merge into one run, and returns the bytes of work done. */
  private async advance(position: number, budget: number, changes?: Entries): Promise<number> {
    const run = this.runs[position]!;
    const isOldest = position === this.runs.length - 1;
    const { blocks, floor, work } = await this.merge(run.sources, changes, isOldest, budget);

    const kept = new Set(blocks.map((ref) => ref.id));
    const sources: Run[] = [];
    for (const source of run.sources) {
      const dead = await this.dying(source, [['', floor]], liveness(floor, this.dropped));
      for (const ref of dead) if (!kept.has(ref.id)) this.staging.free(ref.id);
      sources.push({ ...without(source, dead), floor });
    }
    const grown = await append(this.staging, run, blocks, this.dropped);
    this.runs = this.runs
      .with(position, { ...grown, sources: sources.filter(holdsEntries) })
      .filter(holdsEntries);
    return work;
  }

  /** Writes what the sources hold below the `floor` that it returns. */
  private async merge(
    sources: readonly Run[],
    changes: Entries | undefined,
    isOldest: boolean,
    budget: number,
  ): Promise<{ blocks: BlockRef[]; floor: string; work: number }> {
    const lastKeys = sources.map((run) => run.roots.at(-1)!.last);
    if (changes) lastKeys.push(changes.key(changes.length - 1));
    const end = `${lastKeys.sort().at(-1)}\0`;
    const isLargeFlush = sources.length === 0 && changes!.length >= LARGE_FLUSH;
    const writer = new BlockWriter(this.staging, isLargeFlush ? LARGE_BLOCK : 1);
    let work = 0;

    for (const [from, to] of gaps(this.dropped, sources[0]?.floor ?? '', end)) {
      const pass = { reader: this.staging, from, to, reverse: false, readAhead: 1 };
      const merger = new Merger(pass, changes ? [changes] : [], sources);
      const canMove = (ref: BlockRef): boolean =>
        !ref.index &&
        ref.bytes >= this.staging.layout.blockBytes / 2 &&
        !(isOldest && ref.tombstones > 0) &&
        ref.first >= from &&
        ref.last < to &&
        merger.isAloneUpTo(ref.last);

      for (;;) {
        // With no older run, a tombstone has nothing left to hide.
        copyEntries(merger, writer, !isOldest, budget - work);
        const { front } = merger;
        if (!front) break;
        if (work + merger.bytesPassed >= budget || !front.unopened) {
          return { blocks: writer.finish(), floor: front.key, work: budget };
        }
        const ref = front.unopened;
        if (canMove(ref)) {
          writer.adopt(ref);
          work += ref.bytes * MOVE_COST;
          merger.next();
        } else {
          await merger.open();
        }
      }
      work += merger.bytesPassed;
    }
    return { blocks: writer.finish(), floor: end, work };
  }

  /** The run's live refs that touch `spans` and are about to fail `staysLive`. */
  private async dying(run: Run, spans: readonly Span[], staysLive: IsLive): Promise<BlockRef[]> {
    const isLive = liveness(run.floor, this.dropped);
    const touched = await collect(
      this.staging,
      run.roots,
      (ref) => isLive(ref) && spans.some(([from, to]) => ref.last >= from && ref.first < to),
    );
    return touched.filter((ref) => !staysLive(ref));
  }
}

/** Stops at the end, at a block that is not open, or once the merger has passed `bytes`. */
function copyEntries(
  merger: Merger,
  to: BlockWriter,
  keepsTombstones: boolean,
  bytes: number,
): void {
  for (let { front } = merger; front && !front.unopened; { front } = merger) {
    if (merger.bytesPassed >= bytes) return;
    const { key, value } = front;
    if (value !== TOMBSTONE || keepsTombstones) to.add(key, value);
    merger.next();
  }
}

function holdsEntries(run: Run): boolean {
  return run.roots.length > 0 || isMerging(run);
}

/** The stored size of changes whose entries are like those of a run. */
function sizeOf(changes: Entries, like: Run | undefined): number {
  return like?.count ? like.bytes * (changes.length / like.count) : 0;
}
