import { Refusal } from '../../errors.js';
import { decodeKey, encodeKey } from '../../formats/keys.js';
import type { OperationOf } from '../../plan/nodes.js';
import { handleEach, type Operator, type StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { type Cell, Cells, type Effects } from '../storage/cells.js';
import { rowLayout } from '../storage/layout.js';
import { perRow } from '../storage/row-store.js';
import { claimsOf } from './source-rows.js';

/** Passes on a change, and whether it replaces a row. A delete of nothing is no change. */
export function emitChange(row: Row, previous: unknown, { rows }: Effects): void {
  const had = previous !== undefined && previous !== null;
  if (row.value === null && !had) return;
  const change = row.with(row.value);
  change.isNew = !had;
  rows.push(change);
}

/** Keeps each key's last value, by offset. */
export function table({ store }: OperationOf<'table'>, context: StepContext): Operator {
  return perRow(context, {
    store,
    update(row, cell, cells, effects) {
      row.window = undefined;
      emitChange(row, cell.value, effects);
      cells.set(cell, row.value ?? undefined, row.time, row);
    },
  });
}

const UNTRACEABLE_TOMBSTONE =
  'The topic has gained partitions, so the row that this tombstone deletes cannot be traced. Write the row again, and then its tombstone.';

/** Where keys come from values, a bare tombstone deletes the row that its record key last wrote. */
export function recordKeys(
  { store, topic }: OperationOf<'recordKeys'>,
  context: StepContext,
): Operator {
  const layout = rowLayout(store);
  return {
    async process(rows) {
      const cells = new Cells<string>(context);
      const jobs = handleEach<{ row: Row; cell: Cell<string> | undefined }>(
        context,
        rows,
        (row, out) => {
          const recordKey = row.origin.record?.key;
          out.push({
            row,
            cell: recordKey
              ? cells.at(layout.keyOf(encodeKey(recordKey.toString('latin1')), undefined))
              : undefined,
          });
        },
      );
      await cells.load();
      return cells.apply(jobs, ({ row, cell }, effects) => {
        const isBare = cell && row.value === null && row.key === null;
        if (isBare && cell.value === undefined && context.isRepartitioned)
          throw new Refusal('invalid', UNTRACEABLE_TOMBSTONE);
        if (topic.format.changes) effects.rows.push(...claimsOf(topic, row, cell?.value));
        else if (!isBare) effects.rows.push(row);
        else if (cell.value !== undefined) effects.rows.push(row.withKey(decodeKey(cell.value)));
        if (cell) cells.set(cell, row.value === null ? undefined : row.requireId(), 0, row);
      });
    },
  };
}
