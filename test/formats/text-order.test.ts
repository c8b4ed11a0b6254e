import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sortedPlaces } from '../../shared/formats/text-order.js';

const text = fc.string({
  unit: fc.constantFrom('\0', 'a', 'b', 'aaaaaaa', '\ud83d', '\uffff'),
  maxLength: 6,
});
const texts = fc.array(text, { maxLength: 300, size: 'max' });

const byComparison = (list) =>
  [...list.keys()].sort((a, b) => Number(list[a] > list[b]) - Number(list[a] < list[b]));

test('texts are sorted as < sorts them, and equal ones keep their order', () => {
  fc.assert(
    fc.property(texts, (list) => {
      expect([...sortedPlaces(list)]).toEqual(byComparison(list));
    }),
    { seed: 1 },
  );
});

test('what lies past a given length plays no part', () => {
  fc.assert(
    fc.property(texts, (list) => {
      const longer = list.map((each, place) => each + list.at(-place));
      const lengths = list.map((each) => each.length);
      expect([...sortedPlaces(longer, lengths)]).toEqual(byComparison(list));
    }),
    { seed: 2 },
  );
});
