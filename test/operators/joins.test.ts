import { count, tumbling } from 'headrace';
import { describe, expect, it, vi } from 'vitest';
import { OutboxBuilder } from '../../shared/engine/output/outbox-builder.js';
import { groupBy } from '../../shared/maps.js';
import { seeded } from '../support/shards.js';
import { type Build, type Event, left, Rig, right } from './harness.js';

const pair = (a: unknown, b: unknown) => `${a}+${b}`;
const numberOf = (value: { n: number } | null) => value?.n ?? null;
const range = (length: number) => Array.from({ length }, (_, n) => n);

describe('a stream join gives what comparing every two records gives', () => {
  const [before, after, grace] = [300, 900, 2_000];
  const build: Build = (p) =>
    p.stream(left).join('j', p.stream(right), {
      before,
      after,
      grace,
      type: 'outer',
      with: (a, b) => pair(numberOf(a), numberOf(b)),
    });

  it.each([
    { where: 'batches are large', records: 1_500, step: 750, keys: 300, padding: 0 },
    { where: 'bins fill with packs', records: 240, step: 6, keys: 12, padding: 0 },
    { where: 'bins fill with text', records: 200, step: 70, keys: 9, padding: 9_000 },
    {
      where: 'records wait for a later commit',
      records: 120,
      step: 50,
      keys: 3,
      padding: 0,
      budget: 2,
    },
  ])('where $where', async ({ records, step, keys, padding, budget }) => {
    const random = seeded(records);
    const below = (bound: number) => Math.floor(random() * bound);
    const [lefts, rights] = [0, 1].map(() =>
      range(records).map((n): Event => {
        const time = 2_000 + Math.floor((n * 14_000) / records) - below(grace);
        return [`k${below(keys)}`, { n, text: 'x'.repeat(padding) }, time - (time % 100)];
      }),
    );
    const match = (a: Event, b: Event) =>
      a[0] === b[0] && b[2] >= a[2] - before && b[2] <= a[2] + after;
    const line = (a?: Event, b?: Event) =>
      `${(a ?? b)[0]}=${pair(numberOf(a?.[1]), numberOf(b?.[1]))}@${Math.max(a?.[2] ?? 0, b?.[2] ?? 0)}`;
    const expected = [
      ...lefts.flatMap((a) => {
        const others = rights.filter((b) => match(a, b));
        return others.length > 0 ? others.map((b) => line(a, b)) : line(a);
      }),
      ...rights.filter((b) => !lefts.some((a) => match(a, b))).map((b) => line(undefined, b)),
    ];

    const rig = await Rig.of(build, { budget, batchSize: step });
    const send = (topic: string, events: Event[]) =>
      rig.driver.send(
        topic,
        events.map(([key, value, time]) => ({ key, value, time })),
      );
    for (let from = 0; from < records; from += step) {
      await send('right', rights.slice(from, from + step));
      await send('left', lefts.slice(from, from + step));
    }
    await rig.driver.finish();
    expect((await rig.all()).sort()).toEqual(expected.sort());
    expect(await rig.reasons()).toEqual([]);
  });
});

describe('a hot key spreads its results over commits', () => {
  /** The most rows that one commit sent or published while `work` ran. */
  async function largestCommit(method: 'send' | 'publish', work: () => Promise<unknown>) {
    const spy = vi.spyOn(OutboxBuilder.prototype, method);
    await work();
    const commits = [...groupBy(spy.mock.contexts, (builder) => builder).values()];
    spy.mockRestore();
    return Math.max(...commits.map((rows) => rows.length));
  }

  it('in a stream join, and no later window closes before they are out', async () => {
    const pairs = (p: Parameters<Build>[0]) =>
      p.stream(left).join('j', p.stream(right), { within: 5, grace: 0, with: pair });
    const records = [...range(30).map((n): Event => ['a', n, 10]), ['z', 0, 99] as const];
    const run = async (build: Build) => {
      const rig = await Rig.of(build, { budget: 2 });
      await rig.send([...records.slice(0, -1), ['y', 0, 99]], 'right');
      const largest = await largestCommit('publish', () => rig.send(records));
      return { largest, results: await rig.all() };
    };
    const { largest, results } = await run(pairs);
    expect(results).toEqual(range(30).flatMap((a) => range(30).map((b) => `a=${a}+${b}@10`)));
    expect(largest).toBe(30);
    const counted = await run((p) =>
      pairs(p)
        .groupBy('g')
        .window(tumbling({ size: 20, grace: 0 }))
        .aggregate('n', count(), { emit: 'final' }),
    );
    expect(counted.results).toEqual(['a[0,20]=900@10']);
  });

  const foreign: Build = (p) =>
    p.table(left).join('j', p.table(right), { on: (to) => to, type: 'left', with: pair });
  const watchers = range(150).map((n): Event => [`k${n}`, n % 3 ? 'x' : 'y', 1]);
  const valuesOf = async (rig: Rig) =>
    [...new Set((await rig.driver.store('j').all()).map(({ value }) => value))].sort();

  it('in a foreign-key join', async () => {
    const rig = await Rig.of(foreign, { budget: 2 });
    await rig.send(watchers);
    const changes: Event[] = [
      ['x', 1, 2],
      ['y', 2, 2],
      ['x', 3, 3],
    ];
    expect(await largestCommit('send', () => rig.send(changes, 'right'))).toBe(16);
    expect(await valuesOf(rig)).toEqual(['x+3', 'y+2']);
    await rig.send([['x', null, 4]], 'right');
    expect(await valuesOf(rig)).toEqual(['x+null', 'y+2']);
  });

  it('in a foreign-key join whose row changes again before all have heard', async () => {
    const rig = await Rig.of(foreign, { budget: 2, batchSize: 1 });
    await rig.send(watchers.slice(0, 75));
    await rig.send(
      [
        ['x', 1, 2],
        ['x', 2, 3],
      ],
      'right',
    );
    expect(await rig.all()).toContain('k1=x+1@2');
    expect(await valuesOf(rig)).toEqual(['x+2', 'y+null']);
  });
});
