import { expect, it } from 'vitest';
import { AvroCodec } from '../../../shared/formats/avro/codec.js';
import { parseJson } from '../../../shared/formats/json.js';
import { askJava, type Question } from './java.js';

const record = (name: string, fields: object) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
});
const logical = (type, logicalType, more = {}) => ({ type, logicalType, ...more });
const money = logical('bytes', 'decimal', { precision: 38, scale: 2 });
const event = [
  record('bank.Opened', { account: 'int' }),
  record('bank.Closed', { account: 'int' }),
];
const size = { type: 'enum', name: 'Size', symbols: ['S', 'größer'] };

const ask = (command: string, schema: unknown, data: string): Question => [
  command,
  JSON.stringify(schema),
  data,
];
const written = (schema: unknown, value: unknown) =>
  new AvroCodec(schema).encode(value).toString('hex');
const read = (schema: unknown, hex: string) =>
  new AvroCodec(schema).decode(Buffer.from(hex, 'hex'));

/** A schema, a value as callbacks see it, and the same in Avro's own JSON. */
const CASES: [unknown, unknown, string][] = [
  ['boolean', true, 'true'],
  ['int', -(2 ** 31), '-2147483648'],
  ['long', 2 ** 53 - 1, '9007199254740991'],
  ['long', 2n ** 63n - 1n, '9223372036854775807'],
  ['long', -(2n ** 63n), '-9223372036854775808'],
  ['float', 0.1, '0.1'],
  ['float', 3.4028235e38, '3.4028235E38'],
  ['double', -0, '-0.0'],
  ['double', 5e-324, '4.9E-324'],
  ['string', '\ufeff\0größe 😀', '"\\ufeff\\u0000größe 😀"'],
  ['bytes', Buffer.from([0, 255]), '"\\u0000ÿ"'],
  [{ type: 'fixed', name: 'Pair', size: 2 }, Buffer.from([1, 128]), '"\\u0001\\u0080"'],
  [size, 'größer', '"größer"'],
  [{ type: 'array', items: 'long' }, Array(100).fill(-1), JSON.stringify(Array(100).fill(-1))],
  [{ type: 'map', values: ['null', 'int'] }, { a: null, '': 1 }, '{"a":null,"":{"int":1}}'],
  [
    { type: 'map', values: 'int' },
    JSON.parse('{"__proto__":1,"constructor":2}'),
    '{"__proto__":1,"constructor":2}',
  ],
  [['int', 'long'], 2 ** 40, '{"long":1099511627776}'],
  [['float', 'double'], 0.1234567891, '{"double":0.1234567891}'],
  [event, { $type: 'bank.Closed', account: 1 }, '{"bank.Closed":{"account":1}}'],
  [record('my-shop.orders.Row', { 名前: 'string' }), { 名前: 'a' }, '{"名前":"a"}'],
  [
    { ...record('Row', {}), fields: [{ name: 'a', type: ['string', 'null'], default: null }] },
    { a: null },
    '{"a":null}',
  ],
  [
    record('Link', { next: ['null', 'Link'] }),
    { next: { next: null } },
    '{"next":{"Link":{"next":null}}}',
  ],
];

it('Java reads what Headrace writes, and Headrace what Java writes', async () => {
  const theirs = await askJava(CASES.map(([schema, , json]) => ask('avro-write', schema, json)));
  const readings = await askJava(
    CASES.flatMap(([schema, value], place) =>
      [written(schema, value), theirs[place]].map((hex) => ask('avro-json', schema, hex)),
    ),
  );
  for (const [place, [schema, value]] of CASES.entries()) {
    const [ofOurs, ofTheirs] = readings.splice(0, 2).map((json) => parseJson(json));
    expect.soft(ofOurs).toEqual(ofTheirs);
    expect.soft(read(schema, theirs[place])).toEqual(value);
  }
});

it('logical types mean to Java what they mean here', async () => {
  const cases: [unknown, string, string?][] = [
    [money, '-123456789012345678901234567890123456.78'],
    [money, '1.28'],
    [{ ...money, type: 'fixed', name: 'Money', size: 16 }, '-0.01'],
    [logical('string', 'uuid'), '0f8fad5b-d9cb-469f-a165-70867728950e'],
    [logical('int', 'date'), '0001-01-01'],
    [logical('int', 'date'), '9999-12-31'],
    [logical('int', 'time-millis'), '23:59:59.999'],
    [logical('long', 'time-micros'), '00:00:01.000001'],
    [logical('long', 'timestamp-millis'), '1969-12-31T23:59:59.999Z'],
    [logical('long', 'timestamp-micros'), '9999-12-31T23:59:59.999999Z'],
    [logical('long', 'timestamp-nanos'), '2026-03-14T09:30:00.123456789Z'],
    [
      logical('long', 'local-timestamp-micros'),
      '1900-03-14 09:30:00.000001',
      '1900-03-14T09:30:00.000001',
    ],
  ];
  const answers = await askJava(
    cases.map(([schema, value]) => ask('avro-logical', schema, written(schema, value))),
  );
  expect(answers).toEqual(cases.map(([, value, inJava = value]) => inJava));
  for (const [schema, value] of cases) expect(read(schema, written(schema, value))).toBe(value);
});

it("Java's random records come back to it unchanged", async () => {
  const schema = record('Row', {
    flag: 'boolean',
    whole: ['null', 'long', 'string'],
    small: 'float',
    large: 'double',
    raw: 'bytes',
    size,
    events: { type: 'array', items: ['null', ...event] },
    byName: { type: 'map', values: { type: 'array', items: 'int' } },
    day: logical('int', 'date'),
    at: logical('long', 'timestamp-micros'),
  });
  const seeds = Array.from({ length: 300 }, (_, seed) => String(seed * 7919));
  const theirs = await askJava(seeds.map((seed) => ask('avro-random', schema, seed)));
  expect(new Set(theirs).size).toBe(seeds.length);
  const ours = theirs.map((hex) => written(schema, read(schema, hex)));
  const readings = await askJava([...theirs, ...ours].map((hex) => ask('avro-json', schema, hex)));
  const values = readings.map((json) => parseJson(json));
  expect(values.slice(seeds.length)).toEqual(values.slice(0, seeds.length));
});
