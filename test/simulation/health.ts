import { statusOf, type TaskStatus } from '../../shared/query/status.js';
import type { Results } from './scenario/oracle.js';
import type { Cluster } from './world/cluster.js';
import type { Outage } from './world/network.js';
import { Violation } from './world/scheduler.js';

/** A task that has stood still for longer than two minutes must say so, whatever the cause. */
const TICKS = 5;
const TICK_EVERY = 30_000;

/** Call it while an outage is on. Checks what `status` says of the tasks that it holds up. */
export async function checkReports(cluster: Cluster, outage: Outage): Promise<number> {
  const { scheduler } = cluster.surroundings;
  const before = new Set((await waitingTasks(cluster)).map(({ point }) => point));
  for (let ticks = 0; ticks < TICKS; ticks++) {
    void cluster.attempt(cluster.anyOwner(), (engine) => engine.tick());
    await scheduler.sleep(TICK_EVERY);
  }
  const statuses = await statusesOf(cluster);
  // Without a note, nothing shows why a task waits, or whether its outbox has gone out.
  const canNote = outage.service !== 'the state store';
  const stuck = (await waitingTasks(cluster)).filter(
    ({ point, hasInput }) => before.has(point) && (hasInput || canNote),
  );
  for (const { name } of stuck) {
    const { state, problem } = statuses.get(name);
    if (state === 'running')
      throw new Violation(`A task that cannot advance says running\n  ${name}`);
    if (state === 'failing' && canNote && problem.code === 'STALLED')
      throw new Violation(`A failing task does not say why\n  ${name}`);
  }
  return stuck.length;
}

/** Call it once the work is done. */
export async function checkAllRunning(cluster: Cluster): Promise<void> {
  for (const [name, { state, problem }] of await statusesOf(cluster))
    if (state !== 'running')
      throw new Violation(`A task with nothing to do is ${state}\n  ${name} ${problem?.code}`);
}

/** For a run without faults, although its processes may have raced for tasks. */
export function checkNothingWasted({ broker, store, plan }: Cluster, results: Results): void {
  if (broker.voided > 0 && broker.refused === 0)
    throw new Violation('A healthy run aborted a transaction');
  if (store.problem) throw new Violation(`A healthy run reported a problem\n  ${store.problem}`);
  for (const { name } of plan.topics) {
    const { raw = [], records = [] } = results.topic(name) ?? {};
    if (raw.length > records.length)
      throw new Violation(`A healthy run repeated records\n  ${name}`);
  }
}

async function statusesOf(cluster: Cluster): Promise<Map<string, TaskStatus>> {
  const { stages } = await cluster.askAfresh(statusOf);
  return new Map(
    stages.flatMap(({ name, tasks }) => tasks.map((task) => [`${name}/${task.partition}`, task])),
  );
}

/** The tasks that truly have input or an outbox, and how far each has come. */
async function waitingTasks({ plan, broker, store }: Cluster) {
  const tasks = [];
  for (const { name: stage, topic } of plan.stages) {
    for (const partition of (await broker.bounds(topic)).keys()) {
      const { position = 0, records, outbox, proposal } = store.stateOf(stage, partition) ?? {};
      const unread = await broker.read(topic, partition, position, { records: 1, bytes: 1 });
      const hasInput = unread.records.length > 0;
      const name = `${stage}/${partition}`;
      const point = [name, position, records, (outbox ?? proposal)?.commit, hasInput].join();
      if (hasInput || outbox || proposal) tasks.push({ name, point, hasInput });
    }
  }
  return tasks;
}
