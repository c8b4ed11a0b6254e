import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { withSecretsAsSettings } from '../../shared/connect/secrets.js';
import { app, cosmosContainer, count, dorisTable, pipeline, topic } from '../../shared/index.js';
import { containerNamed } from '../../shared/plan/find.js';
import { Config } from '../../shared/provision/project.js';
import { resourcesOf } from '../../shared/provision/resources.js';
import { World } from '../engine/world.js';

const row = z.object({ from: z.string() });
const [left, right] = [topic('left', row), topic('right', row)];
const container = (place: string) => {
  const [database, name] = place.split('/');
  return cosmosContainer({ database, container: name, partitionKey: '/id' });
};
const table = (place: string) => {
  const [database, name] = place.split('/');
  return dorisTable({ database, table: name });
};
const writers = {
  'a stream': (p, source, sink) => p.stream(source).into(sink),
  'a mapped stream': (p, source, sink) =>
    p
      .stream(source)
      .map((value) => value)
      .into(sink),
  'a table': (p, source, sink) => p.table(source).into(sink),
};
const twoSinks = (write, first, second) =>
  app('shop', [
    pipeline('one', (p) => write(p, left, first)),
    pipeline('two', (p) => write(p, right, second)),
  ]);
const send = async (world: World, ...topics: string[]) => {
  for (const name of topics) await world.send(name, [{ key: 'k', value: { from: name } }]);
};

describe.each([
  ['shop-eu/orders', 'shop/eu-orders'],
  ['shop/Orders', 'shop/orders'],
  ['shop/a.b', 'shop/a_b'],
  ['shop/注文', 'shop/顧客'],
])('the sinks %s and %s', (first, second) => {
  for (const [kind, sinkAt] of Object.entries({ container, table })) {
    it.each(Object.keys(writers))(`each get their own rows, as a ${kind} of %s`, async (writer) => {
      const world = await World.of(twoSinks(writers[writer], sinkAt(first), sinkAt(second)));
      await send(world, 'left', 'right');
      expect(await world.sink(first)).toMatchObject([{ from: 'left' }]);
      expect(await world.sink(second)).toMatchObject([{ from: 'right' }]);
    });
  }
});

describe.each(Object.keys(writers))('two sinks with like names, each of %s,', (writer) => {
  const [EU, SHOP] = ['shop-eu/orders', 'shop/eu-orders'];
  const sources = { [EU]: left, [SHOP]: right };
  const writing = (...places: string[]) =>
    app('shop', [
      pipeline('p', (p) => {
        for (const place of places) writers[writer](p, sources[place], container(place));
      }),
    ]);
  const originsIn = async (world: World, place: string) => [
    ...new Set((await world.sink(place)).map(({ from }) => from)),
  ];

  it('have the same names in any order, and alone the name that stored data has', () => {
    const namesIn = ({ plan }) => ({
      sinks: Object.fromEntries(plan.sinks.map(({ name, target }) => [target.address.name, name])),
      others: [...plan.stages, ...plan.stores].map(({ name }) => name).sort(),
    });
    expect(namesIn(writing(EU, SHOP))).toEqual(namesIn(writing(SHOP, EU)));
    expect(namesIn(writing(EU)).sinks).toEqual({ orders: 'cosmos-shop-eu-orders' });
  });

  it.each([
    ['swapped', [EU, SHOP], [SHOP, EU]],
    ['added above', [EU], [SHOP, EU]],
    ['added below', [EU], [EU, SHOP]],
    ['parted', [EU, SHOP], [SHOP]],
  ])('keep to their own rows when they are %s', async (edit, before, after) => {
    const topicsOf = (places) => places.map((place) => sources[place].name);
    const world = await World.of(writing(...before));
    await send(world, ...topicsOf(before));
    await world.deploy(writing(...after));
    if (edit !== 'swapped' && writer !== 'a stream') {
      await expect(world.drain()).rejects.toThrow('a sink or topic with a like name');
      await world.rebuild();
    }
    for (const name of topicsOf(after))
      await world.send(name, [{ key: 'new', value: { from: name } }]);
    expect(await world.stops()).toEqual([]);
    expect(await originsIn(world, EU)).toEqual(['left']);
    expect(await originsIn(world, SHOP)).toEqual(['right']);
    for (const place of after)
      expect(await world.sink(place)).toHaveLength(before.includes(place) ? 2 : 1);
  });
});

describe('a stream with a sink', () => {
  const writing = (...wiring) =>
    app('shop', [
      pipeline('p', (p) => {
        for (const [source, place] of wiring) p.stream(source).into(container(place));
      }),
    ]);
  const [eu, shop] = [
    [left, 'shop-eu/orders'],
    [right, 'shop/eu-orders'],
  ];

  it('delivers an outbox that names no place, after a like name has come', async () => {
    const { plan } = writing(eu);
    // A connector's outboxes name none, like those of 0.1.0.
    const world = await World.of({ name: 'shop', plan: { ...plan, connector: {} } });
    await send(world, 'left');
    await world.deploy(writing(shop, eu));
    await send(world, 'left', 'right');
    expect(await world.sink('shop-eu/orders')).toMatchObject([{ from: 'left' }, { from: 'left' }]);
    expect(await world.sink('shop/eu-orders')).toMatchObject([{ from: 'right' }]);
  });

  it('does not start over when a topic with a like name comes', async () => {
    const world = await World.of(writing(eu));
    await world.deploy(writing([topic('Left', row), 'a/b'], eu));
    await expect(world.drain()).rejects.toThrow('"p-from-left" has a new name');
  });
});

it("sets a topic's stage apart from a step's, whichever comes first", () => {
  const stepping = pipeline('a', (p) => p.stream(left).groupBy('b-from-c').aggregate('n', count()));
  const reading = pipeline('a-b', (p) => p.stream(topic('c', row)).to(right));
  const stagesOf = (...all) => app('shop', all).plan.stages.map(({ name }) => name);
  expect(stagesOf(reading, stepping).sort()).toEqual(stagesOf(stepping, reading).sort());
});

it('gives two declarations of one container one sink', () => {
  const { plan } = twoSinks(writers['a stream'], container('a/b'), container('a/b'));
  expect(plan.sinks.map(({ name }) => name)).toEqual(['cosmos-a-b']);
});

it.each([
  ['a-b', 'c', 'a', 'b-c'],
  ['a', 'b-from-c', 'a-from-b', 'c'],
])('keeps the records of %s on %s apart from those of %s on %s', async (p1, t1, p2, t2) => {
  const all = container('shop/all');
  const both = [
    pipeline(p1, (p) => p.stream(topic(t1, row)).into(all)),
    pipeline(p2, (p) => p.stream(topic(t2, row)).into(all)),
  ];
  const world = await World.of(app('shop', both));
  await send(world, t1, t2);
  const rows = await world.sink('all');
  expect(rows).toHaveLength(2);
  await world.deploy(app('shop', both.toReversed()));
  await world.rebuild();
  expect(await world.sink('all')).toMatchObject(rows.map(({ id, from }) => ({ id, from })));
});

it('keeps the second writer in "a" apart from the pipeline "a.2"', async () => {
  const all = container('shop/all');
  const world = await World.of(
    app('shop', [
      pipeline('a', (p) => [p.stream(left).into(all), p.stream(left).into(all)]),
      pipeline('a.2', (p) => p.stream(left).into(all)),
    ]),
  );
  await send(world, 'left');
  expect(await world.sink('all')).toHaveLength(3);
});

it('reads topics that differ only in case, as streams and as tables', async () => {
  const reading = pipeline('p', (p) => {
    for (const [place, name] of ['Orders', 'orders'].entries()) {
      const source = topic(name, row);
      p.table(source);
      p.stream(source).groupBy(`g${place}`).aggregate(`n${place}`, count());
    }
  });
  const world = await World.of(app('shop', [reading]));
  await send(world, 'Orders', 'orders', 'orders');
  expect([await world.store('n0'), await world.store('n1')]).toEqual([{ k: 1 }, { k: 2 }]);
  expect(await world.store('Orders')).toEqual({ k: { from: 'Orders' } });
});

describe('refuses', () => {
  it('steps that would share a stage', () => {
    const grouping = (name: string, step: string) =>
      pipeline(name, (p) => p.stream(left).groupBy(step).aggregate(step, count()));
    expect(() => app('shop', [grouping('a-b', 'c'), grouping('a', 'b-c')])).toThrow(
      /would share the stage "a-b-c"/,
    );
  });

  it('a container that two databases have, unless its database is given', () => {
    const { plan } = twoSinks(writers['a stream'], container('a/rows'), container('b/rows'));
    expect(() => containerNamed(plan, 'rows')).toThrow('could be a/rows or b/rows');
    expect(containerNamed(plan, 'b/rows').database).toBe('b');
  });

  it("a connector's secrets that would be one setting", () => {
    expect(() => withSecretsAsSettings({ 'a.b.password': 'x', 'a_b.password': 'y' })).toThrow(
      'would both be read from CONNECTOR_A_B_PASSWORD',
    );
  });

  it('settings that would be one entry in the vault', () => {
    const { plan } = twoSinks(writers['a stream'], container('a/b'), container('a/c'));
    const config = Config.parse({ secrets: ['Api_Key', 'API_KEY'] });
    expect(() => resourcesOf(plan, { folder: '.', config, layout: {} })).toThrow(
      'Api_Key and API_KEY would be one entry',
    );
  });
});
