import { reach, stageNamed } from '../../plan/find.js';
import type { Plan, Stage } from '../../plan/plan.js';
import { settleAll } from '../../promises.js';
import type { Deployment } from '../deployment.js';
import type { TaskName } from '../environment.js';
import { ONE_RECORD, readUnread, stillHasLast } from '../input/position.js';
import { restoreMarker } from '../output/marker.js';
import type { Head } from '../task/head.js';
import { isStop, stop } from '../task/signals.js';
import { AT_ONCE, type TaskState } from '../task/state.js';
import type { Task } from '../task/task.js';
import { type Scope, stagesIn } from './scope.js';
import { wakeTimer } from './timer.js';

export interface ResumeOptions extends Scope {
  /**
   * A source whose input has expired, or whose topic is new, goes on from the oldest record.
   * Output that may or may not have been written is taken as written.
   */
  readonly skipLost?: boolean | undefined;
}

export interface Resumed extends TaskName {
  /** Present if it gave up its position for the topic's oldest record. */
  readonly moved?: { readonly from: number; readonly to: number } | undefined;
}

/**
 * Halts tasks wherever they run, and returns those that were running. A batch in progress loses
 * its swap, and its records wait in the log.
 */
export async function pause(deployment: Deployment, scope: Scope = {}): Promise<TaskName[]> {
  const stages = stagesIn(deployment.environment.plan, scope);
  return eachTask(deployment, stages, async (task) => {
    const wasRunning = await task.amend(async (state) =>
      state.halt ? undefined : { ...state, halt: { kind: 'paused' } },
    );
    return wasRunning ? nameOf(task.head) : undefined;
  });
}

/**
 * Lets paused and stopped tasks run, and returns them. Triggers have passed over their input
 * meanwhile, so the timer is told to fetch it. A task whose trouble lasts stops again.
 */
export async function resume(
  deployment: Deployment,
  { skipLost = false, ...scope }: ResumeOptions = {},
): Promise<Resumed[]> {
  const { plan } = deployment.environment;
  const stages = withSharedTables(plan, scope);
  const resumed = await eachTask(deployment, stages, async (task) => {
    const { head } = task;
    const found = head.stateOf(await head.load());
    await restoreMarker(head, found, skipLost);
    // What has been lost depends on whether the last batch counts.
    if (skipLost && found.proposal) await task.prepareToRest();
    let moved: Resumed['moved'];
    const wasHalted = await task.amend(async (state) => {
      const start = skipLost ? await startAfterLoss(head, state) : undefined;
      moved = start === undefined ? undefined : { from: state.position, to: start };
      const outbox = skipLost && state.outbox ? { ...state.outbox, skipsLost: true } : state.outbox;
      const running = { ...state, outbox, halt: undefined, due: AT_ONCE };
      if (start === undefined) return state.halt && running;
      const { last: _, fastRuns, ...unplaced } = running;
      const isSameTopic = start > state.position;
      return { ...unplaced, ...(isSameTopic && fastRuns && { fastRuns }), position: start };
    });
    return wasHalted ? { ...nameOf(head), ...(moved && { moved }) } : undefined;
  });
  const readers = plan.stages.filter((stage) =>
    stage.reads.some((table) =>
      upstreamOf(plan, stageNamed(plan, table)).some((each) => stages.includes(each)),
    ),
  );
  await eachTask(deployment, readers, (task) =>
    task.amend(async (state) => ({ ...state, due: AT_ONCE })),
  );
  await wakeTimer(deployment);
  return resumed;
}

/** The code of the stop that a task's input has earned or will earn, if that input is gone. */
export async function lossOf(head: Head, state: Readonly<TaskState>): Promise<string | undefined> {
  const wasRecreated = state.halt?.kind === 'stopped' && state.halt.code === 'TOPIC_RECREATED';
  try {
    await readUnread(head, state, ONE_RECORD);
    // The evidence may have been a delivery, which cannot be had again. But it may also have come
    // from a broker that was behind, and reading the topic again would then count it twice.
    return wasRecreated && !(await stillHasLast(head, state)) ? 'TOPIC_RECREATED' : undefined;
  } catch (error) {
    if (isStop(error) && ['INPUT_EXPIRED', 'TOPIC_RECREATED'].includes(error.code))
      return wasRecreated ? 'TOPIC_RECREATED' : error.code;
    throw error;
  }
}

/** Only a source can skip: behind a shuffle, the results would be wrong and nothing would show it. */
async function startAfterLoss(head: Head, state: Readonly<TaskState>): Promise<number | undefined> {
  const { source, topic } = head.stage;
  if (!source) return undefined;
  const bounds = await head.environment.log.bounds(topic);
  if (!bounds[head.partition]) {
    throw stop(
      'TOPIC_RECREATED',
      `"${topic}" has been recreated with fewer partitions, and has no partition ${head.partition}. Add its partitions back and resume again, or run "headrace rebuild".`,
    );
  }
  return (await lossOf(head, state)) ? bounds[head.partition]!.start : undefined;
}

/** A table's stages belong to no pipeline, but one that stops on errors can stop them. */
function withSharedTables(plan: Plan, scope: Scope): readonly Stage[] {
  const own = stagesIn(plan, scope);
  if (scope.stage !== undefined) return own;
  const shared = own
    .flatMap((stage) => upstreamOf(plan, stage))
    .filter(({ pipelines }) => pipelines.length === 0);
  return [...new Set([...own, ...shared])];
}

function upstreamOf(plan: Plan, stage: Stage): Stage[] {
  return reach(plan, stage, ({ senders, reads }) => [...senders, ...reads]);
}

async function eachTask<T>(
  deployment: Deployment,
  stages: readonly Stage[],
  work: (task: Task) => Promise<T | undefined>,
): Promise<T[]> {
  const tasks = stages.flatMap(({ name }) => deployment.tasksOf(name));
  // None may still be under way when the call fails, or a pause could land after the next resume.
  return (await settleAll(tasks.map(work))).filter((result) => result !== undefined);
}

function nameOf({ stage, partition }: Head): TaskName {
  return { stage: stage.name, partition };
}
