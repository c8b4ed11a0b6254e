import { describe, expect, test } from 'vitest';
import { debezium } from '../../../shared/formats/debezium/index.js';
import { refusalOf } from '../../support/refusals.js';

const time = (name) => ({ type: 'int64', name: `io.debezium.time.${name}` });
const decimal = (scale) => ({
  type: 'bytes',
  name: 'org.apache.kafka.connect.data.Decimal',
  parameters: { scale: String(scale) },
});
const envelope = (connector, wire) =>
  `{"op":"c","source":{"connector":"${connector}"},"after":{"c":${wire}}}`;

function bySchema(schema, wire) {
  const struct = JSON.stringify({ type: 'struct', fields: [{ ...schema, field: 'c' }] });
  return debezium().decode(Buffer.from(`{"schema":${struct},"payload":{"c":${wire}}}`)).c;
}

const declared = (type, message, options = {}) =>
  debezium({ columns: { c: type }, ...options }).decode(Buffer.from(message)).c;

test.each([
  ['bit', { type: 'boolean' }, 'true', true],
  ['tinyint', { type: 'int16' }, '255', 255],
  ['bigint', { type: 'int64' }, '-9223372036854775808', -(2n ** 63n)],
  ['decimal(38,0)', decimal(0), '"SztMqFqGxHoJiiI//////w=="', '9'.repeat(38)],
  ['numeric', decimal(0), '"fQ=="', '125'],
  ['smallmoney', decimal(4), '"gAAAAA=="', '-214748.3648'],
  ['money', decimal(4), '"f/////////8="', '922337203685477.5807'],
  ['date', time('Date'), '-719162', '0001-01-01'],
  ['time(3)', time('Time'), '86399999', '23:59:59.999'],
  ['time(6)', time('MicroTime'), '86399999999', '23:59:59.999999'],
  ['smalldatetime', time('Timestamp'), '3453321540000', '2079-06-06 23:59:00'],
  ['datetime', time('Timestamp'), '-6847804799997', '1753-01-01 00:00:00.003'],
  ['datetime2(6)', time('MicroTimestamp'), '253402300799999999', '9999-12-31 23:59:59.999999'],
  ['datetimeoffset', time('ZonedTimestamp'), '"2024-02-29T13:45:10.1234567+08:00"'],
  ['uniqueidentifier', { type: 'string' }, '"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"'],
  ['xml', { type: 'string', name: 'io.debezium.data.Xml' }, '"<a/>"'],
  ['timestamp', { type: 'bytes' }, '"AAAAAAAAB9E="'],
])("SQL Server's %s is exact", (type, schema, wire, value = JSON.parse(wire)) => {
  expect(bySchema(schema, wire)).toEqual(value);
  expect(declared(type, envelope('sqlserver', wire))).toEqual(value);
});

test.each([
  ['time', 'NanoTime', '86399999999900', '23:59:59.9999999'],
  ['datetime2', 'NanoTimestamp', '9223372036854775800', '2262-04-11 23:47:16.8547758'],
])("SQL Server's %s has seven decimals, and nine by a schema", (type, name, wire, value) => {
  expect(declared(type, envelope('sqlserver', wire))).toBe(value);
  expect(bySchema(time(name), wire)).toBe(`${value}00`);
});

test.each([
  ['Date', { year: -43, month: 3, day: 15 }, '-0043-03-15'],
  ['Date', { specialValue: 'NEGATIVE_INFINITY' }, '-infinity'],
  ['Time', { hour: 24, minute: 0, second: 0, nanos: 0 }, '24:00:00'],
  [
    'Timestamp',
    { year: 9999, month: 1, day: 2, hour: 3, nanos: 100 },
    '9999-01-02 03:00:00.000000100',
  ],
  ['ZonedTime', { hour: 1, offsetSeconds: 7_200 }, '23:00:00Z'],
  [
    'ZonedTimestamp',
    { year: 2024, month: 3, day: 1, hour: 1, offsetSeconds: 7_200 },
    '2024-02-29T23:00:00Z',
  ],
  ['Duration', { years: 1, days: 2, seconds: 10, nanos: 5e8 }, 'P1Y0M2DT0H0M10.5S'],
])('a structured %s of %j is %s', (name, parts, value) => {
  expect(bySchema(time(`Structured${name}`), JSON.stringify(parts))).toBe(value);
});

describe('a value with no schema', () => {
  test.each([
    ['time(3)', 49_510_000, '"database"'],
    ['money', '"BNI="', '"database"'],
    ['decimal(10,0)', '"1250"', '"decimalHandlingMode"'],
    ['time', 49_510_000_000_000, '"database"'],
    ['datetime', 1_709_214_310_123_000, '"timePrecisionMode"'],
  ])('is refused if %s does not say what %s means', (type, wire, option) => {
    expect(refusalOf(() => declared(type, `{"c":${wire}}`))).toContain(option);
  });

  test.each([
    ['time(3)', 49_510_000, { database: 'postgresql' }, '13:45:10.000'],
    ['time(3)', 49_510_000, { database: 'mysql' }, '00:00:49.510'],
    ['time(3)', 49_510_000_000, {}, '13:45:10.000'],
    ['time(3)', 49_510_123, {}, '13:45:10.123'],
    ['money', '"BNI="', { database: 'sqlserver' }, '0.1234'],
    ['decimal(10,0)', '"1250"', { decimalHandlingMode: 'precise' }, '-2658700'],
    ['decimal(4,0)', '"1250"', {}, '1250'],
    ['decimal(10,2)', '"NaN"', {}, 'NaN'],
    ['date', -735_160, { database: 'postgresql' }, '-0043-03-15'],
  ])('is read as %s if %s has one meaning under %j', (type, wire, options, value) => {
    expect(declared(type, `{"c":${wire}}`, options)).toBe(value);
  });
});

test.each([
  ['{"$numberInt":"7"}', 7],
  ['{"$numberLong":"9007199254740993"}', 2n ** 53n + 1n],
  ['{"$numberDouble":"-Infinity"}', '-Infinity'],
  ['{"$date":{"$numberLong":"253402300800000"}}', '+10000-01-01T00:00:00.000Z'],
  ['{"$date":"2024-02-29T13:45:10Z"}', '2024-02-29T13:45:10.000Z'],
  ['{"$binary":{"base64":"AP8Q","subType":"00"}}', 'AP8Q'],
  ['{"$regularExpression":{"pattern":"^a","options":"i"}}', { pattern: '^a', options: 'i' }],
  ['{"$minKey":1}', { $minKey: 1 }],
  ['[{"$oid":"65e0885600000000000000ff"},NaN,"NaN"]', ['65e0885600000000000000ff', 'NaN', 'NaN']],
])("MongoDB's %s is plain data", (text, value) => {
  const change = JSON.stringify({ op: 'c', after: `{"_id": 1,"c": ${text}}` });
  expect(debezium().decode(Buffer.from(change))).toEqual({ _id: 1, c: value });
});
