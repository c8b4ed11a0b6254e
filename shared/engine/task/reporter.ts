import pLimit from 'p-limit';
import { HeadraceError } from '../../errors.js';
import { redacted } from '../../redact.js';
import type { TaskName } from '../environment.js';
import type { Head } from './head.js';
import { deleteNote, editNote, type Note, type Problem, pointOf } from './notes.js';
import { Superseded } from './signals.js';

/** While a problem stays the same, its note is looked at no more often than this. */
const RECHECK = 30_000;
/** Longer than a user's call may take, so that a timeout speaks for itself. */
export const SLOW_AFTER = 40_000;

const tasksByError = new WeakMap<object, TaskName>();

/** The task in which an error arose, for a host's log. */
export function taskOf(error: unknown): TaskName | undefined {
  return tasksByError.get(error as object);
}

/** Only Headrace's own errors are known to be free of secrets, but for what they quote. */
export function problemOf(error: unknown): Problem {
  if (error instanceof HeadraceError) return { code: error.code, message: redacted(error.message) };
  const name = error instanceof Error ? error.constructor.name : 'error';
  return {
    code: 'UNEXPECTED',
    message: `An unexpected ${name} was thrown. Nothing was lost, and it will be tried again. If this lasts, restart the process and report it.`,
  };
}

/** Keeps one task's note in step with what this process sees of it. A healthy task has none. */
export class Reporter {
  /** Whether an outbox is on its way, or the last run failed to send one. */
  private isDelivering = false;
  /** When the run in progress began. */
  runningSince: number | undefined;
  private noted: (Note & { readonly at: number }) | undefined;
  /** The start of this unbroken series of failures. */
  private since: number | undefined;
  /** Whether the store may hold a note that this process should clear. */
  private hasNote = false;
  private isWatching = false;
  private readonly inOrder = pLimit(1);

  constructor(private readonly head: Head) {}

  get isFailing(): boolean {
    return this.since !== undefined;
  }

  /** Reports `run` if it fails, and also if it has not ended when it long should have. */
  async during<T>(run: () => Promise<T>): Promise<T> {
    this.runningSince = this.head.environment.runtime.now();
    this.isDelivering = false;
    if (!this.isWatching) this.watch(SLOW_AFTER);
    try {
      return await run();
    } catch (error) {
      await this.failed(error);
      throw error;
    } finally {
      this.runningSince = undefined;
    }
  }

  /** Never rejects. */
  async failed(error: unknown): Promise<void> {
    if (error instanceof Superseded) return;
    const task = { stage: this.head.stage.name, partition: this.head.partition };
    if (error instanceof Error && !tasksByError.has(error)) tasksByError.set(error, task);
    await this.note(problemOf(error));
  }

  /** The task has done all that was asked of it. Never rejects. */
  async recovered(): Promise<void> {
    if (!this.hasNote) return;
    await this.quietly(async () => {
      this.since = this.noted = undefined;
      await deleteNote(this.head);
      this.hasNote = false;
    });
  }

  /** An outbox that has gone out ends a problem with it, but not one with the input after it. */
  async delivering<T>(deliver: () => Promise<T>): Promise<T> {
    this.isDelivering = true;
    const result = await deliver();
    this.isDelivering = false;
    if (this.noted?.isUndelivered) await this.recovered();
    return result;
  }

  /** For a note that is written before a failure. Never rejects. */
  edit(change: Parameters<typeof editNote>[1]): Promise<void> {
    return this.quietly(async () => {
      await editNote(this.head, (old) => {
        const note = change(old);
        this.hasNote ||= (old ?? note) !== undefined;
        return note;
      });
    });
  }

  private note(problem: Problem, start?: number): Promise<void> {
    const { head, isDelivering: isUndelivered } = this;
    const isSlow = start !== undefined;
    return this.quietly(async () => {
      const at = head.environment.runtime.now();
      const point = pointOf(head, head.stateOf(await (isSlow ? head.load() : head.cached())));
      const { noted } = this;
      // A note about the input does not show once that is read, so it cannot stand for an outbox.
      const covers = (note: Note | undefined): boolean =>
        note?.point === point &&
        note.problem !== undefined &&
        (note.isUndelivered || !isUndelivered);
      const isKnown = noted && covers(noted) && (isSlow || noted.problem?.code === problem.code);
      if (isKnown && at < noted.at + RECHECK) return;
      this.since ??= start ?? at;
      this.hasNote = true;
      const isStored = await editNote(head, (old) => {
        const earlier = old?.point === point ? old : undefined;
        // That a run is slow says less than why the one before it failed.
        if (isSlow && covers(earlier)) return undefined;
        const since = Math.min(this.since!, earlier?.problem?.since ?? at);
        const trial = isSlow ? old?.trial : undefined;
        return { point, problem: { ...problem, since }, isUndelivered, trial };
      });
      this.noted = { point, problem, isUndelivered, at: isStored ? at : 0 };
    });
  }

  /** One alarm serves all the runs that begin before it rings. */
  private watch(ms: number): void {
    const { runtime } = this.head.environment;
    this.isWatching = true;
    runtime.timeout(Math.ceil(ms)).addEventListener('abort', () => {
      const start = this.runningSince;
      this.isWatching = false;
      if (start === undefined) return;
      const left = start + SLOW_AFTER - runtime.now();
      // The note may be of a stale head, or be replaced by one that is, so it is looked at again.
      this.watch(left > 0 ? left : SLOW_AFTER);
      if (left <= 0) void this.note(slow(this.isDelivering), start);
    });
  }

  /** If the store is down too, the failure that matters is the task's own. */
  private quietly(work: () => Promise<void>): Promise<void> {
    return this.inOrder(work).catch(() => {});
  }
}

function slow(isDelivering: boolean): Problem {
  const message = isDelivering
    ? 'A sink or output topic has not confirmed the last batch. Check that it is up and can be reached.'
    : 'One batch is taking very long. It may be waiting for a table to load, a lookup, the broker or the state store.';
  return { code: 'SLOW', message: `${message} Nothing is lost, and the task is still waiting.` };
}
