import { isUtf8 } from 'node:buffer';
import { uuidOf } from './frame.js';
import { shortestFloat } from './numbers.js';

type Reader = (bytes: Buffer) => unknown;

const unsigned: Reader = (bytes) => BigInt(`0x${bytes.toString('hex')}`);
const signed: Reader = (bytes) => BigInt.asIntN(8 * bytes.length, unsigned(bytes) as bigint);

/** AMQP 1.0's simple types of a fixed size, by the byte that starts them. */
const FIXED = new Map<number, Reader>([
  [0x40, () => ''],
  [0x41, () => true],
  [0x42, () => false],
  [0x56, ([byte]) => [false, true][byte!]],
  ...[0x43, 0x44].map((code) => [code, () => 0] as const),
  ...[0x50, 0x52, 0x53, 0x60, 0x70, 0x80].map((code) => [code, unsigned] as const),
  ...[0x51, 0x54, 0x55, 0x61, 0x71, 0x81].map((code) => [code, signed] as const),
  [0x72, (bytes) => shortestFloat(bytes.readFloatBE())],
  [0x82, (bytes) => bytes.readDoubleBE()],
  [0x83, (bytes) => new Date(Number(signed(bytes))).toJSON()],
  [0x98, uuidOf],
]);
/** By the high four bits of that byte, from 4. */
const FIXED_SIZES = [0, 1, 2, 4, 8, 16];

/** The text of bytes that are exactly one AMQP string or symbol. No UTF-8 text starts as these do. */
export function amqpString(bytes: Buffer): string | undefined {
  const code = bytes[0];
  const start = code === 0xa1 || code === 0xa3 ? 2 : code === 0xb1 || code === 0xb3 ? 5 : 0;
  if (start === 0 || bytes.length < start) return undefined;
  if (bytes.readUIntBE(1, start - 1) !== bytes.length - start) return undefined;
  return isUtf8(bytes.subarray(start)) ? bytes.toString('utf8', start) : undefined;
}

/** The text of bytes that are exactly one simple AMQP value. Some are plain text too: "A" is `true`. */
export function amqpText(bytes: Buffer): string | undefined {
  const code = bytes[0] ?? 0;
  if (bytes.length - 1 !== FIXED_SIZES[(code >> 4) - 4]) return amqpString(bytes);
  return FIXED.get(code)?.(bytes.subarray(1))?.toString();
}
