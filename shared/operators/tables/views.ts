import { NO_HEADERS } from '../../formats/records.js';
import type { Meta } from '../../plan/meta.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Operator, StepContext } from '../operator.js';
import { type Row, rowIdentity } from '../row.js';
import { passes, returned } from '../streams/stateless.js';

type View = OperationOf<'tableFilter' | 'tableMap'>;

/** A row's value after a filter or a map. Null if it has none. */
export function viewed(step: View, value: unknown, meta: Meta<unknown>): unknown {
  if (value === null || value === undefined) return null;
  if (step.kind === 'tableMap') return returned(step.to(value, meta), 'map');
  return passes(step.test(value, meta), 'filter') ? value : null;
}

/**
 * What a change makes of its row downstream. If that throws, the change is a dead letter and the
 * row counts as deleted, so that no older value stands in for it.
 */
export function orDeleted<T>(context: StepContext, row: Row, make: () => T): T | null {
  try {
    const made = make();
    context.footprint.hold(context.footprint.weigh(made));
    return made;
  } catch (error) {
    context.refuse(row, error);
    return null;
  }
}

/**
 * A table's filter or map. Only the steps after it know whether they have a row that it leaves out,
 * since its answer for the row's last value may have been another.
 */
export function tableView(step: View, context: StepContext): Operator {
  return {
    process: (rows) =>
      rows.map((row) => {
        if (row.value === null) return row;
        const next = row.with(orDeleted(context, row, () => viewed(step, row.value, row.meta())));
        next.isHidden = next.value === null;
        return next;
      }),
  };
}

export function toStream(): Operator {
  return { process: (rows) => rows.filter((row) => row.value !== null) };
}

/** Of a batch's changes, each row's last. It stands for them all, and so has no headers. */
export function latestOf(rows: readonly Row[]): Row[] {
  const latest = new Map<string, Row>();
  for (const row of rows) {
    const identity = rowIdentity(row);
    const earlier = latest.get(identity);
    const last = row.with(row.value);
    last.headers = NO_HEADERS;
    if (earlier) last.isNew = earlier.isNew;
    latest.set(identity, last);
  }
  return [...latest.values()].filter((row) => row.value !== null || row.isHidden || !row.isNew);
}
