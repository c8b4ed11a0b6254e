import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Names, Workload } from '../apps/workloads.js';
import { type CosmosStandIn, startCosmos } from './cosmos.js';
import { Subject } from './process.js';
import { PARTITIONS } from './records.js';
import type { Stand } from './stand.js';

export const COSMOS_LATENCY_MS = 5;

/** A path from the `bench` folder. */
export const pathOf = (path: string): string =>
  fileURLToPath(new URL(`../${path}`, import.meta.url));

export const CLI = process.env.BENCH_CLI ?? pathOf('../dist/headrace.js');

export interface Running {
  readonly subject: Subject;
  /** Resolves once it has started up, and begins on its input. */
  readonly reading: Promise<void>;
  stop(): Promise<void>;
  /** Ends it as if its machine had gone, with its disk. */
  kill(): Promise<void>;
}

export interface Contender {
  readonly name: string;
  /** Creates topics that the app cannot create for itself. */
  prepare?(names: Names): Promise<void>;
  start(workload: Workload, names: Names): Running;
  /** Starts it on `warmUp` alone. It begins on `names` when told to. */
  startWarm?(
    workload: Workload,
    names: Names,
    warmUp: Names,
  ): Omit<Running, 'reading'> & { begin(): void };
  /** Modelled request units so far. */
  requestUnits?(): Promise<number>;
  close(): Promise<void>;
}

export interface WorkerOptions {
  /** For `headrace worker`. */
  readonly args?: readonly string[] | undefined;
  /** A folder for a CPU profile of each run. */
  readonly profile?: string | undefined;
}

/** The built `headrace worker`, a new process each time, on a Cosmos DB stand-in of its own. */
export async function headrace(
  stand: Stand,
  { args = [], profile }: WorkerOptions = {},
): Promise<Contender> {
  const cosmos = await startCosmos(COSMOS_LATENCY_MS);
  const commandOf = (workload: Workload, app: string): string[] => {
    const flags = profile ? ['--cpu-prof', `--cpu-prof-dir=${resolve(profile, workload)}`] : [];
    return [...flags, CLI, 'worker', pathOf(`apps/${app}.ts`), ...args];
  };
  return {
    name: 'Headrace',
    start: (workload, names) =>
      startNode(commandOf(workload, 'worker'), settingsOf(stand, cosmos, workload, names)),
    startWarm(workload, names, warmUp) {
      const signal = join(tmpdir(), names.app);
      const subject = new Subject(process.execPath, commandOf(workload, 'warmed-worker'), {
        ...settingsOf(stand, cosmos, workload, names),
        BENCH_WARM_UP: JSON.stringify({ warmUp, signal }),
      });
      const end = (how: NodeJS.Signals) => (): Promise<void> =>
        subject.end(how).then(() => rmSync(signal, { force: true }));
      return {
        subject,
        begin: () => writeFileSync(signal, ''),
        stop: end('SIGTERM'),
        kill: end('SIGKILL'),
      };
    },
    requestUnits: cosmos.requestUnits,
    close: cosmos.stop,
  };
}

export function settingsOf(
  stand: Stand,
  cosmos: CosmosStandIn,
  workload: Workload,
  names: Names,
): Record<string, string> {
  return {
    BENCH_JOB: JSON.stringify({ workload, names }),
    HEADRACE_KAFKA_BROKERS: stand.brokers.join(),
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
    HEADRACE_PARTITIONS: String(PARTITIONS),
  };
}

export function startNode(args: readonly string[], env: Record<string, string>): Running {
  const subject = new Subject(process.execPath, args, env);
  return {
    subject,
    reading: subject.printing('reading'),
    stop: () => subject.end('SIGTERM'),
    kill: () => subject.end('SIGKILL'),
  };
}

/** Does `work` with a contender, and then closes it. */
export async function withContender<C extends Contender, T>(
  opening: Promise<C>,
  work: (contender: C) => Promise<T>,
): Promise<T> {
  const contender = await opening;
  try {
    return await work(contender);
  } finally {
    await contender.close();
  }
}
