import type { OperationOf } from '../../plan/nodes.js';
import { END_OF_TIME, START_OF_TIME } from '../../time/event-time.js';
import { behind, passOn } from '../marks.js';
import type { Operator, StepContext } from '../operator.js';
import { HeldRows } from '../storage/held-rows.js';

/** Bounds on the time between two looks at senders that send nothing. It doubles with the wait. */
const FIRST_LOOK = 250;
const LAST_LOOK = 30_000;

/** Where a shuffle's rows enter a stage. Time has come no further than those that its merge holds. */
export function receive(
  { channel, order }: OperationOf<'receive'>,
  context: StepContext,
): Operator {
  const { memos, now } = context;
  const memo = `${channel} waiting since`;
  let hasRows = false;
  return {
    process(rows) {
      hasRows = true;
      return rows;
    },
    finish(mark) {
      const { earliest } = new HeldRows(context, channel);
      const since = (hasRows ? undefined : (memos[memo] as number | undefined)) ?? now;
      delete memos[memo];
      if (earliest !== undefined && order?.grace === undefined) {
        memos[memo] = since;
        context.dueAt(now + Math.min(Math.max(now - since, FIRST_LOOK), LAST_LOOK));
      }
      // The end of time expires nothing, but the time of a row that is held would.
      if (earliest !== undefined && mark >= END_OF_TIME) return passOn(START_OF_TIME);
      return passOn(Math.min(behind(mark, order?.grace ?? 0), earliest ?? mark));
    },
  };
}
