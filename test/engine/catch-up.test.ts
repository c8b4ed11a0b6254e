import { expect, it } from 'vitest';
import { app, pipeline } from '../../shared/index.js';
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
