import { hostname } from 'node:os';
import type { Problem } from '../engine/task/notes.js';
import { HeadraceError } from '../errors.js';
import { statusOf } from '../query/status.js';
import type { Connector } from './connectors.js';

type State = 'RUNNING' | 'PAUSED' | 'STOPPED' | 'FAILED' | 'UNASSIGNED';

interface Standing {
  readonly state: State;
  readonly worker_id: string;
  readonly trace?: string | undefined;
}

export interface ConnectorStatus {
  readonly name: string;
  readonly connector: Standing;
  readonly tasks: readonly (Standing & { readonly id: number })[];
  readonly type: 'sink';
}

export function infoOf({ name, config, isStopped }: Connector): object {
  return { name, config, tasks: isStopped ? [] : [{ connector: name, task: 0 }], type: 'sink' };
}

/** All of a connector's partitions count as one task, which has failed if any of them is not advancing. */
export async function connectorStatus(connector: Connector): Promise<ConnectorStatus> {
  const { name } = connector;
  const standing = (state: State, trace?: string): Standing => ({
    state,
    worker_id: hostname(),
    trace,
  });
  const status = (own: Standing, task?: Standing): ConnectorStatus => ({
    name,
    connector: own,
    tasks: task ? [{ id: 0, ...task }] : [],
    type: 'sink',
  });
  try {
    const { stages } = await (await connector.engine()).use(statusOf);
    const tasks = stages.flatMap((stage) => stage.tasks);
    if (
      connector.isStopped &&
      tasks.every(({ state }) => state !== 'running' && state !== 'failing')
    )
      return status(standing('STOPPED'));
    const own = standing(tasks.some(({ state }) => state === 'paused') ? 'PAUSED' : 'RUNNING');
    const problem = tasks.find((task) => task.problem)?.problem;
    return status(own, problem ? standing('FAILED', traceOf(problem)) : own);
  } catch (error) {
    // Any other error may hold a secret.
    if (!(error instanceof HeadraceError)) throw error;
    return status(standing(error.kind === 'outage' ? 'UNASSIGNED' : 'FAILED', error.message));
  }
}

function traceOf({ message, since }: Problem): string {
  return since === undefined
    ? message
    : `${message} Failing since ${new Date(since).toISOString()}.`;
}

export async function offsetsOf(connector: Connector): Promise<object> {
  const engine = await connector.engine();
  const sources = engine.environment.plan.stages.filter(({ source }) => source);
  const { stages } = await engine.use(statusOf);
  const offsets = stages
    .filter(({ name }) => sources.some((source) => source.name === name))
    .flatMap(({ topic, tasks }) =>
      tasks.map(({ partition, position }) => ({
        partition: { kafka_topic: topic, kafka_partition: partition },
        offset: { kafka_offset: position },
      })),
    );
  return { offsets };
}
