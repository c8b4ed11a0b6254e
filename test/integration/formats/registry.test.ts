import { app, avro, decimal, jsonSchema, pipeline, protobuf, topic } from 'headrace';
import { testDriver } from 'headrace/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { dorisWith, worldOf } from '../../connect/rig.js';
import { startApicurio } from '../../support/apicurio.js';
import { dorisConfig } from '../../support/connectors.js';

let registry: Awaited<ReturnType<typeof startApicurio>>;
let url: string;
const stops: (() => Promise<void>)[] = [];
beforeAll(async () => {
  registry = await startApicurio({ until: (stop) => stops.push(stop) });
  url = registry.url;
});
afterAll(() => Promise.all(stops.map((stop) => stop())));

const hex = (digits: string) => Buffer.from(digits, 'hex');
const framed = (id: number, body = hex('')) =>
  Buffer.concat([hex(id.toString(16).padStart(10, '0')), body]);
const record = (name: string, fields: object) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
});
const proto = (body: string) => `syntax = "proto3"; ${body}`;
const jsonObject = (properties: object) => ({
  $schema: 'http://json-schema.org/draft-07/schema#',
  type: 'object',
  properties,
  required: Object.keys(properties),
});
const drive = (build) => testDriver(app('formats', [pipeline('case', build)]));
const copying = (from, to) => drive((p) => p.stream(from).to(to));
const plain = topic('plain', z.any());
const valuesIn = async (t, name) => (await t.read(name)).map(({ value }) => value);

/** What a pipeline writes to a topic for one record. A dead letter shows its bytes. */
async function writtenTo(name: string, options: object, value: unknown, key?: object) {
  const to = topic(name, z.any(), options);
  const t = await drive((p) => {
    p.stream(plain)
      .map(() => value)
      .keyBy(() => key)
      .to(to);
    p.stream(to).map(() => undefined);
  });
  await t.send(plain, [{ value: 1 }]);
  const [letter] = await t.deadLetters();
  expect(letter.topic).toBe(name);
  return { key: letter.key, value: letter.value, read: (await t.read(to))[0] };
}

const LANGUAGES = [
  {
    name: 'avro',
    format: avro,
    schemaType: undefined,
    first: record('Row', { id: 'int' }),
    second: record('Row', { id: 'int', q: 'int' }),
    bodies: [hex('02'), hex('0406')],
    part: ['shop.Part', record('shop.Part', { n: 'int' })],
    whole: record('Whole', { part: 'shop.Part' }),
  },
  {
    name: 'protobuf',
    format: protobuf,
    schemaType: 'PROTOBUF',
    first: proto('message Row { int32 id = 1; }'),
    second: proto('message Row { int32 id = 1; int32 q = 2; }'),
    bodies: [hex('000801'), hex('0008021003')],
    part: ['part.proto', proto('message Part { int32 n = 1; }')],
    whole: proto('import "part.proto"; message Whole { Part part = 1; }'),
  },
  {
    name: 'jsonSchema',
    format: jsonSchema,
    schemaType: 'JSON',
    first: jsonObject({ id: { type: 'integer' } }),
    second: jsonObject({ id: { type: 'integer' }, q: { type: 'integer' } }),
    bodies: [Buffer.from('{"id":1}'), Buffer.from('{"id":2,"q":3}')],
    part: ['part.json', jsonObject({ n: { type: 'integer' } })],
    whole: jsonObject({ part: { $ref: 'part.json' } }),
  },
] as const;

describe.each(LANGUAGES)('$name', ({ name, format, schemaType, first, second, ...more }) => {
  const { bodies, part, whole } = more;
  const open = (options = {}) => format({ url, ...options });
  const register = (subject: string, schema) => registry.register(subject, schema, { schemaType });
  const rows = [{ id: 1 }, { id: 2, q: 3 }];
  let ids: number[];
  beforeAll(async () => {
    ids = [await register(`${name}-value`, first), await register(`${name}-value`, second)];
  });

  it('reads each record by its own schema, whose id is before it or in a header', async () => {
    const t = await copying(topic(name, z.any(), { format: open() }), plain);
    await t.send(name, [
      ...ids.map((id, place) => ({ value: framed(id, bodies[place]) })),
      { value: bodies[1], headers: { __value_schema_id: framed(ids[1]), trace: 't' } },
    ]);
    expect(await valuesIn(t, plain)).toEqual([...rows, rows[1]]);
    expect((await t.read(plain))[2].headers).toEqual({ trace: 't' });
  });

  it("writes with a given schema, or else the subject's latest", async () => {
    const written = async (options, place) =>
      (await writtenTo(name, { format: open(options) }, rows[place])).value;
    expect(await written({}, 1)).toEqual(framed(ids[1], bodies[1]));
    expect(await written({ schema: first, subject: `${name}-new` }, 0)).toEqual(
      framed(ids[0], bodies[0]),
    );
    expect(await registry.call('GET', `/subjects/${name}-new/versions`)).toEqual([1]);
    await expect(open().prepareToEncode('absent')).rejects.toThrow('no subject "absent-value"');
  });

  it('follows references, and refuses a value that does not fit them', async () => {
    await register(`${name}-part`, part[1]);
    const references = [{ name: part[0], subject: `${name}-part`, version: 1 }];
    for (const options of [{ schema: whole, references }, {}]) {
      const t = await copying(plain, topic(`${name}-whole`, z.any(), { format: open(options) }));
      await t.send(plain, [{ value: { part: { n: 1 } } }, { value: { part: { n: 'one' } } }]);
      expect(await valuesIn(t, `${name}-whole`)).toEqual([{ part: { n: 1 } }]);
      expect(await t.deadLetters()).toMatchObject([
        { reason: 'invalid', offset: 1, message: expect.stringMatching(/part.n/) },
      ]);
    }
  });

  it("writes keys by their subject's schema, or by keyFormat, and reads them back", async () => {
    await register(`${name}-keyed-key`, first);
    const values = { format: open({ schema: second }), key: z.object({ id: z.number() }) };
    const byId = framed(ids[0], bodies[0]);
    for (const [to, options, key] of [
      [`${name}-keyed`, values, byId],
      [`${name}-keyed`, { ...values, keyFormat: 'text' }, Buffer.from('{"id":1}')],
      [`${name}-unkeyed`, values, Buffer.from('{"id":1}')],
      [`${name}-json`, { key: values.key, keyFormat: open({ schema: first }) }, byId],
    ] as const) {
      expect(await writtenTo(to, options, rows[1], rows[0])).toMatchObject({
        key,
        read: { key: rows[0] },
      });
    }
  });

  it('makes dead letters of what it cannot read, and goes on', async () => {
    const [schema, type] = schemaType ? ['"long"'] : [LANGUAGES[1].first, 'PROTOBUF'];
    const other = await registry.register(`${name}-other`, schema, { schemaType: type });
    const bad = [
      [framed(9999, bodies[0]), 'no schema with the id 9999'],
      [Buffer.concat([hex('01'), Buffer.alloc(16, 7), bodies[0]]), 'no schema with the id 0707'],
      [framed(other, bodies[0]), "Change the topic's format"],
      [framed(ids[1], bodies[1].subarray(0, -1)), /do not fit their schema|not valid JSON/],
      [Buffer.from('{"id":1}'), 'do not start with the id'],
    ] as const;
    const t = await copying(topic(name, z.any(), { format: open() }), plain);
    await t.send(name, [
      ...bad.map(([value]) => ({ value })),
      { value: framed(ids[0], bodies[0]) },
    ]);
    expect(await valuesIn(t, plain)).toEqual([rows[0]]);
    expect(await t.deadLetters()).toMatchObject(
      bad.map(([, cause]) => ({ reason: 'undecodable', message: expect.stringMatching(cause) })),
    );
  });

  it('F24: is read by its Kafka Connect converter', async () => {
    const doris = await dorisWith({ columns: { id: 'BIGINT NOT NULL', q: 'INT NOT NULL' } });
    const converter = {
      avro: 'avro.Avro',
      protobuf: 'protobuf.Protobuf',
      jsonSchema: 'json.JsonSchema',
    }[name];
    const world = await worldOf(
      dorisConfig(doris, {
        'value.converter': `io.confluent.connect.${converter}Converter`,
        'value.converter.schema.registry.url': url,
      }),
    );
    await world.send('rows', [{ value: framed(ids[1], bodies[1]) }]);
    expect(doris.rows('shop.rows')).toMatchObject([rows[1]]);
  });
});

it('says that the registry refused a schema that breaks its readers', async () => {
  await registry.register('strict-value', '"string"');
  await registry.call('PUT', '/config/strict-value', { compatibility: 'BACKWARD' });
  await expect(avro({ url, schema: 'int' }).prepareToEncode('strict')).rejects.toMatchObject({
    code: 'SCHEMA_REFUSED',
  });
  await expect(avro({ url, schema: { type: 'nope' } }).prepareToEncode('x')).rejects.toThrow(
    'not valid',
  );
});

it('follows two references that lead to one schema', async () => {
  const to = (...names: string[]) => ({
    references: names.map((name) => ({ name, subject: name, version: 1 })),
  });
  await registry.register('Size', { type: 'enum', name: 'Size', symbols: ['S', 'L'] });
  await registry.register('Item', record('Item', { size: 'Size' }), to('Size'));
  const order = record('Order', { item: 'Item', box: 'Size' });
  const id = await registry.register('orders-value', order, to('Item', 'Size'));
  const t = await copying(topic('orders', z.any(), { format: avro({ url }) }), plain);
  await t.send('orders', [{ value: framed(id, hex('0200')) }]);
  expect(await valuesIn(t, plain)).toEqual([{ item: { size: 'L' }, box: 'S' }]);
});

it('writes Avro bytes with no length, as Confluent does', async () => {
  const id = await registry.register('blobs-value', '"bytes"');
  expect(await writtenTo('blobs', { format: avro({ url }) }, hex('0aff'))).toMatchObject({
    value: framed(id, hex('0aff')),
    read: { value: hex('0aff') },
  });
});

it('names a Protobuf message by its path in the file', async () => {
  const schema = proto('message A {} message B { message C {} message D { int32 n = 1; } }');
  const id = await registry.register('nested-value', schema, { schemaType: 'PROTOBUF' });
  const format = protobuf({ url, message: 'B.D' });
  const bytes = framed(id, hex('0402020805'));
  expect((await writtenTo('nested', { format }, { n: 5 })).value).toEqual(bytes);
  const t = await copying(topic('nested', z.any(), { format: protobuf({ url }) }), plain);
  await t.send('nested', [{ value: bytes }]);
  expect(await valuesIn(t, plain)).toEqual([{ n: 5 }]);
});

it('F22: a table whose key is an Avro string enriches a stream', async () => {
  const key = framed(await registry.register('stores-key', '"string"'), hex('047331'));
  const schema = record('Store', { city: 'string' });
  const stores = topic('stores', z.any(), { format: avro({ url, schema }) });
  const out = topic('out', z.string());
  const t = await drive((p) =>
    p
      .stream(plain)
      .enrich(p.table(stores), { with: (_, store) => store.city })
      .to(out),
  );
  await t.send(stores, [{ key, value: { city: 'Oslo' } }]);
  await t.send(plain, [{ key: 's1', value: 1 }]);
  await t.send(stores, [{ key, value: null }]);
  await t.send(plain, [{ key: 's1', value: 2 }]);
  expect(await valuesIn(t, out)).toEqual(['Oslo']);
});

it('F23: a copy keeps the branch of a union, and a callback can tell it', async () => {
  const event = ['Opened', 'Closed'].map((name) => record(name, { account: 'int' }));
  const schema = record('Entry', { event });
  const closed = framed(await registry.register('entries-value', schema), hex('020e'));
  const [entries, copies] = ['entries', 'copies'].map((name) =>
    topic(name, z.any(), { format: avro({ url, schema }) }),
  );
  const t = await copying(entries, copies);
  await t.send(entries, [{ value: closed }]);
  expect(await valuesIn(t, copies)).toEqual([{ event: { $type: 'Closed', account: 7 } }]);

  const guessing = await copying(plain, copies);
  await guessing.send(plain, [{ value: { event: { account: 7 } } }]);
  expect(await guessing.deadLetters()).toMatchObject([
    { message: expect.stringContaining('could be Opened or Closed') },
  ]);
});

it('F25: a decimal keeps its digits behind a JSON Schema', async () => {
  const schema = jsonObject({ amount: { type: 'number' } });
  const id = await registry.register('paid-value', schema, { schemaType: 'JSON' });
  const paid = topic('paid', z.object({ amount: decimal() }), { format: jsonSchema({ url }) });
  const t = await copying(paid, plain);
  await t.send(paid, [{ value: framed(id, Buffer.from('{"amount":1.000000000000000001}')) }]);
  expect(await valuesIn(t, plain)).toEqual([{ amount: '1.000000000000000001' }]);
});
