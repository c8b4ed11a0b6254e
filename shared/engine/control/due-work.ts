import type { Deployment } from '../deployment.js';
import { pull } from '../input/consume.js';
import { ONE_RECORD, readUnread } from '../input/position.js';
import { takeMessages } from '../input/shuffle-intake.js';
import { Batch, type BatchOptions } from '../task/batch.js';
import type { TaskVersion } from '../task/head.js';
import { isStop } from '../task/signals.js';
import { AT_ONCE, type TaskState } from '../task/state.js';
import type { Change, Progress, Task } from '../task/task.js';
import { waitingRows } from '../task/waiting-rows.js';

/** How long a trigger stays with rows that wait for other senders, before it leaves them to the timer. */
const MAX_STAY = 5_000;

interface Work extends Pick<BatchOptions, 'flush' | 'endsWait'> {
  /** Moves a source's clock. */
  readonly clock?: number | undefined;
}

/** Whether its last commit left work that needs no input, such as more windows to close. */
export async function hasMoreToDo(task: Task): Promise<boolean> {
  const state = await stateOf(task);
  return state.due === AT_ONCE && !state.halt;
}

export async function rowsWaitingIn(task: Task): Promise<number> {
  return waitingRows(task.head.stage, await stateOf(task));
}

/**
 * Commits a batch with no input, unless the task has input to read. That is checked after `clock`
 * was read from its peers, so no record that was written before then can be made late by it.
 */
export function runCaughtUp(
  deployment: Deployment,
  task: Task,
  work: Work = {},
): Promise<Progress> {
  const { head } = task;
  return task.run(async (base) => {
    const { records, next } = await readUnread(head, head.stateOf(base), ONE_RECORD);
    return records.length > 0 ? undefined : withoutInput(deployment, task, base, work, next);
  });
}

/**
 * Moves the clock of a source that always has input, but none that gives a time. It first reads
 * what was written before `clock` was, and gives up if any of that does.
 */
export async function moveTimeless(
  deployment: Deployment,
  task: Task,
  clock: number,
  timeAt: number | undefined,
): Promise<void> {
  const { head } = task;
  const { end } = (await head.environment.log.bounds(head.stage.topic))[head.partition]!;
  await pull(deployment, task);
  await task.run(async (base) => {
    const state = head.stateOf(base);
    const isStillTimeless = state.position >= end && state.timeAt === timeAt;
    return isStillTimeless ? withoutInput(deployment, task, base, { clock }) : undefined;
  });
}

/** Lets go of all rows that wait for other senders. Those must have been run past their input. */
export async function endWait(deployment: Deployment, task: Task): Promise<Progress> {
  let progress: Progress = 'idle';
  while (progress !== 'halted' && (await rowsWaitingIn(task)) > 0)
    progress = await task.run((base) => withoutInput(deployment, task, base, { endsWait: true }));
  return progress;
}

/** A sender that catches up may send nothing, so no trigger would come for the rows that wait. */
export async function stayWithWaitingRows(deployment: Deployment, task: Task): Promise<void> {
  const { runtime } = deployment.environment;
  const until = runtime.now() + MAX_STAY;
  while ((await rowsWaitingIn(task)) > 0) {
    const state = await stateOf(task);
    const due = Math.max(state.due ?? until, runtime.now());
    if (due >= until || (await mayHaveInput(task, state))) return;
    await runtime.sleep(due - runtime.now());
    if ((await runCaughtUp(deployment, task)) !== 'committed') return;
  }
}

/** A reason to stop may come of a stale head. Only a run of the task can confirm it. */
function mayHaveInput({ head }: Task, state: Readonly<TaskState>): Promise<boolean> {
  return readUnread(head, state, ONE_RECORD).then(
    ({ records }) => records.length > 0,
    (error: unknown) => isStop(error) || Promise.reject(error),
  );
}

function withoutInput(
  deployment: Deployment,
  { head }: Task,
  base: TaskVersion,
  { clock, ...options }: Work,
  next = head.stateOf(base).position,
): Promise<Change> {
  return head.sizer.fit(async (size) => {
    const batch = await Batch.begin(deployment, head, base, { ...options, isTimed: true, size });
    if (!head.stage.source) return batch.close(await takeMessages(batch, { records: [], next }));
    batch.state.position = next;
    batch.state.mark = Math.max(batch.state.mark, clock ?? batch.state.mark);
    return batch.close();
  });
}

async function stateOf({ head }: Task): Promise<Readonly<TaskState>> {
  return head.stateOf(await head.cached());
}
