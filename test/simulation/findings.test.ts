import { expect, it } from 'vitest';
import { z } from 'zod';
import { drain } from '../../shared/engine/control/drain.js';
import { readManifest } from '../../shared/engine/control/manifest.js';
import { pause, resume } from '../../shared/engine/control/pause.js';
import { app, fold, pipeline, topic } from '../../shared/index.js';
import { World } from '../engine/world.js';

const events = topic('events', z.string(), { partitions: 2 });
const out = topic('out', z.string());

it('fires no timer ahead of an earlier record that a slower partition has in the batch', async () => {
  const unpaid = pipeline('unpaid', (p) =>
    p
      .stream(events)
      .groupBy('orders')
      .process('open', {
        initial: true,
        onRecord: (state, event) => ({ state, wakeAt: { placed: 10, paid: null }[event] }),
        onTimer: (state) => ({ state, emit: ['unpaid'] }),
      })
      .to(out),
  );
  const world = await World.of(app('shop', [unpaid]));
  await world.write('events', [
    { key: 'order', value: 'placed', time: 1, partition: 0 },
    { key: 'order', value: 'viewed', time: 100, partition: 0 },
    { key: 'order', value: 'paid', time: 5, partition: 1 },
    { key: 'other', value: 'viewed', time: 100, partition: 1 },
  ]);
  await world.engine.use(drain);
  expect(await world.values('out')).toEqual([]);
});

it('goes on with a backlog at the next tick, when one tick has not been enough', async () => {
  const slowly = pipeline('slowly', (p) =>
    p
      .stream(events)
      .peek(() => {
        world.now += 30_000;
      })
      .to(out),
  );
  const world = await World.of(app('shop', [slowly]), {
    tuning: { batch: { records: 1, bytes: 1_000 } },
  });
  await world.engine.use(pause);
  await world.write(
    'events',
    ['a', 'b', 'c'].map((value) => ({ value, partition: 0 })),
  );
  await world.engine.use(resume);
  await world.tick(3);
  expect(await world.values('out')).toEqual(['a', 'b', 'c']);
});

it('releases what a quiet side of a merge holds, once the other side has moved on', async () => {
  const [quiet, names] = [topic('quiet', z.string()), topic('names', z.string())];
  const named = pipeline('named', (p) =>
    p
      .stream(events)
      .merge(p.stream(quiet))
      .enrich(p.table(names), { grace: 10, type: 'left', with: (event) => event })
      .to(out),
  );
  const world = await World.of(app('shop', [named]));
  await world.send('quiet', [{ key: 'a', value: 'held', time: 1 }]);
  await world.send('events', [{ key: 'a', value: 'later', time: 100 }]);
  await world.tick(2);
  expect(await world.values('out')).toEqual(['held']);
});

it('deletes a filtered total whose retraction has no replacement in its batch', async () => {
  const lengthOf = (text) => {
    if (text === 'bad') throw new Error('bad');
    return text.length;
  };
  const length = fold({
    initial: () => 0,
    add: (n, text) => n + lengthOf(text),
    subtract: (n, text) => n - lengthOf(text),
  });
  const long = pipeline('long', (p) =>
    p
      .table(events)
      .groupBy('all', () => 'all')
      .aggregate('length', length, { emit: 'each' })
      .filter((n) => n > 3)
      .map(String)
      .to(out),
  );
  const world = await World.of(app('shop', [long]));
  await world.write(
    'events',
    ['first', 'bad'].map((value) => ({ key: 'a', value, partition: 0 })),
  );
  await world.engine.use(drain);
  expect(await world.values('out')).toEqual(['5', null]);
});

it('leaves no note that would hide a resume which raced the tick', async () => {
  const world = await World.of(app('shop', [pipeline('copy', (p) => p.stream(events).to(out))]));
  await world.engine.use((deployment) => pause(deployment));
  await world.write('events', [{ key: 'a', value: 'waiting', partition: 0 }]);
  await world.engine.tick();
  // A resume whose removal of the note came before that tick wrote it.
  await world.engine.use(async ({ tasks }) => {
    for (const task of tasks)
      await task.amend(async (state) => ({ ...state, halt: undefined, due: 0 }));
  });
  await world.engine.tick();
  expect(await world.values('out')).toEqual(['waiting']);
});

it.each([0, 1, 2, 3, 4, 5])('rebuilds although read %i of the manifest is stale', async (stale) => {
  const copy = pipeline('copy', (p) => p.stream(events).to(out));
  for (let version = 0; version < 4; version++) {
    const world = await World.of(app('shop', [copy]));
    await world.send('events', [{ value: 'a' }]);
    const { documents } = world;
    const read = documents.read.bind(documents);
    const history = new Map();
    documents.read = async (partition, id) => {
      const found = await read(partition, id);
      if (id === 'manifest') history.set(found.etag, found);
      return found;
    };
    await world.rebuild();
    let reads = 0;
    documents.read = async (partition, id) =>
      id === 'manifest' && reads++ === stale ? [...history.values()][version] : read(partition, id);
    await world.rebuild();
    expect(await world.values('out')).toEqual(['a', 'a', 'a']);
    expect((await readManifest(world.engine.environment)).manifest.rebuild).toBeUndefined();
  }
});

it('does not take input that another process has read for lost, while rows wait', async () => {
  const last = pipeline('last', (p) =>
    p
      .stream(events)
      .keyBy(() => 'all')
      .toTable('last'),
  );
  const world = await World.of(app('shop', [last]));
  const [source, table] = world.app.plan.stages;
  await world.write('events', [
    { value: 'first', time: 1, partition: 1 },
    { value: 'second', time: 2, partition: 0 },
  ]);
  await world.engine.pull(source.name, 0);
  await world.engine.pull(table.name, 0);
  await world.drain(world.start());
  world.log.truncateBefore(table.topic, 0, Number.POSITIVE_INFINITY);
  await world.engine.stay(table.name, 0);
  expect(await world.stops()).toEqual([]);
  expect(await world.store('last')).toEqual({ all: 'second' });
});
