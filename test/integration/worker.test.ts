import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { startCosmosProcess } from '../support/cosmos-process.js';
import { countingWorkers, soon } from '../support/counting-workers.js';

const cosmos = await startCosmosProcess();
afterAll(() => cosmos.stop());

const setUp = (partitions) => countingWorkers(cosmos, { partitions });

describe('headrace worker', () => {
  it('creates what it needs, shares partitions, serves state, and costs little idle', async () => {
    const t = await setUp(4);
    const workers = [t.start(), t.start()];
    const shares = () => workers.map(({ last }) => last('assigned')?.partitions);
    await soon(shares).toEqual([4, 4]);
    await soon(() => workers.every(({ last }) => last('started'))).toBe(true);
    await t.send(100);
    await soon(t.total).toBe(400);
    for (const { last } of workers) {
      const { url } = last('started');
      expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
      expect(await (await fetch(`${url}/state/counts/3`)).json()).toEqual({ key: 3, value: 40 });
    }
    await soon(t.published).toBe(400);

    // At most one look at the manifest each, and one run of the timer over the eight heads.
    const before = await cosmos.usage();
    await sleep(2_000);
    expect((await cosmos.usage()).requests - before.requests).toBeLessThanOrEqual(12);

    workers[0].child.kill('SIGTERM');
    await soon(() => shares()[1]).toBe(8);
    await t.send(100);
    await soon(t.total).toBe(800);
    expect(await t.copied()).toBe(800);
  });

  it('delivers all that it has committed on SIGTERM, and exits with 0', async () => {
    const t = await setUp(2);
    await t.services.ensureResources();
    await t.send(100_000);
    await cosmos.faults.set({ latencyMs: 100 });
    onTestFinished(() => cosmos.faults.clear());
    const { child, exited, last } = t.start();
    await soon(t.copied).toBeGreaterThan(0);
    child.kill('SIGTERM');
    expect(await exited).toEqual([0, null]);
    expect(last('drained')).toBeDefined();
    const committed = await t.committed();
    expect(committed).toBeLessThan(200_000);
    expect([await t.copied(), await t.published()]).toEqual([committed, committed]);
  });

  it('gets through a backlog on many partitions that would not fit its heap', async () => {
    const t = await setUp(12);
    await t.services.ensureResources();
    await t.send(50_000);
    // A slow store lets batches pile up, if anything can.
    await cosmos.faults.set({ latencyMs: 50 });
    const { child } = t.start('--max-old-space-size=112');
    await soon(async () => child.signalCode !== null || (await t.total()) === 12 * 50_000).toBe(
      true,
    );
    expect(child.signalCode).toBeNull();
  });
});
