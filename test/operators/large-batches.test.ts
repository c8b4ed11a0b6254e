import { count, fold, hopping } from 'headrace';
import { expect, test } from 'vitest';
import { type Event, left, Rig } from './harness.js';

const OPTIONS = { partitions: 1, batchSize: 20_000 };

/** The keys come round `rounds` times, in no order, and the value is the round. */
const eventsOf = (keys: number, rounds: number): Event[] =>
  Array.from({ length: keys * rounds }, (_, i) => [`k${(i * 7) % keys}`, Math.floor(i / keys), 5]);

const forEachKey = (keys: number, ...endings: string[]): string[] =>
  Array.from({ length: keys }, (_, key) => endings.map((ending) => `k${key}${ending}`))
    .flat()
    .sort();

test('a batch that runs in parts adds each key’s records in order, and gives one result', async () => {
  const joined = fold({ initial: () => '', add: (text, round) => text + round });
  const rig = await Rig.of((p) => p.stream(left).groupBy('g').aggregate('a', joined), OPTIONS);
  expect((await rig.send(eventsOf(500, 5))).sort()).toEqual(forEachKey(500, '=01234@5'));
});

test('keys too many to be worth combining still give one result a window', async () => {
  const windows = hopping({ size: 4, every: 2, grace: 10 });
  const rig = await Rig.of(
    (p) => p.stream(left).groupBy('g').window(windows).aggregate('a', count()),
    OPTIONS,
  );
  expect((await rig.send(eventsOf(5_000, 2))).sort()).toEqual(
    forEachKey(5_000, '[2,6]=2@5', '[4,8]=2@5'),
  );
});

test('every update of a large batch comes in the order of its record', async () => {
  const rig = await Rig.of(
    (p) => p.stream(left).groupBy('g').aggregate('a', count(), { emit: 'each' }),
    OPTIONS,
  );
  const events = eventsOf(500, 2);
  expect(await rig.send(events)).toEqual(events.map(([key, round]) => `${key}=${round + 1}@5`));
});
