import { gzipSync } from 'node:zlib';
import { createCRC32 } from 'hash-wasm';
import lz4 from 'lz4js';
import snappy from 'snappyjs';
import { frameBatch } from '../../shared/adapters/kafka/protocol/batch-frame.js';
import { CODECS } from '../../shared/adapters/kafka/protocol/compression.js';

const ORIGIN = { producerId: 1n, producerEpoch: 0, sequence: 0, transactional: false };
const BLOCK = 64 * 1024;
const FILLER = Buffer.alloc(BLOCK, 'x');

function varint(value: number): Buffer {
  const bytes = [];
  let rest = 2 * value;
  for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) bytes.push((rest % 0x80) | 0x80);
  return Buffer.from([...bytes, rest]);
}

/** A record with the key `k<offset>` and a value of that many x, in blocks, so that it is never whole. */
function* blocksOf(offset: number, size: number): Generator<Buffer> {
  const key = Buffer.from(`k${offset}`);
  const start = Buffer.concat([
    Buffer.from([0, 0]),
    varint(offset),
    varint(key.length),
    key,
    varint(size),
  ]);
  yield Buffer.concat([varint(start.length + size + 1), start]);
  for (let left = size; left > 0; left -= BLOCK)
    yield left >= BLOCK ? FILLER : FILLER.subarray(0, left);
  yield Buffer.from([0]);
}

function word(value: number, order: 'BE' | 'LE', bytes = 4): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer[`writeUInt${order}`](value, 0, bytes);
  return buffer;
}

const hex = (text: string) => Buffer.from(text, 'hex');
const NOTHING = hex('');

/** What comes before the blocks, each block, and what comes after. */
const FRAMINGS = {
  gzip: [NOTHING, (block) => gzipSync(block), NOTHING],
  snappy: [
    hex('82534e41505059000000000100000001'),
    (block) => {
      const packed = snappy.compress(block);
      return Buffer.concat([word(packed.length, 'BE'), packed]);
    },
    NOTHING,
  ],
  lz4: [
    hex('04224d18604082'),
    (block) => Buffer.from(lz4.compress(block)).subarray(7, -4),
    hex('00000000'),
  ],
  zstd: [
    hex('28b52ffd0038'),
    (block) =>
      block.buffer === FILLER.buffer
        ? Buffer.concat([word((block.length << 3) | 2, 'LE', 3), block.subarray(0, 1)])
        : Buffer.concat([word(block.length << 3, 'LE', 3), block]),
    hex('010000'),
  ],
} satisfies Record<string, [Buffer, (block: Buffer) => Buffer, Buffer]>;

export const CODEC_NAMES = Object.keys(FRAMINGS) as (keyof typeof FRAMINGS)[];

/** One batch as a broker would send it, with a record for each of these sizes. */
export async function compressedBatch(
  codec: keyof typeof FRAMINGS,
  sizes: number[],
): Promise<Buffer> {
  const [start, pack, end] = FRAMINGS[codec];
  const filler = pack(FILLER);
  const blocks = sizes.flatMap((size, offset) =>
    Array.from(blocksOf(offset, size), (block) => (block === FILLER ? filler : pack(block))),
  );
  const batch = {
    count: sizes.length,
    baseTime: 5,
    maxTime: 5,
    bytes: Buffer.concat([start, ...blocks, end]),
  };
  const bytes = Buffer.concat(await frameBatch(batch, ORIGIN, 'none'));
  bytes.writeInt16BE(CODECS[codec], 21);
  const crc = (await createCRC32(0x82f63b78)).init().update(bytes.subarray(21));
  bytes.write(crc.digest(), 17, 'hex');
  return bytes;
}
