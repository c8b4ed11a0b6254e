import { HeadraceError } from '../../errors.js';
import { type LogRecord, sizeOf } from '../../formats/records.js';
import type { Deployment } from '../deployment.js';
import type { ReadLimit } from '../log.js';
import { Batch, RecordFailed } from '../task/batch.js';
import type { BatchSize } from '../task/batch-sizer.js';
import type { TaskVersion } from '../task/head.js';
import type { TaskState } from '../task/state.js';
import type { Change, Progress, Task } from '../task/task.js';
import { forward } from './forward.js';
import { Pages } from './pages.js';
import {
  checkRedelivered,
  firstOf,
  fromOffset,
  ONE_RECORD,
  readUnread,
  type Unread,
} from './position.js';
import { takeMessages } from './shuffle-intake.js';
import { takeRecords } from './source-intake.js';

/** How many tasks may be run at once from outside their hosts. Each holds a batch in memory. */
export const MAX_PULLS = 4;

/** What a host has read of one partition. */
export interface Delivered {
  readonly records: readonly LogRecord[];
  /** Present if these are all the records from this offset up to `next`, as from one read. */
  readonly range?: ({ readonly from: number } & Omit<Unread, 'records'>) | undefined;
}

/** Commits the next batch that the log has for a task. */
export function pull(deployment: Deployment, task: Task): Promise<Progress> {
  return task.run(async (base) => {
    const unread = await readPages(task, task.head.stateOf(base));
    return unread.records.length > 0 ? consume(deployment, task, base, unread) : undefined;
  });
}

/**
 * Takes a task past a delivery. The head says where to start, so any cut is harmless: what it has
 * seen is skipped, and what the delivery leaves out is read from the log.
 */
export function consumeDelivered(
  deployment: Deployment,
  task: Task,
  { records, range }: Delivered,
): Promise<Progress> {
  const first = records[0]?.offset ?? 0;
  const isUnbroken = records.every((record, place) => record.offset === first + place);
  const whole = range ?? (isUnbroken ? { from: first, next: first + records.length } : undefined);
  const end = records.reduce((highest, record) => Math.max(highest, record.offset + 1), 0);
  return consumeUntil(deployment, task, end, async (base) => {
    const state = task.head.stateOf(base);
    if (first < state.position) checkRedelivered(task.head, state, records);
    if (!whole || whole.from > state.position) return undefined;
    // A trigger offers the same records for ever, and the log has the later ones.
    if (task.needsLaterRecords) return undefined;
    // A topic that was recreated shows only as a redelivery, so the log is asked.
    if (first < state.position) await readUnread(task.head, state, ONE_RECORD);
    return withinLimit(
      { records: fromOffset(records, state.position), next: whole.next, more: range?.more },
      limitOf(task),
    );
  });
}

/** Commits batches until the task is past every record before `end`. */
export async function consumeUntil(
  deployment: Deployment,
  task: Task,
  end: number,
  atHand?: (base: TaskVersion) => Promise<Unread | undefined>,
): Promise<Progress> {
  let outcome: Progress = 'idle';
  for (let isPast = false; !isPast; ) {
    const progress = await task.run(async (base) => {
      const state = task.head.stateOf(base);
      const unread =
        (await atHand?.(base)) ??
        (await (state.position >= end
          ? readUnread(task.head, state, ONE_RECORD)
          : readPages(task, state)));
      isPast = (unread.records[0]?.offset ?? unread.next) >= end || state.position >= end;
      if (isPast) return undefined;
      if (unread.records.length === 0) throw notYetReadable(task, end);
      const change = await consume(deployment, task, base, unread);
      isPast = change.state.position >= end;
      return change;
    });
    if (progress === 'halted') return progress;
    if (progress === 'committed') outcome = progress;
  }
  return outcome;
}

async function consume(
  deployment: Deployment,
  task: Task,
  base: TaskVersion,
  offered: Unread,
): Promise<Change> {
  const unread = await task.crashFinder.admit(task.head.stateOf(base), offered);
  const forwarded = await forward(deployment, task.head, base, unread);
  if (forwarded) return forwarded;
  const { head } = task;
  const { records, next, more } = unread;
  try {
    return await head.sizer.fit(async (fitting) => {
      const size = { ...fitting, rows: Math.min(fitting.rows, task.crashFinder.maxRows) };
      const batch = await Batch.begin(deployment, head, base, { size });
      const flow = await (head.stage.source
        ? takeRecords(batch, cutTo(size, unread))
        : takeMessages(batch, unread));
      return batch.close(flow);
    });
  } catch (error) {
    // Everything before the record that stops the task still counts, however the batch was cut.
    if (!(error instanceof RecordFailed) || (records.length === 1 && !more)) throw error;
    const fewer = more ? { records, next } : firstOf(unread, records.length >>> 1);
    return consume(deployment, task, base, fewer);
  }
}

function cutTo({ rows, isReduced }: BatchSize, unread: Unread): Unread {
  return isReduced ? firstOf({ records: unread.records, next: unread.next }, rows) : unread;
}

function readPages(task: Task, state: Readonly<TaskState>): Promise<Unread> {
  return new Pages(task.head, limitOf(task)).open((limit) => readUnread(task.head, state, limit));
}

function limitOf({ head }: Task): ReadLimit {
  const { batch, shuffleBytes } = head.environment.tuning;
  return head.stage.source ? batch : { records: batch.records, bytes: shuffleBytes };
}

function withinLimit(unread: Unread, limit: ReadLimit): Unread {
  let bytes = 0;
  const over = unread.records.findIndex((record, place) => {
    bytes += sizeOf(record);
    return place >= limit.records || (place > 0 && bytes > limit.bytes);
  });
  return over < 0 ? unread : firstOf(unread, over);
}

function notYetReadable({ head }: Task, end: number): Error {
  return new HeadraceError(
    'outage',
    'NOT_YET_READABLE',
    `Offset ${end - 1} of "${head.stage.topic}" partition ${head.partition} was delivered, but the broker does not serve it yet. It will be tried again.`,
  );
}
