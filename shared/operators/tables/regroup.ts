import { decodeKey, encodeKey } from '../../formats/keys.js';
import type { Contribution } from '../../plan/contributions.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Operator, StepContext } from '../operator.js';
import { Row, Tag } from '../row.js';
import { perRow } from '../storage/row-store.js';

type Membership = readonly [group: string, ...Contribution];

/**
 * Turns a table's changes into retractions and additions. It stores what each row last added, so
 * that exactly that is retracted, whatever any callback would say of the row now.
 */
export function regroup(
  { store, windows, keyOf, feeds }: OperationOf<'regroup'>,
  context: StepContext,
): Operator {
  const toGroup = (change: Row, [id, ...contribution]: Membership, tag: number): Row => {
    const row = new Row(decodeKey(id), contribution, change.time, change.clock, change.origin);
    row.id = id;
    row.tag = tag;
    row.headers = change.headers;
    return row;
  };

  /** An aggregate that cannot measure the row goes without it. The others still count it. */
  const measuresOf = (value: unknown, errors: unknown[]): Record<string, unknown> => {
    const measures: Record<string, unknown> = {};
    for (const [name, { measure }] of feeds) {
      try {
        measures[name] = measure ? measure.of(value) : null;
      } catch (error) {
        errors.push(error);
      }
    }
    return measures;
  };

  /** A row that 0.1.0 grouped has no measures. It is in no aggregate that has been added since. */
  const withMeasures = ([group, value, measures]: Membership): Membership => {
    if (measures) return [group, value, measures];
    const older = [...feeds.keys()].filter((name) => context.predatesMeasures(name));
    return [group, value, Object.fromEntries(older.map((name) => [name, null]))];
  };

  return perRow<Membership>(context, {
    store,
    windows,
    update(row, cell, cells, effects) {
      let next: Membership | undefined;
      const errors: unknown[] = [];
      try {
        const key = row.value === null ? null : (keyOf(row.value, row.meta()) ?? null);
        if (key !== null) next = [encodeKey(key), row.value, measuresOf(row.value, errors)];
      } catch (error) {
        errors.push(error);
      }
      if (errors.length > 0) effects.refusals.push([row, errors[0]]);
      const last = cell.value && withMeasures(cell.value);
      if (last)
        effects.rows.push(
          toGroup(row, last, last[0] === next?.[0] ? Tag.replaced : Tag.retraction),
        );
      if (next) effects.rows.push(toGroup(row, next, Tag.value));
      cells.set(cell, next, 0, row);
    },
  });
}
