import { testDriver } from 'headrace/testing';
import { expect, it } from 'vitest';
import { connectorApp } from '../../shared/index.js';

const mirror = connectorApp({
  name: 'mirror',
  'connector.class': 'com.azure.cosmos.kafka.connect.CosmosSinkConnector',
  topics: 'things',
  'azure.cosmos.account.endpoint': 'http://127.0.0.1:1',
  'azure.cosmos.account.key': 'AAAA',
  'azure.cosmos.sink.database.name': 'shop',
  'azure.cosmos.sink.containers.topicMap': 'things#copies',
});

const json = (value) => Buffer.from(JSON.stringify(value));

it('keeps the last of the writes to a row in one batch', async () => {
  const driver = await testDriver(mirror);
  await driver.send(
    'things',
    [1, 2, 3].map((n) => ({ key: json(1), value: json({ id: '1', n }) })),
  );
  expect(await driver.sink('copies')).toEqual([{ id: '1', n: 3 }]);
});

it('keeps a row through an update that does not say where it was', async () => {
  const driver = await testDriver(mirror);
  const source = { connector: 'postgresql', ts_ms: 1.7e12 };
  for (const [n, op] of ['c', 'u'].entries()) {
    const change = { op, before: null, after: { id: 1, n }, source };
    await driver.send('things', [{ key: json({ id: 1 }), value: json(change) }]);
  }
  expect(await driver.sink('copies')).toMatchObject([{ n: 1 }]);
});
