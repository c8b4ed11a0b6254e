import { count, session, sliding, sum, tumbling } from 'headrace';
import { describe, expect, it } from 'vitest';
import { type Build, cases, left, Rig, right } from './harness.js';

const total = sum((n: number) => n);
const grouped = (p: Parameters<Build>[0]) => p.stream(left).groupBy('g');
const sessionTotals = (p: Parameters<Build>[0], name = 's') =>
  p
    .stream(left)
    .groupBy(`by-${name}`)
    .window(session({ gap: 5, grace: 0 }))
    .aggregate(name, total);

describe('once', () => {
  it.each<[string, Build]>([
    [
      'a throttle',
      (p) =>
        sessionTotals(p)
          .throttle(1)
          .once((n) => n >= 5),
    ],
    [
      'a join',
      (p) =>
        sessionTotals(p)
          .join('j', sessionTotals(p, 't'), { with: (n) => n })
          .once((n) => n >= 5),
    ],
  ])('gives one record for a session that grows behind %s', async (_, build) => {
    const rig = await Rig.of(build);
    for (const time of [10, 14, 18, 22, 40, 44]) {
      await rig.send([['a', 5, time]]);
      for (const later of [2, 3]) await rig.send([['b', 0, time + later]]);
    }
    await rig.driver.finish();
    expect(await rig.all()).toEqual(['a=5@10', 'a=5@40']);
  });

  cases([
    {
      claim: 'gives the first update that passes, even if the next one fails',
      build: (p) =>
        grouped(p)
          .aggregate('s', total)
          .once((n) => n >= 5),
      steps: [
        ['a', 3, 1],
        ['a', 3, 2, 'a=6@2'],
        ['a', -6, 3],
        ['a', 9, 4],
        ['b', 5, 5, 'b=5@5'],
        ['b', -5, 6],
      ],
    },
    {
      claim: 'gives one record for each window',
      build: (p) =>
        grouped(p)
          .window(tumbling({ size: 10, grace: 10 }))
          .aggregate('s', total)
          .once((n) => n >= 5),
      steps: [
        ['a', 5, 1, 'a=5@1'],
        ['a', 6, 11, 'a=6@11'],
        ['a', 1, 2],
        ['a', 1, 12],
      ],
    },
    {
      claim: 'takes a session that grows or merges to be the same session',
      build: (p) =>
        grouped(p)
          .window(session({ gap: 5, grace: 50 }))
          .aggregate('s', total)
          .once((n) => n >= 5),
      steps: [
        ['a', 5, 10, 'a=5@10'],
        ['a', 1, 10],
        ['a', 1, 12],
        ['a', 1, 20],
        ['a', 1, 16],
        ['a', -9, 7],
        ['a', 9, 22],
        ['a', 5, 40, 'a=5@40'],
      ],
    },
    {
      claim: 'remembers a session while a filter hides it',
      build: (p) =>
        sessionTotals(p)
          .filter((n) => n >= 5)
          .once(() => true),
      steps: [
        ['a', 5, 10, 'a=5@10'],
        ['a', -5, 12],
        ['a', 0, 17],
        ['a', 0, 22],
        ['b', 0, 26],
        ['a', 0, 27],
        ['a', 6, 30],
        ['a', 7, 40, 'a=7@40'],
      ],
    },
    {
      claim: 'sees through a map',
      build: (p) =>
        grouped(p)
          .aggregate('s', total)
          .map((n) => n * 2)
          .once((n) => n === 4),
      steps: [
        ['a', 1, 1],
        ['a', 1, 2, 'a=4@2'],
        ['a', 1, 3],
      ],
    },
  ]);
});

describe('deduplicate', () => {
  const build: Build = (p) =>
    p
      .stream(left)
      .deduplicate('d', { by: (v) => v.id, within: 10 })
      .map((v) => v.id ?? 'none');
  const [x, y] = [{ id: 'x' }, { id: 'y' }];
  cases([
    {
      claim: 'measures from the record that it passed on, both ends included',
      build,
      steps: [
        ['a', x, 15, 'a=x@15'],
        ['b', x, 20],
        ['a', x, 25],
        ['a', x, 26, 'a=x@26'],
        ['a', y, 26, 'a=y@26'],
      ],
    },
    {
      claim: 'drops a repeat that is older than the original',
      build,
      steps: [
        ['a', x, 22, 'a=x@22'],
        ['a', x, 12],
      ],
    },
    {
      claim: 'passes on what has no id, or is too far out of order to compare',
      build,
      steps: [
        ['a', {}, 1, 'a=none@1'],
        ['a', {}, 1, 'a=none@1'],
        ['a', x, 1, 'a=x@1'],
        ['a', y, 99, 'a=y@99'],
        ['a', x, 1, 'a=x@1'],
      ],
    },
  ]);
});

describe('ttl', () => {
  const build: Build = (p) => grouped(p).aggregate('n', count(), { ttl: 10, emit: 'each' });
  cases([
    {
      claim: "deletes a row once event time is that far past the key's newest record",
      build,
      steps: [
        ['a', 1, 0, 'a=1@0'],
        ['a', 1, 9, 'a=2@9'],
        ['b', 1, 18, 'b=1@18'],
        ['b', 1, 19, 'b=2@19', 'a=null@19'],
      ],
    },
    {
      claim: 'starts a key afresh when its own record ends the wait',
      build,
      steps: [
        ['a', 1, 0, 'a=1@0'],
        ['a', 1, 10, 'a=null@10', 'a=1@10'],
        ['b', 1, 20, 'b=1@20', 'a=null@20'],
      ],
    },
  ]);

  it('expires nothing at the end of time', async () => {
    const rig = await Rig.of(build);
    await rig.send([['a', 1, 0]]);
    await rig.driver.finish();
    expect(await rig.driver.store('n').get('a')).toBe(1);
  });
});

describe.each([
  { kind: 'tumbling', windows: tumbling({ size: 10, grace: 2 }), closesAt: 112 },
  { kind: 'sliding', windows: sliding({ size: 10, grace: 2 }), closesAt: 103 },
  { kind: 'session', windows: session({ gap: 10, grace: 2 }), closesAt: 113 },
])('retain, over $kind windows,', ({ windows, closesAt }) => {
  it.each([0, 3, 50])(
    'shows a closed window for %i ms, and then deletes nothing downstream',
    async (retain) => {
      const rig = await Rig.of((p) =>
        grouped(p).window(windows).aggregate('n', count(), { retain }),
      );
      await rig.send([
        ['a', 1, 100],
        ['b', 1, closesAt + retain - 1],
      ]);
      expect(await rig.driver.store('n').get('a')).toBe(1);
      const results = await rig.send([['b', 1, closesAt + retain]]);
      expect(await rig.driver.store('n').get('a')).toBeUndefined();
      expect(results.filter((line) => line.startsWith('a'))).toEqual([]);
    },
  );

  it('emits a final result even when it is kept for no time', async () => {
    const rig = await Rig.of(
      (p) => grouped(p).window(windows).aggregate('n', count(), { retain: 0, emit: 'final' }),
      { budget: 1 },
    );
    expect(
      await rig.send([
        ['a', 1, 100],
        ['b', 1, 100],
        ['c', 1, 100],
        ['d', 1, 900],
      ]),
    ).toHaveLength(3);
  });
});

describe('history', () => {
  it('keeps the version that was current when it starts, and forgets older ones', async () => {
    const rig = await Rig.of((p) =>
      p
        .stream(left)
        .enrich(p.table(right, { history: 50 }), { type: 'left', with: (_, row) => row ?? 'none' }),
    );
    await rig.send(
      [
        ['a', 'one', 10],
        ['a', 'two', 20],
        ['a', null, 70],
        ['a', 'three', 100],
      ],
      'right',
    );
    expect(
      await rig.send([
        ['a', 0, 15],
        ['a', 0, 50],
        ['a', 0, 70],
        ['a', 0, 100],
      ]),
    ).toEqual(['a=none@15', 'a=two@50', 'a=none@70', 'a=three@100']);
  });

  it('forgets the version that it had kept, once a later one starts the history', async () => {
    const rig = await Rig.of((p) =>
      p.stream(left).enrich(p.table(right, { history: 5 }), { with: (_, row) => row }),
    );
    for (const time of [10, 20, 30, 40]) await rig.send([['a', time, time]], 'right');
    expect(await rig.send([15, 25, 35].map((time) => ['a', 0, time]))).toEqual(['a=30@35']);
  });
});
