import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { finish } from '../../shared/engine/control/drain.js';
import { replay } from '../../shared/engine/control/replay.js';
import { app, pipeline, topic } from '../../shared/index.js';
import { START, World } from './world.js';

const Before = z.object({ cents: z.number().transform((euros) => euros * 100) });
const After = Before.extend({ active: z.boolean().default(true) });
const Stricter = Before.extend({ active: z.boolean() });
const CURRENT = { cents: 200, active: true };

const orders = topic('orders', z.number());
const out = topic('out', z.any());
const ann = (time = START) => ({ key: 'ann', value: { cents: 2 }, time });
const order = (key = 'ann', time = START) => ({ key, value: 1, time });

const appOf = (build, schema) =>
  app('shop', [pipeline('all', (p) => void build(p, topic('users', schema)))]);

/** Stores Ann under the first schema, and deploys another. */
async function upgraded(build, schema = After, users = [ann()]) {
  const world = await World.of(appOf(build, Before));
  await world.send('users', users);
  await world.deploy(appOf(build, schema));
  return world;
}

async function end(world: World) {
  await world.engine.use(finish);
  await world.drain();
}

const theUser = (_, user) => user;
const enriching = (tableOf) => (p, users) =>
  p.stream(orders).enrich(tableOf(p, users), { with: theUser }).to(out);
const plainly = enriching((p, users) => p.table(users));
const joining = (p, users) => p.table(orders).join('j', p.table(users), { with: theUser }).to(out);

describe('a value that was stored before its schema gained a default', () => {
  it.each([
    ['enrich', plainly],
    [
      'a filter under enrich',
      enriching((p, users) => p.table(users).filter((user) => user.active)),
    ],
    [
      'toTable',
      enriching((p, users) =>
        p
          .stream(users)
          .filter(() => true)
          .toTable('latest'),
      ),
    ],
    ['the right of a join', joining],
    [
      'the left of a join',
      (p, users) =>
        p
          .table(users)
          .join('j', p.table(orders), { with: (user) => user })
          .to(out),
    ],
    [
      'the right of a foreign-key join',
      (p, users) =>
        p
          .table(orders)
          .join('j', p.table(users), { on: () => 'ann', with: theUser })
          .to(out),
    ],
    [
      'the left of a foreign-key join',
      (p, users) =>
        p
          .table(users)
          .join('j', p.table(orders), { on: () => 'ann', with: (user) => user })
          .to(out),
    ],
    [
      'a stream join',
      (p, users) =>
        p
          .stream(orders)
          .join('j', p.stream(users), { within: '1m', grace: 0, with: theUser })
          .to(out),
    ],
    ['a throttle', (p, users) => [p.stream(orders), p.table(users).throttle('1m').to(out)]],
    [
      "an enrichment's grace",
      (p, users) =>
        p
          .stream(users)
          .enrich(p.table(orders), { grace: '1m', with: (user) => user })
          .to(out),
    ],
  ])('has it in %s', async (_, build) => {
    const world = await upgraded(build);
    await world.send('orders', [order()]);
    await end(world);
    expect([await world.values('out'), await world.letters()]).toEqual([[CURRENT], []]);
  });

  it('has it in an earlier version', async () => {
    const build = enriching((p, users) => p.table(users, { history: '1d' }));
    const world = await upgraded(build, After, [ann(START - 9), { ...ann(), value: { cents: 5 } }]);
    await world.send('orders', [order('ann', START - 5)]);
    expect(await world.values('out')).toEqual([CURRENT]);
  });

  it('has it in queries of the table, and of a join', async () => {
    const world = await World.of(appOf(joining, Before));
    await world.send('users', [ann()]);
    await world.send('orders', [order()]);
    await world.deploy(appOf(joining, After));
    expect([await world.store('users'), await world.store('j')]).toEqual([
      { ann: CURRENT },
      { ann: CURRENT },
    ]);
  });

  it('has it if it was on its way to the table', async () => {
    const build = (p, users) => p.table(users).to(out);
    const world = await World.of(appOf(build, Before));
    await world.write('users', [ann()]);
    await world.engine.pull('load-users', 0);
    await world.engine.settle();
    await world.deploy(appOf(build, After));
    await world.drain();
    expect(await world.values('out')).toEqual([CURRENT]);
  });

  it('stays as a map made it', async () => {
    const world = await upgraded((p, users) =>
      p
        .table(orders)
        .join(
          'j',
          p.table(users).map(({ cents }) => cents),
          { with: theUser },
        )
        .to(out),
    );
    await world.send('orders', [order()]);
    expect(await world.values('out')).toEqual([200]);
  });
});

describe('a stored row that the new schema refuses', () => {
  const message = expect.stringMatching(/stored value from "users".* active: .* default/);

  it.each([
    ['an enrichment', plainly],
    ['a join', joining],
  ])(
    'makes a dead letter in %s, which a replay mends once the schema takes it',
    async (_, build) => {
      const world = await upgraded(build, Stricter);
      await world.send('users', [{ key: 'bob', value: { cents: 1, active: false } }]);
      await world.send('orders', [order('ann'), order('bob')]);
      expect(await world.letters()).toMatchObject([{ reason: 'invalid', message }]);
      await world.deploy(appOf(build, After));
      await world.engine.use((deployment) => replay(deployment));
      await world.drain();
      expect(await world.values('out')).toEqual([{ cents: 100, active: false }, CURRENT]);
    },
  );

  it('fails a query that reaches it, by its key, until it is written again', async () => {
    const world = await upgraded(plainly, Stricter);
    await expect(world.store('users')).rejects.toMatchObject({
      code: 'UNREADABLE_ROW',
      message: expect.stringContaining('"ann" of "users"'),
    });
    await world.send('users', [{ key: 'ann', value: { cents: 2, active: true } }]);
    expect(await world.store('users')).toEqual({ ann: CURRENT });
  });

  it('can still be deleted, downstream too', async () => {
    const world = await upgraded((p, users) => p.table(users).to(out), Stricter);
    await world.send('users', [{ key: 'ann', value: null }]);
    expect([await world.values('out'), await world.letters()]).toEqual([
      [{ cents: 200 }, null],
      [],
    ]);
  });
});

describe('a transform that is added', () => {
  const Twice = z.object({ cents: Before.shape.cents.transform((cents) => [cents]) });
  const pairing = (p, users) =>
    p.stream(orders).join('j', p.stream(users), { within: '1m', grace: 0, with: theUser }).to(out);

  it.each([plainly, joining, pairing])('is refused until a rebuild (%#)', async (build) => {
    const world = await upgraded(build, Twice);
    await expect(world.drain()).rejects.toThrow('the new transform of "users.cents"');
    await world.rebuild();
    await world.send('orders', [order()]);
    expect(await world.values('out')).toEqual([{ cents: [200] }]);
  });

  it('is refused for a field that was dropped in between', async () => {
    const world = await upgraded(plainly, z.object({ name: z.string().optional() }));
    await world.drain();
    await world.deploy(appOf(plainly, Twice));
    await expect(world.drain()).rejects.toThrow('"users.cents"');
  });
});
