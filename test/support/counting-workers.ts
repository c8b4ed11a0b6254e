import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { Engine } from '../../shared/engine/engine.js';
import { openServices } from '../../shared/hosts/services/open.js';
import { readStore } from '../../shared/query/store-reader.js';
import { readSettings } from '../../shared/settings/settings.js';
import { countingApp, sendEvents } from './counting-app.js';
import { sharedBroker } from './kafka.js';

const COMMAND = ['--import', 'tsx', 'shared/cli/main.ts', 'worker', 'test/support/counting-app.ts'];

export const soon = (read) => expect.poll(read, { timeout: 240_000, interval: 250 });
const sumOf = (numbers) => numbers.reduce((sum, number) => sum + (number ?? 0), 0);

/** The counting app under a new name, for real workers. `settings` are for them alone. */
export async function countingWorkers(
  cosmos,
  {
    partitions = 2,
    brokers = sharedBroker().brokers,
    settings = {},
    name = `w${randomUUID().slice(0, 8)}`,
  } = {},
) {
  const { plan } = countingApp(name);
  const env = {
    APP_NAME: name,
    HEADRACE_KAFKA_BROKERS: brokers.join(','),
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
    HEADRACE_PARTITIONS: String(partitions),
  };
  const services = await openServices(plan, readSettings(env));
  onTestFinished(() => services.close());
  const engine = new Engine({ plan, ...services });
  const [source] = plan.stages;
  return {
    name,
    plan,
    env: { ...env, ...settings },
    services,
    send: (each, padding) => sendEvents(services.log, name, each, padding),
    published: async () => sumOf(await services.log.groupOffsets(source.group, source.topic)),
    total: () =>
      engine.use(async (d) => sumOf((await readStore(d, 'counts')).map(({ value }) => value))),
    committed: () =>
      engine.use(async (deployment) => {
        const heads = deployment.tasksOf(source.name).map(({ head }) => head);
        const states = await Promise.all(heads.map(async (h) => h.stateOf(await h.load())));
        return sumOf(states.map(({ position }) => position));
      }),
    async copied() {
      const limit = { records: 1e6, bytes: 1e9 };
      const reads = Array.from({ length: partitions }, (_, partition) =>
        services.log.read(`${name}-out`, partition, 0, limit),
      );
      return sumOf((await Promise.all(reads)).map(({ records }) => records.length));
    },
    start(...nodeOptions) {
      const child = spawn(process.execPath, [...nodeOptions, ...COMMAND], {
        env: { ...env, ...settings },
      });
      onTestFinished(() => void child.kill('SIGKILL'));
      let output = '';
      child.stderr.on('data', (chunk) => {
        output += chunk;
      });
      const last = (event) => {
        const line = output.split('\n').findLast((each) => each.includes(`"headrace.${event}"`));
        return line && JSON.parse(line);
      };
      return { child, last, output: () => output, exited: once(child, 'exit') };
    },
  };
}
