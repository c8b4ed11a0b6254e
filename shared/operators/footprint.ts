import type { Meter } from '../state/store.js';

/** A row, a cell or a stored entry, without its contents. */
export const ITEM_BYTES = 128;

/** Stored text is held together with what is decoded from it. */
const DECODED_FACTOR = 2;

/** One small value in this many is weighed. Being prime, it falls in step with few patterns. */
const STRIDE = 17;
const SMALL_VALUE_BYTES = 1_024;
/** Bounds the time that weighing takes, even for a value that holds itself. */
const MAX_VISITS = 200;
const WEIGHED_ITEMS = 3;
const SLOT_BYTES = 16;
/** A transaction of this many times its allowance is slow, but cheaper than running the batch again. */
const OVERDRAFT = 4;

/** The attempt holds more than it may. Nothing is wrong with any record: run it again with fewer. */
export class BatchTooLarge extends Error {
  override readonly name = 'BatchTooLarge';
}

/**
 * About how many bytes one attempt at a commit holds. Whatever grows reports here as it grows, so
 * the attempt ends with `BatchTooLarge` before memory does.
 */
export class Footprint implements Meter {
  /** What stays until the commit: changes to state, and output. */
  kept = 0;
  /** About how many bytes of records its transaction may have. */
  allowance = Number.POSITIVE_INFINITY;
  private published = 0;
  private held = 0;
  private mostHeld = 0;
  private stride = 1;
  private unweighed = 0;

  constructor(private readonly limit = Number.POSITIVE_INFINITY) {}

  get peak(): number {
    return this.kept + Math.max(this.mostHeld, this.held);
  }

  keep(bytes: number): void {
    this.kept += bytes;
    this.check();
  }

  /** For records that go to topics. */
  publish(bytes: number): void {
    this.published += bytes;
    this.keep(bytes);
  }

  get allowanceUsed(): number {
    return this.published / this.allowance || 0;
  }

  /** For what is needed only until the rows in hand have passed through the steps. */
  hold(bytes: number): void {
    this.held += bytes;
    this.check();
  }

  /** The rows in hand have passed. */
  letGo(): void {
    this.mostHeld = Math.max(this.mostHeld, this.held);
    this.held = 0;
  }

  /** Keeps throwing, so code that catches users' errors cannot swallow it for long. */
  check(): void {
    if (this.isOver) throw new BatchTooLarge();
  }

  get isOver(): boolean {
    if (this.limit === Number.POSITIVE_INFINITY) return false;
    return this.kept + this.held > this.limit || this.published > OVERDRAFT * this.allowance;
  }

  read(length: number): void {
    this.held += DECODED_FACTOR * length;
  }

  wrote(length: number, isNew: boolean): void {
    this.keep(isNew ? length + ITEM_BYTES : length);
  }

  /** What to count for a value. It is right on average: one that is weighed stands for those that were not. */
  weigh(value: unknown): number {
    if (++this.unweighed < this.stride) return 0;
    const bytes = bytesOf(value, { left: MAX_VISITS });
    const total = bytes * this.unweighed;
    this.unweighed = 0;
    this.stride = bytes > SMALL_VALUE_BYTES ? 1 : STRIDE;
    return total;
  }
}

/** A collection is judged by its first few items. */
function bytesOf(value: unknown, visits: { left: number }): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null || visits.left-- <= 0) return 0;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  let bytes = 0;
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) {
    let weighed = 0;
    for (const item of value) {
      bytes += SLOT_BYTES + bytesOf(item, visits);
      if (++weighed === WEIGHED_ITEMS) break;
    }
    return weighed && (bytes / weighed) * ('size' in value ? value.size : value.length);
  }
  for (const field of Object.values(value)) bytes += SLOT_BYTES + bytesOf(field, visits);
  return bytes;
}
