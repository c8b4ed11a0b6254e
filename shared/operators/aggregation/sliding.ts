import { groupBy } from '../../maps.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { SlidingWindows } from '../../time/windows.js';
import type { Operator, StepContext } from '../operator.js';
import { type Row, Tag } from '../row.js';
import type { Cell, Effects, Job } from '../storage/cells.js';
import { spansOf } from '../storage/spans.js';
import { Accumulation, accumulate, lateFor } from './accumulate.js';
import { spread } from './spread.js';
import { type Slot, Timelines } from './timelines.js';
import { endsOf } from './window-ends.js';

/** Fewer rows of a key are quicker to add one by one. */
const LEAST_BURST = 8;

/** One row, or with `rows` a run of one key's rows that are all on time. */
interface Addition extends Job<Addition> {
  readonly rows?: readonly Row[];
}

/** What some rows add to a window. `row` is the last of them, and `time` the highest. */
interface Sum {
  readonly accumulator: unknown;
  readonly time: number;
  readonly row: Row;
}

/**
 * An aggregation over sliding windows: one wherever a record enters or leaves.
 *
 *     records:        a     b
 *     a enters:  [────a]
 *     b enters:     [─a─────b]
 *     a leaves:        [────b──]           made only once it holds a record
 *
 * Between those starts the content does not change, so a new window begins as a copy of the one
 * before it, and no record has to be stored. A busy key has about two windows for each record, so
 * where the aggregator allows, a run of its records is merged into them together.
 */
export function slidingAggregate(
  operation: OperationOf<'aggregate'>,
  windows: SlidingWindows,
  context: StepContext,
): Operator {
  const { size } = windows;
  const { aggregator } = operation;
  const accumulation = new Accumulation(operation, context);
  const ends = endsOf(operation, windows, accumulation, context);
  let timelines: Timelines;

  const windowBefore = (id: string, start: number): Cell | undefined => {
    const slots = timelines.slotsOf(id);
    let place = timelines.countThrough(slots, start) - 1;
    while (place >= 0 && slots[place]!.value === undefined) place--;
    return slots[place];
  };

  /** The time of the key's record before `time`. Windows that start earlier may hold later ones. */
  const recordBefore = (id: string, time: number): number | undefined => {
    const slots = timelines.slotsOf(id);
    for (let place = timelines.countThrough(slots, time) - 1; place >= 0; place--) {
      const cell = slots[place]!;
      if (cell.value !== undefined && cell.time < time) return cell.time;
    }
    return undefined;
  };

  /** Makes a window from the one before it, if the records so far put anything in it. */
  const copy = (source: Cell | undefined, slot: Slot, row: Row): Cell | undefined => {
    if (slot.value !== undefined || !source || source.time < slot.start) return undefined;
    timelines.cells.set(slot, accumulation.own(source.value), source.time, row);
    return slot;
  };

  const copyInto = (row: Row, start: number): Cell | undefined =>
    copy(windowBefore(row.id!, start), timelines.slotAt(row.id!, start), row);

  const enteringAt = (time: number): number => (time >= 0 ? Math.max(time - size, 0) : time - size);
  const firstOpenFor = (row: Row): number => ends.closedEndFor(row) - size + 1;

  const add = (row: Row, effects: Effects): void => {
    const { time } = row;
    const id = row.id!;
    const entering = enteringAt(time);
    const previous = recordBefore(id, time);
    const fresh =
      previous !== undefined && previous >= entering ? [entering, previous + 1] : [entering];
    const slots = timelines.slotsOf(id);
    const from = Math.max(entering, firstOpenFor(row));
    const existing = slots
      .slice(timelines.countThrough(slots, from - 1), timelines.countThrough(slots, time))
      .filter(({ value }) => value !== undefined)
      .map(({ start }) => start);
    const starts = [...new Set([...existing, ...fresh.filter((start) => start >= from)])].sort(
      (a, b) => a - b,
    );
    if (starts.length === 0) {
      effects.refusals.push([row, lateFor(operation.store, row)]);
      return;
    }
    const leaving = copyInto(row, time + 1);
    const copied = starts[0] === entering ? copyInto(row, entering) : undefined;
    for (const start of starts) {
      const cell = timelines.slotAt(id, start);
      accumulation.add(row, cell, timelines.cells, effects, { start, end: start + size }, true);
      if (cell === copied && accumulation.emitsEach) effects.rows.at(-1)!.isNew = true;
    }
    if (leaving && accumulation.emitsEach) {
      const window = { start: time + 1, end: time + 1 + size };
      effects.rows.push(accumulation.update(row, leaving.value, leaving.time, window, undefined));
    }
  };

  const merge = (earlier: unknown, later: unknown): unknown =>
    accumulate(aggregator, accumulation.own(earlier), Tag.partial, accumulation.own(later));

  /** Does what `add` would for each row. The windows are made first, from what came before. */
  const addTogether = (rows: readonly Row[]): void => {
    const id = rows[0]!.id!;
    const sums = rows.map((row): Sum => {
      const value = accumulation.own(row.value);
      const accumulator = accumulate(aggregator, aggregator.initial(), row.tag, value);
      return { accumulator, time: row.time, row };
    });
    const starts = rows.flatMap(({ time }) => {
      const entering = enteringAt(time);
      const previous = recordBefore(id, time) ?? Number.NEGATIVE_INFINITY;
      return previous >= entering ? [entering, time + 1, previous + 1] : [entering, time + 1];
    });
    const sources = new Map(starts.map((start) => [start, windowBefore(id, start)]));
    for (const slot of timelines.slotsAt(id, sources.keys()))
      copy(sources.get(slot.start), slot, rows.at(-1)!);
    const slots = timelines
      .slotsOf(id)
      .filter(({ start, value }) => value !== undefined || sources.has(start));
    spread(
      sums.map((sum) => ({
        from: timelines.countThrough(slots, enteringAt(sum.time) - 1),
        to: timelines.countThrough(slots, sum.time),
        value: sum,
      })),
      slots.length,
      (earlier, later) => ({
        accumulator: merge(earlier.accumulator, later.accumulator),
        time: Math.max(earlier.time, later.time),
        row: later.row,
      }),
      (place, { accumulator, time, row }) => {
        const slot = slots[place]!;
        const value =
          slot.value === undefined ? accumulation.own(accumulator) : merge(slot.value, accumulator);
        timelines.cells.set(slot, value, Math.max(slot.time, time), row);
      },
    );
  };

  /** A row that is late for some of its windows stands alone, between its key's runs. */
  const additionsOf = (rows: readonly Row[], spans: number): Addition[] => {
    const isBusy = rows.length >= spans + LEAST_BURST - 1;
    if (!isBusy || !aggregator.combinable || accumulation.emitsEach)
      return rows.map((row) => ({ row }));
    return [...groupBy(rows, (row) => row.id!).values()].flatMap((own) => {
      const runs: Row[][] = [[]];
      for (const row of own) {
        if (enteringAt(row.time) >= firstOpenFor(row)) runs.at(-1)!.push(row);
        else runs.push([row], []);
      }
      return runs.flatMap(burstOf);
    });
  };

  return {
    takesKeysApart: !accumulation.emitsEach,
    async process(rows) {
      timelines = new Timelines(context, ends.layout.prefix);
      const spans = spansOf(rows, 2 * size + 2);
      const pages = await context.store.scanMany(
        spans.map(({ id, first, last }) => ({
          from: timelines.keyAt(id, first - 2 * size - 1),
          to: timelines.keyAt(id, last + 2),
        })),
      );
      for (const [place, { id }] of spans.entries()) timelines.takeIn(id, pages[place]!);
      const updates = timelines.cells.apply(additionsOf(rows, spans.length), (job, effects) =>
        job.rows ? addTogether(job.rows) : add(job.row, effects),
      );
      const changed = timelines.save();
      ends.track(changed);
      if (!accumulation.emitsLatest) return updates;
      return changed.map((slot) =>
        accumulation.latest(slot, { start: slot.start, end: slot.start + size }),
      );
    },
    finish: (mark) => ends.finish(mark),
  };
}

function burstOf(rows: readonly Row[]): Addition[] {
  if (rows.length < LEAST_BURST) return rows.map((row) => ({ row }));
  const middle = rows.length >>> 1;
  const halves = (): Addition[] => [rows.slice(0, middle), rows.slice(middle)].flatMap(burstOf);
  return [{ row: rows[0]!, rows, halves }];
}
