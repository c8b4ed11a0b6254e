import { NO_HEADERS } from '../../formats/records.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Operator, StepContext } from '../operator.js';
import { type Row, Tag } from '../row.js';
import { Cells } from '../storage/cells.js';
import { Expiry } from '../storage/expiry.js';
import { rowLayout } from '../storage/layout.js';
import { Accumulation } from './accumulate.js';

/** An aggregation with no window: one row for each key. */
export function runningAggregate(
  operation: OperationOf<'aggregate'>,
  context: StepContext,
): Operator {
  const { store, ttl } = operation;
  const layout = rowLayout(store);
  const accumulation = new Accumulation(operation, context);
  const expiry = ttl === undefined ? undefined : new Expiry(context, store, ttl);
  return {
    takesKeysApart: !accumulation.emitsEach,
    async process(rows) {
      const cells = new Cells(context);
      const jobs = rows.map((row) => ({ row, cell: cells.at(layout.keyOf(row.id!, undefined)) }));
      await cells.load();
      const updates = cells.apply(jobs, ({ row, cell }, effects) => {
        if (expiry?.hasLapsed(cell, row.clock)) {
          if (accumulation.emitsEach) {
            const end = accumulation.update(
              row,
              undefined,
              cell.time + ttl!,
              undefined,
              cell.value,
            );
            // Time caused this, and the sweep might have come first.
            end.headers = NO_HEADERS;
            effects.rows.push(end);
          }
          cells.set(cell, undefined, row.time, row);
        }
        accumulation.add(row, cell, cells, effects);
        if (row.tag === Tag.replaced && accumulation.emitsEach) effects.rows.at(-1)!.tag = row.tag;
      });
      const changed = cells.changed();
      expiry?.track(changed);
      return accumulation.emitsEach
        ? withoutHalfway(updates)
        : changed.map((cell) => accumulation.latest(cell, undefined));
    },
    async finish(mark) {
      const rows = (await expiry?.sweep(mark)) ?? [];
      return { rows, mark };
    },
  };
}

/**
 * Makes one update of a retraction and its replacement. If the replacement was refused, or is in
 * the next batch, the retraction is shown: what follows must replace a value that was passed on.
 */
function withoutHalfway(updates: Row[]): Row[] {
  const halfway = new Map<string, Row>();
  const hidden = new Set<Row>();
  for (const update of updates) {
    const earlier = halfway.get(update.id!);
    if (earlier) {
      update.isNew = earlier.isNew;
      hidden.add(earlier);
      halfway.delete(update.id!);
    }
    if (update.tag === Tag.replaced) halfway.set(update.id!, update);
    update.tag = Tag.value;
  }
  return hidden.size === 0 ? updates : updates.filter((update) => !hidden.has(update));
}
