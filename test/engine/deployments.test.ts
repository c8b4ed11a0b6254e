import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { readClaim } from '../../shared/engine/control/claim-log.js';
import { readManifest } from '../../shared/engine/control/manifest.js';
import { takeOver } from '../../shared/engine/control/ownership.js';
import { pause } from '../../shared/engine/control/pause.js';
import { previewRebuild } from '../../shared/engine/control/rebuild.js';
import { replay } from '../../shared/engine/control/replay.js';
import { sealMessage } from '../../shared/engine/output/messages.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import { app, cosmosContainer, count, pipeline, topic } from '../../shared/index.js';
import type { App } from '../../shared/plan/plan.js';
import { amounts, INTERNAL, pairs, SOURCE, shop, totals } from './apps.js';
import { crashAfter, World } from './world.js';

const HOUR = 3_600_000;
const LETTERS = shop.plan.deadLetterTopic;
const REFUSED = { code: 'OTHER_DEPLOYMENT', message: expect.not.stringContaining('rebuild') };
const copying = app('shop', [pipeline('copy', (p) => p.stream(amounts).to(totals))]);

/** A deployment with a store of its own, on the other's log. */
async function beside(other: World, code: App = other.app) {
  const world = Object.assign(new World(), { log: other.log, now: other.now + 1 });
  await world.deploy(code);
  return world;
}

const start = (world: World) => world.start().use(async () => {});
const ends = ({ log, app: { plan } }: World) =>
  Promise.all(plan.topics.map(({ name }) => log.bounds(name)));

async function takeOverBy(world: World) {
  const { environment } = world.engine;
  await takeOver(environment, (await readManifest(environment))?.manifest);
}

/** Leaves a deployment as a release that made no claims would have. */
async function withoutClaim(world: World) {
  // The outboxes go first, since their markers go with the topic.
  await world.tick(2);
  const { manifest, etag } = await readManifest(world.engine.environment);
  const body = JSON.stringify({ ...manifest, isClaimed: undefined });
  await world.documents.replace(world.app.name, 'manifest', body, etag);
  await world.recreate(world.app.plan.deadLetterTopic);
  world.engine = world.start();
}

describe.each([
  ['with a shuffle', shop, true, [1, 3]],
  ['with a shuffle and no transactions', shop, false, [1, 3]],
  ['with no shuffle', copying, true, [1, 2]],
  ['with no shuffle and no transactions', copying, false, [1, 2]],
])('a second deployment of an app %s', (_, code, transactions, output) => {
  it.each([
    ['has run', 'a:1', 'a:2'],
    ['has only started', '', 'a:1 a:2'],
  ])('is refused, and writes nothing, once the first %s', async (_, early, late) => {
    const production = await World.of(code, { transactions });
    if (early) await production.send('amounts', pairs(early));
    const staging = await beside(production);
    const before = await ends(production);
    const { engine } = staging;
    for (const attempt of [
      () => staging.drain(),
      () => engine.tick(),
      () => engine.use(pause),
      () => engine.use(replay),
      () => staging.rebuild(),
      () => previewRebuild(engine.environment),
    ])
      await expect(attempt()).rejects.toMatchObject(REFUSED);
    expect(await ends(production)).toEqual(before);
    expect(await staging.documents.all()).toEqual([]);
    await production.send('amounts', pairs(late));
    expect(await production.values('totals')).toEqual(output);
  });

  it('is refused if both start at once, and the first is not', async () => {
    const production = new World({ transactions });
    await production.deploy(code);
    const staging = await beside(production);
    const outcomes = await Promise.allSettled([production, staging, production].map(start));
    expect(outcomes).toMatchObject([
      { status: 'fulfilled' },
      { reason: REFUSED },
      { status: 'fulfilled' },
    ]);
    // The loser's claim reached the log, and is void.
    expect(String((await production.records(LETTERS)).map(({ headers }) => headers))).toContain(
      staging.documents.location(),
    );
    expect(await staging.documents.all()).toEqual([]);
    await production.send('amounts', pairs('a:1 a:2'));
    expect(await production.values('totals')).toEqual(output);
  });

  it('never displaces one that is older than claims', async () => {
    const production = await World.of(code, { transactions });
    await production.send('amounts', pairs('a:1'));
    await withoutClaim(production);
    const staging = await beside(production);
    // Only a transactional copy with no consumer group leaves nothing to be seen.
    if (code === copying && transactions) await start(staging);
    else await expect(staging.rebuild()).rejects.toMatchObject(REFUSED);
    await production.send('amounts', pairs('a:2'));
    await expect(start(staging)).rejects.toMatchObject(REFUSED);
    expect(await production.values('totals')).toEqual(output);
  });
});

describe('a claim', () => {
  it('names both places in its refusal', async () => {
    const production = await World.of(shop);
    const staging = await beside(production);
    const [theirs, own] = [production, staging].map(({ documents }) => documents.location());
    await expect(start(staging)).rejects.toThrow(new RegExp(`${theirs},.*${own}\\.`));
  });

  it.each([1, 2, 3])('is carried on after a crash at write %i of a first start', async (writes) => {
    const world = new World();
    await world.deploy(shop);
    await expect(world.start(crashAfter(writes)).use(async () => {})).rejects.toThrow('down');
    await world.send('amounts', pairs('a:1'));
    expect(await world.store('sums')).toEqual({ a: 1 });
  });

  it('outlives retention, and stays near the end of many dead letters', async () => {
    const world = await World.of(shop);
    const [{ end }] = await world.log.bounds(LETTERS);
    world.now += 13 * HOUR;
    await world.tick();
    world.log.truncateBefore(LETTERS, 0, end);
    expect((await readClaim(world.log, LETTERS)).claim.offset).toBe(end);
    await world.send('amounts', Array(1_500).fill({ key: 'a', value: 'bad' }));
    await expect(start(await beside(world))).rejects.toMatchObject(REFUSED);
    await world.tick();
    expect((await readClaim(world.log, LETTERS)).claim.offset).toBeGreaterThan(1_500);
    expect(await world.letters()).toHaveLength(1_500);
  });

  it('that has expired still keeps a newcomer out, and is made again', async () => {
    const world = await World.of(copying);
    world.log.truncateBefore(LETTERS, 0, 100);
    await expect(start(await beside(world))).rejects.toMatchObject(REFUSED);
    await world.tick();
    expect((await readClaim(world.log, LETTERS)).claim).toBeDefined();
  });

  it('is not made by a dead letter that has its header', async () => {
    const world = await World.of(shop);
    const claim = JSON.stringify({ app: 'shop', location: 'x', names: [], at: 0, after: 99 });
    await world.send('amounts', [{ key: 'a', value: 'bad', headers: { 'headrace-claim': claim } }]);
    expect(await world.letters()).toHaveLength(1);
    await start(world);
  });

  it('keeps out a deployment that comes with state from another broker', async () => {
    const staging = await World.of(shop);
    const production = Object.assign(new World(), { now: staging.now + HOUR });
    await production.deploy(shop);
    await start(production);
    Object.assign(staging, { log: production.log });
    await expect(start(staging)).rejects.toMatchObject(REFUSED);
    await expect(staging.rebuild()).rejects.toMatchObject(REFUSED);
  });

  it('does not go with a copy of the state, until that takes over', async () => {
    const production = await World.of(shop);
    await production.send('amounts', pairs('a:1'));
    const copy = await beside(production);
    Object.assign(copy.documents, { identity: async () => 'a copy' });
    for (const [partition, id] of await production.documents.all()) {
      const { body } = await production.documents.read(partition, id);
      await copy.documents.create(partition, id, body);
    }
    await expect(start(copy)).rejects.toMatchObject(REFUSED);
    await expect(copy.rebuild()).rejects.toMatchObject(REFUSED);
    await start(production);
    await takeOverBy(copy);
    await expect(start(production)).rejects.toMatchObject(REFUSED);
    await copy.send('amounts', pairs('a:2'));
    expect(await copy.store('sums')).toEqual({ a: 3 });
  });

  it('goes with state that is restored in its place, or reached by another address', async () => {
    const world = await World.of(shop);
    Object.assign(world.documents, { identity: async () => 'restored' });
    world.engine = world.start();
    await world.send('amounts', pairs('a:1'));
    world.documents.location = () => 'elsewhere';
    world.engine = world.start();
    await world.send('amounts', pairs('a:2'));
    expect(await world.store('sums')).toEqual({ a: 3 });
  });

  it('is not needed for a query', async () => {
    const world = await World.of(shop);
    const engine = world.start((call) => expect(call).toBe('read'));
    expect(await engine.read(async ({ tasks }) => tasks)).toHaveLength(2);
  });
});

describe('state that was lost', () => {
  it('is rebuilt in a new place after a takeover, which stops the old deployment', async () => {
    const old = await World.of(shop);
    await old.send('amounts', pairs('a:1 a:2'));
    const next = await beside(old);
    await takeOverBy(next);
    await expect(start(next)).rejects.toMatchObject({ code: 'STATE_LOST' });
    await expect(old.tick()).rejects.toMatchObject(REFUSED);
    await next.rebuild();
    await next.send('amounts', pairs('a:4'));
    expect(await next.store('sums')).toEqual({ a: 7 });
    await expect(old.rebuild()).rejects.toMatchObject(REFUSED);
  });

  it('before there were claims needs a takeover, which older state does not undo', async () => {
    const old = await World.of(shop);
    await old.send('amounts', pairs('a:1'));
    await withoutClaim(old);
    const next = await beside(old);
    await expect(next.rebuild()).rejects.toThrow('headrace take-over');
    await takeOverBy(next);
    await next.rebuild();
    await expect(start(old)).rejects.toMatchObject(REFUSED);
    expect(await next.store('sums')).toEqual({ a: 1 });
  });

  it('is no hindrance on a broker where the app has never run', async () => {
    const world = await World.of(shop);
    await world.documents.deleteAll();
    await expect(start(world)).rejects.toMatchObject({ code: 'STATE_LOST' });
    Object.assign(world, { log: new World().log });
    await world.deploy(shop);
    await world.send('amounts', pairs('a:1'));
    expect(await world.store('sums')).toEqual({ a: 1 });
  });
});

it.each([
  ['a later epoch', SOURCE],
  ['an unknown stage', 'constructor'],
])('makes a dead letter of a message from %s, and goes on', async (_, stage) => {
  const world = await World.of(shop);
  await world.send('amounts', pairs('a:1'));
  const envelope = { stage, epoch: world.now + HOUR, topic: 'amounts', partition: 0, number: 1 };
  const writer = new BatchWriter();
  writer.add(null, sealMessage(envelope, new Map()), world.now);
  await world.log.append([{ topic: INTERNAL, partition: 0, batches: writer.finish() }]);
  await world.send('amounts', pairs('a:2'));
  expect(await world.store('sums')).toEqual({ a: 3 });
  expect(await world.letters()).toMatchObject([
    { message: expect.stringContaining('other deployment') },
  ]);
});

describe('two apps on one broker', () => {
  const counting = (name: string) =>
    pipeline(name, (p) => p.stream(amounts).groupBy('g').aggregate(name, count()));
  const [long, short] = [app('a-b', [counting('c')]), app('a', [counting('b-c')])];
  const TAKEN = { code: 'NAME_TAKEN', message: expect.stringContaining('"a-b-c-from-amounts"') };

  it.each([
    ['a-b', long, short],
    ['a', short, long],
  ])('cannot take the names that %s has', async (_, first, second) => {
    const world = await World.of(first);
    await expect(start(await beside(world, second))).rejects.toMatchObject(TAKEN);
    await world.send('amounts', pairs('k:1'));
  });

  it('do not both run if they start at once', async () => {
    const world = new World();
    await world.deploy(long);
    const outcomes = await Promise.allSettled([world, await beside(world, short)].map(start));
    expect(outcomes).toContainEqual({ status: 'rejected', reason: expect.objectContaining(TAKEN) });
  });

  it('run side by side until one adds a pipeline that would share a name', async () => {
    const world = await World.of(long);
    const other = await beside(world, app('a', [counting('b-d')]));
    await other.send('amounts', pairs('k:1'));
    await other.deploy(app('a', [counting('b-d'), counting('b-c')]));
    await expect(start(other)).rejects.toMatchObject(TAKEN);
    await expect(other.rebuild()).rejects.toMatchObject(TAKEN);
  });

  it('cannot have names that differ only in case, even in one container', async () => {
    const world = await World.of(app('shop', [counting('c')]));
    await world.deploy(app('Shop', [counting('c')]));
    await expect(start(world)).rejects.toMatchObject(REFUSED);
  });
});

describe('an edit', () => {
  it('that gives one sink the name of another is refused', async () => {
    const rows = topic('rows', z.object({}));
    const writing = (...places: string[][]) =>
      app('shop', [
        pipeline('p', (p) => {
          for (const [database, container] of places)
            p.stream(rows)
              .map((row) => row)
              .into(cosmosContainer({ database, container, partitionKey: '/id' }));
        }),
      ]);
    const [first, second] = [
      ['shop-eu', 'orders'],
      ['shop', 'eu-orders'],
    ];
    const world = await World.of(writing(first));
    await world.deploy(writing(second));
    await expect(start(world)).rejects.toThrow('may hold rows for shop-eu/orders');
    await world.deploy(writing(first));
    await start(world);
  });
});
