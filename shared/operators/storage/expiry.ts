import { expiryMark } from '../marks.js';
import type { StepContext } from '../operator.js';
import { Row } from '../row.js';
import { type Cell, Cells } from './cells.js';
import { rowLayout } from './layout.js';
import { TimeIndex } from './time-index.js';

/** A row for a key that time, rather than a record, has brought up. */
export function timedRow(context: StepContext, id: string, value: unknown, time: number): Row {
  const row = new Row(undefined, value, time, context.previousMark, context.timeOrigin);
  row.id = id;
  return row;
}

/**
 * Deletes the keys of a store that have had no record for `ttl`. A key is indexed once, when it
 * appears; if it has been updated by the time that its entry is due, the entry is put back later.
 */
export class Expiry {
  private readonly index: TimeIndex;

  constructor(
    private readonly context: StepContext,
    private readonly store: string,
    private readonly ttl: number,
  ) {
    this.index = new TimeIndex(context, store, 'ttl');
  }

  /** Ask with a record's own clock, so that the result does not depend on when the sweep came. */
  hasLapsed(cell: Cell, clock: number): boolean {
    return cell.value !== undefined && cell.time <= expiryMark(clock, this.ttl);
  }

  track(changed: readonly Cell[]): void {
    for (const cell of changed) {
      if (cell.loaded === undefined && cell.value !== undefined)
        this.index.add(cell.time, cell.changedBy!.id!);
    }
  }

  /** Deletes what has lapsed, and returns the deletes. */
  async sweep(mark: number): Promise<Row[]> {
    const { context, index, ttl } = this;
    const through = expiryMark(mark, ttl);
    const cells = new Cells(context);
    const layout = rowLayout(this.store);
    const jobs = (await index.take(through)).map(({ name, time }) => ({
      row: timedRow(context, name, null, time),
      cell: cells.at(layout.keyOf(name, undefined)),
    }));
    await cells.load();
    const deletes = cells.apply(jobs, ({ row, cell }, { rows }) => {
      const { value, time } = cell;
      if (value === undefined) return;
      if (time > through) return index.add(time, row.id!);
      row.time = time + ttl;
      rows.push(row);
      cells.set(cell, undefined, time, row);
    });
    if (index.isDue(through)) context.dueAt(context.now);
    return deletes;
  }
}
