import { decodeTime, encodeTime, TIME_LENGTH } from '../../formats/keys.js';
import type { Entry } from '../../state/store.js';
import type { StepContext } from '../operator.js';
import { Cell, Cells } from '../storage/cells.js';
import { countThrough } from '../storage/spans.js';

/** A place where a key has, had or may get a window. As a cell it has no key: `Timelines` saves it. */
export class Slot extends Cell {
  constructor(
    readonly id: string,
    readonly start: number,
    text: string | undefined,
  ) {
    super(undefined);
    this.loaded = this.saved = text;
    this.restore();
  }
}

const startOf = (slot: Slot): number => slot.start;

/** The windows that some rows can touch, by key and start, where bounds come from the records. */
export class Timelines {
  readonly cells: Cells;
  private readonly slotsById = new Map<string, Slot[]>();

  constructor(
    protected readonly context: StepContext,
    protected readonly prefix: string,
  ) {
    this.cells = new Cells(context);
  }

  keyAt(id: string, start: number): string {
    return this.prefix + id + encodeTime(start);
  }

  /** Takes in what a scan found. Every window that the rows can touch must be taken in first. */
  takeIn(id: string, entries: readonly Entry[]): void {
    const slots = this.slotsOf(id);
    for (const [key, text] of entries)
      this.slotIn(slots, id, decodeTime(key, key.length - TIME_LENGTH), text);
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

  slotAt(id: string, start: number): Slot {
    return this.slotIn(this.slotsOf(id), id, start, undefined);
  }

  /** The same for many different starts, with one sort in place of an insertion for each. */
  slotsAt(id: string, starts: Iterable<number>): Slot[] {
    const slots = this.slotsOf(id);
    const found = Array.from(starts, (start) => {
      const slot = slots[this.countThrough(slots, start) - 1];
      return slot?.start === start ? slot : new Slot(id, start, undefined);
    });
    const all = [...new Set(slots.concat(found))];
    this.slotsById.set(
      id,
      all.sort((a, b) => a.start - b.start),
    );
    return found;
  }

  /**
   * Stores the slots that rows have changed, and returns them. They go by key and then by start,
   * so a batch that is sorted by key writes in the store's own order, which saves sorting again.
   */
  save(): Slot[] {
    const { store } = this.context;
    const changed: Slot[] = [];
    for (const slots of this.slotsById.values()) {
      for (const slot of slots) {
        if (slot.changedBy) changed.push(slot);
        if (slot.saved === slot.loaded) continue;
        if (slot.saved === undefined) store.delete(this.keyAt(slot.id, slot.start));
        else store.put(this.keyAt(slot.id, slot.start), slot.saved);
      }
    }
    return changed;
  }

  private slotIn(slots: Slot[], id: string, start: number, text: string | undefined): Slot {
    const place = this.countThrough(slots, start);
    if (place > 0 && slots[place - 1]!.start === start) return slots[place - 1]!;
    const slot = new Slot(id, start, text);
    if (place === slots.length) slots.push(slot);
    else slots.splice(place, 0, slot);
    return slot;
  }
}
