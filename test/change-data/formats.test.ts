import { avro, debezium, jsonSchema, protobuf } from 'headrace';
import { expect, it, onTestFinished } from 'vitest';
import { startSchemaRegistry } from '../support/schema-registry.js';
import { intoDoris, mirrored, UNCHANGED } from './changes.js';

const DATE = 'io.debezium.time.Date';
const CHANGES = [
  { op: 'c', before: null, after: { id: 1, born: 19_782, body: 'long text' } },
  { op: 'c', before: null, after: { id: 2, born: 1, body: 'gone' } },
  { op: 'u', before: null, after: { id: 1, born: 19_783, body: UNCHANGED } },
  { op: 'd', before: { id: 2, born: 0, body: '' }, after: null },
];
const ROW = { id: 1, born: '2024-03-01', body: 'long text' };

const avroRow = {
  type: 'record',
  name: 'Row',
  fields: [
    { name: 'id', type: 'int' },
    { name: 'born', type: { type: 'int', 'connect.name': DATE } },
    { name: 'body', type: 'string' },
  ],
};
const AVRO = {
  type: 'record',
  name: 'Envelope',
  fields: [
    { name: 'before', type: ['null', avroRow] },
    { name: 'after', type: ['null', 'Row'] },
    { name: 'op', type: 'string' },
  ],
};

const jsonRow = {
  type: 'object',
  properties: {
    id: { type: 'integer' },
    born: { type: 'integer', title: DATE, 'connect.type': 'int32' },
    body: { type: 'string' },
  },
};
const optionalRow = { oneOf: [{ type: 'null' }, jsonRow] };
const JSON_SCHEMA = {
  type: 'object',
  properties: { before: optionalRow, after: optionalRow, op: { type: 'string' } },
};

const PROTO = `syntax = "proto3";
  message Envelope {
    Row before = 1; Row after = 2; string op = 3;
    message Row { int32 id = 1; int32 born = 2; string body = 3; }
  }`;

/** The changes as a registry's serializer writes them, under JSON keys. */
async function written(formatOf, schema) {
  const registry = await startSchemaRegistry();
  onTestFinished(() => registry.stop());
  const writer = formatOf({ url: registry.url, schema });
  await writer.prepareToEncode('rows');
  const records = CHANGES.map((change) => ({
    key: Buffer.from(JSON.stringify({ id: (change.after ?? change.before).id })),
    value: Buffer.from(writer.encode(change, 'rows')),
  }));
  return { url: registry.url, records };
}

it.each([
  ['Avro', avro, AVRO, {}],
  ['JSON Schema', jsonSchema, JSON_SCHEMA, {}],
  ['Protobuf', protobuf, PROTO, { columns: { born: 'date' } }],
])('mirrors changes in %s', async (_, formatOf, schema, options) => {
  const { url, records } = await written(formatOf, schema);
  const { send, values, letters } = await mirrored({
    format: debezium({ format: formatOf({ url }), ...options }),
  });
  await send(...records);
  expect([await values(), await letters()]).toEqual([[ROW], []]);
});

it.each([
  ['io.confluent.connect.avro.AvroConverter', avro, AVRO],
  ['io.confluent.connect.json.JsonSchemaConverter', jsonSchema, JSON_SCHEMA],
])('mirrors changes through a connector file with %s', async (converter, formatOf, schema) => {
  const { url, records } = await written(formatOf, schema);
  const { world, rows } = await intoDoris(
    { id: 'INT', born: 'DATE', body: 'STRING' },
    { 'value.converter': converter, 'value.converter.schema.registry.url': url },
  );
  await world.send('rows', records);
  expect(rows()).toEqual([ROW]);
});
