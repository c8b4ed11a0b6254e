import { HeadraceError, messageOf, Refusal } from '../../errors.js';
import { getOrCreate } from '../../maps.js';
import { Flow } from '../../operators/flow.js';
import { Footprint } from '../../operators/footprint.js';
import type { Origin, Place, Row } from '../../operators/row.js';
import { CallHistory, ExternalCalls } from '../../operators/streams/external-calls.js';
import type { Stage, Step } from '../../plan/plan.js';
import type { Draft } from '../../state/shard.js';
import type { Deployment } from '../deployment.js';
import { OutboxBuilder } from '../output/outbox-builder.js';
import type { BatchSize } from './batch-sizer.js';
import type { Head, TaskVersion } from './head.js';
import { AT_ONCE, copyOf, type TaskState } from './state.js';
import type { Change } from './task.js';

export interface BatchOptions {
  /** Sinks write what they have buffered. */
  readonly flush?: boolean;
  /** The timer's runs are rare enough to send every mark. */
  readonly isTimed?: boolean;
  /** Merges wait for no sender: the caller has taken all of those past their input. */
  readonly endsWait?: boolean;
  /** From the head's sizer. Without it, nothing ends a batch that grows too large. */
  readonly size?: BatchSize;
}

/** A record failed in a pipeline that stops on errors. */
export class RecordFailed extends HeadraceError {
  constructor(stage: string, { topic, partition, offset }: Origin, cause: string) {
    super(
      'stopped',
      'RECORD_FAILED',
      `"${stage}" stopped at offset ${offset} of "${topic}" partition ${partition}: ${cause} Fix the code or schema, or let the pipeline make dead letters, and then run "headrace resume".`,
    );
  }
}

/** One attempt at one commit. Nothing that it does lasts unless its change is committed. */
export class Batch {
  readonly stage: Stage;
  readonly home: Place;
  readonly now: number;
  /** A copy, which the batch changes. */
  readonly state: TaskState;
  readonly draft: Draft;
  private readonly recordsBefore: number;
  private due: number | undefined;

  private constructor(
    readonly deployment: Deployment,
    readonly head: Head,
    base: TaskVersion,
    readonly options: BatchOptions,
    state: TaskState,
    readonly outbox: OutboxBuilder,
    private readonly footprint: Footprint,
  ) {
    this.stage = head.stage;
    this.home = { topic: head.stage.topic, partition: head.partition };
    this.now = head.environment.runtime.now();
    this.state = state;
    this.draft = head.shard.draft(base, footprint);
    this.recordsBefore = state.records;
  }

  static async begin(
    deployment: Deployment,
    head: Head,
    base: TaskVersion,
    options: BatchOptions = {},
  ): Promise<Batch> {
    const state = copyOf(head.stateOf(base));
    const footprint = options.size?.footprint ?? new Footprint();
    const outbox = new OutboxBuilder(head, state, await deployment.routesOf(head.stage), footprint);
    return new Batch(deployment, head, base, options, state, outbox, footprint);
  }

  get maxRows(): number {
    return this.options.size?.rows ?? Number.POSITIVE_INFINITY;
  }

  openFlow(): Flow {
    const { deployment, state, home, now } = this;
    const { tuning, connections, runtime } = deployment.environment;
    const { callHistories } = this.head;
    return new Flow(
      this.stage.steps,
      {
        home,
        now,
        store: this.draft,
        memos: state.memos,
        timeOrigin: {
          ...home,
          offset: state.position,
          order: Number.MAX_SAFE_INTEGER,
          record: undefined,
        },
        flush: this.options.flush ?? false,
        isRepartitioned: deployment.manifest.stages[this.stage.name]!.isRepartitioned,
        predatesMeasures: (store) => !deployment.manifest.stores[store]?.isMeasured,
        budget: Math.min(tuning.budget, this.maxRows),
        footprint: this.footprint,
        outputs: this.outbox,
        tables: deployment.tables.forBatch(),
        lookup: (target, keys) => connections.lookup(target, keys),
        externalCalls(step, callee) {
          const history = getOrCreate(callHistories, step, () => new CallHistory());
          return new ExternalCalls(callee, history, runtime);
        },
        dueAt: (time) => this.dueAt(time),
      },
      (step, row, error) => this.refuse(step, row, error),
    );
  }

  refuse(step: Step, row: Row, error: unknown): void {
    // What the step caught may be this, which is no fault of the row.
    this.footprint.check();
    const refusal = error instanceof Refusal ? error : new Refusal('threw', messageOf(error));
    if (step.stopsOnError && refusal.reason !== 'late') {
      throw new RecordFailed(this.stage.name, row.origin, refusal.message.replace(/[^.]$/, '$&.'));
    }
    this.outbox.deadLetter(step, row, refusal);
  }

  /** Lets the steps release what time has made due, and gathers everything to commit. */
  async close(flow = this.openFlow()): Promise<Change> {
    const { state, now, head } = this;
    const { markInterval } = head.environment.tuning;
    await flow.finish(state.mark);
    const sendsBareMarks = this.options.isTimed || now >= state.markedAt + markInterval;
    const { outbox, hasUnsentMarks } = this.outbox.finish(sendsBareMarks, now);
    if (hasUnsentMarks) this.dueAt(state.markedAt + markInterval);
    state.due = this.due;
    const event = {
      type: 'committed',
      stage: this.stage.name,
      partition: head.partition,
      position: state.position,
      records: state.records - this.recordsBefore,
      deadLetters: this.outbox.deadLetters,
    } as const;
    return { state, draft: this.draft, outbox, event };
  }

  private dueAt(time: number): void {
    this.due = Math.min(this.due ?? time, time <= this.now ? AT_ONCE : time);
  }
}
