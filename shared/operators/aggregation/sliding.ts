import type { OperationOf } from '../../plan/nodes.js';
import type { SlidingWindows } from '../../time/windows.js';
import type { Operator, StepContext } from '../operator.js';
import type { Row } from '../row.js';
import type { Cell, Effects } from '../storage/cells.js';
import { spansOf } from '../storage/spans.js';
import { Accumulation, lateFor } from './accumulate.js';
import { Timelines } from './timelines.js';
import { endsOf } from './window-ends.js';

/**
 * An aggregation over sliding windows: one wherever a record enters or leaves.
 *
 *     records:        a     b
 *     a enters:  [────a]
 *     b enters:     [─a─────b]
 *     a leaves:        [────b──]           made only once it holds a record
 *
 * Between those starts the content does not change, so a new window begins as a copy of the one
 * before it, and no record has to be stored.
 */
export function slidingAggregate(
  operation: OperationOf<'aggregate'>,
  windows: SlidingWindows,
  context: StepContext,
): Operator {
  const { size } = windows;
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

  /** Makes the window at `start` if the records so far put anything in it. */
  const copyInto = (row: Row, start: number): Cell | undefined => {
    const source = windowBefore(row.id!, start);
    const cell = timelines.slotAt(row.id!, start);
    if (cell.value !== undefined || !source || source.time < start) return undefined;
    timelines.cells.set(cell, accumulation.own(source.value), source.time, row);
    return cell;
  };

  const add = ({ row }: { row: Row }, effects: Effects): void => {
    const { time } = row;
    const id = row.id!;
    const firstOpen = ends.closedEndFor(row) - size + 1;
    const entering = time >= 0 ? Math.max(time - size, 0) : time - size;
    const previous = recordBefore(id, time);
    const fresh =
      previous !== undefined && previous >= entering ? [entering, previous + 1] : [entering];
    const slots = timelines.slotsOf(id);
    const from = Math.max(entering, firstOpen);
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
      const updates = timelines.cells.apply(
        rows.map((row) => ({ row })),
        add,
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
