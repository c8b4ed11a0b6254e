import { KeyList } from '../../formats/key-list.js';
import { MAX_STATE_VALUE_BYTES } from '../../limits.js';
import type { Store } from '../../state/store.js';
import { START_OF_TIME } from '../../time/event-time.js';
import type { Window } from '../../time/windows.js';
import { type Footprint, ITEM_BYTES } from '../footprint.js';
import type { StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { checkSize } from '../row-codec.js';
import { LARGE_TEXT, LargeValue } from './large-value.js';
import { decodeStored, encodeStored } from './layout.js';

/** One stored value, decoded once and changed in memory. Change it through its `Cells`. */
export class Cell<T = unknown> {
  /** Undefined if there is none. */
  value: T | undefined = undefined;
  time = START_OF_TIME;
  /** The text that it was loaded with, and that it was last saved with. */
  loaded: string | undefined = undefined;
  saved: string | undefined = undefined;
  isDirty = false;
  /** The last row whose change to it was saved. */
  changedBy: Row | undefined = undefined;
  pendingRow: Row | undefined = undefined;
  /** For a step that would otherwise have to decode it from the key. */
  window: Window | undefined = undefined;

  /** A cell with no key stands for expired state: it is empty, and never saved. */
  constructor(readonly key: string | undefined) {}

  restore(stored = this.saved === undefined ? undefined : decodeStored(this.saved)): void {
    this.value = stored?.value as T | undefined;
    this.time = stored?.time ?? START_OF_TIME;
    this.isDirty = false;
  }
}

/** Results and refusals that count only if the changes beside them are saved. */
export interface Effects {
  readonly rows: Row[];
  readonly refusals: [Row, unknown][];
}

export interface Job<J> {
  readonly row: Row;
  /** For a job that stands for several rows: what to run in its place if it fails. */
  readonly halves?: (() => J[]) | undefined;
}

/** The cells that a step needs for some rows: name them, load them together, then apply the rows. */
export class Cells<T = unknown> {
  private readonly keys = new KeyList();
  private readonly cells: Cell<T>[] = [];
  private readonly store: Store;
  private readonly footprint: Footprint;
  /** The rows that the jobs under way have made, and how many of them the footprint has. */
  private made: readonly Row[] = [];
  private counted = 0;
  private unloaded: Cell<T>[] = [];
  private dirty: Cell<T>[] = [];
  private large: Map<Cell<T>, LargeValue> | undefined;

  constructor(private readonly context: StepContext) {
    this.store = context.store;
    this.footprint = context.footprint;
  }

  /** The cell under `key`. It is empty until `load` is done. */
  at(key: string): Cell<T> {
    const place = this.keys.add(key);
    if (place === this.cells.length) {
      this.footprint.hold(ITEM_BYTES + key.length);
      const cell = new Cell<T>(key);
      this.cells.push(cell);
      this.unloaded.push(cell);
    }
    return this.cells[place]!;
  }

  /** The cell under `key`, whose stored text a scan has already found, or found to be absent. */
  known(key: string, text: string | undefined): Cell<T> {
    const place = this.keys.add(key);
    if (place === this.cells.length) {
      this.cells.push(new Cell(key));
      fill(this.cells[place]!, text);
    }
    return this.cells[place]!;
  }

  async load(): Promise<void> {
    const cells = this.unloaded;
    this.unloaded = [];
    const texts = await this.store.getMany(cells.map((cell) => cell.key!));
    for (let i = 0; i < cells.length; i++) fill(cells[i]!, texts[i]);
  }

  /** Undefined deletes the value. */
  set(cell: Cell<T>, value: T | undefined, time: number, by: Row): void {
    this.touch(cell);
    if (cell.value === undefined) this.footprint.hold(this.footprint.weigh(value));
    this.countRows();
    cell.value = value;
    cell.time = value === undefined ? START_OF_TIME : time;
    cell.pendingRow = by;
  }

  /** Call before handing a value to code that may change it and then throw. */
  touch(cell: Cell<T>): void {
    if (cell.isDirty) return;
    cell.isDirty = true;
    cell.pendingRow = cell.changedBy;
    this.dirty.push(cell);
  }

  /** Those with a saved change, in the order in which they were first named. */
  changed(): Cell<T>[] {
    return this.cells.filter((cell) => cell.changedBy);
  }

  /**
   * Applies each job and saves the cells. A job that throws, or that makes a value too large, is
   * refused and leaves no trace: the changes are undone, and the jobs before it run again.
   */
  apply<J extends Job<J>>(given: readonly J[], run: (job: J, effects: Effects) => void): Row[] {
    const effects: Effects = { rows: [], refusals: [] };
    this.made = effects.rows;
    this.counted = 0;
    let jobs = given;
    // Saving shows that a value is too large, but not whose fault that is. So the stride halves.
    for (let from = 0, stride = jobs.length; from < jobs.length; ) {
      const to = Math.min(from + stride, jobs.length);
      const rowsBefore = effects.rows.length;
      const refusalsBefore = effects.refusals.length;
      let at = from;
      try {
        for (; at < to; at++) run(jobs[at]!, effects);
        this.countRows();
        this.save();
        from = to;
        stride *= 2;
      } catch (error) {
        this.footprint.check();
        for (const cell of this.dirty.splice(0)) this.undo(cell);
        for (const { row } of jobs.slice(from, Math.min(at + 1, to))) row.restoreValue();
        effects.rows.length = this.counted = rowsBefore;
        effects.refusals.length = refusalsBefore;
        const { row, halves } = jobs[from]!;
        if (at > from && to - from > 1) stride = at < to ? at - from : (to - from) >>> 1;
        else if (halves) jobs = jobs.toSpliced(from, 1, ...halves());
        else {
          effects.refusals.push([row, error]);
          from++;
        }
      }
    }
    for (const [row, error] of effects.refusals) this.context.refuse(row, error);
    return effects.rows;
  }

  private undo(cell: Cell<T>): void {
    cell.restore(this.largeValueOf(cell)?.restored());
  }

  private largeValueOf(cell: Cell<T>): LargeValue | undefined {
    const { saved = '' } = cell;
    if (saved.length < LARGE_TEXT) return undefined;
    this.large ??= new Map();
    if (this.large.get(cell)?.text !== saved) this.large.set(cell, new LargeValue(saved));
    return this.large.get(cell);
  }

  private countRows(): void {
    const { footprint, made } = this;
    while (this.counted < made.length)
      footprint.hold(ITEM_BYTES + footprint.weigh(made[this.counted++]!.value));
  }

  /** Encodes everything before it writes anything, since encoding can refuse. */
  private save(): void {
    const texts = this.dirty.map((cell) => this.encode(cell));
    for (let i = 0; i < texts.length; i++) {
      const cell = this.dirty[i]!;
      const text = texts[i];
      if (cell.key !== undefined && text !== cell.saved) {
        if (text === undefined) this.store.delete(cell.key);
        else this.store.put(cell.key, text);
      }
      cell.saved = text;
      cell.changedBy = cell.pendingRow;
      cell.isDirty = false;
    }
    this.dirty = [];
  }

  private encode(cell: Cell<T>): string | undefined {
    const { value, time, saved } = cell;
    if (value === undefined) return undefined;
    const large = this.largeValueOf(cell);
    large?.check(value);
    const text = encodeStored(time, value);
    try {
      checkSize(text, MAX_STATE_VALUE_BYTES, "key's state");
    } catch (refusal) {
      large?.noteTooLarge(value);
      throw refusal;
    }
    this.footprint.hold(Math.max(text.length - (saved?.length ?? 0), 0));
    return text;
  }
}

function fill(cell: Cell, text: string | undefined): void {
  if (text === undefined) return;
  cell.loaded = cell.saved = text;
  cell.restore();
}
