import { writeFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { headrace, startHeadrace, workIn } from '../support/command-line.js';
import { dorisConfig, propertiesText } from '../support/connectors.js';
import { startCosmos } from '../support/cosmos.js';
import { startDoris } from '../support/doris.js';
import { startSchemaRegistry } from '../support/schema-registry.js';

const appOf = (step = 'order') => `
  import { app, cosmosContainer, dorisTable, pipeline, topic } from 'headrace';
  import { z } from 'zod';
  const container = (name) => cosmosContainer({ database: 'shop', container: name, partitionKey: '/id' });
  export const sampleEvents = (seed) => ({ orders: [{ value: { id: 's' + seed } }] });
  export default app('shop', [pipeline('all', (p) => {
    const named = p
      .stream(topic('orders', z.object({ id: z.string() })))
      .map((order) => ${step})
      .lookup(container('people'), {
        on: () => 'ann',
        type: 'left',
        with: (order, person) => ({ ...order, name: person?.name ?? 'nobody' }),
      });
    named.into(container('documents'));
    named.into(dorisTable({ database: 'shop', table: 'rows', buffer: { time: 1 } }));
  })]);`;

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 200 });
const namesOf = (rows) => [...new Set(rows.map(({ name }) => name))];

/** A project whose local.settings.json is that of a deployed app. */
async function project(app = appOf()) {
  const [cosmos, doris] = await Promise.all([startCosmos(), startDoris()]);
  onTestFinished(() => Promise.all([cosmos.stop(), doris.stop()]));
  for (const container of ['people', 'documents'])
    cosmos.createContainer({ database: 'shop', container, partitionKey: '/id' });
  cosmos.put('shop', 'people', [{ id: 'ann', name: 'Ann' }]);
  doris.createTable('shop.rows', { columns: { id: 'STRING', name: 'STRING' } });
  const Values = {
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
    HEADRACE_DORIS_URL: `127.0.0.1:${doris.port}`,
    HEADRACE_DORIS_USER: doris.connection.user,
    HEADRACE_DORIS_PASSWORD: doris.connection.password,
  };
  workIn({
    'app.ts': app,
    'local.settings.json': JSON.stringify({ Values }),
    'orders.jsonl': '{"id":"o1"}\n',
  });
  return {
    doris,
    requests: () => cosmos.usage().requests + doris.requests.length,
    real: () => [cosmos.items('shop', 'documents'), doris.rows('shop.rows')].map(namesOf),
  };
}

async function embedded() {
  const { records } = await headrace('query app.ts documents --data d --json');
  return namesOf(records().map(({ value }) => value));
}

async function succeed(line: string) {
  const { code, stderr } = await headrace(line);
  expect(code, stderr).toBe(0);
  return stderr;
}

async function serve(line: string, until: () => unknown) {
  const { child, ended } = startHeadrace(line);
  await eventually(until);
  child.kill('SIGINT');
  return (await ended).stderr;
}

const RUN = 'run app.ts --data d -i orders.jsonl';

/** Each has an order reach the sinks, and resolves to what it said. */
const COMMANDS = {
  run: (flag) => succeed(RUN + flag),
  async rebuild(flag) {
    await succeed(RUN);
    return succeed(`rebuild app.ts --data d${flag}`);
  },
  async 'dead-letters --replay'(flag) {
    writeFileSync('broken.ts', appOf('order.no.field'));
    await succeed(RUN.replace('app.ts', 'broken.ts'));
    return succeed(`dead-letters app.ts --replay --data d${flag}`);
  },
  'dev --sample': (flag, until) => serve(`dev app.ts --sample --port 0 --data d${flag}`, until),
  async worker(flag, until) {
    await succeed('produce app.ts orders orders.jsonl --data d');
    return serve(`worker app.ts --threads 1 --data d${flag}`, until);
  },
};

describe.each(Object.entries(COMMANDS))('%s on a data folder', (_, command) => {
  it('keeps sinks and lookups there, and says how not to', async () => {
    const { requests, real } = await project();
    const isDone = async () => expect(await embedded()).toEqual(['nobody']);
    const said = await command('', isDone);
    await isDone();
    expect([requests(), real()]).toEqual([0, [[], []]]);
    expect(said).toContain('shop/documents, shop/people. Add --live to use the Cosmos DB');
    expect(said).toContain('shop/rows. Add --live to use the Doris');
  });

  it('uses the services of the settings with --live', async () => {
    const { real } = await project();
    const isDone = () => expect(real()).toEqual([['Ann'], ['Ann']]);
    expect(await command(' --live', isDone)).not.toContain('stands in');
    isDone();
  });
});

it('keeps a run in a temporary folder from the services, and shows its rows', async () => {
  const { requests } = await project();
  const { stdout, stderr } = await headrace('run app.ts -i orders.jsonl');
  expect(stdout).toMatch(/shop\/documents \(sink\): 1 row.*shop\/rows \(sink\): 1 row/s);
  expect(stderr).not.toContain('are in');
  expect(requests()).toBe(0);
});

it('says which setting --live lacks', async () => {
  workIn({ 'app.ts': appOf(), 'orders.jsonl': '{"id":"o1"}\n' });
  expect(await succeed(`${RUN} --live`)).toContain('rows, because HEADRACE_DORIS_URL is not set');
  expect(await succeed(RUN)).not.toContain('stands in');
});

it("uses a connector file's own address with no --live", async () => {
  const { doris } = await project();
  writeFileSync('sink.properties', propertiesText(dorisConfig(doris)));
  const said = await succeed('run sink.properties -i orders.jsonl');
  expect(said).toContain('The rows of shop/rows are in Doris.');
  expect(said).not.toContain('stands in');
  expect(doris.rows('shop.rows')).toMatchObject([{ id: 'o1' }]);
});

it('registers a schema only with --live, and reads what it wrote either way', async () => {
  const registry = await startSchemaRegistry();
  onTestFinished(() => registry.stop());
  workIn({
    'app.ts': `
      import { app, avro, pipeline, topic } from 'headrace';
      import { z } from 'zod';
      const Order = z.object({ id: z.string() });
      const schema = { type: 'record', name: 'Order', fields: [{ name: 'id', type: 'string' }] };
      export default app('shop', [pipeline('all', (p) => {
        p.stream(topic('orders', Order)).to(topic('copies', Order, { format: avro({ schema }) }));
      })]);`,
    'local.settings.json': JSON.stringify({ Values: { SCHEMA_REGISTRY_URL: registry.url } }),
    'orders.jsonl': '{"id":"o1"}\n',
  });
  const writes = () => registry.requests.filter((request) => request.startsWith('POST'));
  await succeed(RUN);
  expect(writes()).toEqual([]);
  await succeed(`${RUN} --live`);
  expect(writes()).toHaveLength(1);
  const { records } = await headrace('consume app.ts copies --data d --json');
  expect(records().map(({ value }) => value)).toEqual([{ id: 'o1' }, { id: 'o1' }]);
});
