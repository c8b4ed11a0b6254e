import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { openEmbedded } from '../../shared/adapters/embedded/lmdb.js';
import { count, sum } from '../../shared/index.js';
import { begin, carryOn, fixtureApp, OPTIONS } from './fixtures/format-1/scenario.js';
import { tablesApp, User, user } from './fixtures/format-1/tables.js';
import { restore } from './fixtures/snapshot.js';
import { World } from './world.js';

const stored = (name: string) =>
  gunzipSync(readFileSync(new URL(`fixtures/format-1/${name}.gz`, import.meta.url)));

async function expectRightResult(world: World, transactions: boolean) {
  const result = await carryOn(world);
  expect(result.replayed).toEqual(['replayed', 'replayed', 'replayed']);
  expect(result.letters).toEqual([]);
  expect(result.facts).toHaveLength(12);
  expect(await world.store('running')).toEqual({
    ann: 1 + 13 + 1 + 7 + 9 + 2,
    bob: 2 + 4 + 6 + 8 + 10 + 12,
  });
  expect(await world.store('residents')).toEqual({ oslo: 1, rome: 1 });
  expect(await world.store('homes')).toEqual({ ann: 'Norway', bob: 'Italy' });
  const fresh = new World({ ...OPTIONS, transactions });
  await begin(fresh);
  expect(result).toEqual(await carryOn(fresh));
}

describe('what format 1 stored', () => {
  it('covers every kind of store', () => {
    expect(new Set(fixtureApp(true).plan.stores.map(({ kind }) => kind))).toEqual(
      new Set(
        'aggregate deduplicate foreignMatch foreignResult hold once process recordKeys regroup sinkBuffer sinkRows streamJoin subscribe table tableJoin throttle'.split(
          ' ',
        ),
      ),
    );
  });

  it('is opened from documents and topics, and leads to the right result', async () => {
    const world = new World({ ...OPTIONS, transactions: false });
    await world.deploy(fixtureApp(false));
    await restore(world, JSON.parse(stored('stored.json').toString()));
    await expectRightResult(world, false);
  });

  it('is opened from a data folder, and leads to the right result', async () => {
    const dir = mkdtempSync(join(tmpdir(), 'headrace-format-'));
    writeFileSync(join(dir, 'data.mdb'), stored('data.mdb'));
    const folder = await openEmbedded(dir);
    onTestFinished(async () => {
      await folder.close();
      rmSync(dir, { recursive: true });
    });
    await expectRightResult(new World({ ...OPTIONS, folder }), true);
  });
});

describe('a table that format 1 stored', () => {
  async function upgraded(...code: Parameters<typeof tablesApp>) {
    const world = new World({ transactions: false });
    await world.deploy(tablesApp(...code));
    await restore(world, JSON.parse(stored('tables.json').toString()));
    await world.drain();
    return world;
  }

  async function keysIn(world: World, topic: string) {
    const last = new Map((await world.read(topic)).map(({ key, value }) => [key, value]));
    return [...last].flatMap(([key, value]) => (value === null ? [] : [key])).sort();
  }

  it('loses its rows downstream through a filter that they no longer pass', async () => {
    const world = await upgraded(({ age }) => age >= 18);
    const gone = ['ann', 'baby'].map((key) => ({ key, value: null }));
    await world.send('users', [...gone, user('bob', 10), user('di', 41)]);
    expect([
      await keysIn(world, 'copied'),
      await keysIn(world, 'throttled'),
      (await world.sink('stats')).map(({ id }) => id),
      Object.keys(await world.store('homes')),
    ]).toEqual(Array(4).fill(['cy', 'di']));
    expect(await world.store('totals')).toEqual({ all: { n: 2, years: 71 } });
    expect(await world.letters()).toEqual([]);
  });

  it('counts a row that the filter had left out, once it passes', async () => {
    const world = await upgraded(() => true);
    await world.send('users', [user('baby', 1)]);
    expect(await world.store('totals')).toEqual({ all: { n: 5, years: 89 } });
    expect(await keysIn(world, 'throttled')).toContain('baby');
  });

  it('takes no row from an aggregate that was added to its grouping later', async () => {
    const world = await upgraded(() => true, User, { n: count(), years: sum(({ age }) => age) });
    await world.send('users', [{ key: 'ann', value: null }, user('bob', 3)]);
    expect(await world.store('added')).toEqual({ all: { n: 1, years: 3 } });
    expect(await world.store('totals')).toEqual({ all: { n: 3, years: 73 } });
  });

  it('gains the defaults of a new schema', async () => {
    const schema = User.extend({ active: z.boolean().default(true) });
    const world = await upgraded(({ active }) => active, schema);
    await world.send('orders', [{ key: 'ann', value: 1 }]);
    const ann = { age: 9, active: true };
    expect(await world.values('enriched')).toEqual([ann]);
    expect([await world.store('users'), await world.store('homes')]).toMatchObject([
      { ann },
      { ann },
    ]);
  });
});
