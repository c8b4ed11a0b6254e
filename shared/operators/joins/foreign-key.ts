import { decodeKey, encodeKey } from '../../formats/keys.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Operator, StepContext } from '../operator.js';
import { Row } from '../row.js';
import { perRow } from '../storage/row-store.js';
import { nextSerial } from '../storage/time-index.js';
import { emitChange } from '../tables/table.js';

/**
 * A left row's message to the task of the right row that it names. `move` only ends an earlier
 * subscription; `alone` is a delete or a row that names nothing, and passes straight through.
 */
export type Subscription = readonly [
  action: 'watch' | 'move' | 'alone',
  leftId: string,
  version: number,
  left: unknown,
];

/** Matches of one left row can come from several tasks, in any order. The highest version wins. */
export type Match = readonly [left: unknown, right: unknown, version: number];

export function addressed(id: string, value: unknown, time: number, cause: Row): Row {
  const row = new Row(decodeKey(id), value, time, cause.clock, cause.origin);
  row.id = id;
  row.headers = cause.headers;
  return row;
}

/** Runs where the left table is, and remembers which right row each left row watches. */
export function subscribe({ store, on }: OperationOf<'subscribe'>, context: StepContext): Operator {
  return perRow<string>(context, {
    store,
    update(row, cell, cells, effects) {
      let left = row.value;
      let rightId: string | undefined;
      try {
        const key = left === null ? null : (on(left, row.meta()) ?? null);
        if (key !== null) rightId = encodeKey(key);
      } catch (error) {
        effects.refusals.push([row, error]);
        left = null;
      }
      const leftId = row.requireId();
      const version = nextSerial(context, store);
      const tell = (id: string, message: Subscription): void => {
        effects.rows.push(addressed(id, message, row.trustedTime, row));
      };
      if (cell.value !== undefined && cell.value !== rightId)
        tell(cell.value, ['move', leftId, version, null]);
      tell(rightId ?? cell.value ?? leftId, [
        rightId === undefined ? 'alone' : 'watch',
        leftId,
        version,
        left,
      ]);
      cells.set(cell, rightId, 0, row);
    },
  });
}

/** A deleted left row keeps its version, or a match still on its way would bring it back. */
export function foreignResult(
  { store }: OperationOf<'foreignResult'>,
  context: StepContext,
): Operator {
  return perRow<Match>(context, {
    store,
    update(row, cell, cells, effects) {
      const match = row.value as Match;
      if (cell.value && match[2] < cell.value[2]) return;
      emitChange(match[0] === null ? row.with(null) : row, cell.value?.[0], effects);
      cells.set(cell, match, row.time, row);
    },
  });
}
