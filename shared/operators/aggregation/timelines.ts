import { decodeTime, encodeTime, TIME_LENGTH } from '../../formats/keys.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Entry } from '../../state/store.js';
import { lastClosedEnd, type SessionWindows, type SlidingWindows } from '../../time/windows.js';
import { behind, expiryMark, release } from '../marks.js';
import type { Release, StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { type Cell, Cells } from '../storage/cells.js';
import { ClosedEnd } from '../storage/closed-end.js';
import { timedRow } from '../storage/expiry.js';
import { decodeStored, type Layout, timelineLayout } from '../storage/layout.js';
import { countThrough } from '../storage/spans.js';
import { TimeIndex } from '../storage/time-index.js';
import { Accumulation } from './accumulate.js';

/** A place where a key has, had or may get a window. */
export interface Slot {
  readonly start: number;
  readonly cell: Cell;
}

const startOf = (slot: Slot): number => slot.start;

/**
 * The windows of each key, by start, for windows whose bounds come from the records. A window is
 * indexed by its end once, when it appears; if it has grown by then, the entry is put back later.
 */
export class Timelines {
  readonly cells: Cells;
  readonly layout: Layout;
  readonly accumulation: Accumulation;
  private readonly slotsById = new Map<string, Slot[]>();
  private readonly closed: ClosedEnd;
  private readonly closing: TimeIndex;
  private readonly expiring: TimeIndex;

  constructor(
    private readonly operation: OperationOf<'aggregate'>,
    private readonly windows: SessionWindows | SlidingWindows,
    private readonly context: StepContext,
  ) {
    const { store } = operation;
    this.cells = new Cells(context);
    this.layout = timelineLayout(store, windows);
    this.accumulation = new Accumulation(operation, context);
    this.closed = new ClosedEnd(context, store);
    this.closing = new TimeIndex(context, store, 'closing');
    this.expiring = new TimeIndex(context, store, 'expiring');
  }

  keyAt(id: string, start: number): string {
    return this.layout.prefix + id + encodeTime(start);
  }

  /** Takes in what a scan found. Every window that the batch can touch must be taken in first. */
  takeIn(id: string, entries: readonly Entry[]): void {
    for (const [key, text] of entries)
      this.slotAt(id, decodeTime(key, key.length - TIME_LENGTH), text);
  }

  /** The key's slots, by start. Some are empty. */
  slotsOf(id: string): Slot[] {
    let slots = this.slotsById.get(id);
    if (!slots) {
      slots = [];
      this.slotsById.set(id, slots);
    }
    return slots;
  }

  /** How many of the slots start at `time` or before. */
  countThrough(slots: readonly Slot[], time: number): number {
    return countThrough(slots, time, startOf);
  }

  slotAt(id: string, start: number, text?: string): Slot {
    const slots = this.slotsOf(id);
    const place = this.countThrough(slots, start);
    if (slots[place - 1]?.start === start) return slots[place - 1]!;
    const slot = { start, cell: this.cells.known(this.keyAt(id, start), text) };
    slots.splice(place, 0, slot);
    return slot;
  }

  /** Windows that end here or before are closed to this row. */
  closedEndFor(row: Row): number {
    return Math.max(this.closed.value, lastClosedEnd(this.windows, row.clock));
  }

  /** Indexes the windows that the batch made, and returns the cells that it changed. */
  indexChanges(): Cell[] {
    const index = this.operation.emit === 'final' ? this.closing : this.expiring;
    const changed = this.cells.changed();
    for (const { key, loaded, value, time } of changed) {
      if (loaded !== undefined || value === undefined) continue;
      index.add(
        this.layout.addressOf(key!, time).window!.end,
        key!.slice(this.layout.prefix.length),
      );
    }
    return changed;
  }

  async finish(mark: number): Promise<Release> {
    const { context, windows, closing, expiring } = this;
    const closedEnd = this.closed.raise(lastClosedEnd(windows, mark));
    const rows: Row[] = [];
    for (const { key, row } of await this.due(closing, closedEnd)) {
      row.value = this.accumulation.resultOf(row.value);
      if (row.value !== null) rows.push(row);
      expiring.add(row.window!.end, key.slice(this.layout.prefix.length));
    }
    // A new sliding window starts as a copy of an earlier one, which may have closed.
    const span = windows.kind === 'sliding' ? windows.size + 1 : 0;
    const expiredEnd = lastClosedEnd(
      windows,
      expiryMark(mark, Math.max(this.operation.retain, span)),
    );
    for (const { key } of await this.due(expiring, expiredEnd)) context.store.delete(key);
    if (expiring.isDue(expiredEnd)) context.dueAt(context.now);
    const passed =
      this.operation.emit === 'final' ? behind(closedEnd, span) : behind(mark, windows.grace);
    return release(context, rows, passed, !closing.isDue(closedEnd));
  }

  /** The windows that end by `through`, oldest first, each with its accumulator as its value. */
  private async due(index: TimeIndex, through: number): Promise<{ key: string; row: Row }[]> {
    const keys = [
      ...new Set((await index.take(through)).map(({ name }) => this.layout.prefix + name)),
    ];
    const texts = await this.context.store.getMany(keys);
    // With entries left over, a window that has grown past them must wait its turn.
    const limit = Math.min(through, index.nextTime ?? through);
    const due = keys.flatMap((key, place) => {
      if (texts[place] === undefined) return [];
      const { time, value } = decodeStored(texts[place]);
      const { id, window } = this.layout.addressOf(key, time);
      if (window!.end > limit) {
        index.add(window!.end, key.slice(this.layout.prefix.length));
        return [];
      }
      const row = timedRow(this.context, id, value, time);
      row.window = window;
      return { key, row };
    });
    return due.sort((a, b) => a.row.window!.end - b.row.window!.end);
  }
}
