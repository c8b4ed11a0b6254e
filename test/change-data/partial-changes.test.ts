import { app, debezium, pipeline, topic } from 'headrace';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { replay } from '../../shared/engine/control/replay.js';
import { START, World } from '../engine/world.js';
import { insert, intoDoris, mirror, mirrored, move, remove, UNCHANGED, update } from './changes.js';

const DAY = 86_400_000;
const LOAD = 'load-rows';
const bytes = [...Buffer.from(UNCHANGED)];
const replayAll = async (world) => {
  const results = await world.engine.use((deployment) => replay(deployment));
  await world.drain();
  return results.map(({ outcome }) => outcome);
};

/** The records of a move, with the old key in one partition and the new key in another. */
const moveBetween = (from, to, ...rest: Parameters<typeof move>) =>
  move(...rest).map((record, place) => ({ ...record, partition: place < 2 ? from : to }));

it.each([
  ['text', UNCHANGED],
  ['bytea', 'X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=='],
  ['bytea in hex', Buffer.from(UNCHANGED).toString('hex')],
  ['bytea[] in hex', [Buffer.from(UNCHANGED).toString('hex')]],
  ['bytea in URL-safe base64', '-_8=', { placeholder: 'hex:fbff' }],
  ['hstore', JSON.stringify({ [UNCHANGED]: UNCHANGED })],
  ['hstore as a map', { [UNCHANGED]: UNCHANGED }],
  ['text[]', [UNCHANGED]],
  ['uuid[]', ['b68a35a7-17ad-35b3-af2a-ae46edb4545a']],
  ['integer[]', bytes],
  ['date[]', bytes, { columns: { large: 'date[]' } }],
  ['numeric as text', UNCHANGED, { columns: { large: 'numeric' } }],
  ['text, by a placeholder of its own', '?', { placeholder: '?' }],
  ['bytea, by a placeholder in hex', 'AAE=', { placeholder: 'hex:0001' }],
])('keeps an unchanged %s', async (_, placeholder, options = {}) => {
  const { send, values } = await mirrored({ format: debezium(options) });
  const large = Array.isArray(placeholder) ? ['earlier'] : 'earlier';
  await send(insert({ id: 1, n: 1, large }));
  await send(update({ id: 1, n: 2, large: placeholder }));
  expect(await values()).toEqual([{ id: 1, n: 2, large }]);
});

it('gives a stream whole rows too, from flattened changes', async () => {
  const [rows, out] = [topic('rows', z.any(), { format: debezium() }), topic('out', z.any())];
  const world = await World.of(app('shop', [pipeline('copy', (p) => p.stream(rows).to(out))]));
  const bodies = ['first', UNCHANGED, 'second', UNCHANGED];
  await world.send(
    'rows',
    bodies.map((body) => ({ key: '1', value: { id: 1, body } })),
  );
  expect((await world.values('out')).map(({ body }) => body)).toEqual([
    'first',
    'first',
    'second',
    'second',
  ]);
});

it('makes a dead letter of a change whose large column was never seen', async () => {
  const { send, values, letters } = await mirrored();
  await send(update({ id: 1, body: UNCHANGED }));
  expect(await values()).toEqual([]);
  expect(await letters()).toEqual([expect.stringMatching(/"body".*REPLICA IDENTITY FULL/)]);
});

const from = (connector, record) => ({
  ...record,
  value: { ...record.value, source: { connector } },
});

it.each([
  ['sqlserver', 2, []],
  ['mysql', 1, [expect.stringMatching(/"body".*binlog_row_image=FULL/)]],
])("keeps the large column of %s's row, or says what to set", async (connector, n, expected) => {
  const { send, values, letters } = await mirrored();
  const before = { id: 1, n: 1, body: UNCHANGED };
  const changes = [insert({ ...before, body: 'long' }), update({ ...before, n: 2 }, { before })];
  await send(...changes.map((record) => from(connector, record)));
  expect([await values(), await letters()]).toEqual([[{ id: 1, n, body: 'long' }], expected]);
});

it('takes no older value for one that came in a change which could not be read', async () => {
  const { send, letters } = await mirrored();
  const unreadable = { key: '{"id":1}', value: Buffer.from('{') };
  await send(insert({ id: 1, body: 'old' }), unreadable, update({ id: 1, body: UNCHANGED }));
  expect(await letters()).toHaveLength(2);
});

it('counts a change that the schema refused, and replays a partial one whole', async () => {
  const schemaUpTo = (most) =>
    z.object({ id: z.number(), n: z.number().max(most), body: z.string() });
  const { world, send, values } = await mirrored({ schema: schemaUpTo(5) });
  await send(insert({ id: 1, n: 9, body: 'a' }), update({ id: 1, n: 1, body: UNCHANGED }));
  await send(insert({ id: 2, n: 1, body: 'b' }), update({ id: 2, n: 9, body: UNCHANGED }));
  await world.deploy(mirror({ schema: schemaUpTo(9) }));
  expect(await replayAll(world)).toEqual(['superseded', 'replayed']);
  expect(await values()).toEqual([
    { id: 1, n: 1, body: 'a' },
    { id: 2, n: 9, body: 'b' },
  ]);
});

it("refuses a placeholder in a connector's plain row, even in a backlog", async () => {
  const tolerant = { 'errors.tolerance': 'all', 'buffer.count.records': '2' };
  const { world, rows } = await intoDoris({ id: 'INT', body: 'STRING' }, tolerant, {
    tuning: { storedOutputBytes: 1 },
  });
  await world.send(
    'rows',
    ['long text', UNCHANGED].map((body) => ({ key: '{"id":1}', value: { id: 1, body } })),
  );
  expect(rows()).toEqual([{ id: 1, body: 'long text' }]);
  expect(await world.letters()).toMatchObject([{ message: expect.stringContaining('envelopes') }]);
});

it.each([
  ['before', [1, 0]],
  ['after', [0, 1]],
])("carries a large column through two new keys, read %s the old key's", async (_, order) => {
  const { world, values, letters } = await mirrored({}, { partitions: 2 });
  await world.write('rows', [
    insert({ id: 1, body: 'long text' }, { partition: 0 }),
    ...moveBetween(0, 1, { id: 1 }, { id: 2, body: UNCHANGED }, 10),
    ...moveBetween(1, 0, { id: 2 }, { id: 3, body: UNCHANGED }, 20),
    insert({ id: 1, body: 'another' }, { partition: 0 }),
    ...moveBetween(0, 1, { id: 1 }, { id: 2, body: UNCHANGED }, 30),
  ]);
  for (const partition of order) await world.engine.pull(LOAD, partition);
  await world.drain();
  expect(await letters()).toEqual([]);
  expect(await values()).toEqual([
    { id: 2, body: 'another' },
    { id: 3, body: 'long text' },
  ]);
});

it('waits a little for the delete of a move, and then makes a dead letter that can be replayed', async () => {
  const { world, send, values, letters } = await mirrored({}, { partitions: 2 });
  const [gone, _, arrived] = moveBetween(0, 1, { id: 1 }, { id: 2, body: UNCHANGED }, 10);
  await send(insert({ id: 1, body: 'long text' }, { partition: 0 }), arrived);
  expect(world.now - START).toBeGreaterThanOrEqual(10_000);
  expect(await letters()).toHaveLength(1);
  await send(gone);
  expect(await replayAll(world)).toEqual(['replayed']);
  expect(await values()).toEqual([{ id: 2, body: 'long text' }]);
});

it('keeps the old row of a move for a week, and not for a month', async () => {
  const { world, send, values } = await mirrored({}, { partitions: 2 });
  const [gone, _, arrived] = moveBetween(0, 1, { id: 1 }, { id: 2, body: UNCHANGED }, 10);
  const kept = () =>
    world.engine.use(async (deployment) => {
      const { snapshot } = await deployment.tasksOf(LOAD)[0].head.load();
      return (await snapshot.scanMany([{ from: '', to: '\uffff' }]))[0].join();
    });
  await send(insert({ id: 1, body: 'long text' }, { partition: 0 }), gone);
  world.now += 7 * DAY;
  await send(insert({ id: 5, body: '' }, { partition: 0 }), arrived);
  expect(await values()).toContainEqual({ id: 2, body: 'long text' });
  expect(await kept()).toContain('long text');
  world.now += 21 * DAY;
  await send(remove({ id: 5 }, { partition: 0 }));
  expect(await kept()).toBe('');
});

it.each([
  [0, 1],
  [1, 0],
])('lets two rows swap their keys, with partition %i read first', async (...order) => {
  const { world, send, values } = await mirrored({ key: ({ sku }) => sku }, { partitions: 2 });
  const put = (id, sku, as = update) => as({ id, sku }, { partition: id });
  await send(put(0, 'a', insert), put(1, 'b', insert));
  await world.write('rows', [put(0, 'spare'), put(1, 'a'), put(0, 'b')]);
  for (const partition of order) await world.engine.pull(LOAD, partition);
  await world.drain();
  expect(await values()).toEqual([
    { id: 1, sku: 'a' },
    { id: 0, sku: 'b' },
  ]);
});

it("gives a stream's records the source's time, or the record's where it has none", async () => {
  const [rows, out] = [topic('rows', z.any(), { format: debezium() }), topic('out', z.any())];
  const times = pipeline('times', (p) =>
    p
      .stream(rows)
      .map((_, { time }) => START - time)
      .to(out),
  );
  const world = await World.of(app('shop', [times]));
  await world.send('rows', [
    insert({ id: 1 }, { at: START - 5 }),
    { key: '2', value: { id: 2, __source_ts_ms: START - 3 } },
    insert({ id: 3 }, { at: 0 }),
  ]);
  expect(await world.values('out')).toEqual([5, 3, 0]);
});

it('moves and deletes rows that were stored before their source rows were remembered', async () => {
  const key = ({ sku }) => sku;
  const { world, send, values, letters } = await mirrored({ key, format: 'json' });
  await send(...[1, 2].map((id) => ({ key: `{"id":${id}}`, value: { id, sku: `K-${id}` } })));
  await world.deploy(mirror({ key }));
  await send(update({ id: 1, sku: 'K-3' }), remove({ id: 2, sku: '' }));
  expect([await values(), await letters()]).toEqual([[{ id: 1, sku: 'K-3' }], []]);
});
