import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

/**
 * `fast` is about as small as deflate at its fastest, in half the time. `small` gives that time back
 * to save a tenth more, which suits small commits: their request units are shared by few records.
 */
const QUALITIES = { fast: 1, small: 2 };

type Aim = keyof typeof QUALITIES;

/** Synchronous, because the thread pool would finish in an order that a simulation cannot replay. */
export function compressBytes(data: string | Uint8Array, aim: Aim): Buffer {
  return brotliCompressSync(data, {
    params: {
      [constants.BROTLI_PARAM_QUALITY]: QUALITIES[aim],
      [constants.BROTLI_PARAM_LGWIN]: 18,
    },
  });
}

export function expandBytes(bytes: Uint8Array): Buffer {
  return brotliDecompressSync(bytes);
}

/** Compresses to base64. */
export function compress(data: string | Uint8Array, aim: Aim = 'fast'): string {
  return compressBytes(data, aim).toString('base64');
}

export function expand(text: string): Buffer {
  return expandBytes(Buffer.from(text, 'base64'));
}
