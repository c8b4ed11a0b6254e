import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Engine } from '../../shared/engine/engine.js';
import { openServices } from '../../shared/hosts/services/open.js';
import { readSettings } from '../../shared/settings/settings.js';
import { startCosmosProcess } from '../support/cosmos-process.js';
import type { KafkaBroker } from '../support/kafka.js';
import { chaosApp } from './app.js';
import { type Host, prepareHost } from './hosts.js';
import { Input, MINUTE, PARTITIONS } from './input.js';
import { Instance } from './instance.js';
import { PARTING_ORDERS } from './oracle.js';
import { type Checks, unfinishedTasks, verify } from './verify.js';

const INSTANCES = 3;
const WRITE_EVERY_MS = 250;
/** A fault follows a write to the store by up to this, to land in a commit or in its delivery. */
const MAX_FAULT_DELAY_MS = 60;

export interface ChaosOptions {
  readonly host: Host;
  readonly kafka: Pick<KafkaBroker, 'brokers' | 'restart'>;
  readonly seed: number;
  /** At least this many: input goes on for as long as the faults do. */
  readonly records: number;
  readonly kills: number;
  readonly pauses: number;
  /** The length of the store's outage, and of the longest pause. */
  readonly troubleMs: number;
  /** How long the fleet has to write again after a fault, and to finish after the last. */
  readonly patienceMs: number;
  readonly say?: (line: string) => void;
}

export interface ChaosReport {
  readonly records: number;
  /** Processes that ended by themselves. */
  readonly crashes: number;
  readonly checks: Checks;
  /** What explains a failure: wrong rows, unfinished tasks, and the last that each instance printed. */
  readonly evidence: string;
}

/** Runs the app on three processes through every kind of fault, and checks all that it made. */
export async function runChaos(options: ChaosOptions): Promise<ChaosReport> {
  const { host, kafka, patienceMs } = options;
  const cosmos = await startCosmosProcess();
  const env = {
    CHAOS_NAME: host,
    HEADRACE_KAFKA_BROKERS: kafka.brokers.join(','),
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
    HEADRACE_PARTITIONS: String(PARTITIONS),
  };
  const { plan } = chaosApp(host);
  const services = await openServices(plan, readSettings(env), {});
  const { launch, folder } = await prepareHost(host);
  const fleet = Array.from({ length: INSTANCES }, () => new Instance(launch, env));
  const output = () => fleet.map((instance) => instance.output).join('\n---\n');
  try {
    await services.ensureResources();
    for (const instance of fleet) await instance.start();
    const input = new Input(services.log, host, randomFrom(options.seed));
    await disturb(options, fleet, input, (outage) => cosmos.faults.set({ outage }));
    await input.write(PARTING_ORDERS, 10 * MINUTE);
    const engine = new Engine({ plan, ...services });
    const sink = () => cosmos.items('chaos', 'totals');
    const checks = await verify({ engine, sink, brokers: kafka.brokers, patienceMs }, input.orders);
    const crashes = fleet.reduce((sum, instance) => sum + instance.crashes, 0);
    const examples = Object.values(checks).flatMap((check) => check.examples);
    const evidence = [...examples, ...(await unfinishedTasks(engine)), output()].join('\n');
    return { records: input.orders.length, crashes, checks, evidence };
  } catch (error) {
    throw new Error(`${error.message}\n${output()}`, { cause: error });
  } finally {
    await Promise.all(fleet.map((instance) => instance.close()));
    await Promise.all([services.close(), cosmos.stop(), rm(folder, { recursive: true })]);
  }
}

/** Deals out the faults while input keeps arriving. */
async function disturb(
  { kafka, seed, records, kills, pauses, troubleMs, patienceMs, say }: ChaosOptions,
  fleet: readonly Instance[],
  input: Input,
  setOutage: (isOut: boolean) => Promise<void>,
): Promise<void> {
  const random = randomFrom(seed + 1);
  const paused = new Map<Instance, Promise<void>>();
  const atWork = async (): Promise<Instance> => {
    const found = new AbortController();
    const timer = setTimeout(() => found.abort(), patienceMs);
    const awake = fleet.filter((instance) => !paused.has(instance));
    const victim = await Promise.any(
      awake.map((instance) => once(instance, 'write', found).then(() => instance)),
    ).catch(() => Promise.reject(new Error(`No instance has written for ${patienceMs} ms.`)));
    clearTimeout(timer);
    found.abort();
    await sleep(random() ** 2 * MAX_FAULT_DELAY_MS);
    return victim;
  };
  const faults = {
    async kill(victim: Instance) {
      await victim.kill();
      await victim.start();
    },
    // It is a zombie once it wakes: others have been running its tasks, and the kills go on.
    async pause(victim: Instance) {
      await Promise.all(paused.values());
      victim.signal('SIGSTOP');
      const wake = () => void (paused.delete(victim) && victim.signal('SIGCONT'));
      paused.set(victim, sleep(troubleMs * (0.3 + 0.7 * random())).then(wake));
    },
    restartBroker: () => kafka.restart(),
    async storeOutage() {
      await setOutage(true);
      await sleep(troubleMs);
      await setOutage(false);
    },
  };
  const spread = (name: keyof typeof faults, count: number, phase: number) =>
    Array.from({ length: count }, (_, n) => ({ name, at: (n + phase) / count }));
  const schedule = [
    ...spread('kill', kills, 0.5),
    ...spread('pause', pauses, 0.2),
    ...spread('storeOutage', 1, 0.35),
    ...spread('restartBroker', 1, 0.65),
  ].sort((a, b) => a.at - b.at);

  // Each fault has its share of the input, which comes as fast as it can, and a trickle follows.
  const share = Math.ceil(records / schedule.length);
  let target = share;
  let isOver = false;
  const feed = async () => {
    while (!isOver || input.orders.length < records) {
      const owed = target - input.orders.length;
      await input.write(Math.ceil(owed > 0 ? share / 4 : share / 50));
      await sleep(WRITE_EVERY_MS);
    }
  };
  const strike = async () => {
    for (const [place, { name }] of schedule.entries()) {
      while (input.orders.length < target - share / 2) await sleep(WRITE_EVERY_MS);
      await faults[name](await atWork());
      say?.(`${place + 1}/${schedule.length} ${name} at ${input.orders.length} records`);
      target += share;
    }
    await Promise.all(paused.values());
  };
  await Promise.all([
    feed(),
    strike().finally(() => {
      isOver = true;
    }),
  ]);
}

function randomFrom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}
