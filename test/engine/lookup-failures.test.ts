import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { replay } from '../../shared/engine/control/replay.js';
import { Engine } from '../../shared/engine/engine.js';
import { app, BadRecord, pipeline, topic } from '../../shared/index.js';
import { systemRuntime } from '../../shared/runtime.js';
import { World } from './world.js';

const range = (length: number, from = 0) => Array.from({ length }, (_, n) => from + n);
const STAGE = 'look-from-in';

/** Looks each number up in a service that throws what `errorOf` gives for any key of a call. */
async function looking(errorOf, { onError = undefined, timeout = undefined } = {}) {
  const service = { errorOf, calls: 0, signals: [] };
  const find = async (keys, { signal }) => {
    service.calls++;
    const error = keys.map(service.errorOf).find(Boolean);
    if (error === 'hang') await new Promise(() => service.signals.push(signal));
    if (error) throw error;
    return keys;
  };
  const build = (p) =>
    p
      .stream(topic('in', z.number()))
      .lookup(find, { on: (n) => n, with: (n) => n, type: 'left', timeout })
      .to(topic('out', z.number()));
  const world = await World.of(app('a', [pipeline('look', build, { onError })]));
  return {
    world,
    service,
    write: (numbers) =>
      world.write(
        'in',
        numbers.map((value) => ({ value })),
      ),
    /** Retries as a worker does, every 3 s. */
    async retry(seconds: number, attempt = () => world.drain()) {
      for (const end = world.now + seconds * 1000; world.now < end; world.now += 3_000)
        await attempt().catch((error) => expect(error.code).toBe('LOOKUP_FAILED'));
    },
    letters: async () => (await world.letters()).map(({ reason, value }) => `${reason} ${value}`),
  };
}

const failsFor = (isBad) => (key) => isBad(key) && new Error(`No ${key}`);

describe('a key that always throws', () => {
  it('becomes a dead letter after 30 s and few calls, and can be replayed', async () => {
    const { world, service, write, retry, letters } = await looking(failsFor((n) => n === 700));
    await write(range(1_000));
    await retry(30);
    expect(await letters()).toEqual([]);
    await retry(10);
    expect(await letters()).toEqual(['threw 700']);
    expect(await world.values('out')).toEqual(range(1_000).filter((n) => n !== 700));
    expect(service.calls).toBeLessThan(60);

    expect(await world.start().use((deployment) => replay(deployment))).toMatchObject([
      { outcome: 'kept', why: expect.stringContaining('No 700') },
    ]);
    service.errorOf = () => false;
    await world.engine.use((deployment) => replay(deployment));
    expect((await world.values('out')).at(-1)).toBe(700);
  });

  it('does not hold its partition up a second time', async () => {
    const { world, write, retry, letters } = await looking(failsFor((n) => n === 1));
    await write(range(5));
    await retry(40);
    await write([1]);
    await retry(6);
    await write([9]);
    await world.drain();
    expect(await letters()).toEqual(['threw 1', 'threw 1']);
  });

  it('waits while it is alone, and then is judged by records past its delivery', async () => {
    const { world, write, retry, letters } = await looking(failsFor((n) => n === 1));
    await write([1]);
    const delivery = await world.records('in');
    const redeliver = () => world.engine.handle(STAGE, 0, delivery);
    await retry(300, redeliver);
    await write([2, 3]);
    await retry(24, redeliver);
    expect(await letters()).toEqual([]);
    await retry(15, redeliver);
    expect(await letters()).toEqual(['threw 1']);
    expect(await world.values('out')).toEqual([2, 3]);
  });

  it('is judged by later records though it fills whole calls', async () => {
    const { world, write, retry } = await looking(failsFor((n) => n === 1));
    await write([...Array(4_000).fill(1), 2]);
    await retry(40);
    expect(await world.values('out')).toEqual([2]);
    expect(await world.letters()).toHaveLength(4_000);
  });

  it('is found together with a few others', async () => {
    const { write, retry, letters } = await looking(failsFor((n) => n % 40 === 3));
    await write(range(100));
    await retry(40);
    expect(await letters()).toEqual(['threw 3', 'threw 43', 'threw 83']);
  });

  it('stops a pipeline that stops on errors, at its record', async () => {
    const options = { onError: 'stop' };
    const { world, write, retry } = await looking(
      failsFor((n) => n === 5),
      options,
    );
    await write(range(10));
    await retry(40);
    expect(await world.values('out')).toEqual(range(5));
    expect(await world.stops()).toMatchObject([{ code: 'RECORD_FAILED' }]);
  });

  it('is no dead letter if it recovers in time', async () => {
    const { world, service, write, retry } = await looking(failsFor((n) => n === 2));
    await write(range(5));
    await retry(27);
    service.errorOf = () => false;
    world.now += 60_000;
    await world.drain();
    expect(await world.values('out')).toEqual(range(5));
  });
});

describe('an outage', () => {
  it.each([
    ['every key of one', 1, () => true],
    ['every key of a few', 5, () => true],
    ['every key of many', 1_200, () => true],
    ['half of a few keys', 8, (n) => n % 2 === 0],
    ['a tenth of many keys', 1_000, (n) => n % 10 === 0],
  ])('of %s makes no dead letter, and few calls', async (_, count, isBad) => {
    const { world, service, write, retry } = await looking(failsFor(isBad));
    await write(range(count));
    await retry(600);
    expect(service.calls / 10).toBeLessThan(120);
    service.errorOf = () => false;
    await world.drain();
    expect(await world.values('out')).toEqual(range(count));
    expect(await world.letters()).toEqual([]);
  });
});

it('makes a dead letter at once of each key that is a BadRecord, however many', async () => {
  const { world, write, letters } = await looking((n) => n % 2 === 1 && new BadRecord('Odd.'));
  await write(range(200));
  await world.drain();
  expect(await letters()).toEqual(range(100).map((n) => `invalid ${2 * n + 1}`));
  expect(await world.values('out')).toEqual(range(100).map((n) => 2 * n));
});

describe('a call that never answers', () => {
  it.each([
    [undefined, 30_000],
    ['2s', 2_000],
  ])('with the timeout %s is given up after %i ms', async (timeout, ms) => {
    const { world, service, write } = await looking(() => 'hang', { timeout });
    await write([1]);
    const runtime = {
      ...systemRuntime,
      timeout: (wait) => (wait === ms ? AbortSignal.timeout(1) : new AbortController().signal),
    };
    const engine = new Engine({ ...world.engine.environment, runtime });
    await expect(engine.pull(STAGE, 0)).rejects.toThrow(`no answer in ${ms / 1000} s`);
    expect(service.signals.map(({ aborted }) => aborted)).toEqual([true]);
  });
});
