import { app, avro, pipeline, protobuf, topic } from 'headrace';
import { testDriver } from 'headrace/testing';
import { afterAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { AvroCodec } from '../../shared/formats/avro/codec.js';
import { ProtobufCodec } from '../../shared/formats/protobuf/codec.js';
import { refusalOf } from '../support/refusals.js';
import { startSchemaRegistry } from '../support/schema-registry.js';

const registry = await startSchemaRegistry();
afterAll(() => registry.stop());

const { url } = registry;
const hex = (digits: string) => Buffer.from(digits, 'hex');
const framed = (id: number, body: string) => hex(`00${id.toString(16).padStart(8, '0')}${body}`);
const drive = (build) => testDriver(app('copies', [pipeline('case', build)]));

/** The bytes that an unchanged copy writes after its frame. */
async function copied(open, schema, body: string, values: z.ZodType) {
  const schemaType = open === protobuf ? 'PROTOBUF' : undefined;
  const id = registry.register('in-value', schema, { schemaType });
  const [from, to] = ['in', 'out'].map((name) =>
    topic(name, values, { format: open({ url, schema }) }),
  );
  const t = await drive((p) => {
    p.stream(from)
      .filter(() => true)
      .to(to);
    // A dead letter shows a record's bytes.
    p.stream(to).map(() => undefined);
  });
  await t.send(from, [{ value: framed(id, body) }]);
  const [letter] = await t.deadLetters();
  return letter.topic === 'out' ? Buffer.from(letter.value).toString('hex', 5) : letter.message;
}

describe('an Avro union', () => {
  const row = (type) => ({ type: 'record', name: 'Row', fields: [{ name: 'v', type }] });
  const money = { type: 'bytes', logicalType: 'decimal', precision: 4, scale: 2 };
  const instant = { type: 'long', logicalType: 'timestamp-millis' };
  const symbol = (name) => ({ type: 'enum', name, symbols: ['x'] });
  const fixed = (name) => ({ type: 'fixed', name, size: 1 });
  const toldByValue = [
    [[money, 'string'], '0206303037'],
    [[money, 'int'], '020e'],
    [[instant, 'string'], `0214${Buffer.from('2026-03-14').toString('hex')}`],
    [[{ type: 'int', logicalType: 'date' }, 'long'], '0202'],
    [['float', 'double'], '029a9999999999b93f'],
    [['int', 'double'], '020000000000000080'],
    [[money, fixed('A')], '0201'],
  ];

  it.each(toldByValue)('%j takes the branch that keeps the value', (union, body) => {
    const codec = new AvroCodec(row(union));
    expect(codec.encode({ ...codec.decode(hex(body)) }).toString('hex')).toBe(body);
  });

  it.each([
    ...toldByValue,
    [[symbol('A'), symbol('B')], '0200'],
    [[fixed('A'), fixed('B')], '0201'],
    [['string', symbol('A')], '0200'],
    [['int', 'long'], '0202'],
    [['long', 'double'], '02000000000000f03f'],
    [['double', 'float'], '02cdcccc3d'],
    [['string', instant], '0202'],
    [['string', money], '020404d2'],
    [['null', { type: 'array', items: ['int', 'long'] }], '02040202000200'],
    [{ type: 'map', values: ['int', 'long'] }, '020261020200'],
  ])('%j keeps its branch in a copy', async (type, body) => {
    expect(await copied(avro, row(type), body, z.object({ v: z.any() }))).toBe(body);
  });

  it('leaves the branch that was read if that would change a new value', () => {
    const codec = new AvroCodec(row([money, 'string']));
    const value = Object.assign(codec.decode(hex('000404d2')), { v: '007' });
    expect(codec.encode(value).toString('hex')).toBe('0206303037');
  });
});

describe('a Protobuf message', () => {
  const file = (opened) =>
    `syntax = "proto3"; package bank; message Opened { ${opened} } message Closed { int32 a = 1; }`;
  const twins = file('int32 a = 1;');
  const wider = file('int32 a = 1; int32 b = 2;');
  const old = `syntax = "proto2"; message M {
    optional int32 a = 1 [default = 5]; optional int32 b = 2; repeated M more = 3; map<string, M> named = 4;
  }`;

  it.each([
    [twins, '000805'],
    [twins, '02020805'],
    [wider, '02020805'],
    [old, '001001'],
    [old, '000805'],
    [old, '001a0208051a00'],
    [old, '0022050a01611200'],
  ])('is copied as it is (%#)', async (schema, body) => {
    const values = z.object({
      a: z.number(),
      b: z.any().optional(),
      more: z.any().optional(),
      named: z.any().optional(),
    });
    expect(await copied(protobuf, schema, body, values)).toBe(body);
  });

  it('is named where another has its fields, and is never guessed', () => {
    const codec = new ProtobufCodec(twins);
    const closed = { $type: 'bank.Closed', a: 5 };
    expect(codec.decode(hex('02020805'))).toEqual(closed);
    expect(Buffer.from(codec.encode(closed))).toEqual(hex('02020805'));
    for (const source of [twins, wider])
      expect(refusalOf(() => new ProtobufCodec(source).encode({ a: 5 }))).toContain(
        'could be bank.Opened or bank.Closed',
      );
    const opened = new ProtobufCodec(twins, new Map(), 'Opened');
    expect(Buffer.from(opened.encode({ a: 5 }))).toEqual(hex('000805'));
    expect(refusalOf(() => opened.encode(closed))).toContain('is a bank.Closed');
  });

  it('shows a declared default, and writes a new value in its place', () => {
    const codec = new ProtobufCodec(old);
    const value = codec.decode(hex('00'));
    expect(value).toMatchObject({ a: 5 });
    expect(Buffer.from(codec.encode(Object.assign(value, { a: 6 })))).toEqual(hex('000806'));
  });
});

it("a key in another of the registry's languages is not taken for a Long", async () => {
  const schema = 'syntax = "proto3"; message M {}';
  const value = framed(registry.register('rows-value', schema, { schemaType: 'PROTOBUF' }), '00');
  const rows = topic('rows', z.any(), { format: protobuf({ url }) });
  const t = await drive((p) => p.table(rows).to(topic('out', z.any())));
  const keys = [
    framed(registry.register('rows-key', '"string"'), '047331'),
    hex('0000018bcfe56800'),
  ];
  await t.send(
    rows,
    keys.map((key) => ({ key, value })),
  );
  expect(await t.store('rows').all()).toEqual([{ key: '1700000000000', value: {} }]);
  expect(await t.deadLetters()).toMatchObject([{ message: expect.stringContaining('keyFormat') }]);
});
