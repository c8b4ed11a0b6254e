import { describe, expect, test } from 'vitest';
import { ConnectJsonDecoder } from '../../../shared/formats/debezium/connect-json.js';
import { debezium } from '../../../shared/formats/debezium/index.js';
import { Deleted } from '../../../shared/formats/format.js';
import { refusalOf } from '../../support/refusals.js';

const bytes = (value) => Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
const struct = (...fields) => ({ type: 'struct', fields });
const named = (name, parameters = undefined) => ({ type: 'bytes', name, parameters });
const time = (name) => named(`io.debezium.time.${name}`);
const decimal = (scale) => named('org.apache.kafka.connect.data.Decimal', { scale: `${scale}` });
const withSchema = (schema, payload) =>
  bytes(`{"schema":${JSON.stringify(schema)},"payload":${payload}}`);

describe.each([
  ['decimal(10,2)', decimal(2), '"B88="', '19.99'],
  ['decimal(10,2)', decimal(2), '"+DE="', '-19.99'],
  ['decimal(10,4)', decimal(4), '"/w=="', '-0.0001'],
  ['NUMERIC(9, 3)', decimal(3), '12345.110', '12345.110'],
  ['decimal(10,8)', decimal(8), '1.0E-7', '0.00000010'],
  ['decimal(30,2)', decimal(2), '-1234567890123456789012.34', '-1234567890123456789012.34'],
  ['decimal(30)', decimal(0), '123456789012345678901', '123456789012345678901'],
  ['bigint unsigned', decimal(0), '"AP//////////"', '18446744073709551615'],
  ['bigint', { type: 'int64' }, '9007199254740993', 9007199254740993n],
  ['double', { type: 'double' }, '0.30000000000000004', 0.30000000000000004],
  ['date', time('Date'), '19782', '2024-02-29'],
  ['date', time('Date'), '-354285', '1000-01-01'],
  ['date', time('Date'), 'null', null],
  ['datetime', time('Timestamp'), '1709214310000', '2024-02-29 13:45:10'],
  ['datetime(3)', time('Timestamp'), '-1', '1969-12-31 23:59:59.999'],
  ['datetime(6)', time('MicroTimestamp'), '253402300799999999', '9999-12-31 23:59:59.999999'],
  ['time', time('MicroTime'), '49510000000', '13:45:10'],
  ['time(6)', time('MicroTime'), '-3020398000001', '-838:59:58.000001'],
  ['timestamp', time('ZonedTimestamp'), '"2024-02-29T05:45:10Z"', '2024-02-29T05:45:10Z'],
  ['bit(10)', named('io.debezium.data.Bits'), '"AQI="', 513],
  ['bit(64)', named('io.debezium.data.Bits'), '"//////////8="', 2n ** 64n - 1n],
  ['bit(1)', { type: 'boolean' }, 'true', true],
  ['json', named('io.debezium.data.Json'), '"{\\"a\\":1}"', '{"a":1}'],
  ["enum('a','b')", named('io.debezium.data.Enum'), '"b"', 'b'],
  ['blob', { type: 'bytes' }, '"EA=="', 'EA=='],
])('%s from %j %s', (type, schema, wire, value) => {
  test('is exact by its schema, also once that is known, and by its declared type', () => {
    const format = debezium();
    const envelope = `{"before":null,"after":{"c":${wire}},"op":"c"}`;
    const row = struct({ ...schema, field: 'c' });
    const message = withSchema(struct({ ...row, field: 'after' }), envelope);
    expect([format.decode(message), format.decode(message)]).toEqual([{ c: value }, { c: value }]);
    const declared = debezium({ columns: { c: type } });
    expect(declared.decode(bytes(envelope))).toEqual({ c: value });
    expect(declared.decode(bytes(`{"c":${wire}}`))).toEqual({ c: value });
  });
});

test('a declared precision gives the decimals, and an unsigned long is unwrapped', () => {
  const format = debezium({ columns: { at: 'datetime(2)', n: 'bigint(20) unsigned' } });
  expect(format.decode(bytes({ at: 120, n: -1 }))).toEqual({
    at: '1970-01-01 00:00:00.12',
    n: 2n ** 64n - 1n,
  });
});

test.each([
  [
    { op: 'u', before: { id: 1, q: 1 }, after: { id: 1, q: 2 } },
    { id: 1, q: 2 },
  ],
  [{ op: 'd', before: { id: 1 }, after: null }, new Deleted({ id: 1 })],
  [{ id: 1, __deleted: 'false' }, { id: 1 }],
  [{ id: 1, __deleted: 'true' }, new Deleted({ id: 1 })],
  [{ id: 1, __deleted: true }, new Deleted({ id: 1 })],
  [
    { op: 'd', before: 1, after: 2 },
    { op: 'd', before: 1, after: 2 },
  ],
  [
    { schema: 'public', payload: 1 },
    { schema: 'public', payload: 1 },
  ],
  [{ schema: null, payload: null }, null],
])('%j is the row %j', (change, row) => {
  expect(debezium().decode(bytes(change))).toStrictEqual(row);
});

test('a change of schema takes effect at once', () => {
  const format = debezium();
  const read = (scale) =>
    format.decode(withSchema(struct({ ...decimal(scale), field: 'c' }), '{"c":"B88="}')).c;
  expect([2, 3, 2].map(read)).toEqual(['19.99', '1.999', '19.99']);
});

test('keys are typed like rows, or are text', () => {
  const format = debezium({ columns: { id: 'bigint unsigned', born: 'date' } });
  const key = withSchema(struct({ ...decimal(0), field: 'id' }), '{"id":"AQ=="}');
  expect(format.decodeKey(key)).toEqual({ id: '1' });
  expect(format.decodeKey(bytes({ id: 'AQ==' }))).toEqual({ id: '1' });
  expect(format.decodeKey(bytes('Struct{id=1}'))).toBe('Struct{id=1}');
});

test.each([
  ['{"op":', 'undecodable'],
  ['', 'undecodable'],
  ['[]', 'must be an object'],
  [{ op: 't', source: {} }, 'truncated'],
  [{ op: 'd', before: null, source: {} }, 'holds no row'],
  [{ op: 'c', after: { price: '#' } }, 'invalid: The field "after.price" is not base64.'],
  [{ price: 1.005 }, '"price" has more than 2 decimals'],
  [{ price: 'AAAA'.repeat(30_000) }, 'more than 147455 digits'],
  ['{"price":"1.0e5000"}', 'more than 1000 digits'],
  [{ at: 1709214310123000 }, '"at" is outside the years'],
  [{ at: 1.5 }, '"at" is not a whole number'],
  [{ schema: named('org.apache.kafka.connect.data.Decimal'), payload: 1 }, 'no scale'],
])('bad change %# is refused', (change, reason) => {
  const format = debezium({ columns: { price: 'decimal(9,2)', at: 'datetime' } });
  expect(refusalOf(() => format.decode(bytes(change)))).toContain(reason);
});

test('a misspelt type is refused when the pipeline is built', () => {
  expect(() => debezium({ columns: { price: 'decmal(9,2)' } })).toThrow('"price"');
});

test('the JSON decoder reads arrays, maps and bare values, and leaves envelopes whole', () => {
  const schema = struct(
    { type: 'array', items: time('Date'), field: 'days' },
    { type: 'map', keys: { type: 'string' }, values: decimal(1), field: 'byName' },
    { type: 'map', keys: time('Date'), values: decimal(1), field: 'byDay' },
  );
  const payload = '{"days":[0,null],"byName":{"a":1234567890123456789.5},"byDay":[[1,"AQ=="]]}';
  expect(new ConnectJsonDecoder().decode(withSchema(schema, payload))).toEqual({
    days: ['1970-01-01', null],
    byName: { a: '1234567890123456789.5' },
    byDay: [['1970-01-02', '0.1']],
  });
  const envelope = { op: 'd', before: { id: 1 } };
  expect(new ConnectJsonDecoder().decode(bytes(envelope))).toEqual(envelope);
});
