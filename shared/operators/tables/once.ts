import type { OperationOf } from '../../plan/nodes.js';
import { DAY } from '../../time/duration.js';
import type { SessionWindows } from '../../time/windows.js';
import { StoredSessions } from '../aggregation/stored-sessions.js';
import { WindowEnds } from '../aggregation/window-ends.js';
import { passOn } from '../marks.js';
import type { Operator, StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { perRow } from '../storage/row-store.js';
import { spansOf } from '../storage/spans.js';
import { passes } from '../streams/stateless.js';

/** Passes on the first update of each key and window that passes the test. */
export function once(
  { store, windows, test }: OperationOf<'once'>,
  context: StepContext,
): Operator {
  const fires = (row: Row): boolean =>
    row.value !== null && passes(test(row.value, row.meta()), 'once');
  if (windows?.kind === 'session') return oncePerSession(store, windows, fires, context);
  return perRow<true>(context, {
    store,
    windows,
    update(row, cell, cells, effects) {
      if (cell.value || !fires(row)) return;
      effects.rows.push(row);
      cells.set(cell, true, 0, row);
    },
  });
}

/**
 * A session's bounds change as it grows, so it has fired if it overlaps one that has. A filter or
 * a join can hide it while it grows on, so the bounds last seen are kept for a day after they close.
 */
function oncePerSession(
  store: string,
  windows: SessionWindows,
  fires: (row: Row) => boolean,
  context: StepContext,
): Operator {
  const ends = new WindowEnds({ store, windows, retain: DAY }, context);
  return {
    async process(rows) {
      const fired = new StoredSessions(context, ends.layout.prefix);
      const { cells } = fired;
      await fired.load(
        spansOf(rows, 0, ({ window }) => window!.start),
        0,
      );
      const passed = cells.apply(
        rows.map((row) => ({ row })),
        ({ row }, effects) => {
          const { start, end } = row.window!;
          const earlier = fired.overlapping(row.id!, start, end);
          if (earlier.length === 0) {
            if (!fires(row)) return;
            effects.rows.push(row);
          }
          const first = Math.min(start, earlier[0]?.start ?? start);
          const last = Math.max(end, earlier.at(-1)?.time ?? end);
          for (const slot of earlier) cells.set(slot, undefined, 0, row);
          cells.set(fired.slotAt(row.id!, first), true, last, row);
        },
      );
      ends.track(fired.save());
      return passed;
    },
    async finish(mark) {
      await ends.finish(mark);
      return passOn(mark);
    },
  };
}
