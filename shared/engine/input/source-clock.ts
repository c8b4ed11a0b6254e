import { AHEAD_HEADER } from '../../formats/headers.js';
import type { LogRecord } from '../../formats/records.js';
import { isNear1970, START_OF_TIME } from '../../time/event-time.js';
import type { FastRun, TaskState } from '../task/state.js';

/** A time that is further ahead than this is wrong, and not merely from a clock that drifts. */
const MAX_SKEW = 5 * 60_000;

/** Any two machines may differ by this much, so it is not worth a place in the head. */
const JITTER = 1_000;

const MAX_FAST_RUNS = 32;

/**
 * The latest that a record can have been written: its timestamp, unless that was ahead of the wall
 * clock when it was first read. Nothing shows that afterwards, so the state keeps it for rebuilds.
 */
export function writtenBy(state: TaskState, record: LogRecord, now: number): number {
  const { offset, timestamp, headers } = record;
  if (headers.length > 0 && headers.some(([name]) => name === AHEAD_HEADER)) return START_OF_TIME;
  const runs = state.fastRuns;
  if (runs && offset <= runs.at(-1)![1]) {
    const lead = runs.find(([first, last]) => first <= offset && offset <= last)?.[2] ?? 0;
    return Math.min(timestamp - lead, now);
  }
  if (timestamp > now + JITTER) state.fastRuns = withRun(runs, [offset, offset, timestamp - now]);
  return Math.min(timestamp, now);
}

/**
 * Moves a source's clock to a record's time, but not past when the record was written. For a time
 * that is wrong, it returns the one to assume instead.
 */
export function moveClock(
  state: TaskState,
  time: number,
  written: number,
  now: number,
): number | undefined {
  const isPlausible = !isNear1970(time);
  // A producer that sets no timestamp, or sets it in seconds, says nothing of when it wrote.
  const limit = isPlausible && isNear1970(written) ? now : written;
  if (time > limit + MAX_SKEW)
    return [state.readClock, limit, now].find((at) => at > START_OF_TIME);
  if (isPlausible) state.timeAt = now;
  state.readClock = Math.max(state.readClock, Math.min(time, limit));
  state.mark = Math.max(state.mark, state.readClock);
  return undefined;
}

/** Joining runs can only hold a rebuild's clock back, and that makes no record late. */
function withRun(runs: readonly FastRun[] = [], run: FastRun): FastRun[] {
  const all = [...runs, run];
  const gaps = runs.map(([, last], place) => all[place + 1]![0] - last);
  const narrowest = Math.min(...gaps);
  if (narrowest > 1 && all.length <= MAX_FAST_RUNS) return all;
  const place = gaps.indexOf(narrowest);
  const [earlier, later] = [all[place]!, all[place + 1]!];
  return all.toSpliced(place, 2, [earlier[0], later[1], Math.max(earlier[2], later[2])]);
}
