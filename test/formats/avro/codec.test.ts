import avsc from 'avsc';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AvroCodec } from '../../../shared/formats/avro/codec.js';
import { refusalOf } from '../../support/refusals.js';

const record = (fields, name = 'Row') => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
});
const logical = (type, logicalType, more = {}) => ({ type, logicalType, ...more });
const money = logical('bytes', 'decimal', { precision: 6, scale: 2 });
const long = (value) => avsc.Type.forSchema('long').toBuffer(value).toString('hex');
const chain = record({ next: ['null', 'Row'] });

test.each([
  ['long', -64, '7f'],
  ['long', 2n ** 63n - 1n, 'feffffffffffffffff01'],
  [['null', 'long'], 2n ** 53n + 1n, '028280808080808020'],
  [['null', 'string'], null, '00'],
  [['int', 'string'], 'a', '020261'],
  [money, '-19.99', '04f831'],
  [money, '1.28', '040080'],
  [{ ...money, type: 'fixed', name: 'Money', size: 3 }, '-0.01', 'ffffff'],
  [logical('int', 'date'), '2024-02-29', long(19782)],
  [logical('int', 'date'), '+5881580-07-11', long(2 ** 31 - 1)],
  [logical('long', 'timestamp-millis'), '-0001-12-31T23:59:59.999Z', long(-62167219200001)],
  [logical('int', 'time-millis'), '13:45:10.001', long(49510001)],
  [logical('long', 'timestamp-millis'), '1969-12-31T23:59:59.999Z', long(-1)],
  [logical('long', 'timestamp-micros'), '2024-02-29T13:45:10.123456Z', long(1709214310123456)],
  [logical('long', 'local-timestamp-millis'), '2024-02-29 13:45:10', long(1709214310000)],
  [{ type: 'long', 'connect.name': 'io.debezium.time.MicroTime' }, '13:45:10', long(49510e6)],
  [{ type: 'bytes', 'connect.name': 'io.debezium.data.Bits' }, 513, '040102'],
  [logical('string', 'uuid'), 'a', '0261'],
  ['bytes', Buffer.from([1]), '0201'],
  [{ type: 'array', items: ['null', money] }, [null, '0.01'], '040002020100'],
  [{ type: 'map', values: record({ n: 'long' }) }, { a: { n: 1 } }, '0202610200'],
  [[record({ a: 'int' }, 'A'), record({ b: 'int' }, 'x.B')], { b: 1 }, '0202'],
  [
    [
      { type: 'array', items: 'int' },
      { type: 'map', values: 'int' },
    ],
    { a: 1 },
    '020202610200',
  ],
  ['float', 0.1, 'cdcccc3d'],
  [[record({ a: 'int' }, 'A'), record({ a: 'int' }, 'x.B')], { $type: 'x.B', a: 1 }, '0202'],
  [chain, { next: { next: null } }, '0200'],
  [record({ kids: { type: 'array', items: 'Row' } }), { kids: [{ kids: [] }] }, '020000'],
])('%j is written and read exactly', (schema, value, hex) => {
  const codec = new AvroCodec(schema);
  expect(codec.encode(value).toString('hex')).toBe(hex);
  expect(codec.decode(Buffer.from(hex, 'hex'))).toStrictEqual(value);
});

test('absent fields take their defaults or null, and a Date fills a timestamp', () => {
  const schema = record({ at: logical('long', 'timestamp-micros'), note: ['null', 'string'] });
  schema.fields.push(
    { name: 'n', type: 'long', default: 7 },
    { name: 'tags', type: { type: 'array', items: 'long' }, default: [1] },
  );
  const codec = new AvroCodec(schema);
  expect(codec.decode(codec.encode({ at: new Date(1) }))).toEqual({
    at: '1970-01-01T00:00:00.001000Z',
    note: null,
    n: 7,
    tags: [1],
  });
});

test.each([
  ['long', 2 ** 53, 'is not an Avro long'],
  ['long', 2n ** 63n, 'is not an Avro long'],
  ['string', undefined, 'is missing'],
  [['null', 'int'], 'secret', 'is not an Avro int'],
  [money, '1.005', 'has more than 2 decimals'],
  [money, '12345.00', 'has more than 6 digits'],
  [logical('int', 'date'), '2023-02-30', 'is not a date'],
  [logical('long', 'timestamp-millis'), '2024-01-01T00:00:00.0001Z', 'has more than 3 decimals'],
  [{ type: 'map', values: 'int' }, new Map([['a', 1]]), 'is not an Avro map'],
])('a value that %j would change is refused by name', (type, c, reason) => {
  const message = refusalOf(() => new AvroCodec(record({ c: type })).encode({ c }));
  expect(message).toContain(`invalid: The field "c" ${reason}`);
});

test('a field that the schema lacks is refused, not dropped', () => {
  const codec = new AvroCodec(record({ a: 'int' }));
  expect(refusalOf(() => codec.encode({ a: 1, b: 2 }))).toContain('"b" is not in the Avro schema');
});

test.each([
  ['string', '0a61', 'truncated'],
  ['int', '0202', 'trailing'],
  [{ type: 'array', items: 'int' }, long(4e9), 'truncated'],
  [{ type: 'map', values: 'null' }, long(1e15), 'truncated'],
  [chain, `${'02'.repeat(200)}00`, 'levels deep'],
])('bad bytes for %j are refused', (schema, hex, reason) => {
  expect(refusalOf(() => new AvroCodec(schema).decode(Buffer.from(hex, 'hex')))).toContain(reason);
});

test('any long, decimal and time survives', () => {
  const at = logical('long', 'timestamp-nanos');
  const codec = new AvroCodec(record({ n: 'long', d: { ...money, precision: 30 }, at }));
  const raw = new AvroCodec(record({ n: 'long', d: { ...money, precision: 30 }, at: 'long' }));
  const longs = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
  fc.assert(
    fc.property(longs, (n) => {
      const bytes = raw.encode({ n, d: n, at: n });
      const value = codec.decode(bytes);
      expect([BigInt(value.n), value.d]).toEqual([n, `${n}.00`]);
      expect(codec.encode(value)).toEqual(bytes);
    }),
    { seed: 1 },
  );
});
