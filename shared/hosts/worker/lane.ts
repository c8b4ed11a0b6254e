import { runCaughtUp } from '../../engine/control/due-work.js';
import type { Deployment } from '../../engine/deployment.js';
import { consumeDelivered, pull } from '../../engine/input/consume.js';
import { isStop, Superseded } from '../../engine/task/signals.js';
import type { TaskState } from '../../engine/task/state.js';
import type { Progress, Task } from '../../engine/task/task.js';
import { backoff, pause } from '../waiting.js';
import type { Budget } from './budget.js';
import { Feed } from './feed.js';
import type { Watcher } from './watcher.js';

/** How often a halted task looks whether it has been resumed. */
const HALTED_MS = 3_000;
/** How long a task that is not yet anyone's is left to another process that is running it. */
const DEFER_MS = 2_000;
/** A head as fresh as this was written by a process that is still alive. */
const FRESH_MS = 250;
/** A later stage waits this share of the interval, to take all its senders' messages at once. */
const GATHERING = 0.1;
/** While its senders are behind, results are late anyway, and fewer commits catch up sooner. */
const BACKLOG_GATHERING_MS = 1_000;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** What the lanes of one worker share. */
export interface LaneContext {
  readonly budget: Budget;
  readonly watcher: Watcher;
  readonly batchInterval: number;
  /** The group has yet to say which tasks are this worker's. */
  isUnassigned(): boolean;
  /** Whether one of this worker's tasks of these stages has a backlog. */
  isBehind(stages: readonly string[]): boolean;
  onSuperseded(): void;
  onError(error: unknown): void;
}

interface Outcome {
  readonly next: number;
  readonly progress: Progress;
  readonly hasInput: boolean;
}

/** Keeps one task running: reads, commits, and waits for more. */
export class Lane {
  /** Everything before this offset is committed. Undefined until the head has been read. */
  offset: number | undefined;
  private readonly feed: Feed;
  /** Its input comes from outside the app, so it is where the batch interval is spent. */
  private readonly isFirstStage: boolean;
  private readonly done: Promise<void>;
  private interruption = new AbortController();
  private isStopping = false;
  /** The head has been read, and its outbox delivered, since the last trouble. */
  private isUnderWay = false;

  constructor(
    private readonly deployment: Deployment,
    readonly task: Task,
    private readonly context: LaneContext,
  ) {
    const { stage, environment } = task.head;
    this.feed = new Feed(task, context.budget);
    this.isFirstStage =
      stage.source !== undefined &&
      !environment.plan.stages.some(({ publishes }) => publishes.includes(stage.topic));
    this.done = this.run();
  }

  get hasBacklog(): boolean {
    return this.feed.isBacklog;
  }

  /** Cuts short whatever wait the lane is in. */
  nudge(): void {
    this.interruption.abort();
  }

  /** Resolves once the batch in hand has been committed and delivered, or has failed. */
  stop(): Promise<void> {
    this.isStopping = true;
    this.nudge();
    return this.done;
  }

  private async run(): Promise<void> {
    for (let failures = 0; !this.isStopping; ) {
      if (this.interruption.signal.aborted) this.interruption = new AbortController();
      try {
        await this.step();
        failures = 0;
      } catch (error) {
        if (error instanceof Superseded) this.context.onSuperseded();
        else {
          await this.task.reporter.failed(error);
          this.context.onError(error);
        }
        await this.rest(backoff(++failures));
      }
    }
  }

  private async step(): Promise<void> {
    const { task } = this;
    const { head } = task;
    if (!this.isUnderWay || this.context.isUnassigned()) {
      const isTaken = await this.isRunElsewhere();
      if (isTaken && this.context.isUnassigned()) return this.rest(DEFER_MS);
      // This may wait out another's deadline, so it is done with none of the budget in hand.
      if ((await task.run()) === 'halted') return this.rest(HALTED_MS);
      this.isUnderWay = true;
    }
    const startedAt = Date.now();
    const state = head.stateOf(await head.cached());
    this.offset = state.position;
    const isDue = state.due !== undefined && state.due <= startedAt;
    const { progress, next, hasInput } = await this.commitNext(state, isDue);
    if (progress === 'halted') return this.rest(HALTED_MS);
    this.offset = next;
    if (this.feed.isBacklog || (isDue && !hasInput)) return;
    const { batchInterval } = this.context;
    const { signal } = this.interruption;
    if (hasInput && this.isFirstStage)
      return pause(untilNextBeat(startedAt, batchInterval), signal);
    await this.awaitWork(next);
    if (!this.isFirstStage) await this.gather(startedAt, signal);
  }

  private async gather(lastStart: number, signal: AbortSignal): Promise<void> {
    const { batchInterval, isBehind } = this.context;
    const { senders } = this.task.head.stage;
    const until = lastStart + BACKLOG_GATHERING_MS;
    await pause(batchInterval * GATHERING, signal);
    while (!signal.aborted && Date.now() < until && isBehind(senders))
      await pause(BACKLOG_GATHERING_MS / 50, signal);
  }

  /** The records go no further than this call, since the lane may then wait for hours. */
  private async commitNext(state: Readonly<TaskState>, isDue: boolean): Promise<Outcome> {
    const { deployment, task } = this;
    const from = state.position;
    try {
      return await this.feed.next(state, async ({ records, next, more }) => {
        const hasInput = records.length > 0;
        let progress: Progress;
        if (this.isStopping) progress = 'halted';
        else if (hasInput)
          progress = await consumeDelivered(deployment, task, {
            records,
            range: { from, next, more },
          });
        else if (isDue) progress = await runCaughtUp(deployment, task);
        // The input may have gone to a process that died with its outbox undelivered.
        else progress = await task.run(async () => undefined);
        const { position } = task.head.stateOf(await task.head.cached());
        return { progress, next: Math.max(next, position), hasInput };
      });
    } catch (error) {
      if (!isStop(error)) throw error;
      this.feed.reset();
      // Running the task confirms the stop, and records it.
      return { progress: await pull(deployment, task), next: from, hasInput: false };
    }
  }

  private async awaitWork(next: number): Promise<void> {
    const { head } = this.task;
    const { due, position } = head.stateOf(await head.cached());
    const timer =
      due === undefined
        ? undefined
        : setTimeout(() => this.nudge(), Math.min(Math.max(due - Date.now(), 0), MAX_TIMEOUT_MS));
    await this.context.watcher.until(
      { topic: head.stage.topic, partition: head.partition, offset: Math.max(next, position) },
      this.interruption.signal,
    );
    clearTimeout(timer);
  }

  /** Reads the head afresh, and says whether another process has just moved it. */
  private async isRunElsewhere(): Promise<boolean> {
    const { head } = this.task;
    const known = await head.cached();
    if (this.offset !== undefined) return (await head.load()).commit > known.commit;
    const { committedAt, position } = head.stateOf(known);
    this.offset = position;
    return known.commit > 0 && Math.abs(Date.now() - committedAt) < FRESH_MS;
  }

  private async rest(ms: number): Promise<void> {
    this.isUnderWay = false;
    this.feed.reset();
    await pause(ms, this.interruption.signal);
  }
}

/** Batches start on the wall clock's beat, so that all senders reach a later stage together. */
function untilNextBeat(startedAt: number, interval: number): number {
  if (interval === 0) return 0;
  // A timer can fire a moment early, and that batch belongs to the beat that it was meant for.
  const beat = (Math.floor((startedAt + 2) / interval) + 1) * interval;
  return Math.min(beat - Date.now(), interval);
}
