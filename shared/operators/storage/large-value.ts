import { Refusal } from '../../errors.js';
import { detach } from '../../formats/detach.js';
import { snapshot } from '../../formats/snapshot.js';
import { MAX_STATE_VALUE_BYTES } from '../../limits.js';
import type { TableRow } from '../operator.js';
import { decodeStored } from './layout.js';

/** A shorter text is decoded and encoded so fast that nothing is gained by keeping more of it. */
export const LARGE_TEXT = 32 * 1024;
/** Only this close to the limit is a value refused by its weight, which is not its exact size. */
const FULL = 0.99 * MAX_STATE_VALUE_BYTES;
const MAX_WEIGHT = 8 * MAX_STATE_VALUE_BYTES;
const MAX_DEPTH = 200;

/**
 * A large stored value that record after record fails to change. Each must be undone, and each
 * may be too large. Undoing in place and weighing take a fraction of the time of decoding and encoding.
 */
export class LargeValue {
  private restores = 0;
  private kept: { readonly row: TableRow; undo(): void } | undefined;
  /** The least weight of the changed values that were too large. */
  private tooHeavy = Number.POSITIVE_INFINITY;

  constructor(readonly text: string) {}

  restored(): TableRow {
    try {
      this.kept?.undo();
    } catch {
      // The user's code has frozen what it changed.
      this.kept = undefined;
    }
    if (this.kept) return this.kept.row;
    const { time, value } = decodeStored(this.text);
    if (++this.restores === 1) return { time, value };
    // Else each callback's result would be copied, to be safe to change.
    const row = { time, value: detach(value) };
    this.kept = { row, undo: snapshot(row.value) };
    return row;
  }

  noteTooLarge(value: unknown): void {
    if (Buffer.byteLength(this.text) >= FULL)
      this.tooHeavy = Math.min(this.tooHeavy, weightOf(value));
  }

  /** Throws if a value that weighs no more has been too large. */
  check(value: unknown): void {
    if (this.tooHeavy > MAX_WEIGHT) return;
    const weight = weightOf(value);
    if (weight < this.tooHeavy || weight > MAX_WEIGHT) return;
    throw new Refusal(
      'oversized',
      `The key's state has reached its limit of ${MAX_STATE_VALUE_BYTES} bytes, and this record would add to it. Keep large data elsewhere, and pass a reference to it.`,
    );
  }
}

/** Rises with the stored size. Infinite for a value that is far too large, or that holds itself. */
function weightOf(value: unknown, depth = 0): number {
  if (typeof value === 'string') return value.length + 3;
  if (typeof value !== 'object' || value === null) return 2;
  if (depth > MAX_DEPTH) return Number.POSITIVE_INFINITY;
  let weight = 2;
  if (Array.isArray(value)) {
    for (let place = 0; place < value.length && weight <= MAX_WEIGHT; place++)
      weight += weightOf(value[place], depth + 1);
  } else if (value instanceof Set) weight += weightOf([...value], depth);
  else if (value instanceof Map)
    weight += weightOf([[...value.keys()], [...value.values()]], depth);
  else if (ArrayBuffer.isView(value)) weight += value.byteLength;
  else {
    for (const field in value) {
      weight += field.length + weightOf((value as Record<string, unknown>)[field], depth + 1);
      if (weight > MAX_WEIGHT) break;
    }
  }
  return weight > MAX_WEIGHT ? Number.POSITIVE_INFINITY : weight;
}
