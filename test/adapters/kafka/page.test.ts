import { expect, it } from 'vitest';
import { frameBatch } from '../../../shared/adapters/kafka/protocol/batch-frame.js';
import { CODECS, decompressor } from '../../../shared/adapters/kafka/protocol/compression.js';
import { Page } from '../../../shared/adapters/kafka/reading/page.js';
import { AMPLE, appendOf, textsOf } from '../../support/log-conformance.js';

const ORIGIN = { producerId: 1n, producerEpoch: 0, sequence: 0, transactional: false };

async function stored(offset: number, values: string[]): Promise<Buffer> {
  const [batch] = appendOf('t', 0, values).batches;
  const bytes = Buffer.concat(await frameBatch(batch, ORIGIN, 'none'));
  bytes.writeBigInt64BE(BigInt(offset));
  return bytes;
}

async function pageOf(from: number, bytes: Buffer): Promise<Page> {
  const page = new Page(from, AMPLE);
  await page.add({ bytes, aborted: [], end: Number.MAX_SAFE_INTEGER });
  return page;
}

it('stops before a batch that the broker cut short, wherever the cut is', async () => {
  const start = 2 ** 40;
  const [whole, cut] = [await stored(start, ['a', 'b']), await stored(start + 2, ['c'])];
  for (let length = 0; length < cut.length; length++) {
    const page = await pageOf(start + 1, Buffer.concat([whole, cut.subarray(0, length)]));
    expect([textsOf(page.records), page.next]).toEqual([['b'], start + 2]);
  }
});

it('refuses a batch that was damaged', async () => {
  const bytes = await stored(0, ['abc']);
  bytes[bytes.length - 2] ^= 1;
  await expect(pageOf(0, bytes)).rejects.toThrow('checksum');
});

it('reads an lz4 frame that has a content size and block checksums', async () => {
  const header = '04224d18 7840 0d00000000000000 00';
  const storedBlock = '02000080 6162 ffffffff';
  const packedBlock = '0a000000 11 63 0100 50 6465666768 ffffffff';
  const frame = `${header} ${storedBlock} ${packedBlock} 00000000`.replaceAll(' ', '');
  const decompress = await decompressor(CODECS.lz4);
  expect([...decompress(Buffer.from(frame, 'hex'))].join('')).toBe('abccccccdefgh');
});
