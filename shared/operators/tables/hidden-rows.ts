import type { OperationOf } from '../../plan/nodes.js';
import { passOn } from '../marks.js';
import type { Operator, StepContext } from '../operator.js';
import { perRow } from '../storage/row-store.js';

/**
 * Passes on a delete only for a row that the next step may have. It remembers the rows that a
 * callback hid from that step, and takes every other row of the table to have been sent. So a
 * filter can be added at any time, and a table that hides nothing stores and reads nothing here.
 */
export function hiddenRows(
  { name, windows }: OperationOf<'hiddenRows'>,
  context: StepContext,
): Operator {
  const { memos } = context;
  const inUse = `${name} in use`;
  const remembering = perRow<true>(context, {
    store: name,
    windows,
    update(row, cell, cells, effects) {
      const isNew = row.isNew || cell.value === true;
      if (row.isHidden || cell.value) cells.set(cell, row.isHidden || undefined, 0, row);
      if (row.value === null && isNew) return;
      const change = row.with(row.value);
      change.isNew = isNew;
      change.isHidden = false;
      effects.rows.push(change);
    },
  });
  return {
    process(rows) {
      if (!(inUse in memos) && !rows.some((row) => row.isHidden)) return rows;
      memos[inUse] = 1;
      return remembering.process(rows);
    },
    finish: (mark) => (inUse in memos ? remembering.finish(mark) : passOn(mark)),
  };
}
