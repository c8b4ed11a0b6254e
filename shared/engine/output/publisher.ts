import { isDeepStrictEqual } from 'node:util';
import { HeadraceError } from '../../errors.js';
import type { Append } from '../log.js';
import { RecordRefused } from '../record-refused.js';
import type { Head } from '../task/head.js';
import type { Ticket } from '../task/state.js';
import { writeOnce } from './marker.js';
import { firstSlice, SliceSizer } from './slices.js';

/** Writes the records of a task's outboxes to users' topics. */
export class Publisher {
  /** The last outbox that failed, and the part of it that the log has not acknowledged. */
  private unfinished:
    | { commit: number; records: readonly Append[]; unsent: readonly Append[] }
    | undefined;
  private readonly sizer: SliceSizer;

  constructor(private readonly head: Head) {
    this.sizer = new SliceSizer(head.environment.tuning.lease);
  }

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

  /** Returns what is left. */
  private async sendSlice(records: readonly Append[], signal: AbortSignal): Promise<Append[]> {
    const { log, runtime } = this.head.environment;
    const began = runtime.now();
    const { slice, rest, size } = firstSlice(records, this.sizer.limitAt(began));
    try {
      await log.append(slice, signal);
      return rest;
    } catch (error) {
      if (error instanceof RecordRefused) error.unsent = [...(error.unsent ?? slice), ...rest];
      throw signal.aborted && error === signal.reason ? tooSlow(slice) : error;
    } finally {
      this.sizer.sent(size, began, runtime.now());
    }
  }
}

function tooSlow([first]: readonly Append[]): HeadraceError {
  const message = `The broker did not take records for "${first!.topic}" in time. They will be sent again. If this lasts, check the broker, and raise its quota or add throughput units.`;
  return new HeadraceError('outage', 'OUTPUT_SLOW', message);
}
