import type { StepContext } from '../operator.js';

/** Results pass straight through a commit, so they cost less than the entries that a budget counts. */
const RESULTS_PER_ENTRY = 8;
/** A result counts once more for each stretch of text this long. */
const UNIT_LENGTH = 256;

/**
 * How many more results a join may give in this commit. One record can match any number of others,
 * and a commit's results are all in memory until it is delivered.
 */
export class Allowance {
  left: number;

  constructor({ budget }: StepContext) {
    this.left = budget * RESULTS_PER_ENTRY;
  }

  get isSpent(): boolean {
    return this.left <= 0;
  }

  covers(results: number, length: number): boolean {
    return results * costOf(length) <= this.left;
  }

  /** For one result, made of stored text this long. */
  spend(length: number): void {
    this.left -= costOf(length);
  }
}

function costOf(length: number): number {
  return 1 + Math.floor(length / UNIT_LENGTH);
}
