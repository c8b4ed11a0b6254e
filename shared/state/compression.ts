import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

/** About as small as deflate at its fastest, in half the time. */
const FAST = {
  params: { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_LGWIN]: 18 },
};

/** Synchronous, because the thread pool would finish in an order that a simulation cannot replay. */
export function compressBytes(data: string | Uint8Array): Buffer {
  return brotliCompressSync(data, FAST);
}

export function expandBytes(bytes: Uint8Array): Buffer {
  return brotliDecompressSync(bytes);
}

/** Compresses to base64. */
export function compress(data: string | Uint8Array): string {
  return compressBytes(data).toString('base64');
}

export function expand(text: string): Buffer {
  return expandBytes(Buffer.from(text, 'base64'));
}
