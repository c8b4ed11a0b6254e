import type { Deployment } from '../deployment.js';
import type { Environment } from '../environment.js';
import type { Head } from './head.js';
import type { TaskState } from './state.js';

/** Why a task is not advancing, and the way forward. */
export interface Problem {
  readonly code: string;
  readonly message: string;
  /** For a task that is failing: when that began. */
  readonly since?: number | undefined;
  /** The record at fault, where that is known. */
  readonly offset?: number | undefined;
}

/** Input that a process has begun on. If the note outlives the process, one of these ended it. */
export interface Trial {
  readonly epoch: number;
  /** The offset after the last of them. */
  readonly until: number;
  /** Behind a shuffle, it is rows that are counted. The task's `records` after the last of them. */
  readonly untilRow?: number | undefined;
  /** How many of them each commit takes. */
  readonly size: number;
  /** How many processes have begun on them before. */
  readonly crashes: number;
  readonly since: number;
}

/**
 * What a task in trouble leaves for others to read. It lies beside the head, since a swap would
 * fence a process that is getting on. Nothing but reports and the size of a batch depends on it,
 * so it may be lost, stale or left behind. This is a stored format.
 */
export interface Note {
  /** Where the task was stuck. Once its head is elsewhere, the problem is over. */
  readonly point: string;
  readonly problem?: Problem | undefined;
  /** Whether it is the head's outbox that has not gone out. */
  readonly isUndelivered?: boolean | undefined;
  readonly trial?: Trial | undefined;
}

/** Changes with any progress, but not with a claim on an outbox or a pause. */
export function pointOf({ epoch }: Head, state: Readonly<TaskState>): string {
  const { position, records, mark, due, outbox, proposal } = state;
  return [epoch, position, records, mark, due, (outbox ?? proposal)?.commit].join();
}

/** An app's notes share a partition, so that one request shows that there are none. */
function partitionOf({ plan }: Environment): string {
  return `${plan.app}/problems`;
}

export function noteId({ stage, partition }: Head): string {
  return `${stage.name}.${partition}`;
}

export async function listNotes(environment: Environment): Promise<Set<string>> {
  return new Set(await environment.documents.list(partitionOf(environment)));
}

export async function readNote(head: Head): Promise<Note | undefined> {
  const stored = await head.environment.documents.read(partitionOf(head.environment), noteId(head));
  return stored && JSON.parse(stored.body);
}

/** Stores what `edit` makes of the note, if anything. False if another process got in first. */
export async function editNote(
  head: Head,
  edit: (note: Note | undefined) => Note | undefined,
): Promise<boolean> {
  const { documents } = head.environment;
  const [partition, id] = [partitionOf(head.environment), noteId(head)];
  const stored = await documents.read(partition, id);
  const edited = edit(stored && JSON.parse(stored.body));
  const body = edited && JSON.stringify(edited);
  if (body === undefined || body === stored?.body) return true;
  const reply = await (stored
    ? documents.replace(partition, id, body, stored.etag)
    : documents.create(partition, id, body));
  return typeof reply === 'object';
}

export function deleteNote(head: Head): Promise<void> {
  return head.environment.documents.delete(partitionOf(head.environment), noteId(head));
}

/** Deletes the notes whose writers did not live to see their tasks recover. */
export async function sweepNotes({ environment, tasks }: Deployment): Promise<void> {
  const ids = await listNotes(environment);
  for (const { head } of tasks.filter((task) => ids.has(noteId(task.head)))) {
    const note = await readNote(head);
    if (note?.point === pointOf(head, head.stateOf(await head.load()))) ids.delete(noteId(head));
  }
  for (const id of ids) await environment.documents.delete(partitionOf(environment), id);
}
