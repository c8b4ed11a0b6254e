import { BatchTooLarge, Footprint } from '../../operators/footprint.js';
import type { Tuning } from '../environment.js';

/** More than a source's batch has. Behind a shuffle it binds only if rows pack very well. */
const MAX_ROWS = 250_000;

/** The most by which the number of rows changes from one attempt to the next. */
const STEP = 8;
/** It never stops rising, in case the memory went to something that has no relation to it. */
const LEAST_GROWTH = 1.02;
/** The share of its memory that a batch aims to fill. */
const AIM = 0.6;

export interface BatchSize {
  /** The most rows that it takes as input, and the most entries that each step releases. */
  readonly rows: number;
  /** Whether that is fewer than usual. */
  readonly isReduced: boolean;
  readonly footprint: Footprint;
}

/**
 * Finds how many rows one task's commits can take. Nobody knows what a row will cost until the
 * user's code has run, so an attempt that outgrows its memory is dropped and run again with fewer.
 * The rest stays in the log, or due in the store, and the watermark waits for it.
 */
export class BatchSizer {
  private rows = MAX_ROWS;
  /** What a batch of one row last held. No cut can save it, so it is allowed on top. */
  private least = 0;

  constructor(private readonly tuning: Tuning) {}

  async fit<T>(attempt: (size: BatchSize) => Promise<T>): Promise<T> {
    const { batchMemory, batch, budget } = this.tuning;
    for (;;) {
      const rows = Math.floor(this.rows);
      const footprint = new Footprint(rows > 1 ? batchMemory + this.least : undefined);
      try {
        const result = await attempt({ rows, isReduced: rows < batch.records, footprint });
        this.grow(rows, footprint);
        return result;
      } catch (error) {
        if (!(error instanceof BatchTooLarge)) throw error;
        this.rows = Math.max(Math.min(rows, budget) / STEP, 1);
      }
    }
  }

  private grow(rows: number, { peak, allowanceUsed }: Footprint): void {
    if (rows === 1 || peak < this.least) this.least = rows === 1 ? peak : 0;
    const memoryRoom = (AIM * this.tuning.batchMemory) / Math.max(peak - this.least, 1);
    const room = Math.min(memoryRoom, 2 / allowanceUsed);
    const growth = rows === 1 ? 2 : Math.min(Math.max(room, LEAST_GROWTH), STEP);
    this.rows = Math.min(this.rows * growth, MAX_ROWS);
  }
}
