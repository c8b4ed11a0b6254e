import { setImmediate as turn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { outage } from '../engine/world.js';
import { dorisConfig } from '../support/connectors.js';
import { dorisWith, worldOf } from './rig.js';

/** Runs a connector whose one load takes two minutes of the engine's clock. */
async function slowLoad(fault?) {
  const doris = await dorisWith({ columns: { id: 'INT' } });
  const world = await worldOf(dorisConfig(doris));
  const start = world.now;
  const engine = world.start((call) => fault?.(call, world.now - start));
  const alarms = new Map<AbortController, number>();
  engine.environment.runtime.timeout = (ms) => {
    const alarm = new AbortController();
    alarms.set(alarm, world.now + ms);
    return alarm.signal;
  };
  doris.fail(async () => {
    for (; world.now < start + 120_000; await turn()) {
      world.now += 1_000;
      for (const [alarm, at] of alarms) if (at <= world.now) alarm.abort();
    }
  });
  await world.write('rows', [{ value: { id: 1 } }]);
  return { doris, world, drained: world.drain(engine) };
}

it('a load that takes many leases finishes at its first attempt', async () => {
  const { doris, drained } = await slowLoad();
  await drained;
  expect(doris.rows('shop.rows')).toEqual([{ id: 1 }]);
});

it('a load is given up when its lease cannot be renewed', async () => {
  const { drained } = await slowLoad((call, elapsed) => {
    if (call === 'replace' && elapsed > 30_000) throw outage();
  });
  await expect(drained).rejects.toThrow(/did not answer.*aborted/);
});
