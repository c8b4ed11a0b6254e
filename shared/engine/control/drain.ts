import { END_OF_TIME } from '../../time/event-time.js';
import type { Deployment } from '../deployment.js';
import { pull } from '../input/consume.js';
import type { Task } from '../task/task.js';
import { hasMoreToDo, rowsWaitingIn, runCaughtUp } from './due-work.js';

async function step(deployment: Deployment, task: Task): Promise<boolean> {
  if ((await pull(deployment, task)) === 'committed') return true;
  if (await hasMoreToDo(task)) return (await runCaughtUp(deployment, task)) === 'committed';
  const waiting = await rowsWaitingIn(task);
  if (waiting > 0) await runCaughtUp(deployment, task);
  return (await rowsWaitingIn(task)) < waiting;
}

/** Runs tasks in turn, a batch at a time, until none has anything to read or to release. */
export async function drain(deployment: Deployment, tasks = deployment.tasks): Promise<void> {
  for (let isBusy = true; isBusy; ) {
    isBusy = false;
    for (const task of tasks) if (await step(deployment, task)) isBusy = true;
  }
}

/** Ends time, which closes every window and join. A source ends only after all that writes to it. */
export async function finish(deployment: Deployment): Promise<void> {
  const { plan } = deployment.environment;
  await drain(deployment);
  for (const stage of plan.stages.filter(
    ({ source, horizon }) => source && horizon !== undefined,
  )) {
    if (plan.stages.some(({ publishes }) => publishes.includes(stage.topic)))
      await drain(deployment);
    for (const task of deployment.tasksOf(stage.name))
      await runCaughtUp(deployment, task, { clock: END_OF_TIME });
  }
  await drain(deployment);
}

/** Has sinks write the rows that they are holding for a larger load. */
export async function flushSinks(deployment: Deployment): Promise<void> {
  for (const task of deployment.tasks) {
    const { head } = task;
    const buffers = head.stage.steps.some(({ operation }) => operation.kind === 'sinkBuffer');
    if (buffers && head.stateOf(await head.cached()).due !== undefined)
      await runCaughtUp(deployment, task, { flush: true });
  }
}
