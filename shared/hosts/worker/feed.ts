import { Pages } from '../../engine/input/pages.js';
import { readUnread, type Unread } from '../../engine/input/position.js';
import type { ReadLimit } from '../../engine/log.js';
import type { Head } from '../../engine/task/head.js';
import type { TaskState } from '../../engine/task/state.js';
import type { Task } from '../../engine/task/task.js';
import type { Operation } from '../../plan/nodes.js';
import type { Budget, Claimant } from './budget.js';

/** A task starts with this share of a full batch, so that its first result comes soon. */
const SMALLEST_SHARE = 1 / 16;
/** What a record's results weigh in memory, besides its bytes. */
const RECORD_OVERHEAD = 200;
/** How much an internal topic's packed and compressed messages grow when they are opened. */
const UNPACKING = 12;
/** After a longer gap between reads, the topic may have been replaced by another of its name. */
const TRUSTED_MS = 2_000;
/** How long other stages wait for one whose steps call a service that they may not share. */
const PATIENCE_MS = 2_000;
const CALLS_OUTSIDE = new Set<Operation['kind']>(['lookup', 'sink', 'sinkBuffer']);

/** Reads one task's input within the budget, in batches that grow with its backlog. */
export class Feed {
  /** The last batch came near its limit, so more is likely to be waiting. */
  isBacklog = false;
  private readonly head: Head;
  private share = SMALLEST_SHARE;
  private readAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly task: Task,
    private readonly budget: Budget,
  ) {
    this.head = task.head;
  }

  /** Gives `commit` the batch at the task's position, with memory set aside until it is done. */
  async next<T>(state: Readonly<TaskState>, commit: (unread: Unread) => Promise<T>): Promise<T> {
    const limit = this.limit();
    const weight = this.head.stage.source
      ? limit.bytes + limit.records * RECORD_OVERHEAD
      : limit.bytes * UNPACKING;
    const reservation = await this.budget.reserve(weight, this.claimant());
    try {
      const pages = new Pages(this.head, limit);
      const unread = await pages.open((first) => this.read(state, first));
      if (!unread.more) reservation.shrinkTo(weight * pages.filled);
      const outcome = await commit(unread);
      this.isBacklog = pages.filled > 0.5;
      const wanted = this.isBacklog ? 1 : 4 * pages.filled * this.share;
      this.share = Math.min(Math.max(wanted, SMALLEST_SHARE), 1);
      return outcome;
    } finally {
      reservation.release();
    }
  }

  /** Has the next read check the topic. */
  reset(): void {
    this.isBacklog = false;
    this.share = SMALLEST_SHARE;
    this.readAt = Number.NEGATIVE_INFINITY;
  }

  /** Checks that the topic is still the same only if there is cause to. */
  private async read(state: Readonly<TaskState>, limit: ReadLimit): ReturnType<typeof readUnread> {
    const { environment, stage, partition } = this.head;
    const from = state.position;
    const result =
      this.isTrusted() && (await environment.log.read(stage.topic, partition, from, limit));
    const isSound = result && this.isTrusted() && result.start <= from && result.end >= from;
    this.readAt = performance.now();
    return isSound ? result : readUnread(this.head, state, limit);
  }

  /** Other batches that take long are only busy, and running more beside them would not help. */
  private claimant(): Claimant {
    const { name: stage, steps } = this.head.stage;
    if (this.task.reporter.isFailing) return { stage, patience: 0 };
    const mayHang = steps.some(({ operation }) => CALLS_OUTSIDE.has(operation.kind));
    return { stage, patience: mayHang ? PATIENCE_MS : undefined };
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
}
