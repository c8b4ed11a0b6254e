import { promisify } from 'node:util';
import zlib from 'node:zlib';
import type { Chunks } from '../../../formats/batch-pieces.js';
import { getOrCreate } from '../../../maps.js';
import type { Compression } from '../types.js';

/** As in the low bits of a batch's attributes. */
export const CODECS = { none: 0, gzip: 1, snappy: 2, lz4: 3, zstd: 4 } as const;

/** A batch can expand a thousand times and more, so it comes in chunks, each when it is asked for. */
type Decompress = (bytes: Buffer) => Chunks;

const gzip = promisify(zlib.gzip);
const loaded = new Map<number, Promise<Decompress>>();

export async function compress(codec: Compression, bytes: Buffer): Promise<Buffer> {
  if (codec === 'gzip') return gzip(bytes, { level: 1 });
  if (codec === 'snappy') return (await import('snappyjs')).default.compress(bytes);
  return bytes;
}

/** A codec's library is loaded when the first batch needs it. */
export function decompressor(codec: number): Promise<Decompress> {
  return getOrCreate(loaded, codec, () => load(codec));
}

async function load(codec: number): Promise<Decompress> {
  switch (codec) {
    case CODECS.gzip:
      return withZlib(zlib.gunzipSync, zlib.createGunzip);
    case CODECS.snappy:
      return snappyFrames((await import('snappyjs')).default.uncompress);
    case CODECS.lz4:
      return lz4Frame((await import('lz4js')).default.decompressBlock);
    case CODECS.zstd: {
      const { zstdDecompressSync, createZstdDecompress } = zlib as NewerZlib;
      return zstdDecompressSync && createZstdDecompress
        ? withZlib(zstdDecompressSync, createZstdDecompress)
        : zstdFrames(await import('fzstd'));
    }
    default:
      throw new Error(`compression codec ${codec} is unknown`);
  }
}

/** From Node 22.15. */
interface NewerZlib {
  zstdDecompressSync?: typeof zlib.gunzipSync;
  createZstdDecompress?: typeof zlib.createGunzip;
}

const CHUNK_BYTES = 1024 * 1024;

/** Most batches are one chunk, and a stream takes longer to set up than they take to expand. */
function withZlib(atOnce: typeof zlib.gunzipSync, stream: typeof zlib.createGunzip): Decompress {
  return (bytes) => {
    try {
      return [atOnce(bytes, { maxOutputLength: 4 * CHUNK_BYTES })];
    } catch (error) {
      if ((error as { code?: unknown }).code !== 'ERR_BUFFER_TOO_LARGE') throw error;
      return stream({ chunkSize: CHUNK_BYTES }).end(bytes);
    }
  };
}

/** Four bytes of zstd can stand for 128 KB. */
const ZSTD_STEP = 512;

function zstdFrames({ Decompress }: typeof import('fzstd')): Decompress {
  return function* (bytes) {
    const chunks: Buffer[] = [];
    const stream = new Decompress((chunk) => chunks.push(Buffer.from(chunk)));
    for (let at = 0; at < bytes.length; at += ZSTD_STEP) {
      stream.push(bytes.subarray(at, at + ZSTD_STEP), at + ZSTD_STEP >= bytes.length);
      yield* chunks.splice(0);
    }
  };
}

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;
/** Three bytes stand for at most 64. A block that claims more is damaged. */
const SNAPPY_RATIO = 22;

/** Java writes snappy as length-prefixed blocks behind a header; other clients, as one block. */
function snappyFrames(uncompress: (bytes: Buffer, maxLength: number) => Buffer): Decompress {
  const expand = (block: Buffer): Buffer => uncompress(block, SNAPPY_RATIO * block.length);
  return function* (bytes) {
    if (!XERIAL_MAGIC.equals(bytes.subarray(0, XERIAL_MAGIC.length))) return yield expand(bytes);
    for (let at = XERIAL_HEADER_BYTES; at < bytes.length; ) {
      const end = at + 4 + bytes.readUInt32BE(at);
      yield expand(bytes.subarray(at + 4, end));
      at = end;
    }
  };
}

const LZ4 = { dictionary: 0x01, contentSize: 0x08, blockChecksums: 0x10, stored: 0x80000000 };
/** How far back a block may copy from, into those before it. */
const LZ4_HISTORY = 64 * 1024;

/** The frame is walked here because lz4js misplaces block checksums. */
function lz4Frame(
  inflate: (from: Buffer, to: Buffer, start: number, length: number, at: number) => number,
): Decompress {
  let scratch = Buffer.alloc(0);
  return function* (bytes) {
    const flags = bytes[4]!;
    const maxBlock = 1 << (8 + 2 * ((bytes[5]! >> 4) & 7));
    if (scratch.length < LZ4_HISTORY + maxBlock) scratch = Buffer.alloc(LZ4_HISTORY + maxBlock);
    let at = 7 + (flags & LZ4.contentSize ? 8 : 0) + (flags & LZ4.dictionary ? 4 : 0);
    let history = Buffer.alloc(0);
    for (let word = bytes.readUInt32LE(at); word !== 0; word = bytes.readUInt32LE(at)) {
      const length = word & ~LZ4.stored;
      at += 4;
      const start = history.copy(scratch);
      const end =
        word & LZ4.stored
          ? start + bytes.copy(scratch, start, at, at + length)
          : inflate(bytes, scratch, at, length, start);
      const own = Buffer.from(scratch.subarray(0, end));
      history = own.subarray(-LZ4_HISTORY);
      yield own.subarray(start);
      at += length + (flags & LZ4.blockChecksums ? 4 : 0);
    }
  };
}
