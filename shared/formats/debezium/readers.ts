import { Refusal } from '../../errors.js';
import { decimalText, MAX_SCALE, narrow, signedOf, unscaledOf } from './decimals.js';

/**
 * Turns a value of parsed JSON, never null, into what it stands for. `exact` is the same value
 * with long fractions as text, where the message has any. A refusal's message is a predicate.
 */
export type Reader = (value: unknown, exact: unknown) => unknown;

export type Fields = Record<string, unknown>;

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

/** PostgreSQL's driver reports a negative scale as this much more, and Debezium pads values to it. */
const SCALE_WRAP = 2_048;

export function isRecord(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Changes the listed fields in place, and leaves the others as they are. */
export function structReader(fields: readonly (readonly [string, Reader])[]): Reader {
  return (value, exact) => {
    if (!isRecord(value)) throw new Refusal('invalid', 'is not an object');
    for (const [name, read] of fields) {
      if (!Object.hasOwn(value, name) || value[name] === null) continue;
      try {
        value[name] = read(value[name], (exact as Fields | undefined)?.[name]);
      } catch (error) {
        throw within(name, error);
      }
    }
    return value;
  };
}

export function membersReader(read: Reader | undefined): Reader | undefined {
  if (!read) return undefined;
  return (value, exact) => {
    if (typeof value !== 'object') throw new Refusal('invalid', 'is not an array or a map');
    const members = value as Fields;
    for (const key of Object.keys(members)) members[key] = readMember(read, members, exact, key);
    return members;
  };
}

export function readMember(
  read: Reader | undefined,
  container: unknown,
  exact: unknown,
  key: string | number,
): unknown {
  const member = (container as Fields)[key] ?? null;
  return read && member !== null ? read(member, (exact as Fields | undefined)?.[key]) : member;
}

/** A refusal that knows which field it is about. */
export class FieldRefusal extends Refusal {
  constructor(
    readonly path: readonly string[],
    readonly predicate: string,
  ) {
    super('invalid', `The ${path.length ? `field "${path.join('.')}"` : 'value'} ${predicate}.`);
  }
}

/** Places a refusal under a field, or at the top. Other errors pass. */
export function within(name: string | undefined, error: unknown): unknown {
  if (!(error instanceof Refusal)) return error;
  const { path, predicate } =
    error instanceof FieldRefusal ? error : { path: [], predicate: error.message };
  return new FieldRefusal(name === undefined ? path : [name, ...path], predicate);
}

/** Base64 by default; a JSON number under `decimal.format=NUMERIC`. */
export function decimalReader(given: number): Reader {
  const scale = given >= SCALE_WRAP - MAX_SCALE && given < SCALE_WRAP ? given - SCALE_WRAP : given;
  const padding = scale < 0 ? 10n ** BigInt(SCALE_WRAP) : undefined;
  return (value, exact) => {
    if (typeof value !== 'string' || value.includes('.'))
      return decimalText(unscaledOf(String(exact ?? value), scale), scale);
    const unscaled = signedOf(bytesOf(value));
    return decimalText(padding && unscaled % padding === 0n ? unscaled / padding : unscaled, scale);
  };
}

/** Text passes: a converter at the source has written the time out already. */
export function ticksReader(write: (ticks: number | bigint) => string): Reader {
  return (value) => {
    if (typeof value === 'string') return value;
    if (typeof value === 'bigint' || Number.isInteger(value)) return write(value as number);
    throw new Refusal('invalid', 'is not a whole number of days or ticks');
  };
}

export const readBits: Reader = (value) =>
  typeof value === 'string' ? bitsOf(bytesOf(value)) : value;

/** Reads an unsigned little-endian integer. */
export function bitsOf(bytes: Buffer): number | bigint {
  return narrow(BigInt(`0x0${Buffer.from(bytes).reverse().toString('hex')}`));
}

export function isBase64(text: string): boolean {
  return text.length % 4 === 0 && BASE64.test(text);
}

export function bytesOf(value: unknown): Buffer {
  if (typeof value === 'string' && isBase64(value)) return Buffer.from(value, 'base64');
  throw new Refusal('invalid', 'is not base64');
}

export function uuidText(bytes: Buffer): string {
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
