import type { Environment } from '../engine/environment.js';
import type { Head } from '../engine/task/head.js';
import {
  listNotes,
  type Note,
  noteId,
  type Problem,
  pointOf,
  readNote,
} from '../engine/task/notes.js';
import type { TaskState } from '../engine/task/state.js';

export const STALLED = 'STALLED';
/** Twice the longest that a trigger may gather a batch. */
const STALLED_AFTER = 120_000;

/** What a task's topic holds past its position. */
export interface Unread {
  readonly count: number;
  /** The timestamp of the first record. */
  readonly oldest?: number | undefined;
  /** Why the topic cannot be read at all. */
  readonly refusal?: Problem | undefined;
}

interface Work extends Unread {
  /** Rows in its sink's buffer. */
  readonly buffered: number;
}

interface Failure extends Pick<Note, 'isUndelivered'> {
  readonly problem: Problem;
}

/** Reads the notes of one status. It asks once which there are, and only if a task has work. */
export class NoteReader {
  private ids: Promise<Set<string>> | undefined;

  constructor(private readonly environment: Environment) {}

  async of(head: Head): Promise<Note | undefined> {
    this.ids ??= listNotes(this.environment);
    return (await this.ids).has(noteId(head)) ? readNote(head) : undefined;
  }
}

/** When this process last saw each task with nothing to read. Its input is no older than that. */
const caughtUpAt = new WeakMap<Head, number>();

/** Why a task that has work is not getting on with it: what it has noted, or else what shows. */
export async function failureOf(
  head: Head,
  state: Readonly<TaskState>,
  work: Work,
  notes: NoteReader,
): Promise<Failure | undefined> {
  const now = head.environment.runtime.now();
  const { count, refusal } = work;
  if (count === 0) caughtUpAt.set(head, now);
  const hasInput = count > 0 || refusal !== undefined || (state.due ?? Infinity) <= now;
  const note = hasInput || state.outbox || state.proposal ? await notes.of(head) : undefined;
  if (note?.problem && note.point === pointOf(head, state) && (hasInput || note.isUndelivered))
    return { problem: note.problem, isUndelivered: note.isUndelivered };
  if (refusal) return { problem: { ...refusal, since: state.committedAt } };
  const since = waitingSince(head, state, work);
  return now < since + STALLED_AFTER ? undefined : { problem: stalled(head, state, work, since) };
}

function waitingSince(head: Head, state: Readonly<TaskState>, work: Work): number {
  const { committedAt, outbox, due } = state;
  const { oldest = 0 } = work;
  // A timestamp far in the future says nothing of when its record was written.
  const writtenAt = oldest > head.environment.runtime.now() + STALLED_AFTER ? 0 : oldest;
  const starts = [
    work.count > 0 ? Math.max(writtenAt, caughtUpAt.get(head) ?? 0) : undefined,
    work.buffered > 0 ? due : undefined,
    outbox?.deadline,
  ];
  return Math.max(committedAt, Math.min(...starts.map((start) => start ?? Infinity)));
}

function stalled(head: Head, state: Readonly<TaskState>, work: Work, since: number): Problem {
  const what =
    work.count > 0
      ? `Records from offset ${state.position} of "${head.stage.topic}" partition ${head.partition} are waiting`
      : 'Rows are waiting to be delivered';
  return {
    code: STALLED,
    message: `${what}, and no process is taking them. Check that a worker or function app is running. If one is, look in its log: a callback may never return, or the state store may refuse its writes.`,
    since,
  };
}
