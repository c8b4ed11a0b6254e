import type { OperationOf } from '../../plan/nodes.js';
import { DAY } from '../../time/duration.js';
import type { Operator, StepContext } from '../operator.js';
import { perRow } from '../storage/row-store.js';
import { emitChange } from '../tables/table.js';

type Sides = readonly [left: unknown, right: unknown, leftTime: number, rightTime: number];

/** Keeps the rows that two tables have for each key. A result's time is the later of theirs. */
export function tableJoin(
  { store, windows }: OperationOf<'tableJoin'>,
  context: StepContext,
): Operator {
  return perRow<Sides>(context, {
    store,
    windows,
    retain: DAY,
    update(row, cell, cells, effects) {
      const [left, right, leftTime, rightTime] = cell.value ?? [null, null, 0, 0];
      const isLeft = row.tag === 0;
      if (row.value === null && (isLeft ? left : right) === null) return;
      const sides: Sides = isLeft
        ? [row.value, right, row.trustedTime, rightTime]
        : [left, row.value, leftTime, row.trustedTime];
      const [other, otherTime] = isLeft ? [right, rightTime] : [left, leftTime];
      const time = other === null ? row.trustedTime : Math.max(row.trustedTime, otherTime);
      const next = row.value === null && other === null ? undefined : sides;
      const change = row.result(next ?? null, time, row.clock, row.window);
      change.headers = row.headers;
      emitChange(change, cell.value, effects);
      cells.set(cell, next, time, row);
    },
  });
}
