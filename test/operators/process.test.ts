import type { Grouped } from 'headrace';
import { describe, expect, it } from 'vitest';
import { type Build, cases, left, Rig } from './harness.js';

type Handlers = Partial<Parameters<Grouped<string, number>['process']>[1]>;

/** Counts a key's records. A record's value is the timer to set, and a timer reports the count. */
const counter =
  (handlers: Handlers = {}): Build =>
  (p) =>
    p
      .stream(left)
      .groupBy('g')
      .process('n', {
        initial: 0,
        onRecord: (n, timer) => ({ state: n + 1, ...timer }),
        onTimer: (n) => ({ state: n, emit: [n] }),
        ...handlers,
      });

const every = (interval: number): Handlers => ({
  onTimer: (n, { time }) => ({ state: n, emit: [n], wakeAt: time + interval }),
});

describe('a timer in event time', () => {
  cases([
    {
      claim: "fires when any key's record brings the clock to it, once",
      build: counter(),
      steps: [
        ['a', { wakeAt: 10 }, 1],
        ['b', {}, 9],
        ['b', {}, 10, 'a=1@10'],
        ['b', {}, 30],
      ],
    },
    {
      claim: "fires before the key's own record that makes it due",
      build: counter(),
      steps: [
        ['a', { wakeAt: 10 }, 1],
        ['a', { wakeAt: 30 }, 20, 'a=1@10'],
        ['b', {}, 30, 'a=2@30'],
      ],
    },
    {
      claim: 'stays set, is replaced, or is cancelled',
      build: counter(),
      steps: [
        ['a', { wakeAt: 10 }, 1],
        ['a', { wakeAt: 20 }, 2],
        ['a', {}, 3],
        ['b', { wakeAt: 15 }, 4],
        ['b', { wakeAt: null }, 5],
        ['c', {}, 19],
        ['c', {}, 20, 'a=3@20'],
      ],
    },
    {
      claim: 'fires at once if its time has passed',
      build: counter(),
      steps: [
        ['a', { wakeAt: 0 }, 5, 'a=1@0'],
        ['a', { wakeAt: 0 }, 6, 'a=2@0'],
      ],
    },
    {
      claim: 'that sets itself again misses no turn',
      build: counter(every(10)),
      steps: [
        ['a', { wakeAt: 10 }, 1],
        ['b', {}, 25, 'a=1@10', 'a=1@20'],
        ['a', {}, 41, 'a=1@30', 'a=1@40'],
        ['b', {}, 50, 'a=2@50'],
      ],
    },
    {
      claim: 'that sets itself for its own time is a dead letter',
      build: counter(every(0)),
      steps: [
        ['a', { wakeAt: 10 }, 1],
        ['b', {}, 25],
        ['b', {}, 26],
      ],
      reasons: ['invalid'],
    },
    {
      claim: 'that throws costs neither the state nor the record that brought it on',
      build: counter({
        initial: () => [],
        onRecord: (seen, timer, { time }) => ({ state: [...seen, time], emit: [seen], ...timer }),
        onTimer(seen) {
          seen.push('spoilt');
          throw new Error('no');
        },
      }),
      steps: [
        ['a', { wakeAt: 10 }, 1, 'a=[]@1'],
        ['a', {}, 20, 'a=[1]@20'],
        ['a', {}, 21, 'a=[1,20]@21'],
      ],
      reasons: ['threw'],
    },
    {
      claim: 'goes with the state when ttl comes first',
      build: counter({ ttl: 10 }),
      steps: [
        ['a', { wakeAt: 15 }, 0],
        ['b', { wakeAt: 10 }, 0],
        ['c', { wakeAt: 15 }, 0],
        ['z', {}, 12, 'b=1@10'],
        ['c', {}, 20],
      ],
    },
  ]);

  it('goes on firing at the end of time, for as long as it sets itself again', async () => {
    const countDown = counter({
      onTimer: (n, { time }) => ({ state: n - 1, emit: [n], wakeAt: n > 1 ? time + 10 : null }),
    });
    const rig = await Rig.of(countDown);
    await rig.send([1, 2, 3].map((time) => ['a', { wakeAt: 10 }, time]));
    await rig.driver.finish();
    expect(await rig.news()).toEqual(['a=3@10', 'a=2@20', 'a=1@30']);
    expect(await rig.driver.deadLetters()).toEqual([]);
  });

  it.each([2, 20_000])('reports one that never ends, with a budget of %i', async (budget) => {
    const rig = await Rig.of(counter(every(10)), { budget });
    await rig.send(['a', 'b', 'c'].map((key) => [key, { wakeAt: 10 }, 1]));
    await rig.driver.finish();
    const report = { reason: 'invalid', message: expect.stringContaining('fired 1000 times') };
    expect(await rig.driver.deadLetters()).toMatchObject([report, report, report]);
    expect(await rig.driver.read('out')).toHaveLength(3_000);
    expect(await rig.driver.store('n').get('a')).toBe(1);
  });

  it("keeps its place among a key's records, whatever a commit's budget", async () => {
    const rig = await Rig.of(counter(every(1)), { budget: 2 });
    const results = await rig.send([
      ['a', { wakeAt: 1 }, 0],
      ['a', {}, 5],
      ['b', {}, 10],
    ]);
    expect(results).toEqual(Array.from({ length: 10 }, (_, n) => `a=${n < 5 ? 1 : 2}@${n + 1}`));
  });

  it("shares a commit's budget with the other keys' timers", async () => {
    let fired = 0;
    const perCommit: number[] = [];
    const build = counter({
      onTimer: (n, { time }) => ({ state: n, emit: [++fired], wakeAt: time + 1 }),
    });
    const rig = await Rig.of((p) => build(p).peek((n) => perCommit.push(fired - n + 1)), {
      budget: 10,
    });
    await rig.send([...'abcdefghij'].map((key) => [key, { wakeAt: 1 }, 0]));
    expect(await rig.send([['z', {}, 20]])).toHaveLength(200);
    expect(Math.max(...perCommit)).toBeLessThanOrEqual(20);
  });
});

describe('a timer on the wall clock', () => {
  it('fires with no input, after a restart, and again if it sets itself', async () => {
    const rig = await Rig.of(
      counter({ onTimer: (n) => ({ state: n + 1, emit: [n], wakeIn: n < 2 ? '1m' : null }) }),
    );
    await rig.send([['a', { wakeIn: '1m' }, 7]]);
    const results = [];
    for (const pause of ['59s', '1s', '1h', '1h']) {
      await rig.driver.restart();
      await rig.driver.advance(pause);
      results.push(await rig.news());
    }
    expect(results).toEqual([[], ['a=1@7'], ['a=2@7'], []]);
  });

  it('is independent of the timer in event time, and of the end of time', async () => {
    const rig = await Rig.of(counter());
    await rig.send([['a', { wakeIn: '1m', wakeAt: 10 }, 1]]);
    await rig.driver.finish();
    expect(await rig.news()).toEqual(['a=1@10']);
    await rig.driver.advance('1m');
    expect(await rig.news()).toEqual(['a=1@1']);
  });

  it('fires for every key, past the budget of one commit', async () => {
    const rig = await Rig.of(counter(), { budget: 2 });
    await rig.send([...'abcdefg'].map((key) => [key, { wakeIn: '1s' }, 0]));
    await rig.driver.advance('1s');
    expect(await rig.news()).toHaveLength(7);
  });
});

describe('a handler', () => {
  it.each([
    ['returns nothing', () => undefined],
    ['returns no state', () => ({ emit: [1] })],
    ['is async', async () => ({ state: 1 })],
    ['gives a wakeAt that is no time', () => ({ state: 1, wakeAt: Number.NaN })],
    ['gives a state that cannot be stored', () => ({ state: () => 1, emit: [1] })],
  ])('that %s makes a dead letter, and nothing else', async (_, onRecord) => {
    const rig = await Rig.of(counter({ onRecord }));
    expect(await rig.send([['a', {}, 1]])).toEqual([]);
    expect(await rig.reasons()).toEqual(['invalid']);
    expect(await rig.driver.store('n').all()).toEqual([]);
  });

  it('deletes the state with null', async () => {
    const rig = await Rig.of(counter());
    await rig.send([
      ['a', {}, 1],
      ['b', {}, 1],
      ['a', { state: null }, 2],
    ]);
    expect(await rig.driver.store('n').all()).toEqual([{ key: 'b', value: 1 }]);
  });
});
