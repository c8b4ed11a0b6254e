import { expect } from 'vitest';
import { changed } from '../../shared/formats/records.js';

const hasGetters = (value) =>
  typeof value === 'object' && value !== null && 'decodeInPlace' in value && 'offset' in value;

// A record that was read from a batch is compared by what it holds, and not by where that lies.
expect.addEqualityTesters([
  function (a, b, testers) {
    if (!hasGetters(a) && !hasGetters(b)) return undefined;
    const [first, second] = [a, b].map((each) => (hasGetters(each) ? changed(each) : each));
    return this.equals(first, second, testers);
  },
]);
