import { expect, it } from 'vitest';
import { z } from 'zod';
import { pause } from '../../shared/engine/control/pause.js';
import { app, cosmosContainer, pipeline, topic } from '../../shared/index.js';
import { statusOf } from '../../shared/query/status.js';
import { World } from './world.js';

const copyOf = (name: string) =>
  pipeline(name, (p) => p.stream(topic(name, z.number())).to(topic(`${name}-out`, z.number())));

it('runs the timer for the other stages while a source topic is missing', async () => {
  const world = await World.of(app('two', [copyOf('a'), copyOf('b')]));
  world.log.deleteTopic('a');
  await world.write('b', [{ value: 1 }]);
  world.now += 180_000;
  await expect(world.engine.tick()).rejects.toMatchObject({ code: 'NO_TOPIC' });
  expect(await world.values('b-out')).toEqual([1]);
});

it('takes up a new partition of one topic while another is missing', async () => {
  const world = await World.of(app('two', [copyOf('a'), copyOf('b')]));
  world.log.deleteTopic('a');
  world.log.addPartitions('b', 2);
  expect(await world.engine.pull(world.app.plan.stages[1].name, 1)).toBe('idle');
});

async function behindHungSink() {
  const rows = topic('rows', z.object({ id: z.string() }));
  const save = pipeline('save', (p) =>
    p
      .stream(rows)
      .into(cosmosContainer({ database: 'db', container: 'saved', partitionKey: '/id' })),
  );
  const world = await World.of(app('hung', [save, copyOf('b')]));
  await world.write('rows', [{ key: 'a', value: { id: 'a' } }]);
  await new Promise((called) => {
    world.connections = { sink: async () => ({ write: () => new Promise(called) }) };
    void world.drain();
  });
  return world;
}

it('pauses a task at once, though it is waiting for its sink', async () => {
  const world = await behindHungSink();
  await world.engine.use((deployment) => pause(deployment));
  const { stages } = await world.start().use(statusOf);
  expect(new Set(stages.flatMap(({ tasks }) => tasks.map(({ state }) => state)))).toEqual(
    new Set(['paused']),
  );
});

it('ends a tick without waiting for a task that is waiting for its sink', async () => {
  const world = await behindHungSink();
  await world.write('b', [{ value: 1 }]);
  await world.tick(3);
  expect(await world.values('b-out')).toEqual([1]);
});
