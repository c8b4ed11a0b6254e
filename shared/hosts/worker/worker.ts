import { setMaxListeners } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import type { GroupMember, TopicPartition } from '../../adapters/kafka/types.js';
import { confirmManifest } from '../../engine/control/manifest.js';
import type { Deployment } from '../../engine/deployment.js';
import type { Engine } from '../../engine/engine.js';
import type { Tuning } from '../../engine/environment.js';
import { isStop } from '../../engine/task/signals.js';
import type { Task } from '../../engine/task/task.js';
import { messageOf } from '../../errors.js';
import { pause, persist } from '../waiting.js';
import { Budget } from './budget.js';
import { Lane, type LaneContext } from './lane.js';
import { nameOf, Watcher } from './watcher.js';
import type { JoinGroup, WorkerLog } from './worker-log.js';

const DEFAULT_BATCH_INTERVAL = 100;
/** Node sizes its heap by the container, so a small container holds less. */
const DEFAULT_BYTES_IN_FLIGHT = Math.min(
  112 * 1024 * 1024,
  getHeapStatistics().heap_size_limit / 8,
);
const DEFAULT_TICK_INTERVAL = 5_000;
/** Every task meets an outage, and one line about it is enough. */
const REPEAT_AFTER_MS = 10_000;

/** For the engine of a worker on Kafka, whose tasks are never asleep and never left behind. */
export const WORKER_TUNING: Partial<Tuning> = {
  batch: { records: 100_000, bytes: 24 * 1024 * 1024 },
  markInterval: 1_000,
  tableWait: 50,
  overdueAfter: 5_000,
  stalledAfter: Number.POSITIVE_INFINITY,
};

export interface WorkerOptions {
  readonly engine: Engine;
  /** Default: the engine's. */
  readonly log?: WorkerLog | undefined;
  /** Where its share of the partitions comes from. Default: the log's groups, if it has them. */
  readonly joinGroup?: JoinGroup | undefined;
  /** How long, in milliseconds, input may wait to share a commit. A backlog never waits. */
  readonly batchInterval?: number | undefined;
  /** The most input that is held in memory, over all tasks. */
  readonly bytesInFlight?: number | undefined;
  /** How often, in milliseconds, it runs the timer, looks for a rebuild and publishes offsets. */
  readonly tickInterval?: number | undefined;
  /** Hears of each failure, all of which are retried. */
  readonly onError?: ((error: unknown) => void) | undefined;
  readonly onAssigned?: ((partitions: readonly TopicPartition[]) => void) | undefined;
}

export interface Worker {
  /** Whether it is the one worker that runs the timer, and so the one to speak for the app. */
  readonly hasTimer: boolean;
  /** Finishes the batches in hand and leaves the group. The log and the store stay open. */
  stop(): Promise<void>;
}

interface Membership {
  readonly ending: AbortController;
  member?: Pick<GroupMember, 'leave'> | undefined;
}

/** Keeps an app running until it is stopped. Its topics must exist. */
export function startWorker(options: WorkerOptions): Worker {
  return new Supervisor(options);
}

/**
 * Keeps a lane for each task that is this worker's. Until the group has dealt them out, that is
 * all of them: any process may run any task, so nothing waits for a dead member to time out.
 */
class Supervisor implements Worker {
  private readonly engine: Engine;
  private readonly log: WorkerLog;
  private readonly context: LaneContext;
  private readonly lanes = new Map<Task, Lane>();
  private readonly leaving = new Set<Promise<void>>();
  private readonly stopping = new AbortController();
  private readonly chores: Promise<void>[];
  private readonly reportedAt = new Map<string, number>();
  private deployment: Deployment | undefined;
  private share: Set<string> | undefined;
  private membership: Membership | undefined;
  private refreshing: Promise<void> | undefined;
  private stopped: Promise<void> | undefined;

  constructor(private readonly options: WorkerOptions) {
    const { engine, log = engine.environment.log } = options;
    this.engine = engine;
    this.log = log;
    setMaxListeners(0, this.stopping.signal);
    this.context = {
      budget: new Budget(options.bytesInFlight ?? DEFAULT_BYTES_IN_FLIGHT),
      watcher: new Watcher(log),
      batchInterval: options.batchInterval ?? DEFAULT_BATCH_INTERVAL,
      isUnassigned: () => this.log.joinGroup !== undefined && !this.share,
      isBehind: (stages) =>
        [...this.lanes].some(
          ([{ head }, lane]) => lane.hasBacklog && stages.includes(head.stage.name),
        ),
      onSuperseded: () => void this.refresh(),
      onError: this.report,
    };
    void this.refresh();
    this.join();
    this.chores = [
      this.repeat(() => this.refresh()),
      this.repeat(async () => (this.hasTimer ? engine.tick() : undefined)),
      this.repeat(() => this.publishOffsets()),
    ];
  }

  get hasTimer(): boolean {
    const [first] = this.deployment?.tasks ?? [];
    return first !== undefined && this.owns(first);
  }

  stop(): Promise<void> {
    this.stopped ??= this.drain();
    return this.stopped;
  }

  private async drain(): Promise<void> {
    this.stopping.abort();
    const lanes = [...this.lanes.values()].map((lane) => lane.stop());
    await Promise.all([...lanes, ...this.leaving, ...this.chores, this.refreshing]);
    await Promise.all(
      [...this.lanes.keys()].map((task) => task.prepareToRest().catch(this.report)),
    );
    await Promise.all([
      this.publishOffsets().catch(this.report),
      this.leave(),
      this.engine.settle(),
    ]);
  }

  private join(): void {
    if (this.membership || this.stopping.signal.aborted) return;
    const { plan } = this.engine.environment;
    const joinGroup = this.options.joinGroup ?? this.log.joinGroup?.bind(this.log);
    const membership: Membership = { ending: new AbortController() };
    const signal = AbortSignal.any([this.stopping.signal, membership.ending.signal]);
    const attempt = async (): Promise<void> => {
      membership.member = await joinGroup?.({
        group: `${plan.app}.workers`,
        topics: [...new Set(plan.stages.map(({ topic }) => topic))],
        signal,
        onAssigned: (partitions) => {
          this.share = new Set(partitions.map(nameOf));
          this.arrange();
          for (const lane of this.lanes.values()) lane.nudge();
          this.options.onAssigned?.(partitions);
        },
        onError: this.report,
      });
      if (membership.ending.signal.aborted) await membership.member?.leave();
    };
    this.membership = membership;
    void persist(attempt, this.report, signal);
  }

  private async leave(): Promise<void> {
    const { membership } = this;
    this.membership = undefined;
    membership?.ending.abort();
    await membership?.member?.leave().catch(this.report);
  }

  /** An idle task would not notice a rebuild or an upgrade by itself, so the manifest is asked. */
  private refresh(): Promise<void> {
    const adopt = async (deployment: Deployment): Promise<void> => {
      if (deployment === this.deployment)
        await confirmManifest(deployment.environment, deployment.manifest);
      this.deployment = deployment;
      this.join();
      this.arrange();
    };
    const failed = (error: unknown): void => {
      this.report(error);
      if (isStop(error)) this.standDown();
    };
    this.refreshing ??= persist(() => this.engine.use(adopt), failed, this.stopping.signal).finally(
      () => {
        this.refreshing = undefined;
      },
    );
    return this.refreshing;
  }

  /** The state is for other code, so its partitions go to the workers that run that code. */
  private standDown(): void {
    this.deployment = undefined;
    this.arrange();
    const left: Promise<void> = this.leave().then(() => void this.leaving.delete(left));
    this.leaving.add(left);
  }

  private arrange(): void {
    const { deployment, lanes, leaving } = this;
    if (this.stopping.signal.aborted) return;
    const tasks = new Set(deployment?.tasks.filter((task) => this.owns(task)));
    for (const [task, lane] of lanes) {
      if (tasks.has(task)) continue;
      lanes.delete(task);
      const left: Promise<void> = lane.stop().then(() => void leaving.delete(left));
      leaving.add(left);
    }
    for (const task of tasks)
      if (!lanes.has(task)) lanes.set(task, new Lane(deployment!, task, this.context));
  }

  private owns({ head: { stage, partition } }: Task): boolean {
    return this.share?.has(nameOf({ topic: stage.topic, partition })) ?? true;
  }

  /** Lag monitors read these offsets, and they show that an app has run if its state is lost. */
  private async publishOffsets(): Promise<void> {
    for (const { name, group, topic } of this.engine.environment.plan.stages) {
      const positions = (this.deployment?.tasksOf(name) ?? []).flatMap((task, partition) => {
        const offset = this.lanes.get(task)?.offset;
        return offset === undefined ? [] : { topic, partition, offset };
      });
      if (positions.length > 0) await this.log.commitOffsets?.(group, positions).catch(this.report);
    }
  }

  private async repeat(chore: () => Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    for (;;) {
      await pause(this.options.tickInterval ?? DEFAULT_TICK_INTERVAL, signal);
      if (signal.aborted) return;
      await chore().catch(this.report);
    }
  }

  private readonly report = (error: unknown): void => {
    const { reportedAt } = this;
    const now = performance.now();
    for (const [message, at] of reportedAt)
      if (now > at + REPEAT_AFTER_MS) reportedAt.delete(message);
    if (reportedAt.has(messageOf(error))) return;
    reportedAt.set(messageOf(error), now);
    this.options.onError?.(error);
  };
}
