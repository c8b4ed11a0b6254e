import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import {
  app,
  avg,
  cosmosContainer,
  count,
  fold,
  pipeline,
  session,
  sum,
  topic,
  tumbling,
} from '../../shared/index.js';
import { START, World } from './world.js';

const users = topic('users', z.object({ city: z.string(), age: z.number() }));
const cities = topic('cities', z.string());
const clicks = topic('clicks', z.number());
const out = topic('out', z.any());
const copy = (options = {}) =>
  cosmosContainer({ database: 'db', container: 'copy', partitionKey: '/id', ...options });

const appOf = (build) => app('shop', [pipeline('all', (p) => void build(p))]);
const user = (key, age, city = 'oslo') => ({ key, value: { city, age } });
const gone = (key) => ({ key, value: null });

/** What a topic's reader sees: `+key` for a row, `-key` for a tombstone. */
const changesIn = async (world: World) =>
  (await world.read('out'))
    .map(({ key, value }) => `${value === null ? '-' : '+'}${key}`)
    .join(' ');

/** Each way to read a table, and how to ask it for the keys that it holds. */
const READERS = {
  'a topic': [(table) => table.to(out), keysInTopic],
  'a throttle': [(table) => table.throttle(0).to(out), keysInTopic],
  'a sink': [
    (table) => table.into(copy()),
    async (world) => (await world.sink('copy')).map(({ id }) => id),
  ],
  'a count': [
    (table) => table.groupBy('each', (_, { key }) => key).aggregate('n', count()),
    async (world) => (await world.rows('n')).flatMap(({ key, value }) => Array(value).fill(key)),
  ],
  'a join': [
    (table, p) => table.join('j', p.table(cities), { type: 'left', with: (row) => row }).to(out),
    keysInTopic,
  ],
  'a foreign-key join': [
    (table, p) =>
      table
        .join('j', p.table(cities), { type: 'left', on: () => 'oslo', with: (row) => row })
        .to(out),
    keysInTopic,
  ],
};

async function keysInTopic(world: World) {
  const last = new Map((await world.read('out')).map(({ key, value }) => [key, value]));
  return [...last].flatMap(([key, value]) => (value === null ? [] : [key]));
}

const isAdult = ({ age }) => age >= 18;
const VIEWS = {
  filter: (table, test) => table.filter(test),
  'map to null': (table, test) => table.map((row) => (test(row) ? row : null)),
  'map that throws': (table, test) =>
    table.map((row) => {
      if (!test(row)) throw new Error('Too young');
      return row;
    }),
};

describe.each(Object.entries(READERS))('%s', (_, [read, keysOf]) => {
  const reading = (view) => appOf((p) => read(view(p.table(users)), p));
  const keys = async (world) => (await keysOf(world)).sort().join('');

  it.each(Object.entries(VIEWS))('loses its rows through a %s that is added', async (_, view) => {
    const world = await World.of(
      reading((table) => table),
      { partitions: 2 },
    );
    await world.send('users', [user('a', 9), user('b', 9), user('c', 9), user('d', 30)]);
    await world.deploy(reading((table) => view(table, isAdult)));
    await world.send('users', [gone('a'), user('b', 10), user('e', 9)]);
    expect(await keys(world)).toBe('cd');
  });

  it('follows a filter that is edited, removed and put back', async () => {
    const over = (least) => reading((table) => table.filter(({ age }) => age >= least));
    const world = await World.of(over(18));
    await world.send('users', [user('a', 20), user('b', 9), user('c', 9), user('d', 40)]);
    expect(await keys(world)).toBe('ad');
    await world.deploy(over(30));
    await world.send('users', [gone('a')]);
    expect(await keys(world)).toBe('d');
    await world.deploy(reading((table) => table));
    await world.send('users', [user('b', 10), gone('c')]);
    expect(await keys(world)).toBe('bd');
    await world.deploy(over(18));
    await world.send('users', [gone('b')]);
    expect(await keys(world)).toBe('d');
  });

  it('follows a filter that reads the clock', async () => {
    const world = await World.of(
      reading((table) => table.filter(({ age: until }) => until > world.now)),
    );
    await world.send('users', [user('a', START + 5), user('b', START + 5), user('c', START + 1e9)]);
    expect(await keys(world)).toBe('abc');
    world.now += 60_000;
    await world.send('users', [gone('a'), user('b', START + 6)]);
    expect(await keys(world)).toBe('c');
  });
});

describe('a topic', () => {
  it.each([
    ['a filter', (table) => table.filter(isAdult)],
    ['a filter and a throttle', (table) => table.filter(isAdult).throttle(0)],
    ['a throttle and a filter', (table) => table.throttle(0).filter(isAdult)],
    [
      'a filter and a join',
      (table, p) =>
        table.filter(isAdult).join('j', p.table(cities), { type: 'left', with: (row) => row }),
    ],
  ])('behind %s gets one tombstone for each row that it had, and no other', async (_, view) => {
    const world = await World.of(appOf((p) => view(p.table(users), p).to(out)));
    for (const change of [
      user('a', 9),
      user('a', 10),
      user('a', 18),
      user('a', 9),
      user('a', 8),
      gone('a'),
    ]) {
      await world.send('users', [change]);
      await world.deploy(world.app);
    }
    expect(await changesIn(world)).toBe('+a -a');
  });

  it('gets no tombstone for a row that only the filter of today would have passed', async () => {
    const world = await World.of(appOf((p) => p.table(users).filter(isAdult).to(out)));
    await world.send('users', [user('a', 9)]);
    await world.deploy(appOf((p) => p.table(users).to(out)));
    await world.send('users', [gone('a')]);
    expect(await changesIn(world)).toBe('');
  });

  it('can be taken away from a filtered table with no rebuild', async () => {
    const world = await World.of(appOf((p) => p.table(users).filter(isAdult).to(out)));
    await world.send('users', [user('a', 9)]);
    await world.deploy(appOf((p) => p.table(users)));
    await world.send('users', [user('a', 10)]);
    expect(await world.store('users')).toEqual({ a: { city: 'oslo', age: 10 } });
  });

  it("keeps a row's key, whatever its own key function says", async () => {
    const keyedBy = (key) => appOf((p) => p.table(users).to(topic('out', z.any(), { key })));
    const world = await World.of(keyedBy(({ city }) => city));
    await world.send('users', [user('a', 9)]);
    await world.deploy(keyedBy(({ age }) => age));
    await world.send('users', [gone('a')]);
    expect((await world.records('out')).map(({ key }) => String(key))).toEqual(['a', 'a']);
  });
});

it('keeps the rows of two views of a table in one sink, when the two change places', async () => {
  const writing = (...prefixes: string[]) =>
    appOf((p) => {
      for (const prefix of prefixes)
        p.table(users).into(copy({ id: (_, { key }) => prefix + key }));
    });
  const world = await World.of(writing('x', 'y'));
  await world.send('users', [user('a', 1), user('b', 1)]);
  await world.deploy(writing('y', 'x'));
  await world.send('users', [user('a', 2), user('b', 2)]);
  const rows = (await world.sink('copy')).map(({ id, age }) => id + age);
  expect(rows.sort()).toEqual(['xa2', 'xb2', 'ya2', 'yb2']);
});

describe('a callback that is edited', () => {
  /** Runs the first changes under the code for 1, and the second under that for 2. */
  async function across(build, first, second, to = 'users') {
    const world = await World.of(appOf((p) => build(p, 1)));
    await world.send(to, first);
    await world.deploy(appOf((p) => build(p, 2)));
    await world.send(to, second);
    return world;
  }

  it.each(['latest', 'each'])('leaves nothing behind in sums that emit %s', async (emit) => {
    const world = await across(
      (p, edit) => {
        const weighted = ({ age }) => age * edit;
        const ages = fold({
          initial: () => 0,
          add: (n, { age }) => n + age,
          subtract: (n, { age }) => n - age,
        });
        const grouped = p.table(users).groupBy('g', ({ city }) => city);
        grouped.aggregate('sum', sum(weighted), { emit });
        grouped.aggregate('all', { n: count(), mean: avg(weighted), ages }, { emit });
      },
      [user('a', 10), user('b', 20), user('c', 1)],
      [gone('a'), user('b', 30)],
    );
    expect(await world.store('sum')).toEqual({ oslo: 61 });
    expect(await world.store('all')).toEqual({ oslo: { n: 2, mean: 30.5, ages: 31 } });
  });

  it('takes a row from the group that it was in, with the value that it had there', async () => {
    const world = await across(
      (p, edit) =>
        p
          .table(users)
          .map(({ age }) => age * edit)
          .groupBy('g', () => `g${edit}`)
          .aggregate(
            'sum',
            sum((n) => n),
          ),
      [user('a', 10), user('b', 20)],
      [user('a', 10)],
    );
    expect(await world.store('sum')).toEqual({ g1: 20, g2: 20 });
  });

  it.each(['latest', 'each'])(
    'leaves nothing in a fold whose rows have gone (%s)',
    async (emit) => {
      const folding = (factor: number) =>
        appOf((p) => {
          const years = fold({
            initial: () => 0,
            add: (n, { age }) => n + age * factor,
            subtract: (n, { age }) => n - age * factor,
          });
          const cities = p.table(users).groupBy('city', ({ city }) => city);
          cities.aggregate('alone', years, { emit });
          cities.aggregate('field', { years, n: count() }, { emit });
        });
      const world = await World.of(folding(1));
      await world.send('users', [user('a', 1), user('b', 2), user('c', 3, 'rome')]);
      await world.deploy(folding(100));
      await world.send('users', [gone('a'), gone('b'), user('c', 4, 'rome')]);
      expect(await world.store('alone')).toEqual({ oslo: 0, rome: 400 });
      expect(await world.store('field')).toEqual({
        oslo: { years: 0, n: 0 },
        rome: { years: 400, n: 1 },
      });
    },
  );

  it('takes nothing from an aggregate that never had the row', async () => {
    const world = await across(
      (p, edit) => {
        const grouped = p.table(users).groupBy('g', ({ city }) => city);
        grouped.aggregate(
          'sum',
          sum(({ age }) => (age < 0 && edit === 1 ? Number.NaN : age)),
        );
        if (edit === 2) grouped.aggregate('n', count());
      },
      [user('a', 10), user('b', -5), user('c', 1)],
      [gone('a'), gone('b'), user('d', 2)],
    );
    expect([await world.store('sum'), await world.store('n')]).toEqual([{ oslo: 3 }, { oslo: 1 }]);
    expect(await world.letters()).toHaveLength(1);
  });

  it("deletes the document that a sink's id and partition key gave then", async () => {
    const world = await across(
      (p, edit) =>
        p
          .table(users)
          .map((row) => ({ ...row, zone: `z${edit}` }))
          .into(copy({ partitionKey: '/zone', id: (_, { key }) => `${key}${edit}` })),
      [user('a', 1), user('b', 1)],
      [gone('a'), user('b', 2)],
    );
    expect(await world.sink('copy')).toMatchObject([{ id: 'b2', zone: 'z2' }]);
  });

  it.each([undefined, () => 'a'])("deletes what a join's `with` gave then", async (on) => {
    const world = await across(
      (p, edit) =>
        p
          .table(users)
          .join('j', p.table(cities), {
            on,
            type: 'left',
            with: (row) => (edit === 1 ? row : null),
          })
          .to(out),
      [user('a', 1), user('b', 1)],
      [gone('a'), user('b', 2), user('b', 3)],
    );
    expect(await changesIn(world)).toBe('+a +b -a -b');
  });

  it('stops watching the row that `on` named then', async () => {
    const world = await across(
      (p, edit) =>
        p
          .table(users)
          .join('j', p.table(cities), { on: () => `c${edit}`, with: (_, name) => name }),
      [user('a', 1)],
      [user('a', 2)],
    );
    await world.send('cities', [{ key: 'c2', value: 'new' }]);
    await world.send('cities', [{ key: 'c1', value: 'old' }]);
    expect(await world.store('j')).toEqual({ a: 'new' });
  });

  it('does not make `once` fire again', async () => {
    const world = await across(
      (p, edit) =>
        p
          .table(users)
          .once(({ age }) => age === edit)
          .to(out),
      [user('a', 1)],
      [user('a', 2), user('b', 2)],
    );
    expect(await changesIn(world)).toBe('+a +b');
  });

  it('is what `enrich` sees a stored row through', async () => {
    const code = (least) =>
      appOf((p) =>
        p
          .stream(clicks)
          .enrich(
            p.table(users).filter(({ age }) => age >= least),
            { with: (n) => n },
          )
          .to(out),
      );
    const world = await World.of(code(18));
    await world.send('users', [user('a', 9)]);
    await world.send('clicks', [{ key: 'a', value: 1 }]);
    await world.deploy(code(5));
    await world.send('clicks', [{ key: 'a', value: 2 }]);
    expect(await world.values('out')).toEqual([2]);
  });

  const click = (key, seconds) => ({ key, value: 1, time: START - 3_600_000 + seconds * 1000 });
  const counts = (windows, options?) => (p, edit) => {
    const grouped = p.stream(clicks).groupBy('g');
    (windows ? grouped.window(windows) : grouped)
      .aggregate('n', count(), options)
      .filter(() => edit === 1)
      .to(out);
  };

  it.each([
    ['a window', counts(tumbling({ size: '1m', grace: 0 })), [click('a', 2)]],
    ['a session that grows', counts(session({ gap: '1m', grace: 0 })), [click('a', 2)]],
    ['a row past its ttl', counts(undefined, { ttl: '1m' }), [click('b', 100)]],
  ])('does not keep the delete of %s from its topic', async (_, build, second) => {
    const world = await across(build, [click('a', 1)], second, 'clicks');
    await world.send('clicks', second);
    expect(await changesIn(world)).toBe('+a -a');
  });
});
