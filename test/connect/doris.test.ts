import { describe, expect, it, onTestFinished } from 'vitest';
import { avro } from '../../shared/adapters/schema-registry/index.js';
import { replay } from '../../shared/engine/control/replay.js';
import { listLetters } from '../../shared/query/letters.js';
import { dorisConfig } from '../support/connectors.js';
import { startSchemaRegistry } from '../support/schema-registry.js';
import { dorisWith, problemsOf, raw, redeploy, worldOf } from './rig.js';

const DUPLICATES = { columns: { id: 'BIGINT NOT NULL', q: 'INT NOT NULL' } };
const UNIQUE = { ...DUPLICATES, uniqueKey: ['id'] };
const TOLERANT = {
  'errors.tolerance': 'all',
  'errors.deadletterqueue.topic.name': 'errors',
  'errors.deadletterqueue.context.headers.enable': 'true',
};
const rows = (...ids) => ids.map((id) => ({ key: 'same', value: { id, q: id } }));
const ids = (doris, table = 'shop.rows') => doris.rows(table).map(({ id }) => id);

const STYLES = {
  envelopes: (row, deleted) =>
    deleted ? { op: 'd', before: row, after: null } : { op: 'c', before: null, after: row },
  'flattened rows': (row, deleted) => ({ ...row, __deleted: String(deleted) }),
};

describe.each(Object.entries(STYLES))('change data as %s', (_, change) => {
  const put = (id, q) => ({ key: `{"id":${id}}`, value: change({ id, q }, false) });
  const remove = (id, q) => [
    { key: `{"id":${id}}`, value: change({ id, q }, true) },
    { key: `{"id":${id}}`, value: null },
  ];
  const batch = [put(1, 5), put(2, 6), ...remove(1, 5), ...remove(2, 6), put(2, 9)];

  it('F13: deletes reach a unique-key table', async () => {
    const doris = await dorisWith(UNIQUE);
    const world = await worldOf(dorisConfig(doris));
    await world.send('rows', batch);
    expect(doris.rows('shop.rows')).toEqual([{ id: 2, q: 9 }]);
    expect(await world.letters()).toEqual([]);
  });

  it('with deletes off, keeps each version in a duplicate-key table', async () => {
    const doris = await dorisWith(DUPLICATES);
    const world = await worldOf(dorisConfig(doris, { 'enable.delete': 'false' }));
    await world.send('rows', batch);
    expect(doris.rows('shop.rows').map(({ q }) => q)).toEqual([5, 6, 9]);
    expect(await world.letters()).toEqual([]);
  });

  it('never replays a change over a later one', async () => {
    const doris = await dorisWith(UNIQUE);
    const world = await worldOf(dorisConfig(doris));
    await world.send('rows', [put(1, 2 ** 40), put(2, 2 ** 40), put(1, 7)]);
    doris.createTable('shop.rows', { ...UNIQUE, columns: { id: 'BIGINT', q: 'BIGINT' } });
    const results = await world.engine.use((deployment) => replay(deployment));
    await world.drain();
    expect(results.map(({ outcome }) => outcome)).toEqual(['superseded', 'replayed']);
    expect(ids(doris)).toEqual([2]);
  });
});

it('F12: a load whose reply is lost is neither repeated nor hides later rows', async () => {
  const doris = await dorisWith(DUPLICATES);
  const config = dorisConfig(doris, { 'buffer.count.records': '3' });
  const world = await worldOf(config);
  doris.fail('commit-then-drop');
  await expect(world.send('rows', rows(0, 1, 2))).rejects.toThrow();
  expect(ids(doris)).toEqual([0, 1, 2]);
  await world.write('rows', rows(3, 4));
  await redeploy(world, config);
  await world.engine.handle('from-rows', 0, await world.records('rows'));
  await world.drain();
  expect(ids(doris)).toEqual([0, 1, 2, 3, 4]);
});

it('loads every digit of a plain row, on one line', async () => {
  const doris = await dorisWith({ columns: { id: 'BIGINT', q: 'DECIMAL(30,2)' } });
  const converter = { 'value.converter': 'org.apache.kafka.connect.storage.StringConverter' };
  const world = await worldOf(dorisConfig(doris, converter));
  await world.send('rows', [
    { value: raw('{\n "id": 9007199254740993,\n "q": 12345678901234567890.12 }\n') },
  ]);
  expect(doris.rows('shop.rows')).toEqual([
    { id: 9007199254740993n, q: '12345678901234567890.12' },
  ]);
});

it('reads JSON with a schema, and Avro', async () => {
  const registry = await startSchemaRegistry({ username: 'u', password: 'p:w' });
  onTestFinished(() => registry.stop());
  const doris = await dorisWith(DUPLICATES);
  const schema = { type: 'struct', fields: [{ field: 'id', type: 'int32' }] };
  await (await worldOf(dorisConfig(doris))).send('rows', [
    { value: { schema, payload: { id: 1, q: 1 } } },
  ]);

  const fields = ['id', 'q'].map((name) => ({ name, type: 'int' }));
  const writer = avro({
    url: registry.url,
    username: 'u',
    password: 'p:w',
    schema: { type: 'record', name: 'Row', fields },
  });
  await writer.prepareToEncode('rows');
  const world = await worldOf(
    dorisConfig(doris, {
      name: 'avro',
      'value.converter': 'io.confluent.connect.avro.AvroConverter',
      'value.converter.schema.registry.url': registry.url,
      'value.converter.basic.auth.user.info': 'u:p:w',
    }),
  );
  await world.send('rows', [{ value: writer.encode({ id: 2, q: 2 }, 'rows') }]);
  expect(ids(doris)).toEqual([1, 2]);
});

it('stops at a record that it cannot convert, unless errors are tolerated', async () => {
  const doris = await dorisWith(DUPLICATES);
  const world = await worldOf(dorisConfig(doris));
  await world.send('rows', [...rows(1), { value: raw('{"id":') }, ...rows(2)]);
  expect(await problemsOf(world)).toEqual([expect.stringContaining('offset 1 of "rows"')]);
  expect(ids(doris)).not.toContain(2);
});

it("copies bad and rejected records to the queue as they were, with Connect's headers", async () => {
  const doris = await dorisWith(DUPLICATES);
  const world = await worldOf(dorisConfig(doris, TOLERANT));
  const rejected = '{"schema":null,"payload":{"id":3,"q":"many"}}';
  await world.send('rows', [
    ...rows(1),
    { key: 'a', value: raw('{"id":'), time: 1000 },
    { key: 'b', value: raw(rejected), time: 2000 },
    ...rows(2),
  ]);
  expect(ids(doris)).toEqual([1, 2]);
  const copies = (await world.records('errors')).map(({ key, value, timestamp, headers }) => ({
    record: [String(key), String(value), timestamp],
    ...Object.fromEntries(
      headers.map(([name, text]) => [name.replace('__connect.errors.', ''), String(text)]),
    ),
  }));
  const origin = { topic: 'rows', partition: '0', 'connector.name': 'rows', 'task.id': '0' };
  expect(copies).toMatchObject([
    { ...origin, record: ['a', '{"id":', 1000], offset: '1', stage: 'VALUE_CONVERTER' },
    { ...origin, record: ['b', rejected, 2000], offset: '2', stage: 'TASK_PUT' },
  ]);
  expect(copies[1]['exception.message']).toContain('column(q)');
  const { letters } = await world.engine.use((deployment) => listLetters(deployment, { limit: 9 }));
  expect(letters).toHaveLength(2);
  for (const secret of [doris.connection.password, encodeURIComponent(doris.connection.password)])
    expect(JSON.stringify([copies, letters.map(({ message }) => message)])).not.toContain(secret);
});

it('keeps its position when a topic is added or a table is changed', async () => {
  const doris = await dorisWith(DUPLICATES);
  doris.createTable('other.merged', DUPLICATES);
  const world = await worldOf(dorisConfig(doris));
  await world.send('rows', rows(1));
  const map = {
    topics: 'rows, more',
    'doris.topic2table.map': 'rows:other.merged,more:other.merged',
  };
  await redeploy(world, dorisConfig(doris, map));
  await world.write('rows', rows(2));
  await world.send('more', rows(3));
  expect([ids(doris), ids(doris, 'other.merged').sort()]).toEqual([[1], [2, 3]]);
});
