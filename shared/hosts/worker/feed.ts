import { readUnread, type Unread } from '../../engine/input/position.js';
import type { ReadLimit } from '../../engine/log.js';
import type { Head } from '../../engine/task/head.js';
import type { TaskState } from '../../engine/task/state.js';
import { sizeOf } from '../../formats/records.js';
import type { Budget, Reservation } from './budget.js';

/** A task starts with this share of a full batch, so that its first result comes soon. */
const SMALLEST_SHARE = 1 / 16;
/** What a record weighs in memory besides its bytes. */
const RECORD_OVERHEAD = 200;
/** How much an internal topic's packed and compressed messages grow when they are opened. */
const UNPACKING = 12;
/** After a longer gap between reads, the topic may have been replaced by another of its name. */
const TRUSTED_MS = 2_000;

/** One read, and the memory that is set aside for it until it has been committed. */
export interface Page extends Unread {
  readonly from: number;
  /** It came near its limit, so more is likely to be waiting. */
  readonly isBacklog: boolean;
  readonly reservation: Reservation;
}

/** Reads one task's input within the budget, and one page ahead while there is a backlog. */
export class Feed {
  private share = SMALLEST_SHARE;
  private readAt = Number.NEGATIVE_INFINITY;
  private ahead: Promise<Page | undefined> | undefined;

  constructor(
    private readonly head: Head,
    private readonly budget: Budget,
  ) {}

  /** The page at the task's position. The caller releases it. */
  async next(state: Readonly<TaskState>): Promise<Page> {
    let page = await this.takeAhead(state.position);
    if (!page) {
      const limit = this.limit();
      const reservation = await this.budget.reserve(this.weightOf(limit));
      page = await this.fill(state.position, limit, reservation, async () => {
        const unread = await this.readOn(state.position, limit);
        if (unread) return unread;
        this.readAt = performance.now();
        return readUnread(this.head, state, limit);
      });
    }
    if (page.isBacklog) this.readAhead(page.next);
    return page;
  }

  /** Gives back what was read ahead, and has the next read check the topic. */
  async reset(): Promise<void> {
    (await this.ahead)?.reservation.release();
    this.ahead = undefined;
    this.share = SMALLEST_SHARE;
    this.readAt = Number.NEGATIVE_INFINITY;
  }

  private async takeAhead(from: number): Promise<Page | undefined> {
    const page = await this.ahead;
    this.ahead = undefined;
    if (page?.from === from && page.records.length > 0) return page;
    page?.reservation.release();
    return undefined;
  }

  private readAhead(from: number): void {
    const limit = this.limit();
    const reservation = this.isTrusted() && this.budget.reserveSpare(this.weightOf(limit));
    if (!reservation) return;
    const read = async (): Promise<Unread> =>
      (await this.readOn(from, limit)) ?? { records: [], next: from };
    // If this fails, so will the read that takes its place, which reports it.
    this.ahead = this.fill(from, limit, reservation, read).catch(() => undefined);
  }

  /** Reads with no check that the topic is the same. Undefined if there is cause to check. */
  private async readOn(from: number, limit: ReadLimit): Promise<Unread | undefined> {
    if (!this.isTrusted()) return undefined;
    const { environment, stage, partition } = this.head;
    const result = await environment.log.read(stage.topic, partition, from, limit);
    if (!this.isTrusted() || result.start > from || result.end < from) return undefined;
    this.readAt = performance.now();
    return result;
  }

  private async fill(
    from: number,
    limit: ReadLimit,
    reservation: Reservation,
    read: () => Promise<Unread>,
  ): Promise<Page> {
    try {
      const { records, next } = await read();
      let bytes = 0;
      for (const record of records) bytes += sizeOf(record);
      reservation.shrinkTo(this.weightOf({ records: records.length, bytes }));
      const filled = Math.max(records.length / limit.records, bytes / limit.bytes);
      const isBacklog = filled > 0.5;
      this.share = isBacklog ? 1 : Math.min(Math.max(4 * filled * this.share, SMALLEST_SHARE), 1);
      return { from, records, next, isBacklog, reservation };
    } catch (error) {
      reservation.release();
      throw error;
    }
  }

  private isTrusted(): boolean {
    return performance.now() < this.readAt + TRUSTED_MS;
  }

  private limit(): ReadLimit {
    const { stage, environment } = this.head;
    const { batch, shuffleBytes } = environment.tuning;
    const records = Math.ceil(batch.records * this.share);
    return stage.source
      ? { records, bytes: Math.ceil(batch.bytes * this.share) }
      : { records, bytes: shuffleBytes };
  }

  private weightOf({ records, bytes }: ReadLimit): number {
    return this.head.stage.source ? bytes + records * RECORD_OVERHEAD : bytes * UNPACKING;
  }
}
