import { reach } from '../../plan/find.js';
import type { Plan, Stage } from '../../plan/plan.js';
import { END_OF_TIME, isNear1970, START_OF_TIME } from '../../time/event-time.js';
import type { TaskState } from '../task/state.js';

/** A source task, as the timer found it. */
export interface SourceView {
  readonly stage: Stage;
  readonly state: Readonly<TaskState>;
  readonly isCaughtUp: boolean;
}

export interface Following {
  /** The clock that the task should move to. */
  readonly clock: number;
  /** When that can next change without any input. */
  readonly due: number | undefined;
}

/** The sources whose clocks meet this one's in a stage where time matters. */
export function peersOf(plan: Plan, source: Stage): Set<string> {
  // A step after a merge runs in each side's own stage, but waits for the time of the whole stream.
  const sharingStores = ({ name }: Stage): string[] =>
    plan.stores.flatMap(({ stages }) => (stages.includes(name) ? stages : []));
  const timed = reach(plan, source, (stage) => [
    ...stage.receivers,
    ...sharingStores(stage),
  ]).filter((stage) => stage.horizon !== undefined);
  // When a table was loaded says nothing of events that carry their own time, and may be far older.
  const isComparable = (peer: Stage): boolean =>
    !(source.source?.topic.timeOf && peer.source?.changes && !peer.source.topic.timeOf);
  const feeding = timed.flatMap((stage) => reach(plan, stage, (each) => each.senders));
  return new Set(feeding.filter(isComparable).map(({ name }) => name));
}

/** Whether the last records that a source read gave no usable time. */
export function isTimeless({ timeAt, inputAt }: Readonly<TaskState>): boolean {
  return timeAt !== undefined && timeAt < inputAt;
}

/**
 * A source that gives no time must not hold every window open. Once idle, it follows the slowest
 * of its peers that are busy, or the furthest if none is. One that is timeless may never be caught
 * up, so its unread records are taken for more of the same.
 */
export function follow(
  task: SourceView,
  peers: readonly SourceView[],
  now: number,
  idleAfter: number,
): Following {
  const { stage, state } = task;
  const hasUnreadTime = (peer: SourceView): boolean => !peer.isCaughtUp && !isTimeless(peer.state);
  if (hasUnreadTime(task) || stage.horizon === undefined || state.mark >= END_OF_TIME)
    return { clock: state.mark, due: undefined };
  const { closeAfterIdle } = stage.source!.topic;
  const running = peers.filter((peer) => peer.state.mark < END_OF_TIME);
  const isAllNear1970 = running.every(
    ({ state: { readClock } }) => readClock === START_OF_TIME || isNear1970(readClock),
  );
  const quietSince = ({ state: { timeAt, inputAt, readClock } }: SourceView): number =>
    isAllNear1970 && isNear1970(readClock) ? inputAt : (timeAt ?? inputAt);
  const idleAt = (peer: SourceView): number =>
    quietSince(peer) + Math.min(idleAfter, peer.stage.source!.topic.closeAfterIdle ?? idleAfter);
  const busy = running.filter((peer) => hasUnreadTime(peer) || now < idleAt(peer));
  const clocks = (busy.length > 0 ? busy : running).map((peer) => peer.state.mark);
  let clock =
    now < idleAt(task)
      ? START_OF_TIME
      : busy.length > 0
        ? Math.min(...clocks)
        : Math.max(...clocks);
  let due = now < idleAt(task) ? idleAt(task) : undefined;

  // Past the horizon nothing is left to close, and an idle app should cost nothing.
  const newest = Math.max(...running.map((peer) => peer.state.readClock));
  if (
    closeAfterIdle !== undefined &&
    newest > START_OF_TIME &&
    state.mark <= newest + stage.horizon
  ) {
    const closesAt = quietSince(task) + closeAfterIdle;
    if (now >= closesAt) clock = Math.max(clock, now);
    due = Math.min(due ?? closesAt, closesAt);
  }
  return { clock: Math.max(clock, state.mark), due };
}
