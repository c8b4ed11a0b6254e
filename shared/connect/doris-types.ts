import { Refusal } from '../errors.js';
import { readVariableDecimal, TEMPORAL_SCHEMAS } from '../formats/debezium/connect-schema.js';
import { bytesOf } from '../formats/debezium/readers.js';
import { dateTimeText, timeText } from '../formats/debezium/temporal.js';
import { stringifyJson } from '../formats/json.js';
import { zoneNamed } from '../time/zones.js';
import type { Config } from './config.js';
import { type Data, DECIMAL, decimalOf, MS_PER_DAY, type Schema, TIME, written } from './data.js';
import { geometryText } from './geometry.js';
import { javaDecimal, javaDouble } from './java-text.js';
import { readable } from './typed.js';

const VARIABLE_DECIMAL = 'io.debezium.data.VariableScaleDecimal';
const ZONED_TIME = 'io.debezium.time.ZonedTime';
const ZONED_TIMESTAMP = 'io.debezium.time.ZonedTimestamp';
const GEOMETRY = /^io\.debezium\.data\.geometry\./;
const ZONE = 'database.time_zone';

const MAX_VARCHAR = 65_533;
const MAX_PRECISION = 38;
const COLUMN_TYPES = new Map<unknown, string>([
  ['boolean', 'BOOLEAN'],
  ['int8', 'TINYINT'],
  ['int16', 'SMALLINT'],
  ['int32', 'INT'],
  ['int64', 'BIGINT'],
  ['float', 'FLOAT'],
  ['double', 'DOUBLE'],
]);

/** A number that is written with exactly these digits. */
export class Numeral {
  constructor(readonly text: string) {}

  toString(): string {
    return javaDecimal(this.text);
  }
}

/** How far the database's clocks are ahead of UTC at a time. */
export type Offsets = (time: number) => number;

export function offsetsOf(config: Config): Offsets {
  const name = config.text(ZONE) ?? 'Z';
  const fixed = /^(?:Z|(?:UTC|GMT|UT)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?)$/.exec(name);
  if (fixed) {
    const [, sign, hours = 0, minutes = 0] = fixed;
    return () => (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  }
  try {
    const zone = zoneNamed(name);
    return (time) => zone.offsetAt(time);
  } catch {
    throw config.fault(
      ZONE,
      'must be a time zone such as Asia/Shanghai, or an offset such as +08:00',
    );
  }
}

/** A field as the Doris connector writes it under `debezium_ingestion`: all but numbers are text. */
export function ingested(data: Data, offsets: Offsets, time: number): unknown {
  const { schema, value } = data;
  if (value === null) return null;
  if (schema.name === DECIMAL) return new Numeral(decimalOf(data));
  if (schema.name === VARIABLE_DECIMAL)
    return new Numeral(readVariableDecimal(value, undefined) as string);
  if (TEMPORAL_SCHEMAS.has(schema.name)) return temporalText(data);
  if (GEOMETRY.test(schema.name ?? '')) return geometryText(value);
  if (schema.type === 'bytes') return bytesOf(value).toString('hex').toUpperCase();
  if (typeof value === 'boolean') return String(value);
  if (typeof value !== 'object') return inZone(data, offsets, time) ?? value;
  if (schema.type !== 'array' || !Array.isArray(value))
    return stringifyJson(written(data, readable));
  const items = value.map((item) => {
    const of = schema.items ?? {};
    const own = ingested({ schema: of, value: item }, offsets, time);
    if (own !== null && (of.type === 'float' || of.type === 'double'))
      return javaDouble(Number(own));
    return of.type === 'string' && of.name === undefined && own !== null
      ? itemText(String(own))
      : String(own);
  });
  return `[${items.join(', ')}]`;
}

/** The Doris connector quotes no item. Text that Doris would then misread is quoted here. */
function itemText(text: string): string {
  return /,|^["'[\s]|\s$|^(null)?$/.test(text) ? JSON.stringify(text) : text;
}

function temporalText(data: Data): string {
  const text = readable(data) as string;
  const [kind] = TEMPORAL_SCHEMAS.get(data.schema.name)!;
  if (kind === 'time' && data.schema.name !== TIME) return text.replace(/(\.\d*[1-9])0+$/, '$1');
  return kind === 'date' ? text : shortened(text.replace(' ', 'T'));
}

/** As Java's `LocalTime` ends: decimals come in threes, and a whole minute has no seconds. */
function shortened(text: string): string {
  const fraction = /\.(\d+)$/.exec(text)?.[1]?.replace(/0+$/, '') ?? '';
  const whole = text.replace(/\.\d+$/, '');
  if (fraction === '') return whole.replace(/(:\d\d):00$/, '$1');
  return `${whole}.${fraction.padEnd(Math.ceil(fraction.length / 3) * 3, '0')}`;
}

/** One of Debezium's zoned times, moved to `database.time_zone`. Undefined for any other type. */
export function inZone(
  { schema: { name }, value }: Data,
  offsets: Offsets,
  time: number,
): string | undefined {
  if (name !== ZONED_TIME && name !== ZONED_TIMESTAMP) return undefined;
  if (value === 'infinity' || value === '-infinity') return value;
  const [, start, fraction = '', end] =
    /^(.*?)(\.\d+)?(Z|[+-]\d\d:\d\d)$/.exec(String(value)) ?? [];
  const ms = Date.parse(`${name === ZONED_TIME ? '1970-01-03T' : ''}${start}${end}`);
  if (Number.isNaN(ms)) throw new Refusal('invalid', 'is not a time with an offset');
  if (name === ZONED_TIME) return timeText((ms + offsets(time)) % MS_PER_DAY, 3);
  const offset = offsets(ms);
  const suffix = offset === 0 ? 'Z' : (offset > 0 ? '+' : '') + shortened(timeText(offset, 3));
  return shortened(dateTimeText(ms + offset, 3).replace(' ', 'T') + fraction) + suffix;
}

/**
 * The column that `debezium.schema.evolution` adds for a field. It is the Doris connector's choice,
 * except where that could not hold the field's values.
 */
export function columnTypeOf({ type, name, parameters = {}, items }: Schema): string {
  const size = (key: string): number | undefined =>
    /^\d{1,9}$/.test(parameters[key]!) ? Number(parameters[key]) : undefined;
  const [kind, unit] = TEMPORAL_SCHEMAS.get(name) ?? [];
  if (kind)
    return { date: 'DATE', time: 'STRING', datetime: `DATETIME(${Math.min(unit ?? 0, 6)})` }[kind];
  if (name === ZONED_TIMESTAMP) return 'DATETIME(6)';
  if (name === VARIABLE_DECIMAL) return 'DOUBLE';
  if (name === DECIMAL) {
    const [precision, scale] = [
      size('connect.decimal.precision') || MAX_PRECISION,
      size('scale') ?? 0,
    ];
    return precision > MAX_PRECISION || scale > precision
      ? 'STRING'
      : `DECIMAL(${precision},${scale})`;
  }
  if (type === 'array' && items?.optional) return `ARRAY<${columnTypeOf(items)}>`;
  const bytes = 3 * (size('__debezium.source.column.length') ?? 0);
  if (type === 'string' && bytes > 0 && bytes <= MAX_VARCHAR) return `VARCHAR(${bytes})`;
  return COLUMN_TYPES.get(type) ?? 'STRING';
}
