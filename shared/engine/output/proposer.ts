import { isDeepStrictEqual } from 'node:util';
import type { Append } from '../log.js';
import { RecordRefused } from '../record-refused.js';
import type { Head, TaskVersion } from '../task/head.js';
import { Fenced } from '../task/signals.js';
import { type Advance, copyOf, type Proposal, type TaskState } from '../task/state.js';
import type { Change } from '../task/task.js';
import { writeOnce } from './marker.js';

const FIRST_POLL = 25;

/**
 * Commits a batch without storing its output, where reading its input again would do as well.
 *
 * 1. A swap writes a proposal: how far the task will have come. Its position stays where it was.
 * 2. The records go from memory, in one transaction with the proposal's marker.
 * 3. A swap makes the advance.
 *
 * Whoever finds a proposal and lacks its records writes a void marker in step 2. The broker takes
 * only the first of the two, and step 3 follows its answer. So no position or clock that a head
 * has shown is ever taken back, and input counts as read only once its output is written.
 */
export class Proposer {
  /** The records of this process's own proposal, until it is settled. */
  private held: { readonly commit: number; readonly records: readonly Append[] } | undefined;
  /** Rivals could void each other for ever, so one that has lost stores its next output. */
  private wasVoided = false;

  constructor(private readonly head: Head) {}

  /** Whether the change is only an advance through the input, and many records for topics. */
  async suits(base: TaskVersion, { state, draft, outbox }: Change): Promise<boolean> {
    const { log, tuning } = this.head.environment;
    const { wasVoided } = this;
    this.wasVoided = false;
    if (!outbox || outbox.messages.length > 0 || outbox.writes || draft.changed) return false;
    return (
      bytesOf(outbox.records) > tuning.storedOutputBytes &&
      !wasVoided &&
      onlyAdvances(this.head.stateOf(base), state) &&
      log.hasTransactions()
    );
  }

  /** Throws `Fenced` if another process got in first, at any of the steps. */
  async commit(base: TaskVersion, { state, draft, outbox }: Change): Promise<void> {
    const { head } = this;
    const proposal = {
      commit: base.commit + 1,
      at: head.environment.runtime.now(),
      advance: advanceOf(state),
    };
    const waiting = { ...head.stateOf(base), due: state.due, outbox: undefined, proposal };
    const version = await head.swap(base, waiting, undefined, draft);
    this.held = { commit: proposal.commit, records: outbox!.records };
    const settled = await this.settle(version);
    if (head.stateOf(settled).position !== state.position) throw new Fenced();
  }

  /** Returns the head to build on: `base`, or the one that ends its proposal either way. */
  async settle(base: TaskVersion): Promise<TaskVersion> {
    const { head } = this;
    const { observe } = head.environment;
    const { proposal, ...state } = head.stateOf(base);
    if (this.held?.commit !== proposal?.commit) this.held = undefined;
    if (!proposal) return base;

    if (!this.held) await this.waitForWriter(base, proposal);
    const isWritten = await writeOnce(head, proposal, this.held?.records).catch((error) => {
      // Only a stored outbox can have a refused record taken out, so the batch must run again.
      if (!(error instanceof RecordRefused)) throw error;
      return writeOnce(head, proposal, undefined);
    });
    if (this.held && !isWritten) this.wasVoided = true;
    this.held = undefined;
    // A marker that has gone further says nothing, but then the head has moved and the swap fails.
    if (!isWritten) return head.swap(base, state, undefined);

    const { advance } = proposal;
    const version = await head.swap(base, { ...state, ...advance }, undefined);
    observe({
      type: 'committed',
      stage: head.stage.name,
      partition: head.partition,
      position: advance.position,
      records: advance.records - state.records,
      deadLetters: [],
    });
    return version;
  }

  /** A writer that is alive will soon settle its own proposal. Nothing but its work is at stake. */
  private async waitForWriter(base: TaskVersion, { at }: Proposal): Promise<void> {
    const { runtime, tuning } = this.head.environment;
    const until = Math.min(at, runtime.now()) + tuning.proposalWait;
    for (let pause = FIRST_POLL; runtime.now() < until; pause *= 2) {
      await runtime.sleep(Math.min(pause, until - runtime.now()));
      if ((await this.head.load()).commit > base.commit) throw new Fenced();
    }
  }
}

function advanceOf(state: Readonly<TaskState>): Advance {
  const { position, mark, readClock, repeats, serial, inputAt, records } = state;
  const { last, fastRuns, timeAt } = state;
  return {
    ...{ position, mark, readClock, repeats, serial, inputAt, records },
    ...(last && { last }),
    ...(fastRuns && { fastRuns }),
    ...(timeAt !== undefined && { timeAt }),
  };
}

function onlyAdvances(before: Readonly<TaskState>, after: Readonly<TaskState>): boolean {
  const advanced = { ...before, ...advanceOf(after), due: after.due };
  return after.position > before.position && isDeepStrictEqual(copyOf(advanced), after);
}

function bytesOf(records: readonly Append[]): number {
  const batches = records.flatMap((append) => append.batches);
  return batches.reduce((sum, { bytes }) => sum + bytes.length, 0);
}
