import { Refusal } from '../../errors.js';
import { narrow } from '../../formats/debezium/decimals.js';
import { shortestFloat } from '../../formats/numbers.js';
import type { Config } from '../config.js';
import { type Data, DECIMAL, decimalOf, MS_PER_DAY, millisOf, type Schema } from '../data.js';
import { javaDecimal, javaDouble } from '../java-text.js';
import { DatePattern } from './date-pattern.js';
import { fieldsChanger, type PartTransform, unlessNull } from './transform.js';

const BITS: Readonly<Record<string, number>> = { int8: 8, int16: 16, int32: 32, int64: 64 };

/** The types that `spec` names, as schemas name them. */
const TARGETS = new Map([
  ...[...Object.keys(BITS), 'boolean', 'string'].map((type) => [type, type] as const),
  ['float32', 'float'],
  ['float64', 'double'],
]);

const FLOAT_TEXT = /^[+-]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[fFdD]?)$/;

export function cast(config: Config): PartTransform {
  const spec = config.requiredList('spec').map((entry) => entry.split(/\s*:\s*/));
  const targetOf = (parts: string[]): string => {
    const type = TARGETS.get(parts.at(-1)!.toLowerCase());
    if (type && (parts.length === 2 || (parts.length === 1 && spec.length === 1))) return type;
    throw config.fault(
      'spec',
      `must be one type, or pairs as field:type. The types are ${[...TARGETS.keys()].join(', ')}`,
    );
  };
  const targets = new Map(spec.map((parts) => [parts[0]!, targetOf(parts)]));
  if (spec[0]!.length === 1) return unlessNull((data) => castTo(data, targetOf(spec[0]!)));
  return unlessNull(
    fieldsChanger(config, [...targets.keys()], (field, name) => castTo(field, targets.get(name)!)),
  );
}

export function isNumeric({ type = '' }: Schema): boolean {
  return Object.hasOwn(BITS, type) || type === 'float' || type === 'double';
}

function castTo({ schema, value }: Data, type: string): Data {
  const convert = (each: unknown): unknown =>
    each === null ? null : converted({ schema, value: each }, type);
  const { optional, isInferred } = schema;
  return {
    schema: { type, optional, isInferred, default: convert(schema.default ?? null) ?? undefined },
    value: convert(value),
  };
}

function converted(data: Data, type: string): unknown {
  const { schema, value } = data;
  const isBytes = schema.type === 'bytes' && schema.name !== DECIMAL;
  if (typeof value === 'object' || (isBytes && type !== 'string'))
    throw new Refusal('invalid', `cannot be cast to ${type}`);
  if (type === 'string') return textOf(data);
  if (schema.type === 'string') return parsed(String(value), type);
  return type === 'boolean' ? castNumber(data, 'int64') !== 0 : castNumber(data, type);
}

/** Narrows as Java does: an integer wraps round, and a float stops at the limit of an int or long. */
export function castNumber({ schema, value }: Data, type: string): unknown {
  const decimal = schema.name === DECIMAL ? decimalOf({ schema, value }) : undefined;
  const number = (schema.type === 'float' ? Math.fround : Number)(Number(decimal ?? value));
  const bits = BITS[type];
  if (!bits) return floatOf(number, type);
  const isFloat = schema.type === 'float' || schema.type === 'double';
  const whole = isFloat
    ? saturated(number, Math.max(bits, 32))
    : BigInt(decimal?.split('.')[0] ?? (typeof value === 'bigint' ? value : saturated(number, 64)));
  return narrow(BigInt.asIntN(bits, whole));
}

function saturated(number: number, bits: number): bigint {
  const limit = 2 ** (bits - 1);
  if (number >= limit) return BigInt(limit) - 1n;
  return BigInt(Math.trunc(Math.max(number, -limit)) || 0);
}

/** JSON has no number for these, so `JsonConverter` writes NaN and the infinities as text. */
function floatOf(number: number, type: string): number | string {
  const rounded = type === 'float' ? Math.fround(number) : number;
  if (!Number.isFinite(rounded)) return String(rounded);
  return type === 'float' ? shortestFloat(rounded) : rounded;
}

function parsed(text: string, type: string): unknown {
  if (type === 'boolean') return text.toLowerCase() === 'true';
  const bits = BITS[type];
  if (!bits && FLOAT_TEXT.test(text.trim())) return floatOf(Number.parseFloat(text), type);
  const whole = bits && /^[+-]?0*\d{1,19}$/.test(text) ? BigInt(text) : undefined;
  if (whole !== undefined && BigInt.asIntN(bits!, whole) === whole) return narrow(whole);
  throw new Refusal('invalid', `is text that does not fit ${type}`);
}

const ISO = {
  time: new DatePattern("HH:mm:ss.SSS'Z'"),
  date: new DatePattern('yyyy-MM-dd'),
  timestamp: new DatePattern("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"),
};

function textOf(data: Data): string {
  const { schema, value } = data;
  const ms = millisOf(data);
  // Kafka Connect goes by the value here, and not by its type.
  if (ms !== undefined)
    return ISO[ms < MS_PER_DAY ? 'time' : ms % MS_PER_DAY === 0 ? 'date' : 'timestamp'].format(ms);
  if (schema.name === DECIMAL) return javaDecimal(decimalOf(data));
  return schema.type === 'float' || schema.type === 'double'
    ? javaDouble(Number(value))
    : String(value);
}
