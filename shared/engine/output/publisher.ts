import { isDeepStrictEqual } from 'node:util';
import type { Append } from '../log.js';
import { RecordRefused } from '../record-refused.js';
import type { Head } from '../task/head.js';
import type { Ticket } from '../task/state.js';
import { markerOf, requireMarker } from './marker.js';

/** What Event Hubs takes well within one deadline, even with a single throughput unit. */
const SLICE_BYTES = 512 * 1024;

/** Writes the records of a task's outboxes to users' topics. */
export class Publisher {
  /** The last outbox that failed, and how many of its slices the log has acknowledged. */
  private unfinished: { commit: number; records: readonly Append[]; sent: number } | undefined;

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
      await requireMarker(head, ticket);
      await log.appendOnce(markerOf(head, commit), records);
      return;
    }
    // Another process may have taken refused records out of it, and so moved the slices.
    const last = this.unfinished;
    const isSame = last?.commit === commit && isDeepStrictEqual(last.records, records);
    const progress = isSame ? last : { commit, records, sent: 0 };
    this.unfinished = progress;
    const slices = slicesOf(records);
    try {
      for (; progress.sent < slices.length; progress.sent++)
        await log.append(slices[progress.sent]!, await guard());
    } catch (error) {
      const [failed, ...later] = slices.slice(progress.sent);
      if (error instanceof RecordRefused) error.unsent = (error.unsent ?? failed!).concat(...later);
      throw error;
    }
  }

  /** Call it once the whole outbox has gone out. Until then, a retry has no records to repeat. */
  forget(): void {
    this.unfinished = undefined;
  }
}

/** A slice names each partition once, since a log orders only the batches of one append. */
function slicesOf(records: readonly Append[]): Append[][] {
  const slices: Append[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const append of records) {
    for (const batch of append.batches) {
      if (bytes + batch.bytes.length > SLICE_BYTES) {
        slices.push([]);
        bytes = 0;
      }
      const slice = slices.at(-1)!;
      const earlier = batch !== append.batches[0] && bytes > 0 ? slice.pop()!.batches : [];
      slice.push({ ...append, batches: [...earlier, batch] });
      bytes += batch.bytes.length;
    }
  }
  return slices;
}
