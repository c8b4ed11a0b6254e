import type { OperationOf } from '../../plan/nodes.js';
import { START_OF_TIME } from '../../time/event-time.js';
import { behind, release } from '../marks.js';
import type { Operator, StepContext } from '../operator.js';
import { type Row, rowIdentity } from '../row.js';
import { decodeRow, encodeRow } from '../row-codec.js';
import { Cells, type Effects } from '../storage/cells.js';
import { decodeStored, prefixOf } from '../storage/layout.js';
import { TimeIndex } from '../storage/time-index.js';
import { emitChange } from './table.js';

/** The latest change, and null unless the row has been passed on. Its time is when the wait began. */
type Waiting = readonly [change: string, sent: unknown];

/** Holds a row's changes for `interval` from the first, and then passes on the latest. */
export function throttle(
  { store, interval }: OperationOf<'throttle'>,
  context: StepContext,
): Operator {
  const prefix = prefixOf(store);
  const waits = new TimeIndex(context, store, 'waits');
  const letGo = ([change, sent]: Waiting, order: number, effects: Effects): void => {
    const row = decodeRow(change, order);
    row.clock = context.previousMark;
    emitChange(row, sent, effects);
  };
  return {
    async process(rows) {
      const cells = new Cells<Waiting>(context);
      let clock = START_OF_TIME;
      const jobs = rows.map((row: Row) => {
        const job = { row, cell: cells.at(prefix + rowIdentity(row)), clockBefore: clock };
        clock = Math.max(clock, row.clock);
        return job;
      });
      await cells.load();
      const released = cells.apply(jobs, ({ row, cell, clockBefore }, effects) => {
        const change = encodeRow(row);
        const waiting = cell.value;
        // An earlier record of this batch may have ended the wait.
        if (waiting && cell.time > behind(clockBefore, interval)) {
          return cells.set(cell, [change, waiting[1]], cell.time, row);
        }
        if (waiting) letGo(waiting, row.origin.order, effects);
        cells.set(cell, [change, row.isNew ? null : true], row.trustedTime, row);
      });
      for (const cell of cells.changed()) waits.add(cell.time, cell.key!.slice(prefix.length));
      return released;
    },
    async finish(mark) {
      const through = behind(mark, interval);
      const alarms = await waits.take(through);
      const texts = await context.store.getMany(alarms.map(({ name }) => prefix + name));
      const effects: Effects = { rows: [], refusals: [] };
      alarms.forEach(({ name, time }, place) => {
        const stored = texts[place] === undefined ? undefined : decodeStored(texts[place]);
        if (stored?.time !== time) return;
        letGo(stored.value as Waiting, context.timeOrigin.order, effects);
        context.store.delete(prefix + name);
      });
      return release(context, effects.rows, through, !waits.isDue(through));
    },
  };
}
