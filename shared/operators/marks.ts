import { END_OF_TIME, START_OF_TIME } from '../time/event-time.js';
import { NO_ROWS, type Release, type StepContext } from './operator.js';
import type { Row } from './row.js';

/** A mark that trails by `delay`. The ends of time stay where they are. */
export function behind(mark: number, delay: number): number {
  return mark >= END_OF_TIME ? END_OF_TIME : Math.max(mark - delay, START_OF_TIME);
}

/** The mark by which state expires. The end of time closes everything, but expires nothing. */
export function expiryMark(mark: number, keepFor: number): number {
  return mark >= END_OF_TIME ? START_OF_TIME : behind(mark, keepFor);
}

export function passOn(mark: number): Release {
  return { rows: NO_ROWS, mark };
}

/** A step that ran out of budget holds its mark back, and asks to run again at once. */
export function release(
  context: StepContext,
  rows: readonly Row[],
  mark: number,
  isDone: boolean,
): Release {
  if (!isDone) context.dueAt(context.now);
  return { rows, mark: isDone ? mark : context.previousMark };
}
