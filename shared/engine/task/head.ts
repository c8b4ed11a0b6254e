import type { CallHistory } from '../../operators/streams/external-calls.js';
import type { Stage } from '../../plan/plan.js';
import { type Draft, Shard, type Version } from '../../state/shard.js';
import { confirmManifest, type Manifest, statePartition } from '../control/manifest.js';
import type { Environment } from '../environment.js';
import { BatchSizer } from './batch-sizer.js';
import { Fenced, Superseded } from './signals.js';
import { initialState, type TaskState } from './state.js';

export type TaskVersion = Version<TaskState>;

/** A task's head: the newest version that this process has seen, and the swap that replaces it. */
export class Head {
  readonly epoch: number;
  readonly shard: Shard<TaskState>;
  readonly sizer: BatchSizer;
  /** By the operation of each step that calls outside. */
  readonly callHistories = new Map<object, CallHistory>();
  private readonly documentPartition: string;
  private readonly initial: TaskState;
  private newest: TaskVersion | undefined;
  private requestUnits: number;
  private readonly watchers: (() => void)[] = [];

  constructor(
    readonly environment: Environment,
    private readonly manifest: Manifest,
    readonly stage: Stage,
    readonly partition: number,
  ) {
    const { plan, documents, cache, runtime, tuning } = environment;
    const { epoch, starts, createdAt, fastRuns } = manifest.stages[stage.name]!;
    this.epoch = epoch;
    this.sizer = new BatchSizer(tuning);
    this.initial = initialState(starts[partition]!, createdAt, fastRuns?.[partition]);
    this.documentPartition = statePartition(plan.app, stage.name, epoch, partition);
    this.shard = new Shard({
      documents,
      partition: this.documentPartition,
      cache,
      runtime,
      layout: tuning.layout,
    });
    this.requestUnits = documents.requestUnits(this.documentPartition);
  }

  /** Names the task to the systems that it writes to. */
  get name(): string {
    return `${this.environment.plan.app}.${this.stage.name}.${this.partition}`;
  }

  stateOf(version: TaskVersion): Readonly<TaskState> {
    return version.meta ?? this.initial;
  }

  /** Reads the head only if this process has never seen it. */
  async cached(): Promise<TaskVersion> {
    return this.newest ? this.checked(this.newest) : this.load();
  }

  async load(): Promise<TaskVersion> {
    return this.checked(this.remember(await this.shard.load()));
  }

  /** Resolves when this process next writes or reads a later head. */
  nextVersion(): Promise<void> {
    return new Promise((resolve) => this.watchers.push(resolve));
  }

  /** Throws `Fenced` unless the head is still `base`. */
  async swap(
    base: TaskVersion,
    state: TaskState,
    attachment: Buffer | 'keep' | undefined,
    draft?: Draft,
  ): Promise<TaskVersion> {
    const { documents, runtime } = this.environment;
    // With no head to compare against, only the manifest shows that the state has not been deleted.
    if (base.commit === 0) await confirmManifest(this.environment, this.manifest);
    const before = this.stateOf(base);
    const spent = documents.requestUnits(this.documentPartition);
    const meta: TaskState = {
      ...state,
      plan: this.manifest.version,
      committedAt: Math.max(before.committedAt, runtime.now()),
      requestUnits: Math.round((before.requestUnits + spent - this.requestUnits) * 100) / 100,
    };
    const outcome = await this.shard.commit(base, { meta, draft, attachment });
    if (outcome === 'missing') throw new Superseded();
    if (outcome === 'fenced') throw new Fenced();
    this.requestUnits = spent;
    this.remember(outcome);
    return outcome;
  }

  private remember(version: TaskVersion): TaskVersion {
    if (version.commit > (this.newest?.commit ?? 0))
      for (const wake of this.watchers.splice(0)) wake();
    if (!this.newest || version.commit >= this.newest.commit) this.newest = version;
    return this.newest;
  }

  private checked(version: TaskVersion): TaskVersion {
    const { plan, halt } = this.stateOf(version);
    const isRetired = halt?.kind === 'retired' && !this.manifest.isPast;
    if (plan > this.manifest.version || isRetired) throw new Superseded();
    return version;
  }
}
