import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { app, pipeline, topic } from '../../shared/index.js';
import { World } from './world.js';

const [one, many, out] = ['one', 'many', 'out'].map((name) => topic(name, z.any()));
const noting = (each, shared) => {
  shared.seen.push(each.name);
  return shared;
};
const flipped = (shared, each) => noting(each, shared);
const window = { within: '1m', grace: 0 };
const cached = { seen: [] };
const cyclic = { seen: [], parts: [] };
cyclic.parts.push(cyclic);

const JOINS = {
  'a stream join': (p) => p.stream(many).join('j', p.stream(one), { ...window, with: noting }),
  'a stream join from the other side': (p) =>
    p.stream(one).join('j', p.stream(many), { ...window, with: flipped }),
  'a table join': (p) => p.table(many).join('j', p.table(one), { with: noting }),
  'a foreign-key join': (p) =>
    p.table(many).join('j', p.table(one), { on: () => 'k', with: noting }),
  lookup: (p) => p.stream(many).lookup(async () => [cached], { on: () => 'k', with: noting }),
  'a lookup of a value that holds itself': (p) =>
    p
      .stream(many)
      .lookup(async () => [cyclic], { on: () => 'k', with: noting })
      .map(({ seen }) => ({ seen })),
};

async function started(build) {
  const world = await World.of(
    app('shop', [pipeline('p', (p) => [p.table(one), build(p).to(out)])]),
  );
  const sendMany = (...names: string[]) =>
    world.send(
      'many',
      names.map((name) => ({ key: 'k', value: { name } })),
    );
  const sendOne = () => world.send('one', [{ key: 'k', value: { seen: [] } }]);
  const seen = async () => (await world.values('out')).map((value) => value.seen.join(''));
  return { world, sendMany, sendOne, seen };
}

describe('a `with` that changes its argument changes no other result', () => {
  it.each(Object.entries(JOINS))('of %s', async (_, build) => {
    const { sendMany, sendOne, seen } = await started(build);
    await sendOne();
    await sendMany('a', 'b');
    await sendMany('c');
    expect((await seen()).join(' ')).toMatch(/^(a )?b c$/);
  });

  it('of a record that arrives after its matches', async () => {
    const { sendMany, sendOne, seen } = await started(JOINS['a stream join']);
    await sendMany('a', 'b');
    await sendOne();
    expect(await seen()).toEqual(['a', 'b']);
  });
});

it("a table's map under enrich changes no cached row", async () => {
  const { sendMany, sendOne, seen } = await started((p) =>
    p.stream(many).enrich(
      p.table(one).map((row) => noting({ name: 'x' }, row)),
      { with: (_, row) => row },
    ),
  );
  await sendOne();
  await sendMany('a');
  await sendMany('b');
  expect(await seen()).toEqual(['x', 'x']);
});

it.each(['default', 'catch'])("a schema's %s is not shared between records", async (way) => {
  const notes = z.object({ seen: z.array(z.string()) })[way]({ seen: [] });
  const noted = topic('many', z.object({ name: z.string(), notes }));
  const { sendMany, seen } = await started((p) =>
    p.stream(noted).map((each) => noting(each, each.notes)),
  );
  await sendMany('a', 'b');
  expect(await seen()).toEqual(['a', 'b']);
});

it("enrich refuses a change to the table's own row", async () => {
  const { world, sendMany, sendOne, seen } = await started((p) =>
    p.stream(many).enrich(p.table(one), { with: noting }),
  );
  await sendOne();
  await sendMany('a', 'b');
  expect(await seen()).toEqual([]);
  expect(await world.letters()).toMatchObject([{ reason: 'threw' }, { reason: 'threw' }]);
});
