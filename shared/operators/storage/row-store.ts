import { encodeTime } from '../../formats/keys.js';
import { START_OF_TIME } from '../../time/event-time.js';
import { lastClosedEnd, type Window, type Windows } from '../../time/windows.js';
import { expiryMark, passOn } from '../marks.js';
import { handleEach, type Operator, type StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { Cell, Cells, type Effects } from './cells.js';
import { expiredMemo, type Layout, rowLayout } from './layout.js';

/** A store with a value for each row of a table. */
export class RowStore {
  readonly layout: Layout;

  constructor(
    private readonly context: StepContext,
    private readonly store: string,
    private readonly windows?: Windows | undefined,
  ) {
    this.layout = rowLayout(store, windows);
  }

  private get expiredEnd(): number {
    return (this.context.memos[expiredMemo(this.store)] as number | undefined) ?? START_OF_TIME;
  }

  cellOf<T>(cells: Cells<T>, id: string, window: Window | undefined): Cell<T> {
    const isExpired = this.windows && window!.end <= this.expiredEnd;
    return isExpired ? new Cell(undefined) : cells.at(this.layout.keyOf(id, window));
  }

  /** Drops the windows that end at `end` or before. */
  expireThrough(end: number): void {
    if (end <= this.expiredEnd) return;
    const { prefix } = this.layout;
    this.context.store.dropRange(prefix, prefix + encodeTime(end + 1));
    this.context.memos[expiredMemo(this.store)] = end;
  }
}

interface RowLogic<T> {
  readonly store: string;
  readonly windows?: Windows | undefined;
  /** How long a closed window's value is kept. */
  readonly retain?: number;
  update(row: Row, cell: Cell<T>, cells: Cells<T>, effects: Effects): void;
}

/** An operator that updates the value which it keeps for each row's key and window. */
export function perRow<T>(
  context: StepContext,
  logic: RowLogic<T>,
): Required<Pick<Operator, 'process' | 'finish'>> {
  const { windows, retain = 0 } = logic;
  const rowStore = new RowStore(context, logic.store, windows);
  return {
    async process(rows) {
      const cells = new Cells<T>(context);
      const jobs = handleEach<{ row: Row; cell: Cell<T> }>(context, rows, (row, out) => {
        out.push({ row, cell: rowStore.cellOf(cells, row.requireId(), row.window) });
      });
      await cells.load();
      return cells.apply(jobs, ({ row, cell }, effects) => logic.update(row, cell, cells, effects));
    },
    finish(mark) {
      if (windows) rowStore.expireThrough(lastClosedEnd(windows, expiryMark(mark, retain)));
      return passOn(mark);
    },
  };
}
