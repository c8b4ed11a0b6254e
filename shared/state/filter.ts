/** Bloom filters, wrong about one absent key in a hundred. The hash is a stored format. */

const BITS_PER_KEY = 10;
const PROBES = 5;

const BASIS = 0x811c9dc5 | 0;

export function hashKey(key: string): number {
  return mix(absorb(BASIS, key, 0, key.length));
}

/** Hashes `count` keys that lie end to end in `text`, and reads the `prefix` that they share once. */
export function hashKeys(
  text: string,
  starts: Uint32Array,
  count: number,
  prefix: string,
  into: number[],
): void {
  const begun = absorb(BASIS, prefix, 0, prefix.length);
  for (let i = 0; i < count; i++)
    into.push(mix(absorb(begun, text, starts[i]! + prefix.length, starts[i + 1]!)));
}

function absorb(hash: number, text: string, from: number, to: number): number {
  for (let i = from; i < to; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash;
}

function mix(hash: number): number {
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return hash ^ (hash >>> 13);
}

export function buildFilter(hashes: readonly number[]): Buffer {
  const filter = Buffer.alloc(Math.ceil((hashes.length * BITS_PER_KEY) / 8));
  for (let hash of hashes) {
    for (let probe = 0; probe < PROBES; probe++) {
      hash = nextProbe(hash);
      const bit = bitOf(hash, filter);
      filter[bit >>> 3]! |= 1 << (bit & 7);
    }
  }
  return filter;
}

export function mayHold(filter: Buffer, hash: number): boolean {
  for (let probe = 0; probe < PROBES; probe++) {
    hash = nextProbe(hash);
    const bit = bitOf(hash, filter);
    if ((filter[bit >>> 3]! & (1 << (bit & 7))) === 0) return false;
  }
  return true;
}

function nextProbe(hash: number): number {
  return (Math.imul(hash, 0x9e3779b1) + 0x7f4a7c15) | 0;
}

function bitOf(hash: number, filter: Buffer): number {
  return ((hash >>> 0) * filter.length * 2 ** -29) | 0;
}
