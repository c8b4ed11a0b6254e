import { describe, expect, it } from 'vitest';
import { Budget } from '../../../shared/hosts/worker/budget.js';

const settle = () => new Promise(setImmediate);

describe('a budget', () => {
  it('admits in order of arrival, as room is made', async () => {
    const budget = new Budget(100);
    const granted = [];
    const first = await budget.reserve(80, { stage: 'a' });
    for (const bytes of [50, 10])
      budget.reserve(bytes, { stage: 'a' }).then(() => granted.push(bytes));
    await settle();
    expect(granted).toEqual([]);
    first.shrinkTo(50);
    await settle();
    expect(granted).toEqual([50]);
    first.release();
    first.release();
    await settle();
    expect(granted).toEqual([50, 10]);
  });

  it('lets what is too large for it run alone', async () => {
    const budget = new Budget(100);
    const large = await budget.reserve(1_000, { stage: 'a' });
    const granted = [];
    budget.reserve(1, { stage: 'a' }).then(() => granted.push(1));
    await settle();
    expect(granted).toEqual([]);
    large.release();
    await settle();
    expect(granted).toEqual([1]);
  });

  it('lets other stages pass one that is stuck, a batch at a time', async () => {
    const budget = new Budget(100);
    await budget.reserve(100, { stage: 'hung', patience: 0 });
    const granted = [];
    const [, first] = ['hung', 'b', 'c'].map((stage) =>
      budget.reserve(50, { stage }).finally(() => granted.push(stage)),
    );
    const reservation = await first;
    await settle();
    expect(granted).toEqual(['b']);
    reservation.release();
    await settle();
    expect(granted).toEqual(['b', 'c']);
  });
});
