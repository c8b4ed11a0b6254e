import { isDeepStrictEqual } from 'node:util';
import type { Append } from '../log.js';
import { RecordRefused } from '../record-refused.js';
import type { Head } from '../task/head.js';
import type { Ticket } from '../task/state.js';
import { writeOnce } from './marker.js';
import { firstSlice } from './slices.js';

/** One throughput unit of Event Hubs takes a megabyte or 1,000 records a second, from all writers. */
const FIRST_SLICE = { bytes: 512 * 1024, records: 500 };
/** A slice that takes less than this share of a lease may grow. Its request is sure of a quarter. */
const QUICK = 0.025;
const SHRINKAGE = 4;
const LEAST_RECORDS = 100;

/** Writes the records of a task's outboxes to users' topics. */
export class Publisher {
  /** The last outbox that failed, and the part of it that the log has not acknowledged. */
  private unfinished:
    | { commit: number; records: readonly Append[]; unsent: readonly Append[] }
    | undefined;
  private sliceRecords = FIRST_SLICE.records;

  constructor(private readonly head: Head) {}

  /**
   * Without transactions, records go a slice at a time under `guard`, and a second call goes on
   * where the first failed. Starting over, an outbox that a throttled log cannot take in one
   * attempt would be repeated for ever.
   */
  async publish(
    records: readonly Append[],
    ticket: Ticket,
    guard: () => Promise<AbortSignal>,
  ): Promise<void> {
    if (records.length === 0) return;
    const { head } = this;
    const { log } = head.environment;
    const { commit } = ticket;
    if (await log.hasTransactions()) {
      await writeOnce(head, ticket, records);
      return;
    }
    // Another process may have taken refused records out of it.
    const last = this.unfinished;
    const isSame = last?.commit === commit && isDeepStrictEqual(last.records, records);
    const progress = isSame ? last : { commit, records, unsent: records };
    this.unfinished = progress;
    while (progress.unsent.length > 0)
      progress.unsent = await this.sendSlice(progress.unsent, await guard());
  }

  /** Call it once the whole outbox has gone out. Until then, a retry has no records to repeat. */
  forget(): void {
    this.unfinished = undefined;
  }

  /** Returns what is left. Slices grow while the log is quick, and shrink when it is slow. */
  private async sendSlice(records: readonly Append[], signal: AbortSignal): Promise<Append[]> {
    const { log, runtime, tuning } = this.head.environment;
    const limit = { bytes: FIRST_SLICE.bytes, records: this.sliceRecords };
    const { slice, rest, count } = firstSlice(records, limit);
    const began = runtime.now();
    try {
      await log.append(slice, signal);
      return rest;
    } catch (error) {
      if (error instanceof RecordRefused) error.unsent = [...(error.unsent ?? slice), ...rest];
      throw error;
    } finally {
      const slowness = (runtime.now() - began) / (tuning.lease * QUICK);
      if (slowness < 1) this.sliceRecords = Math.max(this.sliceRecords, 2 * count);
      else if (slowness > SHRINKAGE)
        this.sliceRecords = Math.max(Math.ceil(limit.records / SHRINKAGE), LEAST_RECORDS);
    }
  }
}
