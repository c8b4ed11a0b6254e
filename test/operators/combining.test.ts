import {
  avg,
  count,
  fold,
  hopping,
  max,
  reduce,
  type Stream,
  session,
  sliding,
  sum,
  type Windows,
} from 'headrace';
import { describe, expect, it } from 'vitest';
import { seeded } from '../support/shards.js';
import { type Build, type Event, left, Rig, right } from './harness.js';

const GRACE = 12;
const total = sum((n: number) => n);
const final = { emit: 'final' } as const;

/** Records of a few keys, out of order by up to `disorder`. */
function eventsOf(seed: number, disorder = GRACE): Event[] {
  const random = seeded(seed);
  const below = (bound: number) => Math.floor(random() * bound);
  return Array.from({ length: 60 }, (_, n) => [
    'abcd'[below(4)],
    1 + below(1000),
    100 + 3 * n - below(disorder + 1),
  ]);
}

/** Sends both topics `step` records at a time, the right one first. */
async function finalResults(build: Build, step: number, disorder: number) {
  const rig = await Rig.of((p) => {
    p.stream(right).peek(() => {});
    return build(p);
  });
  const [lefts, rights] = [eventsOf(1, disorder), eventsOf(2, disorder)];
  for (let from = 0; from < lefts.length; from += step) {
    await rig.send(rights.slice(from, from + step), 'right');
    await rig.send(lefts.slice(from, from + step));
  }
  await rig.driver.finish();
  return { results: (await rig.all()).sort(), reasons: await rig.reasons() };
}

const closing = (stream: Stream<unknown, number, boolean>, name: string, windows: Windows) =>
  stream.groupBy(`by-${name}`).window(windows).aggregate(name, total, final);

describe('combining at the sender changes nothing', () => {
  // A fold with no merge cannot be combined.
  const plain = fold({ initial: () => 0, add: (n: number) => n });
  const fields = { n: count(), total, mean: avg((n: number) => n), most: max((n: number) => n) };

  it('for records that are late for some hopping windows, or for all', async () => {
    const windows = hopping({ size: 20, every: 5, grace: 0 });
    const [combined, uncombined] = await Promise.all(
      [fields, { ...fields, plain }].map((aggregator) =>
        finalResults(
          (p) =>
            p
              .stream(left)
              .groupBy('g')
              .window(windows)
              .aggregate('s', aggregator, final)
              .map(({ n, total, mean, most }) => [n, total, mean, most]),
          30,
          40,
        ),
      ),
    );
    expect(combined.reasons).toContain('late');
    expect(combined).toEqual(uncombined);
  });

  it('for sessions, with records that are late, or that join a session just in time', async () => {
    const sessions = (aggregator) => (p) =>
      p
        .stream(left)
        .groupBy('g')
        .window(session({ gap: 7, grace: 3 }))
        .aggregate('s', aggregator, final)
        .map(({ n, total }) => [n, total]);
    const combined = await finalResults(sessions(fields), 30, 20);
    const last = reduce((_: number, later: number) => later);
    expect(combined.reasons).toContain('late');
    expect(combined).toEqual(await finalResults(sessions({ ...fields, last }), 30, 20));
  });

  it("for a table's retractions", async () => {
    const stores = [];
    for (const emit of ['latest', 'each'] as const) {
      const rig = await Rig.of((p) =>
        p
          .table(left)
          .groupBy('g', (n) => n % 3)
          .aggregate('s', { n: count(), total }, { emit }),
      );
      for (const seed of [1, 2])
        await rig.send(eventsOf(seed).map(([key, n, time]) => [key, n % 5 ? n : null, time]));
      stores.push(await rig.driver.store('s').all());
    }
    expect(stores[0]).toHaveLength(3);
    expect(stores[0]).toEqual(stores[1]);
  });
});

it('a sliding window holds exactly the records within its bounds', async () => {
  const size = 9;
  for (let seed = 0; seed < 20; seed++) {
    const events = eventsOf(seed, 30);
    const expected = events.flatMap(([key, , time]) =>
      [time - size, time + 1].flatMap((start) => {
        const held = events.filter(
          (other) => other[0] === key && other[2] >= start && other[2] <= start + size,
        );
        const value = held.reduce((all, [, n]) => all + n, 0);
        return held.length === 0
          ? []
          : `${key}[${start},${start + size}]=${value}@${Math.max(...held.map((other) => other[2]))}`;
      }),
    );
    const rig = await Rig.of((p) => closing(p.stream(left), 's', sliding({ size, grace: 30 })));
    await rig.send(events);
    await rig.driver.finish();
    expect((await rig.all()).sort()).toEqual([...new Set(expected)].sort());
  }
});
