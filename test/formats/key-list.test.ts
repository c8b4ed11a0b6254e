import { expect, test } from 'vitest';
import { KeyList } from '../../shared/formats/key-list.js';

test('keys keep the places that they were first given, in order or not', () => {
  const list = new KeyList();
  expect(['b', 'd', 'd', 'f'].map((key) => list.add(key))).toEqual([0, 1, 1, 2]);
  expect([list.placeOf('g'), list.isAscending]).toEqual([undefined, true]);
  expect(['b', 'a', 'g', 'f', 'a'].map((key) => list.add(key))).toEqual([0, 3, 4, 2, 3]);
  expect([list.placeOf('c'), list.isAscending]).toEqual([undefined, false]);
  expect(list.keys).toEqual(['b', 'd', 'f', 'a', 'g']);
});
