import { describe, expect, it } from 'vitest';
import { resume } from '../../shared/engine/control/pause.js';
import { replay } from '../../shared/engine/control/replay.js';
import { decodeOutbox } from '../../shared/engine/output/outbox.js';
import { idHeader, idPrefix } from '../../shared/engine/output/record-ids.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import { dorisConfig } from '../support/connectors.js';
import { dorisWith, raw, redeploy, worldOf } from './rig.js';

const TABLE = { columns: { id: 'BIGINT NOT NULL', q: 'INT' } };
const rows = (...ids) => ids.map((id) => ({ value: { id, q: id } }));
const rejected = (id) => ({ value: { id, q: 2 ** 40 } });

async function rig(more = {}) {
  const doris = await dorisWith(TABLE);
  const config = dorisConfig(doris, { 'buffer.count.records': '4', ...more });
  const world = await worldOf(config, { tuning: { storedOutputBytes: 0 } });
  return {
    doris,
    world,
    ids: () => doris.rows('shop.rows').map(({ id }) => id),
    restart: () => redeploy(world, config),
    skipLost: () => world.engine.use((deployment) => resume(deployment, { skipLost: true })),
    /** Leaves the records' load in the outbox. */
    async failToLoad(records, ...faults) {
      doris.fail(...faults);
      await expect(world.send('rows', records)).rejects.toThrow('did not answer');
    },
  };
}

it('stores only the offsets of a full load, and reads it back after a crash', async () => {
  const { world, ids, failToLoad, restart } = await rig();
  await failToLoad(rows(1, 2, 3, 4, 5), 'drop');
  const stored = await world.engine.use(async ({ tasks }) =>
    (await tasks[0].head.load()).attachment(),
  );
  expect(decodeOutbox(stored).writes).toEqual({ sink: 'doris-rows', offsets: [[0, 5]] });
  await restart();
  await world.send('rows', rows(6));
  expect(ids()).toEqual([1, 2, 3, 4, 5, 6]);
});

it('loads the rows that were waiting first', async () => {
  const { world, ids } = await rig();
  await world.write('rows', rows(1));
  await world.engine.handle('from-rows', 0, await world.records('rows'));
  await world.write('rows', rows(2, 3, 4, 5));
  await world.engine.handle('from-rows', 0, await world.records('rows', 1));
  expect(ids()).toEqual([1, 2, 3, 4, 5]);
});

it('makes dead letters of rejected rows and unknown fields, which can be replayed', async () => {
  const { doris, world, ids } = await rig();
  await world.send('rows', [...rows(1), rejected(2), ...rows(3, 4)]);
  await world.send('rows', [...rows(5, 6, 7), { value: { id: 8, extra: 1 } }]);
  expect(ids()).toEqual([1, 3, 4, 5, 6, 7]);
  expect(await world.letters()).toMatchObject([
    { offset: 1, message: expect.stringContaining('column(q)') },
    { offset: 7, message: expect.stringContaining('no column "extra"') },
  ]);
  doris.createTable('shop.rows', { columns: { id: 'INT', q: 'BIGINT', extra: 'INT' } });
  await world.engine.use((deployment) => replay(deployment));
  await world.drain();
  expect(ids()).toEqual([2, 8]);
});

it.each([
  ['an envelope', { op: 'c', after: { id: 4 } }],
  ['a flattened change', { id: 4, __deleted: 'false' }],
  ['a payload', { schema: null, payload: { id: 4 } }],
  ['a row on several lines', raw('{\n\t"id": 4\n}')],
])('still unwraps %s among plain rows', async (_, value) => {
  const { world, ids } = await rig();
  await world.send('rows', [...rows(1, 2, 3), { value }]);
  expect(ids()).toEqual([1, 2, 3, 4]);
});

it('drops the repeats of an app that writes without transactions', async () => {
  const { world, ids } = await rig();
  const place = { topic: 'rows', partition: 0 };
  for (const numbers of [
    [1, 2, 3, 4],
    [3, 4, 5, 6],
  ]) {
    const writer = new BatchWriter();
    for (const id of numbers)
      writer.add(null, `{"id":${id}}`, world.now, [idHeader(idPrefix('app', place), id)]);
    await world.log.append([{ ...place, batches: writer.finish() }]);
    await world.drain();
  }
  expect(ids()).toEqual([1, 2, 3, 4, 5, 6]);
});

describe('a load that is cut short, and whose records then', () => {
  it('are compacted goes on with the others, and doubles none', async () => {
    const { world, ids, failToLoad } = await rig();
    const records = [...rows(1, 2, 3, 4, 5, 6, 7), rejected(8)];
    await failToLoad(records, 'ok', 'ok', 'ok', 'drop');
    expect(ids()).toEqual([1, 2, 3, 4]);
    const read = world.log.read.bind(world.log);
    world.log.read = async (...args) => {
      const page = await read(...args);
      return { ...page, records: page.records.filter(({ offset }) => ![0, 1, 5].includes(offset)) };
    };
    await world.drain();
    expect(ids()).toEqual([1, 2, 3, 4, 5, 7]);
    world.log.read = read;
    expect(await world.letters()).toMatchObject([{ offset: 7 }]);
  });

  it.each([
    [2, [3, 4, 5, 6]],
    [5, [6]],
  ])('expire up to %i stops, until told to go on without them', async (start, left) => {
    const { world, ids, failToLoad, skipLost } = await rig();
    await failToLoad(rows(1, 2, 3, 4), 'drop');
    await world.write('rows', rows(5, 6));
    world.log.truncateBefore('rows', 0, start);
    await world.drain();
    expect(await world.stops()).toMatchObject([{ code: 'INPUT_EXPIRED' }]);
    await world.engine.use((deployment) => resume(deployment));
    await world.drain();
    expect(ids()).toEqual([]);
    await skipLost();
    await world.drain();
    expect(ids()).toEqual(left);
  });

  it.each([2, 6])('give way to %i of a new topic stops, and takes none for them', async (count) => {
    const { world, ids, failToLoad, skipLost } = await rig();
    await failToLoad(rows(1, 2, 3, 4), 'drop');
    await world.recreate('rows');
    const others = Array.from({ length: count }, (_, place) => 10 + place);
    await world.send('rows', rows(...others));
    expect(await world.stops()).toMatchObject([{ code: 'TOPIC_RECREATED' }]);
    await skipLost();
    await world.drain();
    expect(ids()).toEqual(others);
  });
});
