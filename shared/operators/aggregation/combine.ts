import { cloneValue, encodeValue } from '../../formats/values.js';
import { getOrCreate } from '../../maps.js';
import type { OperationOf } from '../../plan/nodes.js';
import { lastClosedEnd, sliceOf, windowsOf } from '../../time/windows.js';
import { ITEM_BYTES } from '../footprint.js';
import type { Operator, Release, StepContext } from '../operator.js';
import { type Origin, Row, Tag } from '../row.js';
import { accumulate } from './accumulate.js';

/** A larger part is sent as its records, so that a receiver can refuse them one by one. */
const MAX_PART_LENGTH = 16_384;

/**
 * If this many rows repeat a key less often than this, there are so many keys that a whole batch
 * would repeat few, and holding them all would cost more than it saves.
 */
const SAMPLE = 4_096;
const LEAST_REPEATS = 0.02;

/**
 * What a batch's records for one key, slice and set of open windows add up to. It is also the origin
 * of the last of them, copied so that the record itself need not be kept.
 */
export interface Part extends Origin {
  topic: string;
  partition: number;
  offset: number;
  order: number;
  accumulator: unknown;
  time: number;
  clock: number;
  /** Kept only where a throw could leave the accumulator half changed. */
  readonly rows: Row[] | undefined;
}

/** Adds up a batch before the shuffle, so that a hot key costs the receiver one update. */
export class Combiner implements Operator {
  private unwindowed = new Map<string, Part>();
  /** By slice, and then by how many of the slice's windows have closed. */
  private readonly bySlice = new Map<number, Map<string, Part>[]>();
  /** Most rows go where the one before went. */
  private last = { slice: Number.NaN, closed: 0, parts: this.unwindowed };
  private taken = 0;
  private repeats = 0;

  constructor(
    private readonly operation: OperationOf<'combine'>,
    private readonly context: StepContext,
  ) {}

  process(rows: readonly Row[]): Row[] {
    const { aggregator } = this.operation;
    const uncombined: Row[] = [];
    for (const row of rows) {
      if (row.assumedTime !== undefined && !this.operation.windows) {
        uncombined.push(row);
        continue;
      }
      const parts = this.partsFor(row);
      const part = parts.get(row.id!);
      try {
        const accumulator = accumulate(
          aggregator,
          part ? part.accumulator : aggregator.initial(),
          row.tag,
          // Other steps share the value, and it may yet be sent as it is.
          aggregator.mutates ? cloneValue(row.value) : row.value,
        );
        if (aggregator.mutates) keepInPart(this.context, row.value);
        if (!part) keepInPart(this.context, accumulator);
        if (!part) {
          parts.set(row.id!, partOf(row, accumulator, aggregator.mutates));
          continue;
        }
        const { topic, partition, offset, order } = row.origin;
        this.repeats++;
        part.accumulator = accumulator;
        part.topic = topic;
        part.partition = partition;
        part.offset = offset;
        part.order = order;
        part.rows?.push(row);
        if (row.time > part.time) part.time = row.time;
        if (row.clock > part.clock) part.clock = row.clock;
      } catch (error) {
        if (part?.rows) {
          for (const earlier of part.rows) uncombined.push(earlier);
          parts.delete(row.id!);
        }
        this.context.refuse(row, error);
      }
    }
    this.taken += rows.length;
    const isWorthHolding = this.taken < SAMPLE || this.repeats >= LEAST_REPEATS * this.taken;
    return isWorthHolding ? uncombined : this.letGo(uncombined);
  }

  finish(mark: number): Release {
    return { rows: this.letGo([]), mark };
  }

  /** Adds the parts to `rows`, and starts afresh. */
  private letGo(rows: Row[]): Row[] {
    for (const parts of [this.unwindowed, ...[...this.bySlice.values()].flat()]) {
      for (const [id, part] of parts) {
        if (part.rows && !isSmall(part.accumulator)) for (const row of part.rows) rows.push(row);
        else rows.push(partialOf(id, part));
      }
    }
    this.unwindowed = new Map();
    this.bySlice.clear();
    this.last.slice = Number.NaN;
    return rows;
  }

  private partsFor({ time, clock }: Row): Map<string, Part> {
    const { windows } = this.operation;
    if (!windows) return this.unwindowed;
    const slice = sliceOf(windows, time);
    const closedEnd = lastClosedEnd(windows, clock);
    let closed = 0;
    if (time < closedEnd) {
      const all = windowsOf(windows, time);
      while (closed < all.length && all[closed]!.end <= closedEnd) closed++;
    }
    if (slice !== this.last.slice || closed !== this.last.closed) {
      const byClosed = getOrCreate(this.bySlice, slice, () => []);
      byClosed[closed] ??= new Map();
      this.last = { slice, closed, parts: byClosed[closed]! };
    }
    return this.last.parts;
  }
}

/** Counts what a part keeps until the batch ends: its accumulator, and any rows. */
export function keepInPart({ footprint }: StepContext, value: unknown): void {
  footprint.keep(ITEM_BYTES + footprint.weigh(value));
}

/** A part that so far holds only this row. */
export function partOf(row: Row, accumulator: unknown, keepsRows: boolean): Part {
  const { time, clock } = row;
  const { topic, partition, offset, order } = row.origin;
  const rows = keepsRows ? [row] : undefined;
  return { topic, partition, offset, order, record: undefined, accumulator, time, clock, rows };
}

/** Its time lies in the part's slice, and its clock leaves the same windows open. */
export function partialOf(id: string, part: Part): Row {
  const row = new Row(undefined, part.accumulator, part.time, part.clock, part);
  row.id = id;
  row.tag = Tag.partial;
  return row;
}

export function isSmall(accumulator: unknown): boolean {
  try {
    return encodeValue(accumulator).length <= MAX_PART_LENGTH;
  } catch {
    // The receiver finds which record made it unfit to store.
    return false;
  }
}
