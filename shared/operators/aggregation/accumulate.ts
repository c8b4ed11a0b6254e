import { Refusal } from '../../errors.js';
import { cloneValue } from '../../formats/values.js';
import type { Aggregator } from '../../plan/aggregator.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Window } from '../../time/windows.js';
import { behind } from '../marks.js';
import type { StepContext } from '../operator.js';
import { type Row, Tag } from '../row.js';
import type { Cell, Cells, Effects } from '../storage/cells.js';

export function accumulate(
  aggregator: Aggregator<unknown, unknown>,
  accumulator: unknown,
  tag: number,
  value: unknown,
): unknown {
  const next =
    tag === Tag.value
      ? aggregator.add(accumulator, value)
      : tag === Tag.partial
        ? aggregator.merge!(accumulator, value)
        : aggregator.subtract!(accumulator, value);
  if (next === undefined) {
    throw new Refusal(
      'invalid',
      "The aggregator's function returned undefined. Return the new accumulator.",
    );
  }
  return next;
}

export function lateFor(store: string, row: Row): Refusal {
  return new Refusal(
    'late',
    `The record's time is ${new Date(row.time).toISOString()}, and its window in "${store}" had closed. Lengthen "grace" to keep such records.`,
  );
}

/** Updates an aggregation's cells and makes its results, for every kind of window. */
export class Accumulation {
  readonly emitsEach: boolean;
  private readonly aggregator: Aggregator<unknown, unknown>;
  private readonly grace: number;

  constructor(
    private readonly operation: OperationOf<'aggregate'>,
    private readonly context: StepContext,
  ) {
    this.aggregator = operation.aggregator;
    this.emitsEach = operation.emit === 'each' || operation.everyUpdate;
    this.grace = operation.windows?.grace ?? 0;
  }

  /** An accumulator or value that is safe to hand to the aggregator while others still hold it. */
  own(shared: unknown): unknown {
    return this.aggregator.mutates ? cloneValue(shared) : shared;
  }

  /** Adds a row to a cell. `isShared`: other windows get the same row. */
  add(
    row: Row,
    cell: Cell,
    cells: Cells,
    effects: Effects,
    window?: Window,
    isShared = false,
  ): void {
    const { aggregator, emitsEach } = this;
    const before = cell.value;
    cells.touch(cell);
    // Each emitted result must stay as it was, so it is never the next update's accumulator.
    const start =
      before === undefined ? aggregator.initial() : emitsEach ? this.own(before) : before;
    const value = isShared ? this.own(row.value) : row.value;
    const isWhole = before === undefined && row.tag === Tag.partial;
    cells.set(
      cell,
      isWhole ? value : accumulate(aggregator, start, row.tag, value),
      Math.max(cell.time, this.operation.windows ? row.time : row.trustedTime),
      row,
    );
    if (emitsEach) effects.rows.push(this.update(row, cell.value, cell.time, window, before));
  }

  /** The change that one row made. An undefined accumulator is a row that does not exist. */
  update(
    cause: Row,
    accumulator: unknown,
    time: number,
    window: Window | undefined,
    before: unknown,
  ): Row {
    const row = cause.result(
      this.resultOf(accumulator),
      time,
      behind(cause.clock, this.grace),
      window,
    );
    if (this.emitsEach) row.headers = cause.headers;
    row.isNew = before === undefined;
    row.isHidden = row.value === null && accumulator !== undefined;
    return row;
  }

  /** The change that the whole batch made to a cell. */
  latest(cell: Cell, window: Window | undefined): Row {
    const row = cell.changedBy!.result(
      this.resultOf(cell.value),
      cell.time,
      this.context.previousMark,
      window,
    );
    row.isNew = cell.loaded === undefined;
    row.isHidden = row.value === null && cell.value !== undefined;
    return row;
  }

  resultOf(accumulator: unknown): unknown {
    return accumulator === undefined ? null : (this.aggregator.result(accumulator) ?? null);
  }

  get emitsLatest(): boolean {
    return this.operation.emit === 'latest' && !this.emitsEach;
  }
}
