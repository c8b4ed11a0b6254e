import { Refusal } from '../../errors.js';
import { readVariableDecimal, temporalReader } from './connect-schema.js';
import { decimalText, narrow, signedBytes, signedOf, unscaledOf } from './decimals.js';
import {
  bytesOf,
  decimalReader,
  isBase64,
  isRecord,
  membersReader,
  type Reader,
  readBits,
  structReader,
} from './readers.js';
import { DATABASES, type Database, parseType, type SqlType } from './sql-types.js';
import type { Unit } from './temporal.js';
import { readIsoText, readStructured } from './written-times.js';

export const DECIMAL_MODES = ['precise', 'double', 'string'] as const;
export const TIME_MODES = [
  'adaptive',
  'adaptive_time_microseconds',
  'connect',
  'isostring',
  'microseconds',
  'nanoseconds',
  'structured',
] as const;

/** What a schema would have said about the values of a message that has none. */
export interface Declaration {
  /**
   * SQL types by column, such as `{ price: 'decimal(10,2)', born: 'date' }`, for messages that
   * have no schema. Only decimals, dates, times, bits and unsigned bigints need one.
   */
  readonly columns?: Readonly<Record<string, string>> | undefined;
  /** Whose types `columns` holds. An envelope says so itself. */
  readonly database?: Database | undefined;
  /** The source's `decimal.handling.mode`. Needed only where a value could be in either. */
  readonly decimalHandlingMode?: (typeof DECIMAL_MODES)[number] | undefined;
  /** The source's `time.precision.mode`, if it is not the default. */
  readonly timePrecisionMode?: (typeof TIME_MODES)[number] | undefined;
}

/**
 * Gives the reader of rows that come with no schema, for the database that a message names. If it
 * names none, the types decide, and they are MySQL's if they can be.
 */
export function readersOfColumns(declaration: Declaration): (connector: unknown) => Reader {
  const types = Object.entries(declaration.columns ?? {}).map(
    ([column, definition]) => [column, parseType(column, definition)] as const,
  );
  const rowReader = (databasesOf: (type: SqlType) => readonly Database[]): Reader =>
    structReader(
      types.flatMap(([column, type]) => {
        const readers = databasesOf(type).map((each) => columnReader(type, each, declaration));
        const read = agreeing(readers, type.name === 'time');
        return read ? [[column, read] as const] : [];
      }),
    );
  const named = new Map<unknown, Reader>(DATABASES.map((each) => [each, rowReader(() => [each])]));
  named.set('mariadb', named.get('mysql')!);
  const fitting = DATABASES.filter((each) =>
    types.every(([, type]) => type.databases.includes(each)),
  );
  const unnamed = rowReader(({ name }) => {
    if (!fitting.includes('mysql')) return fitting.length > 0 ? fitting : DATABASES;
    // MySQL and PostgreSQL may count a time in different units.
    return name === 'time' ? fitting.filter((each) => each !== 'sqlserver') : ['mysql'];
  });
  return (connector) => named.get(declaration.database ?? connector) ?? unnamed;
}

/**
 * Reads a value as each of several databases would mean it, and refuses it if they differ.
 * `skipsRefusals` leaves out those in which there is no such value.
 */
function agreeing(
  readers: readonly (Reader | undefined)[],
  skipsRefusals: boolean,
): Reader | undefined {
  if (readers.length === 1 || readers.every((read) => !read)) return readers[0];
  return (value, exact) => {
    const refusals: unknown[] = [];
    const readings = readers.flatMap((read) => {
      try {
        return [read ? read(structuredClone(value), exact) : value];
      } catch (error) {
        refusals.push(error);
        return [];
      }
    });
    if (refusals.length > (skipsRefusals ? readers.length - 1 : 0)) throw refusals[0];
    if (new Set(readings.map(String)).size === 1) return readings[0];
    throw new Refusal('invalid', 'depends on its database, so set "database" in debezium()');
  };
}

function columnReader(type: SqlType, database: Database, modes: Declaration): Reader | undefined {
  const read = valueReader(type, database, modes);
  return /\[|\barray\b/.test(type.rest) ? membersReader(read) : read;
}

function valueReader(type: SqlType, database: Database, modes: Declaration): Reader | undefined {
  const { name, size, scale, rest } = type;
  const { decimalHandlingMode: mode } = modes;
  if (/^(decimal|numeric|dec|fixed)$/.test(name)) {
    if (database === 'postgresql' && size === undefined) return readAnyScale;
    return declaredDecimal(size ?? (database === 'mysql' ? 10 : 18), scale ?? 0, mode);
  }
  if (name.endsWith('money'))
    return declaredDecimal(19, scale ?? (database === 'sqlserver' ? 4 : 2), mode);
  if (name.endsWith('bit')) return readBits;
  const isUnsigned =
    name === 'serial' ? database === 'mysql' : name === 'bigint' && /unsigned|zerofill/.test(rest);
  if (isUnsigned) return readUnsigned;
  return /date|time|interval/.test(name) && !name.endsWith('range')
    ? declaredTemporal(type, database, modes)
    : undefined;
}

/** In `string` mode, a number that is not finite has one of these names. */
const NOT_FINITE = /^(NaN|NAN|-?Infinity|(POSI|NEGA)TIVE_INFINITY)$/;

/** PostgreSQL's `numeric` with no precision. Its bytes come in a struct, so text is only text. */
const readAnyScale: Reader = (value, exact) => {
  if (isRecord(value)) return readVariableDecimal(value, exact);
  if (typeof value === 'string') return value;
  const [, fraction = '', exponent = 0] = /(?:\.(\d+))?(?:e(.+))?$/i.exec(String(exact ?? value))!;
  return decimalReader(Math.max(fraction.length - Number(exponent), 0))(value, exact);
};

/** Text with no point is base64 in `precise` mode, and a whole number in `string` mode. */
function declaredDecimal(
  precision: number,
  scale: number,
  mode: Declaration['decimalHandlingMode'],
): Reader {
  const read = decimalReader(scale);
  const couldBeBytes = (text: string): boolean => {
    if (!isBase64(text)) return false;
    const unscaled = signedOf(bytesOf(text));
    const fits = String(unscaled).replace('-', '').length <= precision;
    return fits && signedBytes(unscaled).toString('base64') === text;
  };
  return (value, exact) => {
    if (isRecord(value)) return readVariableDecimal(value, exact);
    if (typeof value !== 'string' || mode === 'precise') return read(value, exact);
    if (NOT_FINITE.test(value)) return value;
    if (!/^-?(0|[1-9]\d*)$/.test(value) && mode !== 'string') return read(value, exact);
    if (mode === 'string' || !couldBeBytes(value))
      return decimalText(unscaledOf(value, scale), scale);
    // As text, it would have had its decimals.
    if (scale > 0) return read(value, exact);
    throw new Refusal(
      'invalid',
      `could be digits or base64, so set "decimalHandlingMode" in debezium() to the source's 'string' or 'precise'`,
    );
  };
}

/** A decimal in Debezium's `precise` mode. Otherwise a long, which wraps around at 2^63. */
const readUnsigned: Reader = (value, exact) => {
  if (typeof value === 'bigint' || Number.isInteger(value))
    return narrow(BigInt.asUintN(64, BigInt(value as number)));
  // As base64, digits would be negative.
  return typeof value === 'string' && /^\d+$/.test(value) ? value : decimalReader(0)(value, exact);
};

function declaredTemporal(
  { name, size, rest }: SqlType,
  database: Database,
  { timePrecisionMode: mode }: Declaration,
): Reader {
  const hasTicks = !/tz$|offset$|interval/.test(name) && !/with time zone/.test(rest);
  // Only PostgreSQL counts a `timestamp`. MySQL's is an instant, and SQL Server's a version number.
  const counter = name === 'timestamp' ? 'postgresql' : database;
  const kind = name === 'time' ? 'time' : 'datetime';
  const decimals = size ?? defaultDecimals(name, counter);
  const unit = unitOf(
    kind,
    decimals ?? 6,
    mode ?? (counter === 'mysql' ? 'adaptive_time_microseconds' : 'adaptive'),
  );
  const readTicks =
    name === 'date'
      ? temporalReader(['date'])
      : temporalReader([kind, unit], decimals && Math.min(decimals, unit));
  return (value, exact) => {
    if (isRecord(value)) return readStructured(value, exact);
    if (!hasTicks) return value;
    if (typeof value === 'string')
      return mode === 'isostring' && counter === database ? readIsoText(value, exact) : value;
    const text = readTicks(value, exact) as string;
    if (isPossible(text, kind, counter)) return text;
    throw new Refusal(
      'invalid',
      `is outside the ${kind === 'time' ? 'hours of a time' : 'years 0 to 9999'}, so its type, "database" or "timePrecisionMode" is wrong`,
    );
  };
}

/** MySQL's time is a duration, and PostgreSQL has years of any length. */
function isPossible(text: string, kind: 'time' | 'datetime', database: Database): boolean {
  if (kind === 'datetime') return database === 'postgresql' || /^\d{4}-|infinity/.test(text);
  if (database === 'mysql') return Math.abs(Number.parseInt(text, 10)) <= 838;
  return /^([01]\d:|2[0-3]:|24:00:00(\.0+)?$)/.test(text);
}

/** Undefined for as many as the value needs. */
function defaultDecimals(name: string, database: Database): number | undefined {
  if (database === 'postgresql') return undefined;
  if (database === 'mysql' || name === 'smalldatetime') return 0;
  return name === 'datetime' ? 3 : 7;
}

function unitOf(
  kind: 'time' | 'datetime',
  decimals: number,
  mode: Declaration['timePrecisionMode'],
): Unit {
  if (mode === 'connect') return 3;
  if (mode === 'nanoseconds') return 9;
  if (mode === 'microseconds' || (mode === 'adaptive_time_microseconds' && kind === 'time'))
    return 6;
  return decimals <= 3 ? 3 : decimals <= 6 ? 6 : 9;
}
