import { url as debuggerUrl } from 'node:inspector';
import type { Worker as Thread } from 'node:worker_threads';
import { HeadraceError } from '../../errors.js';

/** As long as Kafka gives its own consumers between two polls. */
const HANG_MS = 5 * 60_000;
/** Looks are counted, and not time, so that a machine which slept has no hang to show. */
const LOOKS = 10;

/** Calls `onHang` once the thread's event loop has stood still for `ms`. */
export function watchForHang(
  thread: Thread,
  onHang: (error: HeadraceError) => void,
  ms = HANG_MS,
): void {
  let [before, looks] = [-1, 0];
  const timer = setInterval(() => {
    // Even the busiest loop is idle for a moment at each turn.
    const { idle, active } = thread.performance.eventLoopUtilization();
    const isStill = idle === before && active > 0 && debuggerUrl() === undefined;
    looks = isStill ? looks + 1 : 0;
    before = idle;
    if (looks < LOOKS) return;
    clearInterval(timer);
    const message = `A callback has not returned in ${ms / 1000} s, so its thread is ended. Nothing was lost. After a few restarts, "headrace status" names the record.`;
    onHang(new HeadraceError('outage', 'HUNG', message));
  }, ms / LOOKS).unref();
  thread.once('exit', () => clearInterval(timer));
}
