import type { OperationOf } from '../../plan/nodes.js';
import type { SessionWindows } from '../../time/windows.js';
import type { Operator, StepContext } from '../operator.js';
import { type Row, Tag } from '../row.js';
import type { Effects } from '../storage/cells.js';
import { decodeStored } from '../storage/layout.js';
import { spansOf } from '../storage/spans.js';
import { Accumulation, accumulate, lateFor } from './accumulate.js';
import { StoredSessions } from './stored-sessions.js';
import type { Slot } from './timelines.js';
import { endsOf } from './window-ends.js';

/** A burst that a sender has combined brings its bounds, unless it took no time. */
function firstTimeOf({ tag, window, time }: Row): number {
  return tag === Tag.partial && window ? window.start : time;
}

/**
 * An aggregation over sessions.
 *
 *     stored:   [a──a]      [b]            gap: ╌╌╌╌╌
 *     record:          ╌╌╌r╌╌╌
 *     result:   [a──a─────r──b]            after deletes of the first two
 */
export function sessionAggregate(
  operation: OperationOf<'aggregate'>,
  windows: SessionWindows,
  context: StepContext,
): Operator {
  const { gap } = windows;
  const { aggregator, store } = operation;
  const accumulation = new Accumulation(operation, context);
  const ends = endsOf(operation, windows, accumulation, context);
  let sessions: StoredSessions;

  const add = ({ row }: { row: Row }, effects: Effects): void => {
    const { cells } = sessions;
    const first = firstTimeOf(row);
    const near = sessions.overlapping(row.id!, first - gap, row.time + gap);
    const start = Math.min(first, near[0]?.start ?? first);
    const end = Math.max(row.time, near.at(-1)?.time ?? row.time);
    if ((near[0]?.time ?? end) <= ends.closedEndFor(row)) {
      effects.refusals.push([row, lateFor(store, row)]);
      return;
    }
    let merged: unknown;
    let replaced: unknown;
    for (const slot of near) {
      const { start: oldStart, value, time } = slot;
      cells.set(slot, undefined, time, row);
      const own = accumulation.emitsEach ? accumulation.own(value) : value;
      merged = merged === undefined ? own : accumulate(aggregator, merged, Tag.partial, own);
      if (start === end) replaced = value;
      else if (accumulation.emitsEach) {
        effects.rows.push(
          accumulation.update(row, undefined, time, { start: oldStart, end: time }, value),
        );
      }
    }
    const isPartial = row.tag === Tag.partial;
    if (merged === undefined && !isPartial) merged = aggregator.initial();
    const accumulator =
      merged === undefined ? row.value : accumulate(aggregator, merged, row.tag, row.value);
    cells.set(sessions.slotAt(row.id!, start), accumulator, end, row);
    if (accumulation.emitsEach)
      effects.rows.push(accumulation.update(row, accumulator, end, { start, end }, replaced));
  };

  /** Deletes come first, so that no reader ever sees sessions overlap. */
  const netChanges = (changed: readonly Slot[]): Row[] => {
    const deletes: Row[] = [];
    const updates: Row[] = [];
    for (const slot of changed) {
      const { start } = slot;
      const old = slot.loaded === undefined ? undefined : decodeStored(slot.loaded);
      const hasMoved = old !== undefined && old.time !== slot.time;
      if (hasMoved) {
        const window = { start, end: old.time };
        const row = accumulation.update(slot.changedBy!, undefined, old.time, window, old.value);
        row.clock = context.previousMark;
        deletes.push(row);
      }
      if (slot.value === undefined) continue;
      const row = accumulation.latest(slot, { start, end: slot.time });
      if (hasMoved) row.isNew = true;
      updates.push(row);
    }
    return deletes.concat(updates);
  };

  return {
    takesKeysApart: !accumulation.emitsEach,
    async process(rows) {
      sessions = new StoredSessions(context, ends.layout.prefix);
      await sessions.load(spansOf(rows, 2 * gap, firstTimeOf), gap);
      const updates = sessions.cells.apply(
        rows.map((row) => ({ row })),
        add,
      );
      const changed = sessions.save();
      ends.track(changed);
      return accumulation.emitsLatest ? netChanges(changed) : updates;
    },
    finish: (mark) => ends.finish(mark),
  };
}
