import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { KafkaLog } from '../../shared/adapters/kafka/kafka-log.js';
import { Engine } from '../../shared/engine/engine.js';
import { openServices } from '../../shared/hosts/services/open.js';
import { statusOf, type TaskStatus } from '../../shared/query/status.js';
import { readSettings } from '../../shared/settings/settings.js';
import { startCosmosProcess } from '../support/cosmos-process.js';
import { chaosApp } from './app.js';
import type { Brokers } from './brokers.js';
import { type Host, prepareHost } from './hosts.js';
import { Input, MINUTE, PARTITIONS } from './input.js';
import { Instance } from './instance.js';
import { PARTING_ORDERS } from './oracle.js';
import { type Checks, unfinishedTasks, verify } from './verify.js';

const INSTANCES = 3;
const POLL_MS = 250;
/** A fault follows a write to the store by up to this, to land in a commit or in its delivery. */
const MAX_FAULT_DELAY_MS = 60;

export interface FleetOptions {
  readonly brokers: Brokers;
  readonly seed: number;
  /** The length of the store's outage, and of the longest pause. */
  readonly troubleMs: number;
  /** How long the fleet has to advance again after a fault, and to finish after the last. */
  readonly patienceMs: number;
}

export interface FleetReport {
  readonly host: Host;
  readonly records: number;
  /** Processes that ended by themselves. */
  readonly crashes: number;
  readonly checks: Checks;
  /** What explains a failure: wrong rows, unfinished tasks, and the last that each instance printed. */
  readonly evidence: string;
}

export type Fleet = Awaited<ReturnType<typeof prepareFleet>>;

/** The app on three processes of one host, with a store and topics of its own. */
export async function prepareFleet(host: Host, options: FleetOptions) {
  const { brokers, seed, troubleMs, patienceMs } = options;
  const name = `${host}-${randomUUID().slice(0, 4)}`;
  const cosmos = await startCosmosProcess();
  const env = {
    ...brokers.env,
    CHAOS_NAME: name,
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
    HEADRACE_PARTITIONS: String(PARTITIONS),
  };
  const { plan } = chaosApp(name);
  const services = await openServices(plan, readSettings(env), {});
  const engine = new Engine({ plan, ...services });
  const log = new KafkaLog({ brokers: brokers.direct, transactions: brokers.hasTransactions });
  const input = new Input(log, name, randomFrom(seed));
  const { launch, folder } = await prepareHost(host);
  const instances = Array.from({ length: INSTANCES }, () => new Instance(launch, env));
  const paused = new Map<Instance, Promise<void>>();
  const random = randomFrom(seed + 1);

  /** An instance that is in the middle of a commit. */
  async function atWork(): Promise<Instance> {
    const found = new AbortController();
    const timer = setTimeout(() => found.abort(), patienceMs);
    const awake = instances.filter((instance) => !paused.has(instance));
    const victim = await Promise.any(
      awake.map((instance) => once(instance, 'write', found).then(() => instance)),
    ).catch(() => Promise.reject(new Error(`No ${host} has written for ${patienceMs} ms.`)));
    clearTimeout(timer);
    found.abort();
    await sleep(random() ** 2 * MAX_FAULT_DELAY_MS);
    return victim;
  }

  async function until<T>(goal: string, look: () => Promise<T | false>): Promise<T> {
    for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(POLL_MS)) {
      const found = await look().catch((error) => error.kind !== 'outage' && Promise.reject(error));
      if (found) return found;
    }
    throw new Error(`The ${host} fleet did not ${goal} in ${patienceMs} ms.`);
  }

  const tasks = async (): Promise<TaskStatus[]> =>
    (await engine.use(statusOf)).stages.flatMap((stage) => stage.tasks);

  async function evidence(): Promise<string> {
    const unfinished = await unfinishedTasks(engine).catch((error) => [String(error)]);
    return [unfinished.join('\n'), ...instances.map(({ output }) => output)].join('\n---\n');
  }

  return {
    input,
    atWork,
    evidence,
    async start() {
      await services.ensureResources();
      // Each instance has its own address for the store, and knows it for the same by its manifest.
      await engine.use(async () => {});
      for (const instance of instances) await instance.start();
    },
    async kill() {
      const victim = await atWork();
      await victim.kill();
      await victim.start();
    },
    /** It is a zombie once it wakes: others have been running its tasks, and the kills go on. */
    async pause() {
      await Promise.all(paused.values());
      const victim = await atWork();
      victim.signal('SIGSTOP');
      const wake = () => void (paused.delete(victim) && victim.signal('SIGCONT'));
      paused.set(victim, sleep(troubleMs * (0.3 + 0.7 * random())).then(wake));
    },
    async loseStore() {
      await atWork();
      await cosmos.faults.set({ outage: true });
      await sleep(troubleMs);
      await cosmos.faults.set({ outage: false });
    },
    /** Until new input has been written, and then every task with work to do has done some. */
    async untilAdvanced() {
      const { writes } = input;
      await until('get its input', async () => input.writes > writes + 1);
      const waiting = new Map((await until('show its status', tasks)).entries());
      await until('advance in every task', async () => {
        for (const [place, { lag, position }] of (await tasks()).entries())
          if (lag === 0 || position > waiting.get(place)?.position) waiting.delete(place);
        return waiting.size === 0;
      });
    },
    /** Closes the windows, waits for the fleet to finish, and checks all that it made. */
    async finish(): Promise<FleetReport> {
      await Promise.all(paused.values());
      await input.write(PARTING_ORDERS, 10 * MINUTE);
      const sink = () => cosmos.items('chaos', 'totals');
      const checks = await verify({ engine, sink, brokers, patienceMs }, input.orders);
      const examples = Object.values(checks).flatMap((check) => check.examples);
      return {
        host,
        records: input.orders.length,
        crashes: instances.reduce((sum, instance) => sum + instance.crashes, 0),
        checks,
        evidence: [...examples, await evidence()].join('\n'),
      };
    },
    async close() {
      paused.clear();
      await Promise.all(instances.map((instance) => instance.close()));
      await Promise.all([services.close(), log.close(), cosmos.stop()]);
      await rm(folder, { recursive: true });
    },
  };
}

function randomFrom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}
