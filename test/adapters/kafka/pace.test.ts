import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { Pace } from '../../../shared/adapters/kafka/writing/pace.js';

const MEGABYTE = 2 ** 20;

it.each([
  ['a throttle that it leaves behind', 100, 19_900],
  ['a slow link', 20_000, 0],
])('shrinks transactions to five seconds after %s', (_, tookMs, throttleMs) => {
  const pace = new Pace();
  pace.wrote(4_000_000, tookMs, throttleMs);
  expect(pace.allowance).toBe(1_000_000);
});

it('does not shrink them for a small one that an election held up', () => {
  const pace = new Pace();
  const before = pace.allowance;
  pace.wrote(1_000, 20_000, 0);
  expect(pace.allowance).toBe(before);
});

it('grows them again once the quota is lifted', () => {
  const pace = new Pace();
  pace.wrote(MEGABYTE, 100, 60_000);
  for (let commits = 0; commits < 5; commits++) pace.wrote(pace.allowance, 100, 0);
  expect(pace.allowance).toBeGreaterThan(24 * MEGABYTE);
});

it('gives a stored outbox the time that it needs, within what the broker allows', () => {
  const pace = new Pace();
  expect(pace.timeoutFor(1_000)).toBe(15_000);
  pace.wrote(4_000_000, 20_000, 0);
  expect(pace.timeoutFor(10_000_000)).toBeGreaterThan(4 * 50_000);
  expect(pace.shortenFrom(240_000)).toBe(true);
  expect(pace.timeoutFor(10_000_000)).toBe(120_000);
  expect(pace.shortenFrom(1_000)).toBe(false);
});

it('opens only as many transactions as fit the pace, in turn, and a huge one alone', async () => {
  const pace = new Pace();
  const open = new Set<number>();
  const together = [];
  const transactions = [2, 2, 50, 1, 1].map((megabytes, n) =>
    pace.inTurn(megabytes * MEGABYTE, async () => {
      together.push([...open.add(n)]);
      await setImmediate();
      open.delete(n);
      if (n === 2) throw new Error('It fails, and gives up its turn.');
    }),
  );
  await Promise.allSettled(transactions);
  expect(together).toEqual([[0], [0, 1], [2], [3], [3, 4]]);
});
