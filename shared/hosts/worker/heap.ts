import { constants, type NodeGCPerformanceDetail, PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** How far a heap may grow between collections. V8 would allow three times what is alive. */
const GROWTH = { least: 0.8, most: 2.5 };
/**
 * Fetched bytes count as growth too, so a small heap would be collected many times a second, and
 * each collection drops the compiled code of the steps that are between batches.
 */
const WORTH_COLLECTING_BYTES = 110 * 1024 * 1024;

/** Fits the garbage collector of every thread to batches, which all die when they are committed. */
export function tuneCollector(): void {
  // After one slow batch, V8 would make all later rows in its old space.
  setFlagsFromString('--no-allocation-site-pretenuring');
  setGrowth();
  new PerformanceObserver((list) => {
    const entries = list.getEntries() as { detail?: NodeGCPerformanceDetail }[];
    if (entries.some(({ detail }) => detail?.kind === constants.NODE_PERFORMANCE_GC_MAJOR))
      setGrowth();
  }).observe({ type: 'gc' });
}

function setGrowth(): void {
  const alive = getHeapSpaceStatistics()
    .filter((space) => !space.space_name.startsWith('new_'))
    .reduce((sum, space) => sum + space.space_used_size, 0);
  const growth = Math.min(Math.max(WORTH_COLLECTING_BYTES / alive - 1, GROWTH.least), GROWTH.most);
  setFlagsFromString(`--heap-growing-percent=${Math.round(100 * growth)}`);
}
