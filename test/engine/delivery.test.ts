import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { app, count, pipeline, sum, topic } from '../../shared/index.js';
import { amounts, INTERNAL, pairs, SHUFFLED, SOURCE, shop } from './apps.js';
import { crashAfter, outage, World } from './world.js';

describe('a delivery', () => {
  it('loses nothing while the store refuses every call for 20 attempts', async () => {
    const world = await World.of(shop);
    let isDown = false;
    const engine = world.start((call) => {
      if (isDown && /^(create|replace)$/.test(call)) throw outage();
    });
    await world.write('amounts', pairs('a:1 a:2 a:4'));
    await engine.handle(SOURCE, 0, await world.records('amounts', 0, 1));
    const rest = await world.records('amounts', 1);
    isDown = true;
    for (let attempt = 0; attempt < 20; attempt++)
      await expect(engine.handle(SOURCE, 0, rest)).rejects.toMatchObject({ kind: 'outage' });
    isDown = false;
    await engine.handle(SOURCE, 0, rest);
    await engine.handle(SHUFFLED, 0, await world.records(INTERNAL));
    expect(await world.store('sums')).toEqual({ a: 7 });
    expect(await world.letters()).toEqual([]);
  });

  it.each([0, 1, 2])(
    'counts once after a rebalance, when the first owner dies after %i writes',
    async (writes) => {
      const world = await World.of(shop);
      await world.write('amounts', pairs('a:10 a:10 b:5 a:1 b:2'));
      const cut = (from: number, to: number) => world.records('amounts', from, to);
      await expect(
        world.start(crashAfter(writes)).handle(SOURCE, 0, await cut(0, 4)),
      ).rejects.toThrow();
      const [first, second] = [world.start(), world.start()];
      await first.handle(SOURCE, 0, await cut(0, 2));
      const last = await cut(2, 5);
      await Promise.all([first.handle(SOURCE, 0, last), second.handle(SOURCE, 0, last)]);
      await first.handle(SHUFFLED, 0, await world.records(INTERNAL));
      expect(await world.store('sums')).toEqual({ a: 21, b: 7 });
      expect(await world.values('totals')).toEqual([10, 20, 5, 21, 7]);
    },
  );

  it.each([
    [
      'offsets reset backwards',
      [
        [0, 1, 2],
        [0, 1],
        [1, 2, 3, 4],
      ],
    ],
    ['offsets reset forwards', [[0], [4]]],
    ['a first delivery that starts late', [[3, 4]]],
    ['a jump inside a batch', [[0, 1, 4]]],
    ['disorder', [[1, 0, 4, 2, 3]]],
    ['a record twice in one batch', [[0, 1, 1, 2], [], [4, 3]]],
  ])('takes each record once and in order despite %s', async (_, batches) => {
    const world = await World.of(shop);
    await world.write('amounts', pairs('a:1 a:2 a:4 a:8 a:16'));
    const all = await world.records('amounts');
    for (const offsets of batches)
      await world.engine.handle(
        SOURCE,
        0,
        offsets.map((offset) => all[offset]!),
      );
    await world.engine.handle(SHUFFLED, 0, await world.records(INTERNAL));
    expect(await world.values('totals')).toEqual([1, 3, 7, 15, 31]);
  });

  it('drops the repeats that a crash leaves in a log without transactions', async () => {
    const copies = topic('copies', z.number());
    const chain = app('chain', [
      pipeline('copy', (p) => p.stream(amounts).to(copies)),
      pipeline(
        'add',
        (p) =>
          void p
            .stream(copies)
            .groupBy('k')
            .aggregate(
              'sums',
              sum((n) => n),
            ),
      ),
    ]);
    const world = await World.of(chain, { transactions: false });
    await world.write('amounts', [...pairs('a:1 a:1'), { key: 'a', value: 'bad' }]);
    await expect(world.start(crashAfter(2)).pull('copy-from-amounts', 0)).rejects.toThrow();
    await world.drain();
    expect(await world.values('copies')).toEqual([1, 1, 1, 1]);
    expect(await world.store('sums')).toEqual({ a: 2 });
    const written = await world.records(chain.plan.deadLetterTopic);
    expect(written.filter(({ value }) => value)).toHaveLength(2);
    expect(await world.letters()).toHaveLength(1);
  });

  it.each([true, false])(
    'refuses an oversized record or key alone, and keeps its bytes (transactions: %s)',
    async (transactions) => {
      const texts = topic('texts', z.string(), { format: 'text' });
      const counting = pipeline(
        'c',
        (p) => void p.stream(texts).groupBy('k').aggregate('n', count()),
      );
      const world = await World.of(app('big', [counting]), { transactions });
      const huge = 'x'.repeat(2_500_000);
      await world.send('texts', [
        { key: 'a', value: 'one' },
        { key: 'a', value: huge },
        { key: 'k'.repeat(9_000), value: 'two' },
        { key: 'a', value: 'three' },
      ]);
      expect(await world.store('n')).toEqual({ a: 2 });
      const letters = await world.letters();
      expect(letters.map(({ reason, offset }) => [reason, offset])).toEqual([
        ['oversized', 1],
        ['oversized', 2],
      ]);
      expect(letters[0]!.value!.toString() === huge).toBe(true);
      const parts = await world.records(world.app.plan.deadLetterTopic);
      expect(Math.max(...parts.map(({ value }) => value?.length ?? 0))).toBeLessThan(1_040_000);
    },
  );
});
