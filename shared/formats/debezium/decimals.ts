import { Refusal } from '../../errors.js';

/** PostgreSQL's limit, and far above MySQL's 65. */
const MAX_DIGITS = 1_000;
const DECIMAL = /^([+-]?)(\d+)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

/** Writes `unscaled / 10^scale` with exactly `scale` decimals. */
export function decimalText(unscaled: bigint, scale: number): string {
  if (!(Math.abs(scale) <= MAX_DIGITS)) throw tooLong();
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
  if (whole!.length + fraction.length > MAX_DIGITS + 1 || !(Math.abs(shift) <= MAX_DIGITS))
    throw tooLong();
  const digits = BigInt(`${sign}${whole}${fraction}`);
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * factor;
  if (digits % factor === 0n) return digits / factor;
  throw new Refusal('invalid', `has more than ${scale} decimals`);
}

/** Reads a big-endian two's complement integer. */
export function signedOf(bytes: Buffer): bigint {
  if (bytes.length === 0) throw new Refusal('invalid', 'is an empty decimal');
  if (bytes.length > MAX_DIGITS / 2) throw tooLong();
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

function tooLong(): Refusal {
  return new Refusal('invalid', `is a decimal of more than ${MAX_DIGITS} digits`);
}
