import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sortedPlaces, sortedSpans } from '../../shared/formats/text-order.js';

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

test('what lies between spans plays no part', () => {
  fc.assert(
    fc.property(texts, (list) => {
      let whole = '';
      const [starts, ends] = [new Int32Array(list.length), new Int32Array(list.length)];
      for (const [place, each] of list.entries()) {
        starts[place] = whole.length;
        ends[place] = whole.length + each.length;
        whole += each + list.at(-place);
      }
      expect([...sortedSpans(whole, starts, ends)]).toEqual(byComparison(list));
    }),
    { seed: 2 },
  );
});
