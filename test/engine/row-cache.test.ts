import { expect, it } from 'vitest';
import { CachedRow, RowCache } from '../../shared/engine/input/row-cache.js';

const missingRow = () => new CachedRow(undefined, undefined, 0, 1);

it('keeps the rows of all tables within one bound, and spares those in use', () => {
  const cache = new RowCache(10 * 160);
  cache.set('hot', 0, missingRow());
  for (let name = 1; name < 100; name++) {
    cache.rowsOf('hot').get(0).isUsed = true;
    cache.set(name % 2 ? 'hot' : 'cold', name, missingRow());
    cache.set(name % 2 ? 'hot' : 'cold', name, missingRow());
  }
  expect(cache.rowsOf('hot').has(0)).toBe(true);
  expect(cache.rowsOf('hot').size + cache.rowsOf('cold').size).toBe(10);
});
