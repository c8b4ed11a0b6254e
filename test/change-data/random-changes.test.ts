import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { crashAfter } from '../engine/world.js';
import {
  insert,
  intoCosmos,
  intoDoris,
  mirrored,
  move,
  pickerOf,
  remove,
  tombstone,
  UNCHANGED,
  update,
} from './changes.js';

const SEEDS = Array.from({ length: Number(process.env.CHANGE_SEEDS ?? 4) }, (_, at) => at + 1);
const NUMBERS = Array.from({ length: 12 }, (_, at) => at + 1);
const schema = z.object({
  id: z.number(),
  sku: z.string(),
  region: z.enum(['eu', 'us']),
  body: z.string(),
});

/** A table with a unique `sku`, whose changes say no more than a default replica identity does. */
function sourceTable(pick) {
  const rows = new Map();
  let lsn = 0;
  function next() {
    lsn++;
    const id = pick(...NUMBERS);
    const old = rows.get(id);
    const held = new Set([...rows.values()].map(({ sku }) => sku));
    const freeSku = pick(...[...NUMBERS, 0].map((n) => `K-${n}`).filter((sku) => !held.has(sku)));
    const fresh = { id, sku: freeSku, region: pick('eu', 'us'), body: `text ${lsn}` };
    const blank = { id, sku: pick('', null), region: pick('', 'eu'), body: '' };
    if (!old) return rows.set(id, fresh) && [insert(fresh)];
    const field = pick('id', 'id', 'sku', 'region', 'body', undefined);
    if (!field) return rows.delete(id) && [remove(blank), ...pick([], [tombstone(old)])];
    const row = { ...old, [field]: field === 'id' ? pick(...NUMBERS) : fresh[field] };
    if (field === 'id' && rows.has(row.id)) return [];
    rows.delete(id);
    rows.set(row.id, row);
    const sent = field === 'body' ? row : { ...row, body: UNCHANGED };
    return field === 'id' ? move(blank, sent, lsn) : [update(sent)];
  }
  return {
    rows: () => [...rows.values()],
    changes: (length) => Array.from({ length }, next).flat(),
  };
}

/** Feeds a world, whose tasks run in any order and may crash, and gives the source's last rows. */
async function feed(world, seed) {
  const pick = pickerOf(seed);
  const source = sourceTable(pick);
  const tasks = world.app.plan.stages.flatMap(({ name }) => [0, 1, 2].map((at) => [name, at]));
  for (let round = 0; round < 8; round++) {
    world.now += 1_000;
    await world.write('rows', source.changes(pick(1, 10, 60)));
    for (let turn = pick(0, 3, 9); turn > 0; turn--) {
      const engine = pick(world.engine, world.start(crashAfter(pick(1, 2, 3))));
      await engine.pull(...pick(...tasks)).catch((error) => expect(error.code).toBe('DOWN'));
    }
  }
  await world.drain(world.start());
  expect(await world.letters()).toEqual([]);
  return bySku(source.rows());
}

const bySku = (rows) =>
  rows
    .map(({ id, _originalId = id, ...row }) => ({ ...row, id: Number(_originalId) }))
    .sort((a, b) => a.sku.localeCompare(b.sku));

describe.each(SEEDS)('random changes of seed %i', (seed) => {
  const options = { partitions: 3, tuning: { batch: { records: seed % 2 ? 7 : 500, bytes: 1e6 } } };

  it.each([
    ["the record's key", {}],
    ['id', { key: ({ id }) => id }],
    ['sku', { key: ({ sku }) => sku }],
    ['sku, with history', { key: ({ sku }) => sku, history: '1h' }],
  ])('leave a table keyed by %s equal to its source', async (_, declared) => {
    const { world, values } = await mirrored({ schema, ...declared }, options);
    const source = await feed(world, seed);
    expect(bySku(await values())).toEqual(source);
    expect(bySku(await world.sink('copies'))).toMatchObject(source);
    await world.rebuild();
    expect(bySku(await values())).toEqual(source);
  });

  it('leave the sinks of connector files equal to it', async () => {
    const columns = { id: 'INT', sku: 'STRING NOT NULL', region: 'STRING', body: 'STRING' };
    for (const { world, rows } of [
      await intoDoris(columns, {}, options),
      await intoCosmos('/region', {}, options),
    ]) {
      const source = await feed(world, seed);
      expect(bySku(rows())).toEqual(source);
    }
  });
});
