import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { app, cosmosContainer, dorisTable, pipeline, topic } from 'headrace';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { MemoryLog } from '../../shared/adapters/embedded/memory-log.js';
import { drain, flushSinks } from '../../shared/engine/control/drain.js';
import { Engine } from '../../shared/engine/engine.js';
import { kafkaConnection } from '../../shared/hosts/services/log.js';
import { openServices } from '../../shared/hosts/services/open.js';
import { RoutedLog } from '../../shared/hosts/services/routed-log.js';
import { readSettings } from '../../shared/settings/settings.js';
import { startCosmos } from '../support/cosmos.js';
import { startDoris } from '../support/doris.js';
import { appendOf } from '../support/log-conformance.js';

const { plan } = app('shop', [
  pipeline('load', (p) => {
    const orders = p.stream(topic('orders', z.any()));
    orders.into(cosmosContainer({ database: 'shop', container: 'documents', partitionKey: '/n' }));
    orders.into(dorisTable({ database: 'shop', table: 'rows' }));
  }),
]);

const appendTo = (topic) => appendOf(topic, 0, ['{"n":1}']);

async function runEmbedded(env) {
  const dataDir = await mkdtemp(join(tmpdir(), 'headrace-services-'));
  const services = await openServices(plan, readSettings(env), { dataDir, live: true });
  onTestFinished(() => services.close().then(() => rm(dataDir, { recursive: true })));
  await services.ensureResources();
  await services.log.append([appendTo('orders')]);
  const engine = new Engine({ plan, ...services });
  await engine.use((deployment) => drain(deployment).then(() => flushSinks(deployment)));
  await engine.settle();
  const embedded = async (name) => {
    const rows = [];
    for await (const row of services.containers.rows(name)) rows.push(row);
    return rows;
  };
  return { services, embedded };
}

it('when live, writes each sink to the real service that the settings name, and else to the folder', async () => {
  const [cosmos, doris] = await Promise.all([startCosmos(), startDoris()]);
  onTestFinished(() => Promise.all([cosmos.stop(), doris.stop()]));
  doris.model.createTable('shop.rows', { columns: { n: 'INT' } });

  const first = await runEmbedded({
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
  });
  expect(cosmos.items('shop', 'documents')).toMatchObject([{ n: 1 }]);
  expect(await first.embedded('rows')).toEqual([{ n: 1 }]);
  expect(inspect(first.services.connections, { depth: 9 })).not.toContain(cosmos.key);

  const { user, password } = doris.connection;
  const second = await runEmbedded({
    HEADRACE_DORIS_URL: `127.0.0.1:${doris.port}`,
    HEADRACE_DORIS_USER: user,
    HEADRACE_DORIS_PASSWORD: password,
  });
  expect(doris.model.rows('shop.rows')).toEqual([{ n: 1 }]);
  expect(await second.embedded('documents')).toMatchObject([{ n: 1 }]);
  expect(Object.values(second.services.connections.counters())).toMatchObject([
    { totalRecordCount: 1 },
  ]);
});

it('names the settings that are missing without a data folder', async () => {
  await expect(openServices(plan, readSettings({}))).rejects.toThrow(/KAFKA_BROKERS.*\n.*COSMOS/);
});

it("signs in to a namespace's Kafka endpoint by identity, though the trigger has a secret", async () => {
  const { log } = readSettings({
    HEADRACE_EVENT_HUBS_1__fullyQualifiedNamespace: 'one.example',
    HEADRACE_EVENT_HUBS_1_CONNECTION_STRING: 'Endpoint=sb://one.example/;SharedAccessKey=1',
    HEADRACE_EVENT_HUBS_2_CONNECTION_STRING: 'Endpoint=sb://two.example/;SharedAccessKey=2',
  });
  const credential = { getToken: async (scope) => ({ token: `for ${scope}` }) };
  const [one, two] = log.namespaces.map((each) => kafkaConnection(log, each, credential));
  expect(one).toMatchObject({ brokers: ['one.example:9093'], tls: true, transactions: false });
  expect(await one.sasl.token()).toBe('for https://one.example/.default');
  expect(two.sasl).toMatchObject({ mechanism: 'plain', username: '$ConnectionString' });
});

describe('a routed log', () => {
  async function routed() {
    const log = new RoutedLog([new MemoryLog(), new MemoryLog()], (name) => Number(name === 'b'));
    await log.createTopics(['a', 'b'].map((name) => ({ name, partitions: 1, compacted: false })));
    return log;
  }

  it('keeps each topic in its own log', async () => {
    const log = await routed();
    await log.append([appendTo('a'), appendTo('b'), appendTo('b')]);
    expect(await log.logs[0].describe('b')).toBeUndefined();
    expect(await log.logs[1].bounds('b')).toEqual([{ start: 0, end: 2 }]);
    expect((await log.read('a', 0, 0, { records: 9, bytes: 99 })).records).toHaveLength(1);
  });

  it('has nothing in flight when it reports a failure', async () => {
    const log = await routed();
    const landed = vi.fn();
    log.logs[0].append = () => Promise.reject(new Error('outage'));
    log.logs[1].append = () => new Promise(setImmediate).then(landed);
    await expect(log.append([appendTo('a'), appendTo('b')])).rejects.toThrow('outage');
    expect(landed).toHaveBeenCalled();
  });
});
