import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { pause, resume } from '../../shared/engine/control/pause.js';
import { Batch } from '../../shared/engine/task/batch.js';
import { app, pipeline } from '../../shared/index.js';
import { DAY } from '../../shared/time/duration.js';
import { amounts, pairs, totals } from './apps.js';
import { crashAfter, type Fault, outage, World } from './world.js';

const STAGE = 'copy-from-amounts';
const [PROPOSED, WRITTEN] = [1, 2];

/** Each run of the callback adds another tenth, so the output shows which run was committed. */
async function copying(storedOutputBytes = 0, transactions = true) {
  const runs = new Map<number, number>();
  const copy = pipeline('copy', (p) =>
    p
      .stream(amounts)
      .map((n) => {
        if (n < 0) throw new Error('Negative.');
        return n + runs.set(n, (runs.get(n) ?? 0) + 1).get(n) / 10;
      })
      .to(totals),
  );
  const tuning = { storedOutputBytes };
  const world = await World.of(app('copying', [copy]), { tuning, transactions });
  await world.write('amounts', pairs('a:1 b:2'));
  return world;
}

const handle = async (world: World, engine = world.start()) =>
  engine.handle(STAGE, 0, await world.records('amounts'));

const dieAfter = (world: World, writes: number) =>
  expect(handle(world, world.start(crashAfter(writes)))).rejects.toThrow();

const headOf = (world: World) =>
  world.start().use(async ({ tasks: [{ head }] }) => {
    const version = await head.load();
    return { ...head.stateOf(version), attachment: await version.attachment() };
  });

/** Fails the calls that write to a topic, while `isDown()`. */
const brokerDown =
  (isDown: () => boolean): Fault =>
  (call) => {
    if (call === 'appendOnce' && isDown()) throw outage();
  };

describe('a batch that only writes many records', () => {
  it('stores none of them', async () => {
    const world = await copying();
    await dieAfter(world, PROPOSED);
    expect(await headOf(world)).toMatchObject({
      position: 0,
      attachment: undefined,
      proposal: { advance: { position: 2 } },
    });
  });

  it.each([
    ['they are few', () => copying(1_000)],
    ['the log has no transactions', () => copying(0, false)],
    [
      'one is a dead letter',
      async () => {
        const world = await copying();
        await world.write('amounts', pairs('c:-1'));
        return world;
      },
    ],
  ])('stores them if %s', async (_, setUp) => {
    const world = await setUp();
    await dieAfter(world, 1);
    expect((await headOf(world)).attachment).toBeDefined();
  });

  it('stores them if it has changed a store', async () => {
    const world = await copying();
    const commit = world.start(crashAfter(1)).use(async (deployment) => {
      const [task] = deployment.tasks;
      await task.run(async (base) => {
        const batch = await Batch.begin(deployment, task.head, base);
        batch.state.position++;
        batch.draft.put('key', 'value');
        batch.outbox.publish('totals', { key: null, value: '1' }, world.now, []);
        return batch.close();
      });
    });
    await expect(commit).rejects.toThrow();
    expect((await headOf(world)).attachment).toBeDefined();
  });

  it.each([
    ['runs again if its writer dies before the transaction', PROPOSED, [1.2, 2.2]],
    ['counts if its writer dies after the transaction', WRITTEN, [1.1, 2.1]],
  ])('%s', async (_, writes, output) => {
    const world = await copying();
    await dieAfter(world, writes);
    await handle(world);
    expect(await world.values('totals')).toEqual(output);
    expect(await headOf(world)).toMatchObject({ position: 2, records: 2 });
  });

  it.each([1, 2, 3, 4, 5])(
    'is finished by the timer when its successor dies too, after %i writes',
    async (writes) => {
      const world = await copying();
      await dieAfter(world, PROPOSED);
      await dieAfter(world, writes);
      await world.tick(3);
      expect((await world.values('totals')).map(Math.floor)).toEqual([1, 2]);
      expect((await headOf(world)).proposal).toBeUndefined();
    },
  );

  it('is sent from memory after an outage, and the timer leaves it to its writer', async () => {
    const world = await copying();
    let isDown = true;
    const owner = world.start(brokerDown(() => isDown));
    await expect(handle(world, owner)).rejects.toMatchObject({ kind: 'outage' });
    await world.tick();
    isDown = false;
    await handle(world, owner);
    expect(await world.values('totals')).toEqual([1.1, 2.1]);
  });

  it('is left to a writer that is still at work', async () => {
    const world = await copying();
    const records = await world.records('amounts');
    const rival = world.start();
    const appendOnce = world.log.appendOnce.bind(world.log);
    let rivalry: Promise<unknown>;
    const waiting = new Promise<void>((resolve) => {
      rival.environment.runtime.sleep = () => {
        resolve();
        return setImmediate();
      };
    });
    world.log.appendOnce = async (marker, appends) => {
      if (!rivalry) {
        rivalry = rival.handle(STAGE, 0, records);
        await Promise.race([waiting, rivalry]);
      }
      return appendOnce(marker, appends);
    };
    await handle(world);
    expect(await rivalry).toBe('idle');
    expect(await world.values('totals')).toEqual([1.1, 2.1]);
  });

  it('is run again and stored by a writer whose proposal was voided', async () => {
    const world = await copying();
    let isDown = true;
    const owner = world.start(brokerDown(() => isDown));
    await expect(handle(world, owner)).rejects.toThrow();
    await dieAfter(world, 1);
    isDown = false;
    await handle(world, owner);
    expect(await world.values('totals')).toEqual([1.2, 2.2]);
    expect((await headOf(world)).attachment).toBeDefined();

    await world.write('amounts', pairs('c:3'));
    await handle(world, owner);
    expect(await headOf(world)).toMatchObject({ position: 3, attachment: undefined });
  });

  it("is never sent under another writer's proposal", async () => {
    const world = await copying();
    let isDown = true;
    const owner = world.start(brokerDown(() => isDown));
    await expect(handle(world, owner)).rejects.toThrow();
    await world.write('amounts', pairs('c:3'));
    // A void marker, the swap that ends that proposal, and a proposal of three records.
    await dieAfter(world, 3);
    isDown = false;
    await owner.tick();
    await handle(world, owner);
    expect(await world.values('totals')).toEqual([1.3, 2.3, 3.2]);
  });

  it('is settled during a long pause, which it does not end', async () => {
    const world = await copying();
    await dieAfter(world, WRITTEN);
    await world.engine.use(pause);
    world.now += DAY;
    await world.tick();
    expect(await headOf(world)).toMatchObject({ position: 2, halt: { kind: 'paused' } });
    world.log.forgetMarkers(world.app.plan.deadLetterTopic);
    await world.engine.use(resume);
    await world.drain(world.start());
    expect(await world.values('totals')).toEqual([1.1, 2.1]);
  });

  it('is settled before lost input is skipped', async () => {
    const world = await copying();
    await dieAfter(world, WRITTEN);
    await world.write('amounts', pairs('c:3 d:4'));
    world.log.truncateBefore('amounts', 0, 3);
    await world.engine.use((deployment) => resume(deployment, { skipLost: true }));
    await world.drain();
    expect(await world.values('totals')).toEqual([1.1, 2.1, 4.1]);
  });

  it('cannot be written after a rebuild has begun', async () => {
    const world = await copying();
    let isDown = true;
    const owner = world.start(brokerDown(() => isDown));
    await expect(handle(world, owner)).rejects.toThrow();
    await world.rebuild();
    isDown = false;
    await handle(world, owner);
    expect(await world.values('totals')).toEqual([1.2, 2.2]);
  });
});

describe.each([
  ['proposed', 0],
  ['stored', 1_000],
])('%s output whose marker the broker may have forgotten', (_, storedOutputBytes) => {
  it.each([
    ['is skipped on request', WRITTEN, true],
    ['is written on request', PROPOSED, false],
  ])('stops the task, and %s', async (_, writes, skipLost) => {
    const world = await copying(storedOutputBytes);
    await dieAfter(world, writes);
    world.now += 8 * DAY;
    world.log.forgetMarkers(world.app.plan.deadLetterTopic);
    expect(await handle(world)).toBe('halted');
    await world.tick();
    expect(await world.stops()).toMatchObject([{ code: 'OUTPUT_UNCERTAIN' }]);
    await world.engine.use((deployment) => resume(deployment, { skipLost }));
    await world.drain();
    expect(await world.stops()).toEqual([]);
    expect((await world.values('totals')).map(Math.floor)).toEqual([1, 2]);
  });

  it('stops nothing while the marker is there', async () => {
    const world = await copying(storedOutputBytes);
    await dieAfter(world, WRITTEN);
    world.now += 8 * DAY;
    expect(await handle(world)).toBe('idle');
    expect(await world.values('totals')).toEqual([1.1, 2.1]);
  });
});
