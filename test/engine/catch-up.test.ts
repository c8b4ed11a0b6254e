import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { app, count, pipeline, topic } from '../../shared/index.js';
import { amounts, names, totals } from './apps.js';
import { World } from './world.js';

it('stops waiting for a table as soon as this process has committed its rows', async () => {
  const naming = pipeline('naming', (p) =>
    p
      .stream(amounts)
      .enrich(p.table(names), { with: (amount, name) => amount + name.length })
      .to(totals),
  );
  const world = await World.of(app('shop', [naming]), { tuning: { tableWait: 250 } });
  await world.write('names', [{ key: 'a', value: 'Ada' }]);
  await world.write('amounts', [{ key: 'a', value: 1 }]);
  const { engine } = world;
  const tableStages = world.app.plan.stages.filter(({ reads }) => reads.length === 0);
  // No wait ever runs out. During each, the next of the table's stages runs.
  engine.environment.runtime.sleep = () =>
    new Promise(() => void engine.pull(tableStages.shift().name, 0));
  await engine.pull('naming-from-amounts', 0);
  expect(await world.values('totals')).toEqual([4]);
});

describe('a table behind a join that spreads its results over commits', () => {
  const homes = topic('homes', z.string());
  const people = Array.from({ length: 60 }, (_, n) => `p${n}`);
  const tuning = { budget: 1 };

  it('is read only once a changed row has reached all that name it', async () => {
    const naming = pipeline('naming', (p) => {
      const towns = p
        .table(homes)
        .join('towns', p.table(names), { on: (town) => town, with: (_, name) => name });
      p.stream(amounts)
        .enrich(towns, { with: (_, name) => name.length })
        .to(totals);
    });
    const world = await World.of(app('shop', [naming]), { tuning });
    await world.send('names', [{ key: 'town', value: 'Old' }]);
    await world.send(
      'homes',
      people.map((key) => ({ key, value: 'town' })),
    );
    await world.write('names', [{ key: 'town', value: 'Newer' }]);
    await world.write(
      'amounts',
      people.map((key) => ({ key, value: 0 })),
    );
    await world.engine.pull('naming-from-amounts', 0);
    expect(await world.values('totals')).toEqual(people.map(() => 'Newer'.length));
  });

  it('is read only once every pair has been counted', async () => {
    const pairing = pipeline('pairing', (p) => {
      const pairs = p
        .stream(homes)
        .join('pairs', p.stream(names), { within: '1s', grace: 0, with: () => 1 })
        .groupBy('by-key')
        .aggregate('counts', count());
      p.stream(amounts)
        .enrich(pairs, { with: (_, counted) => counted })
        .to(totals);
    });
    const world = await World.of(app('shop', [pairing]), { tuning });
    const records = people.slice(0, 10).map((value) => ({ key: 'a', value }));
    await world.write('homes', records);
    await world.write('names', records);
    await world.write('amounts', [{ key: 'a', value: 0 }]);
    await world.engine.pull('pairing-from-amounts', 0);
    expect(await world.values('totals')).toEqual([100]);
  });
});
