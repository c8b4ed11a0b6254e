import { type BlockRef, IndexBlock, refBytes } from './block.js';
import { type BlockReader, readIndex } from './blocks.js';
import { covers, type Span } from './spans.js';
import type { Staging } from './staging.js';

/**
 * Blocks in key order that do not overlap, under as many levels of index as they need.
 *
 * A run grows at its high end, which rewrites one index a level. It shrinks without any write: a
 * ref that lies wholly below the floor or in a dropped span is dead, and though an index may still
 * list it, nothing follows it.
 */
export interface Run {
  readonly roots: readonly BlockRef[];
  /** Keys below this have been merged into another run. */
  readonly floor: string;
  /** Totals of the live blocks. */
  readonly bytes: number;
  readonly count: number;
  readonly tombstones: number;
  /** The runs that are still being merged into this one, newest first. */
  readonly sources: readonly Run[];
}

export const EMPTY_RUN: Run = {
  roots: [],
  floor: '',
  bytes: 0,
  count: 0,
  tombstones: 0,
  sources: [],
};

/** A run of this many ordinary blocks needs no index. Without one, it has no filters either. */
const MAX_ROOTS = 4;
/** Longer keys stay out of the head. */
const MAX_ROOT_KEY = 256;

export type IsLive = (ref: BlockRef) => boolean;

export function liveness(floor: string, dropped: readonly Span[]): IsLive {
  return (ref) => ref.last >= floor && !covers(dropped, ref.first, ref.last);
}

/** Every run that holds entries, newest first. */
export function flatten(runs: readonly Run[]): Run[] {
  return runs.flatMap((run) => [run, ...run.sources]).filter((run) => run.roots.length > 0);
}

/** The refs that pass a test, as do all the indexes above them. */
export async function collect(
  reader: BlockReader,
  refs: readonly BlockRef[],
  test: (ref: BlockRef) => boolean,
): Promise<BlockRef[]> {
  const passed = refs.filter(test);
  const below = passed
    .filter((ref) => ref.index)
    .map(async (ref) => collect(reader, (await readIndex(reader, ref)).refs, test));
  return passed.concat((await Promise.all(below)).flat());
}

/** Adds blocks whose keys are above all those of the run. */
export async function append(
  staging: Staging,
  run: Run,
  blocks: readonly BlockRef[],
  dropped: readonly Span[],
): Promise<Run> {
  if (blocks.length === 0) return run;
  const isLive = liveness(run.floor, dropped);
  let grown = tally(run, blocks, 1);

  const index = (refs: readonly BlockRef[]): BlockRef[] => {
    const indexes = writeIndexes(staging, refs);
    grown = tally(grown, indexes, 1);
    return indexes;
  };
  const grow = async (refs: readonly BlockRef[]): Promise<BlockRef[]> => {
    const live = refs.filter(isLive);
    const edge = live.at(-1);
    if (!edge?.index) return live.concat(blocks);
    const children = await grow((await readIndex(staging, edge)).refs);
    staging.free(edge.id);
    grown = tally(grown, [edge], -1);
    return live.slice(0, -1).concat(index(children));
  };

  let roots = await grow(run.roots);
  const dataBytes = roots.reduce((sum, ref) => sum + (ref.index ? 0 : ref.bytes), 0);
  if (dataBytes > MAX_ROOTS * staging.layout.blockBytes) roots = index(roots);
  while (roots.length > MAX_ROOTS) roots = index(roots);
  if (roots.some((ref) => Math.max(ref.first.length, ref.last.length) > MAX_ROOT_KEY)) {
    while (roots.length > 1 || !roots[0]!.index) roots = index(roots);
    roots = roots.map(widen);
  }
  return { ...grown, roots };
}

/** Takes dead blocks off the run's books. */
export function without(run: Run, dead: readonly BlockRef[]): Run {
  const ids = new Set(dead.map((ref) => ref.id));
  return { ...tally(run, dead, -1), roots: run.roots.filter((ref) => !ids.has(ref.id)) };
}

function tally(run: Run, refs: readonly BlockRef[], sign: 1 | -1): Run {
  let { bytes, count, tombstones } = run;
  for (const ref of refs) {
    bytes += sign * ref.bytes;
    count += sign * ref.count;
    tombstones += sign * ref.tombstones;
  }
  return { ...run, bytes, count, tombstones };
}

/** An index takes two refs however long they are, so that each level is smaller than the last. */
function writeIndexes(staging: Staging, refs: readonly BlockRef[]): BlockRef[] {
  const groups: BlockRef[][] = [[]];
  let bytes = 0;
  for (const ref of refs) {
    if (groups.at(-1)!.length >= 2 && bytes + refBytes(ref) > staging.layout.blockBytes) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)!.push(ref);
    bytes += refBytes(ref);
  }
  return groups.map((group) => {
    const block = new IndexBlock(group);
    const body = block.encode();
    return {
      id: staging.add(body, block),
      index: true,
      first: group[0]!.first,
      last: group.at(-1)!.last,
      bytes: body.length,
      count: 0,
      tombstones: 0,
    };
  });
}

/** Gives a run's only root short bounds that still enclose its keys. */
function widen(ref: BlockRef): BlockRef {
  let end = MAX_ROOT_KEY;
  while (ref.last[end] === '\uffff') end++;
  const last = end < ref.last.length ? `${ref.last.slice(0, end)}\uffff` : ref.last;
  return { ...ref, first: ref.first.slice(0, MAX_ROOT_KEY), last };
}
