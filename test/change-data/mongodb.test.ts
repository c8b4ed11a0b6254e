import { expect, it } from 'vitest';
import { intoCosmos, mirrored } from './changes.js';

const key = '{"id":"1"}';
const source = { connector: 'mongodb' };
const created = (document) => ({
  key,
  value: { op: 'c', source, after: JSON.stringify({ _id: 1, ...document }) },
});
const updated = ({ set = {}, ...more }) => ({
  key,
  value: { op: 'u', source, updateDescription: { updatedFields: JSON.stringify(set), ...more } },
});

it.each([
  [{ set: { 'a.b': 2, 'x.y': 3 } }, { a: { b: 2 }, list: [1, 2], x: { y: 3 } }],
  [{ set: { 'list.3': 4 } }, { a: { b: 1 }, list: [1, 2, null, 4] }],
  [{ removedFields: ['a.b', 'list'] }, { a: {} }],
  [{ truncatedArrays: [{ field: 'list', size: 1 }] }, { a: { b: 1 }, list: [1] }],
])('applies the description %j to the document as it was', async (description, document) => {
  const { send, values } = await mirrored();
  await send(created({ a: { b: 1 }, list: [1, 2] }), updated(description));
  expect(await values()).toEqual([{ _id: 1, ...document }]);
});

it.each([
  ['its document was never seen', []],
  ['its path could mean two fields', [created({ a: { b: 1 }, 'a.b': 1 })]],
])('makes a dead letter of a description if %s', async (_, earlier) => {
  const { send, letters } = await mirrored();
  await send(...earlier, updated({ set: { 'a.b': 2 } }));
  expect(await letters()).toEqual([expect.stringContaining('change_streams_update_full')]);
});

it.each([
  '{"id":"{\\"$oid\\": \\"65e0885600000000000000ff\\"}"}',
  'Struct{id={"$oid": "65e0885600000000000000ff"}}',
])('deletes, by the key %s alone, a document that a connector file never saw', async (text) => {
  const id = '65e0885600000000000000ff';
  const { world, rows } = await intoCosmos('/region', {
    'azure.cosmos.sink.id.strategy.jsonPath': '$._id',
  });
  await world.send('rows', [{ value: { _id: id, region: 'eu' } }]);
  expect(rows()).toHaveLength(1);
  await world.send('rows', [{ key: text, value: { op: 'd', source } }]);
  expect(rows()).toEqual([]);
});
