import pLimit from 'p-limit';
import { HeadraceError } from '../../errors.js';
import { redacted } from '../../redact.js';
import { type Draft, MissingBlock } from '../../state/shard.js';
import type { EngineEvent } from '../environment.js';
import { Courier } from '../output/courier.js';
import type { Outbox } from '../output/outbox.js';
import { Proposer } from '../output/proposer.js';
import { CrashFinder } from './crash-finder.js';
import type { Head, TaskVersion } from './head.js';
import { Reporter } from './reporter.js';
import { Blocked, Fenced, isStop } from './signals.js';
import type { TaskState } from './state.js';

const MAX_ATTEMPTS = 30;
const USUAL_DELIVERY = 1_000;
const MAX_BACKOFF = 1_000;
const HELD_UP_AFTER = 5_000;

/** What a batch did, ready to commit. */
export interface Change {
  readonly state: TaskState;
  readonly draft: Draft;
  readonly outbox: Outbox | undefined;
  readonly event: EngineEvent;
}

/** `idle`: there was nothing to do. `halted`: it is paused or stopped, or a table that it reads is. */
export type Progress = 'committed' | 'idle' | 'halted';

/** One partition of a stage. Any process may run it: the head's swap is the only fence. */
export class Task {
  readonly reporter: Reporter;
  readonly crashFinder: CrashFinder;
  private readonly courier: Courier;
  private readonly proposer: Proposer;
  private readonly exclusively = pLimit(1);

  constructor(readonly head: Head) {
    this.reporter = new Reporter(head);
    this.crashFinder = new CrashFinder(head, this.reporter);
    this.courier = new Courier(head);
    this.proposer = new Proposer(head);
  }

  /** Whether this process has been at one run for so long that it is no use waiting for a turn. */
  get isHeldUp(): boolean {
    const since = this.reporter.runningSince;
    return since !== undefined && this.head.environment.runtime.now() >= since + HELD_UP_AFTER;
  }

  /** Whether only the records after a batch can show if what fails in it is an outage. */
  get needsLaterRecords(): boolean {
    return [...this.head.callHistories.values()].some((history) => history.needsLaterRecords);
  }

  /** Whether the output of that state was committed so lately that it may not have reached the log. */
  mayBeDelivering({ outbox }: Readonly<TaskState>): boolean {
    if (!outbox || this.courier.hasDelivered(outbox)) return false;
    return this.head.environment.runtime.now() < outbox.at + USUAL_DELIVERY;
  }

  /**
   * Delivers the head's outbox, commits what `work` makes of the head, and delivers that. `work`
   * is called again for each new head, and returns nothing if it has nothing to commit.
   */
  run(work?: (base: TaskVersion) => Promise<Change | undefined>): Promise<Progress> {
    const { head, courier, proposer, reporter } = this;
    let hasCommitted = false;
    return this.inTurn(async (cached) => {
      let base = head.stateOf(cached).halt ? await head.load() : cached;
      if (head.stateOf(base).halt) return 'halted';
      try {
        await reporter.delivering(async () => {
          base = await proposer.settle(base);
          base = await courier.deliver(base);
        });
        const change = hasCommitted ? undefined : await work?.(base);
        if (change && (await proposer.suits(base, change))) {
          await reporter.delivering(() => proposer.commit(base, change));
          hasCommitted = true;
        } else if (change) {
          base = await courier.commit(base, change.state, change.outbox, change.draft);
          hasCommitted = true;
          head.environment.observe(change.event);
          await reporter.delivering(() => courier.deliver(base));
        }
        if (work && !this.crashFinder.isNarrowing(change?.state ?? head.stateOf(base)))
          await reporter.recovered();
        return hasCommitted ? 'committed' : 'idle';
      } catch (error) {
        if (error instanceof Blocked) return 'halted';
        if (!isStop(error)) throw error;
        await this.stop(courier.lastWritten(base), error);
        return 'halted';
      }
    });
  }

  /**
   * Changes the state alone, halted or not, and leaves the outbox as it is. It does not wait for a
   * run, which may be waiting for a sink: the swap fences that, as another process's would.
   */
  amend(edit: (state: Readonly<TaskState>) => Promise<TaskState | undefined>): Promise<boolean> {
    const { head } = this;
    return this.untilUnfenced(async () => {
      const base = await head.load();
      const state = head.stateOf(base);
      const edited = await edit(state);
      // Even with nothing to change, only a swap shows that the read was not stale.
      await head.swap(base, edited ?? state, 'keep');
      return edited !== undefined;
    });
  }

  /** Makes it safe for the task, halted or not, to go unrun for any length of time. */
  prepareToRest(): Promise<void> {
    return this.inTurn(async (base) => {
      try {
        await this.courier.shed(await this.proposer.settle(base));
      } catch (error) {
        // It is too late. The task will say so when it next runs.
        if (!isStop(error)) throw error;
      }
    });
  }

  /** The swap confirms that the head on which the stop was decided is the current one. */
  private async stop(base: TaskVersion, { code, message }: HeadraceError): Promise<void> {
    const { head } = this;
    const state = head.stateOf(base);
    await head.swap(
      base,
      { ...state, halt: { kind: 'stopped', code, message: redacted(message) } },
      'keep',
    );
    const { stage, partition } = head;
    head.environment.observe({
      type: 'stopped',
      stage: stage.name,
      partition,
      code,
      position: state.position,
    });
  }

  private inTurn<T>(attempt: (cached: TaskVersion) => Promise<T>): Promise<T> {
    return this.exclusively(() => this.reporter.during(() => this.untilUnfenced(attempt)));
  }

  private async untilUnfenced<T>(attempt: (cached: TaskVersion) => Promise<T>): Promise<T> {
    const { head } = this;
    const { runtime } = head.environment;
    for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
      if (attempts > 0)
        await runtime.sleep(runtime.random() * Math.min(2 ** attempts, MAX_BACKOFF));
      try {
        return await attempt(await (attempts === 0 ? head.cached() : head.load()));
      } catch (error) {
        if (!(error instanceof Fenced || error instanceof MissingBlock)) throw error;
        head.environment.observe({
          type: 'fenced',
          stage: head.stage.name,
          partition: head.partition,
        });
      }
    }
    throw new HeadraceError(
      'outage',
      'CONTENDED',
      `Partition ${head.partition} of "${head.stage.name}" lost ${MAX_ATTEMPTS} times to another process, or its state is missing a block. It will be tried again; if this lasts, run "headrace rebuild".`,
    );
  }
}
