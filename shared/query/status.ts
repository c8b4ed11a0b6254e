import type { Deployment } from '../engine/deployment.js';
import { ONE_RECORD } from '../engine/input/position.js';
import type { Bounds } from '../engine/log.js';
import type { Head } from '../engine/task/head.js';
import type { Problem } from '../engine/task/notes.js';
import { problemOf } from '../engine/task/reporter.js';
import { openLetters, type TaskState } from '../engine/task/state.js';
import { waitingRows } from '../engine/task/waiting-rows.js';
import { HeadraceError } from '../errors.js';
import { heldWrites } from '../operators/outputs/sinks.js';
import { queryableStores } from '../plan/find.js';
import { operationsOf } from '../plan/stages.js';
import { START_OF_TIME } from '../time/event-time.js';
import { blockerOf, type Holder, holderOf } from './diagnosis.js';
import { failureOf, NoteReader, STALLED, type Unread } from './failure.js';

export interface TaskStatus {
  readonly partition: number;
  /** `failing`: it is retrying. `blocked`: it enriches from a table that is not running. */
  readonly state: 'running' | 'failing' | 'paused' | 'stopped' | 'blocked';
  /** Why it is not advancing, and the way forward. It may quote an error from the app's code. */
  readonly problem?: Problem | undefined;
  readonly position: number;
  /** Offsets left to read (records at a source, packed messages behind a shuffle), and `unsent`. */
  readonly lag: number;
  /** Rows that wait for other senders, in its sink's buffer, or in an outbox that has not gone out. */
  readonly unsent: number;
  /** The timestamp of the first record left to read. */
  readonly oldestUnread?: number | undefined;
  /** How far its event time has come. Absent until it has one. */
  readonly watermark?: number | undefined;
  readonly records: number;
  readonly stateBytes: number;
  /** Those that are neither replayed nor discarded. */
  readonly deadLetters: number;
  readonly requestUnits: number;
  readonly committedAt: number;
}

export interface StageStatus {
  readonly name: string;
  readonly topic: string;
  readonly pipelines: readonly string[];
  /** When its counts began. */
  readonly createdAt: number;
  readonly tasks: readonly TaskStatus[];
  /** For a stage that waits on event time: the source partition that it is waiting for. */
  readonly heldBy?: Holder | undefined;
}

export interface Status {
  readonly app: string;
  readonly at: number;
  /** The stages of a rebuild that has not finished. */
  readonly rebuilding?: readonly string[] | undefined;
  readonly stages: readonly StageStatus[];
  /** `since`: a store that was added to a running app counts only the records after this time. */
  readonly stores: readonly { readonly name: string; readonly since?: number | undefined }[];
}

/** A task's status, with the head that it was made from. */
export interface Sighting {
  readonly status: TaskStatus;
  readonly state: Readonly<TaskState>;
}

/** Reads every task's head, and its topic's end. It changes nothing. */
export async function statusOf(deployment: Deployment): Promise<Status> {
  const { environment, manifest } = deployment;
  const { plan, log, runtime } = environment;
  const notes = new NoteReader(environment);
  const seen = new Map(
    await Promise.all(
      plan.stages.map(async ({ name, topic }) => {
        const bounds = log.bounds(topic);
        const tasks = deployment.tasksOf(name).map(({ head }) => sight(head, bounds, notes));
        return [name, await Promise.all(tasks)] as const;
      }),
    ),
  );
  // In plan order, so that a table which is blocked in turn blocks its readers.
  for (const stage of plan.stages) {
    const problem = blockerOf(plan, stage, seen);
    const block = ({ status, state }: Sighting): Sighting => ({
      status:
        status.state === 'running' || status.problem?.code === STALLED
          ? { ...status, state: 'blocked', problem }
          : status,
      state,
    });
    if (problem) seen.set(stage.name, seen.get(stage.name)!.map(block));
  }
  return {
    app: plan.app,
    at: runtime.now(),
    rebuilding: manifest.rebuild?.renewed,
    stages: plan.stages.map((stage) => ({
      name: stage.name,
      topic: stage.topic,
      pipelines: stage.pipelines,
      createdAt: manifest.stages[stage.name]!.createdAt,
      tasks: seen.get(stage.name)!.map(({ status }) => status),
      heldBy: holderOf(plan, stage, seen),
    })),
    stores: queryableStores(plan).map(({ name }) => ({
      name,
      since: manifest.stores[name]?.since,
    })),
  };
}

async function sight(head: Head, bounds: Promise<Bounds[]>, notes: NoteReader): Promise<Sighting> {
  const [version, ends] = await Promise.all([head.load(), bounds.catch(asUnreadable)]);
  const state = head.stateOf(version);
  const { halt, outbox } = state;
  const unread = Array.isArray(ends)
    ? await unreadOf(head, state.position, ends[head.partition]).catch(asUnreadable)
    : ends;
  const buffered = operationsOf(head.stage.steps, 'sinkBuffer').reduce(
    (sum, buffer) => sum + heldWrites(buffer, state.memos),
    0,
  );
  const failure = await failureOf(head, state, { ...unread, buffered }, notes);
  // An outbox that needs a deadline is cleared as it goes out. Others stay until the next commit.
  const isUndelivered = outbox && (outbox.deadline !== undefined || failure?.isUndelivered);
  const unsent =
    buffered + waitingRows(head.stage, state) + (isUndelivered ? (outbox.rows ?? 1) : 0);
  const stop = halt?.kind === 'stopped' ? { code: halt.code, message: halt.message } : undefined;
  const status: TaskStatus = {
    partition: head.partition,
    state: stop ? 'stopped' : halt ? 'paused' : failure ? 'failing' : 'running',
    problem: halt ? stop : failure?.problem,
    position: state.position,
    lag: unread.count + unsent,
    unsent,
    oldestUnread: unread.oldest,
    watermark: state.mark > START_OF_TIME ? state.mark : undefined,
    records: state.records,
    stateBytes: version.storedBytes,
    deadLetters: openLetters(state),
    requestUnits: state.requestUnits,
    committedAt: state.committedAt,
  };
  return { status, state };
}

/** Transaction markers take offsets too, so only a read shows whether a record is waiting. */
async function unreadOf(
  { environment, stage, partition }: Head,
  position: number,
  bounds: Bounds | undefined,
): Promise<Unread> {
  if (!bounds || position >= bounds.end) return { count: 0 };
  if (position < bounds.start) return { count: bounds.end - position };
  const { records, end } = await environment.log.read(stage.topic, partition, position, ONE_RECORD);
  const [first] = records;
  return first ? { count: end - first.offset, oldest: first.timestamp } : { count: 0 };
}

/** A topic that is missing or forbidden is its own tasks' problem. An outage leaves nothing to tell. */
function asUnreadable(error: unknown): Unread {
  if (!(error instanceof HeadraceError) || error.kind === 'outage') throw error;
  return { count: 0, refusal: problemOf(error) };
}
