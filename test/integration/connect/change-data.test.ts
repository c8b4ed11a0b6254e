import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { workIn } from '../../support/command-line.js';
import { hasMicromamba } from '../../support/conda.js';
import {
  cosmosConfig,
  dorisConfig,
  propertiesText,
  startConnect,
} from '../../support/connectors.js';
import { startCosmos } from '../../support/cosmos.js';
import { startMySql } from '../../support/databases.js';
import { debeziumJars, startDebezium } from '../../support/debezium.js';
import { startDoris } from '../../support/doris.js';
import { sharedBroker } from '../../support/kafka.js';
import { openLog } from '../../support/kafka-admin.js';
import { CREATE_TABLE, DORIS_TABLE, documentOf, randomChange, SELECT_ROWS } from './every-type.js';

const STYLES = {
  envelopes: {},
  flattened: {
    transforms: 'unwrap',
    'transforms.unwrap.type': 'io.debezium.transforms.ExtractNewRecordState',
    'transforms.unwrap.delete.tombstone.handling.mode': 'rewrite',
    'transforms.unwrap.replace.null.with.default': false,
  },
};

let seed = 7;
function pick(...choices) {
  seed = (seed * 48_271) % 2_147_483_647;
  return choices[seed % choices.length];
}

const textOf = (value) =>
  value === null ? null : typeof value === 'object' ? JSON.stringify(value) : String(value);
const asText = (rows) =>
  rows
    .map(({ _headrace, ...row }) =>
      Object.fromEntries(Object.entries(row).map(([name, value]) => [name, textOf(value)])),
    )
    .sort((a, b) => a.id - b.id);

it('keeps Doris and Cosmos DB equal to a MySQL table, through real Debezium and our own deaths', async ({
  skip,
}) => {
  skip(!hasMicromamba(), 'needs micromamba');
  const run = randomUUID().slice(0, 8);
  const [mysql, doris, cosmos] = await Promise.all([
    startMySql(),
    startDoris(),
    startCosmos(),
    debeziumJars(),
  ]);
  onTestFinished(() => Promise.all([doris.stop(), cosmos.stop()]));
  const change = (count) =>
    mysql.sql(Array.from({ length: count }, () => randomChange(pick)).join('\n'));
  await mysql.sql(CREATE_TABLE);
  await change(40);

  const log = openLog();
  const styles = Object.keys(STYLES);
  const topicOf = (style) => `${style}-${run}.shop.things`;
  await log.createTopics(
    styles.map((style) => ({ name: topicOf(style), partitions: 2, compacted: false })),
  );
  const debezium = await startDebezium(
    mysql,
    styles.map((style) => ({ 'topic.prefix': `${style}-${run}`, ...STYLES[style] })),
  );

  const files = {
    'worker.properties': propertiesText({ 'bootstrap.servers': sharedBroker().brokers.join() }),
  };
  for (const style of styles) {
    const topics = topicOf(style);
    doris.createTable(`shop.${style}`, DORIS_TABLE);
    cosmos.createContainer({ database: 'shop', container: style, partitionKey: '/id' });
    files[`doris-${style}.properties`] = propertiesText(
      dorisConfig(doris, {
        name: `doris-${style}-${run}`,
        topics,
        'doris.topic2table.map': `${topics}:${style}`,
        'buffer.count.records': 20,
        'buffer.flush.time': 1,
      }),
    );
    files[`cosmos-${style}.json`] = JSON.stringify(
      cosmosConfig(cosmos, {
        name: `cosmos-${style}-${run}`,
        topics,
        'azure.cosmos.sink.containers.topicMap': `${topics}#${style}`,
      }),
    );
  }
  workIn(files);
  Object.assign(process.env, {
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
  });
  const workers = [];
  const start = async () =>
    workers.push(await startConnect(`${Object.keys(files).join(' ')} --partitions 2`));
  await start();
  for (const style of styles) {
    const snapshot = async () =>
      (await log.bounds(topicOf(style))).some(({ end }) => end > 0) || debezium.output;
    await expect.poll(snapshot, { timeout: 180_000, interval: 300 }).toBe(true);
  }

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    doris.fail('commit-then-drop', 'ok', 'abort');
    for (let round = 0; round < 5; round++) await change(30).then(() => sleep(100));
    await Promise.all([workers.at(-1).stop(signal), change(60)]);
    await start();
  }
  await change(60);

  const source = (await mysql.sql(SELECT_ROWS)).map((line) => JSON.parse(line));
  expect(source.length).toBeGreaterThan(10);
  const settled = { timeout: 60_000, interval: 300 };
  for (const style of styles) {
    await expect.poll(() => asText(doris.rows(`shop.${style}`)), settled).toEqual(source);
    await expect
      .poll(() => asText(cosmos.items('shop', style)), settled)
      .toEqual(source.map(documentOf));
  }
  const { body: all } = await workers.at(-1).ask('GET', '/connectors?expand=status&expand=info');
  expect(Object.values(all).map(({ status }) => status.tasks[0].state)).toEqual(
    Array(4).fill('RUNNING'),
  );
  const said = JSON.stringify(workers.map(({ output, replies }) => [output, replies]));
  expect(said).toContain('headrace.failed');
  for (const absent of ['s3cr3t', cosmos.key, 'headrace.dead_letters'])
    expect(said).not.toContain(absent);
});
