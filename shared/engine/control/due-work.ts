import type { Deployment } from '../deployment.js';
import { ONE_RECORD } from '../input/consume.js';
import { readUnread } from '../input/position.js';
import { Batch } from '../task/batch.js';
import { AT_ONCE, type TaskState } from '../task/state.js';
import type { Progress, Task } from '../task/task.js';

/** Whether its last commit left work that needs no input, such as more windows to close. */
export async function hasMoreToDo({ head }: Task): Promise<boolean> {
  const state: Readonly<TaskState> = head.stateOf(await head.cached());
  return state.due === AT_ONCE && !state.halt;
}

/**
 * Commits a batch with no input, unless the task has input to read. That is checked after `clock`
 * was read from its peers, so no record that was written before then can be made late by it.
 */
export function runCaughtUp(
  deployment: Deployment,
  task: Task,
  clock?: number,
  flush = false,
): Promise<Progress> {
  const { head } = task;
  return task.run(async (base) => {
    const { records, next } = await readUnread(head, head.stateOf(base), ONE_RECORD);
    if (records.length > 0) return undefined;
    return head.sizer.fit(async (size) => {
      const batch = await Batch.begin(deployment, head, base, { isTimed: true, flush, size });
      batch.state.position = next;
      batch.state.mark = Math.max(batch.state.mark, clock ?? batch.state.mark);
      return batch.close();
    });
  });
}
