import { describe, expect, it } from 'vitest';
import { Budget } from '../../../shared/hosts/worker/budget.js';

const settle = () => new Promise(setImmediate);

describe('a budget', () => {
  it('admits in order of arrival, as room is made', async () => {
    const budget = new Budget(100);
    const granted = [];
    const first = await budget.reserve(80);
    for (const bytes of [50, 10]) budget.reserve(bytes).then(() => granted.push(bytes));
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
    const large = await budget.reserve(1_000);
    const granted = [];
    budget.reserve(1).then(() => granted.push(1));
    await settle();
    expect(granted).toEqual([]);
    large.release();
    await settle();
    expect(granted).toEqual([1]);
  });
});
