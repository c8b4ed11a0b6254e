import { Refusal } from '../errors.js';
import { narrow, signedBytes, signedOf } from './debezium/decimals.js';
import type { Format } from './format.js';
import { fitsInteger } from './numbers.js';

/** What Java's Short, Integer and Long serializers write: big-endian, with a sign. */
export function javaInteger(name: 'short' | 'int' | 'long'): Format {
  const size = { short: 2, int: 4, long: 8 }[name];
  return {
    name,
    decode(bytes) {
      if (bytes.length === size) return integerOf(bytes);
      throw new Refusal('undecodable', `A Java ${name} has ${size} bytes, not ${bytes.length}.`);
    },
    encode(value) {
      // With no schema, a key is read as its text.
      const number =
        typeof value === 'string' && /^-?\d{1,19}$/.test(value) ? BigInt(value) : value;
      if (fitsInteger(number, size * 8)) return signedBytes(BigInt(number), size);
      throw new Refusal('invalid', `The key is not a whole number that fits a Java ${name}.`);
    },
  };
}

export function integerOf(bytes: Buffer): number | bigint {
  return narrow(signedOf(bytes));
}
