import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { Engine } from '../../../shared/engine/engine.js';
import { openServices } from '../../../shared/hosts/services/open.js';
import { readStore } from '../../../shared/query/store-reader.js';
import { readSettings } from '../../../shared/settings/settings.js';
import { pickerOf } from '../../change-data/changes.js';
import { startHeadrace, workIn } from '../../support/command-line.js';
import {
  cosmosConfig,
  dorisConfig,
  propertiesText,
  startConnect,
} from '../../support/connectors.js';
import { startCosmos } from '../../support/cosmos.js';
import { startDebezium } from '../../support/debezium.js';
import { startDoris } from '../../support/doris.js';
import { sharedBroker } from '../../support/kafka.js';
import { openLog } from '../../support/kafka-admin.js';
import { documentOf } from './connector-documents.js';
import { mirrorApp } from './mirror-app.js';

/** How many changes each table gets, at least. */
const CHANGES = Number(process.env.CHANGES ?? 300);
const KILLS = Math.ceil(Math.sqrt(CHANGES) / 35);
const ROUND = Math.max(40, CHANGES / 50);
const PARTITIONS = 2;
const CONNECTORS_COSMOS = 'Cosmos DB, by a connector file';
const APP = fileURLToPath(new URL('mirror-app.ts', import.meta.url));

export const TIMEOUT = 300_000 + CHANGES * 30;
export const pick = pickerOf(Number(process.env.SEED ?? 1));
export const anyOf = (count: number): number => pick(...Array(count).keys());

export const FLATTENED = {
  transforms: 'unwrap',
  'transforms.unwrap.type': 'io.debezium.transforms.ExtractNewRecordState',
  'transforms.unwrap.delete.tombstone.handling.mode': 'rewrite',
  'transforms.unwrap.replace.null.with.default': false,
};

/** One table or collection, as one Debezium connector publishes it. Its rows have a unique `sku`, and a `region`. */
interface Feed {
  /** The topic's name, after the connector's prefix. */
  readonly table: string;
  readonly config?: object;
  rows(): Promise<object[]>;
}

interface Source {
  readonly database: { connector(index: number): object };
  readonly feeds: Readonly<Record<string, Feed>>;
  /** The Doris types of the fields, with the primary key first. */
  readonly columns: Readonly<Record<string, string>>;
  /** The SQL types of those fields that a connector file writes to Cosmos DB in another form. */
  readonly types?: Readonly<Record<string, string>>;
  /** Tries this many random changes on each table, and gives how many took effect. */
  change(count: number): Promise<number>;
}

/**
 * Copies each feed through real Debezium to Doris and Cosmos DB, by connector files and by a
 * pipeline's table. It changes the source while it kills their workers, and then compares all five.
 */
export async function expectMirrored({ database, feeds, columns, types = {}, change }: Source) {
  const run = `r${randomUUID().slice(0, 7)}`;
  const names = Object.keys(feeds);
  const topics = Object.fromEntries(
    names.map((name) => [name, `${run}-${name}.${feeds[name].table}`]),
  );
  const log = openLog();
  await log.createTopics(
    Object.values(topics).map((name) => ({ name, partitions: PARTITIONS, compacted: false })),
  );
  await change(3 * ROUND);
  const configs = names.map((name) => ({
    'topic.prefix': `${run}-${name}`,
    ...feeds[name].config,
  }));
  const debezium = await startDebezium(database, configs);
  const { doris, files, copiesOf } = await setUpCopies(run, topics, columns);

  const outputs = [];
  async function startWorkers() {
    const worker = startHeadrace('worker', APP);
    const connect = await startConnect(`${files.join(' ')} --partitions ${PARTITIONS}`);
    await expect.poll(() => worker.output.stderr, { timeout: 120_000 }).toContain('.started');
    outputs.push(worker.output, connect.output);
    return () => Promise.all([connect.stop('SIGKILL'), worker.child.kill('SIGKILL'), worker.ended]);
  }
  let kill = await startWorkers();
  await debezium.hasWritten(log, Object.values(topics), 1);

  let made = 0;
  for (let life = 1; life <= KILLS; life++) {
    doris.fail('commit-then-drop', 'ok', 'abort');
    // A worker that has caught up is at work when the next changes come.
    await expectCopies(['table']);
    while (made < (CHANGES * life) / KILLS)
      [made] = await Promise.all([change(ROUND).then((count) => made + count), sleep(100)]);
    await Promise.all([kill(), change(ROUND)]);
    kill = await startWorkers();
  }
  await change(ROUND);
  await expectCopies();
  const said = JSON.stringify(outputs);
  expect(said).toContain('headrace.failed');
  for (const absent of [doris.connection.password, 'headrace.dead_letters'])
    expect(said).not.toContain(absent);

  async function expectCopies(only?: string[]) {
    const fields = Object.keys(columns);
    for (const name of names) {
      const source = asText(await feeds[name].rows(), fields);
      expect(source.length).toBeGreaterThan(5);
      for (const [copy, read] of Object.entries(copiesOf(name))) {
        if (only && !only.includes(copy)) continue;
        const expected =
          copy === CONNECTORS_COSMOS ? source.map((row) => documentOf(row, types)) : source;
        const waiting = { timeout: 120_000, interval: 500, message: `${name}: ${copy}` };
        await expect.poll(async () => asText(await read(), fields), waiting).toEqual(expected);
      }
    }
  }
}

async function setUpCopies(run: string, topics: Record<string, string>, columns) {
  const [doris, cosmos] = await Promise.all([startDoris(), startCosmos()]);
  onTestFinished(() => Promise.all([doris.stop(), cosmos.stop()]));
  const [id] = Object.keys(columns);
  const brokers = sharedBroker().brokers.join();
  const files = { 'worker.properties': propertiesText({ 'bootstrap.servers': brokers }) };
  for (const [name, topic] of Object.entries(topics)) {
    for (const [database, key] of Object.entries({ shop: id, pipeline: 'sku' })) {
      doris.createTable(`${database}.${name}`, { columns, uniqueKey: [key] });
      cosmos.createContainer({ database, container: name, partitionKey: '/region' });
    }
    files[`doris-${name}.properties`] = propertiesText(
      dorisConfig(doris, {
        name: `doris-${name}-${run}`,
        topics: topic,
        'doris.topic2table.map': `${topic}:${name}`,
        'buffer.count.records': 50,
        'buffer.flush.time': 1,
      }),
    );
    files[`cosmos-${name}.json`] = JSON.stringify(
      cosmosConfig(cosmos, {
        name: `cosmos-${name}-${run}`,
        topics: topic,
        'azure.cosmos.sink.containers.topicMap': `${topic}#${name}`,
        'azure.cosmos.sink.id.strategy.jsonPath': `$.${id}`,
      }),
    );
  }
  workIn(files);
  Object.assign(process.env, {
    TEST_MIRROR: JSON.stringify({ name: run, topics }),
    HEADRACE_KAFKA_BROKERS: brokers,
    HEADRACE_PARTITIONS: PARTITIONS,
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
    HEADRACE_DORIS_URL: `127.0.0.1:${doris.connection.port}`,
    HEADRACE_DORIS_USER: doris.connection.user,
    HEADRACE_DORIS_PASSWORD: doris.connection.password,
  });

  const { plan } = mirrorApp(run, topics);
  const services = await openServices(plan, readSettings(process.env));
  onTestFinished(() => services.close());
  const reader = new Engine({ plan, ...services });
  const documents = (database, name) =>
    cosmos.items(database, name).map((item) => ({ ...item, id: item._originalId ?? item.id }));
  const copiesOf = (name: string) => ({
    table: async () =>
      (await reader.use((state) => readStore(state, topics[name]))).map(({ value }) => value),
    'Doris, from the table': () => doris.rows(`pipeline.${name}`),
    'Cosmos DB, from the table': () => documents('pipeline', name),
    'Doris, by a connector file': () => doris.rows(`shop.${name}`),
    [CONNECTORS_COSMOS]: () => documents('shop', name),
  });
  return { doris, files: Object.keys(files), copiesOf };
}

function asText(rows, fields: readonly string[]) {
  const textOf = (value = null) =>
    value === null ? null : typeof value === 'object' ? JSON.stringify(value) : String(value);
  return rows
    .map((row) => Object.fromEntries(fields.map((field) => [field, textOf(row[field])])))
    .sort((a, b) => a.sku.localeCompare(b.sku));
}
