import { createHash } from 'node:crypto';
import { crc32 } from 'hash-wasm';
import { expect, it } from 'vitest';
import { crc32c } from '../../../shared/adapters/kafka/protocol/crc32c.js';

const noise = createHash('shake128', { outputLength: 200_000 }).digest();

it('gives the standard check value', async () => {
  expect(await crc32c(Buffer.from('123'), Buffer.from('456789'))).toBe(0xe3069283);
});

it('agrees with the tables however it is cut, around each length at which it changes course', async () => {
  for (const edge of [30, 5_291, 65_536, 2 * 65_536 - 5_280, 190_001]) {
    for (let length = edge - 17; length <= edge + 17; length++) {
      const whole = noise.subarray(length % 5, (length % 5) + length);
      const expected = Number.parseInt(await crc32(whole, 0x82f63b78), 16);
      for (const cut of [0, 3, length >> 1, length - 1])
        expect(await crc32c(whole.subarray(0, cut), whole.subarray(cut))).toBe(expected);
    }
  }
});
