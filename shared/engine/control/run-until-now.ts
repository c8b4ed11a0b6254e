import type { Stage } from '../../plan/plan.js';
import type { Deployment } from '../deployment.js';
import { consumeUntil } from '../input/consume.js';
import type { Task } from '../task/task.js';
import { endWait, hasMoreToDo, runCaughtUp } from './due-work.js';

/**
 * Takes each stage in turn past what its topic holds by then, and returns a task that halted.
 * Unlike a drain, it ends while input keeps coming.
 */
export async function runUntilNow(
  deployment: Deployment,
  stages: readonly Stage[],
): Promise<Task | undefined> {
  for (const { name, topic } of stages) {
    const bounds = await deployment.environment.log.bounds(topic);
    for (const [partition, task] of deployment.tasksOf(name).entries()) {
      if ((await consumeUntil(deployment, task, bounds[partition]?.end ?? 0)) === 'halted')
        return task;
      if ((await endWait(deployment, task)) === 'halted') return task;
      // This also sends the marks that had no data to ride on.
      while ((await runCaughtUp(deployment, task)) === 'committed' && (await hasMoreToDo(task)));
    }
  }
  return undefined;
}
