import { Refusal } from '../../errors.js';

/** The limits of PostgreSQL's `numeric` when it has no precision. */
const MAX_DIGITS = 147_455;
export const MAX_VARIABLE_SCALE = 16_383;
/** Its limit for a declared scale. It keeps a short value from making a long text. */
export const MAX_SCALE = 1_000;
const DECIMAL = /^([+-]?)(\d+)(?:\.(\d*[1-9])?0*)?(?:[eE]([+-]?\d+))?$/;

/** Writes `unscaled / 10^scale` with exactly `scale` decimals. */
export function decimalText(unscaled: bigint, scale: number, maxScale = MAX_SCALE): string {
  if (!(scale >= -MAX_SCALE && scale <= maxScale)) throw tooLong(maxScale);
  if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** The inverse of `decimalText`. Never rounds. */
export function unscaledOf(text: string, scale: number): bigint {
  const match = DECIMAL.exec(text);
  if (!match) throw new Refusal('invalid', 'is not a decimal');
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const shift = scale + Number(exponent) - fraction.length;
  if (whole!.length + fraction.length > MAX_DIGITS) throw tooLong(MAX_DIGITS);
  if (!(Math.abs(shift) <= MAX_SCALE)) throw tooLong(MAX_SCALE);
  const digits = BigInt(`${sign}${whole}${fraction}`);
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * factor;
  if (digits % factor === 0n) return digits / factor;
  throw new Refusal('invalid', `has more than ${scale} decimals`);
}

/** Reads a big-endian two's complement integer. */
export function signedOf(bytes: Buffer): bigint {
  if (bytes.length === 0) throw new Refusal('invalid', 'is an empty decimal');
  if (bytes.length > MAX_DIGITS / 2) throw tooLong(MAX_DIGITS);
  if (bytes.length <= 6) return BigInt(bytes.readIntBE(0, bytes.length));
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`));
}

/** The inverse of `signedOf`, in as few bytes as it takes but at least `size`. */
export function signedBytes(value: bigint, size = 1): Buffer {
  const bits = (value < 0n ? ~value : value).toString(2).length + 1;
  const length = Math.max(size, Math.ceil(bits / 8));
  const hex = BigInt.asUintN(length * 8, value).toString(16);
  return Buffer.from(hex.padStart(length * 2, '0'), 'hex');
}

/** A number where that is exact, as JSON is read. */
export function narrow(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function tooLong(digits: number): Refusal {
  return new Refusal('invalid', `is a decimal of more than ${digits} digits`);
}
