import { Refusal } from '../../errors.js';
import { decimalText, narrow, signedBytes, signedOf, unscaledOf } from '../debezium/decimals.js';
import type { Fields } from '../debezium/readers.js';
import { dateTimeText, dateTimeTicks, timeText, timeTicks } from '../debezium/temporal.js';
import { hasFields } from '../members.js';

/** Between a message's plain fields and the one value that users see. */
export interface Conversion {
  read(fields: Fields): unknown;
  /** What it does not recognise passes, to be judged as the message's fields. */
  write(value: unknown): unknown;
}

const NANOS = 1_000_000_000n;
const WRAPPERS = 'Double Float Int64 UInt64 Int32 UInt32 Bool String Bytes'.split(' ');

function only(field: string): Conversion {
  return { read: (fields) => fields[field], write: (value) => ({ [field]: value }) };
}

function fromText(fieldsOf: (text: string) => Fields): Conversion['write'] {
  return (value) => {
    const text = value instanceof Date ? String(value.toJSON()) : value;
    return typeof text === 'string' ? fieldsOf(text) : value;
  };
}

/** As in Protobuf's own JSON, a time has 0, 3, 6 or 9 decimals. */
function decimalsOf(nanos: number): number {
  return [0, 3, 6].find((decimals) => nanos % 10 ** (9 - decimals) === 0) ?? 9;
}

const timestamp: Conversion = {
  read({ seconds, nanos }) {
    const ticks = BigInt(seconds as number) * NANOS + BigInt(nanos as number);
    return `${dateTimeText(ticks, 9, decimalsOf(nanos as number)).replace(' ', 'T')}Z`;
  },
  write: fromText((text) => {
    const ticks = dateTimeTicks(text, 9);
    const nanos = ((ticks % NANOS) + NANOS) % NANOS;
    return { seconds: narrow((ticks - nanos) / NANOS), nanos: Number(nanos) };
  }),
};

/** A part that is zero is not known, as the year of a birthday may not be. */
const date: Conversion = {
  read: ({ year, month, day }) =>
    [year, month, day].map((part, place) => String(part).padStart(place ? 2 : 4, '0')).join('-'),
  write: fromText((text) => {
    const match = /^(\d{4})-(\d\d)-(\d\d)(?:T00:00:00\.000Z)?$/.exec(text);
    if (!match) throw new Refusal('invalid', 'is not a date such as 2024-02-29');
    return { year: Number(match[1]), month: Number(match[2]), day: Number(match[3]) };
  }),
};

const timeOfDay: Conversion = {
  read(fields) {
    const { hours = 0, minutes = 0, seconds = 0, nanos = 0 } = fields as Record<string, number>;
    const ticks = BigInt((hours * 60 + minutes) * 60 + seconds) * NANOS + BigInt(nanos);
    return timeText(ticks, 9, decimalsOf(nanos));
  },
  write: fromText((text) => {
    const ticks = timeTicks(text, 9);
    const seconds = Number(ticks / NANOS);
    return {
      hours: Math.trunc(seconds / 3600),
      minutes: Math.trunc(seconds / 60) % 60,
      seconds: seconds % 60,
      nanos: Number(ticks % NANOS),
    };
  }),
};

const decimal: Conversion = {
  read: ({ value, scale }) =>
    decimalText((value as Buffer).length > 0 ? signedOf(value as Buffer) : 0n, scale as number),
  write(value) {
    if (typeof value === 'object') return value;
    const text = String(value);
    const [, fraction = '', exponent = 0] = /(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text)!;
    const scale = Math.max(fraction.length - Number(exponent), 0);
    const unscaled = unscaledOf(text, scale);
    return {
      value: signedBytes(unscaled),
      precision: String(unscaled).replace('-', '').length,
      scale,
    };
  },
};

/** The library gives this message's fields in camel case. */
const jsonValue: Conversion = {
  read: (fields) =>
    fields.numberValue ??
    fields.stringValue ??
    fields.boolValue ??
    fields.structValue ??
    fields.listValue,
  write(value) {
    if (value === null) return { nullValue: 'NULL_VALUE' };
    if (Array.isArray(value)) return { listValue: value };
    if (hasFields(value)) return { structValue: value };
    return {
      [typeof value === 'boolean'
        ? 'boolValue'
        : typeof value === 'string'
          ? 'stringValue'
          : 'numberValue']: value,
    };
  },
};

/** By the message's full name. */
export const CONVERSIONS: ReadonlyMap<string, Conversion> = new Map([
  ...WRAPPERS.map((of) => [`.google.protobuf.${of}Value`, only('value')] as const),
  ['.google.protobuf.Timestamp', timestamp],
  ['.google.protobuf.Struct', only('fields')],
  ['.google.protobuf.ListValue', only('values')],
  ['.google.protobuf.Value', jsonValue],
  ['.google.type.Date', date],
  ['.google.type.TimeOfDay', timeOfDay],
  ['.google.type.Decimal', only('value')],
  ['.confluent.type.Decimal', decimal],
]);
