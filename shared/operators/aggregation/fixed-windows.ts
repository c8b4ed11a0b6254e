import { decodeTime, encodeTime } from '../../formats/keys.js';
import type { OperationOf } from '../../plan/nodes.js';
import { END_OF_TIME, START_OF_TIME } from '../../time/event-time.js';
import { type FixedWindows, lastClosedEnd, type Window, windowsOf } from '../../time/windows.js';
import { behind, expiryMark, release } from '../marks.js';
import { eachRow, type Operator, type StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { type Cell, Cells } from '../storage/cells.js';
import { ClosedEnd } from '../storage/closed-end.js';
import { timedRow } from '../storage/expiry.js';
import { decodeStored, LAST } from '../storage/layout.js';
import { RowStore } from '../storage/row-store.js';
import { Accumulation, lateFor } from './accumulate.js';

/** A row, and the cells of its open windows. */
interface Job {
  readonly row: Row;
  readonly own: readonly Cell[];
}

const NO_CELLS: readonly Cell[] = [];
const REFERENCE_BYTES = 8;

/** Runs at the sender, where a late record still has its original bytes. */
export function lateness(
  { feeds, windows }: OperationOf<'lateness'>,
  context: StepContext,
): Operator {
  return eachRow(context, (row, out) => {
    const closedEnd = lastClosedEnd(windows, row.clock);
    if (row.time < closedEnd && windowsOf(windows, row.time).at(-1)!.end <= closedEnd)
      throw lateFor(feeds, row);
    out.push(row);
  });
}

/** An aggregation over tumbling, hopping or calendar windows. */
export function fixedAggregate(
  operation: OperationOf<'aggregate'>,
  windows: FixedWindows,
  context: StepContext,
): Operator {
  const { store, emit, retain } = operation;
  const rowStore = new RowStore(context, store, windows);
  const { layout } = rowStore;
  const accumulation = new Accumulation(operation, context);
  const closed = new ClosedEnd(context, store);
  const cursorMemo = `${store} emitting`;

  /** A key's next row is mostly in the same windows as its last, and takes their cells from it. */
  const cellsOf = (cells: Cells, { id }: Row, open: readonly Window[], last?: Job): Cell[] => {
    const known = last && last.row.id === id ? last.own : NO_CELLS;
    const own = new Array<Cell>(open.length);
    let next = 0;
    for (let i = 0; i < open.length; i++) {
      const window = open[i]!;
      while (next < known.length && known[next]!.window!.end < window.end) next++;
      const isKnown = next < known.length && known[next]!.window!.end === window.end;
      own[i] = isKnown ? known[next]! : cells.at(layout.keyOf(id!, window));
      own[i]!.window = window;
    }
    return own;
  };

  /** Emits closed windows from the cursor on, oldest first. Returns the first key that it left. */
  const emitClosed = async (
    from: string,
    closedEnd: number,
    rows: Row[],
  ): Promise<string | undefined> => {
    const to = layout.prefix + (closedEnd >= END_OF_TIME ? LAST : encodeTime(closedEnd + 1));
    const [entries = []] = await context.store.scanMany([
      { from: layout.prefix + from, to, limit: context.budget + 1 },
    ]);
    const left = entries.length > context.budget ? entries.pop() : undefined;
    for (const [key, text] of entries) {
      const { time, value } = decodeStored(text);
      const { id, window } = layout.addressOf(key, time);
      const row = timedRow(context, id, accumulation.resultOf(value), time);
      row.window = window;
      row.isNew = true;
      if (row.value !== null) rows.push(row);
    }
    return left?.[0].slice(layout.prefix.length);
  };

  return {
    takesKeysApart: !accumulation.emitsEach,
    async process(rows) {
      const cells = new Cells(context);
      const closedBefore = closed.value;
      let last: Job | undefined;
      const jobs = rows.map((row) => {
        const closedEnd = Math.max(closedBefore, lastClosedEnd(windows, row.clock));
        const all = windowsOf(windows, row.time);
        const open = all[0]!.end > closedEnd ? all : all.filter((window) => window.end > closedEnd);
        context.footprint.hold(REFERENCE_BYTES * open.length);
        last = { row, own: cellsOf(cells, row, open, last) };
        return last;
      });
      await cells.load();
      const updates = cells.apply(jobs, ({ row, own }, effects) => {
        if (own.length === 0) effects.refusals.push([row, lateFor(store, row)]);
        for (const cell of own)
          accumulation.add(row, cell, cells, effects, cell.window, own.length > 1);
      });
      if (!accumulation.emitsLatest) return updates;
      return cells.changed().map((cell) => accumulation.latest(cell, cell.window));
    },
    async finish(mark) {
      const { memos } = context;
      const closedBefore = closed.value;
      const closedEnd = closed.raise(lastClosedEnd(windows, mark));
      const rows: Row[] = [];
      let cursor = memos[cursorMemo] as string | undefined;
      delete memos[cursorMemo];
      if (emit === 'final' && (cursor !== undefined || closedEnd > closedBefore)) {
        cursor = await emitClosed(cursor ?? encodeTime(closedBefore + 1), closedEnd, rows);
        if (cursor !== undefined) memos[cursorMemo] = cursor;
      }
      const emittedEnd = cursor === undefined ? closedEnd : decodeTime(cursor) - 1;
      rowStore.expireThrough(
        Math.min(emittedEnd, lastClosedEnd(windows, expiryMark(mark, retain))),
      );
      const passed =
        emit === 'final' ? firstOpenStart(windows, closedEnd) : behind(mark, windows.grace);
      return release(context, rows, passed, cursor === undefined);
    },
  };
}

/** No result that is still to come can be older than this. */
function firstOpenStart(windows: FixedWindows, closedEnd: number): number {
  const isEndOfRange = closedEnd <= START_OF_TIME || closedEnd >= END_OF_TIME;
  return isEndOfRange ? closedEnd : windowsOf(windows, closedEnd)[0]!.start;
}
