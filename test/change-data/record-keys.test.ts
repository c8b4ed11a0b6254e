import { expect, it } from 'vitest';
import { z } from 'zod';
import { insert, mirrored, move, remove, UNCHANGED, update } from './changes.js';

const typed = (id, type = 'int32', name = undefined) =>
  JSON.stringify({
    schema: { type: 'struct', fields: [{ field: 'id', type, name }] },
    payload: { id },
  });
const binary = (length) => (id) => Buffer.from([...Array(length - 1).fill(0), id]);
const keyless = (record) => ({ ...record, key: undefined });

it.each([
  ['a struct as text', [1, 2], (id) => `Struct{id=${id}}`],
  ['an extracted number', [1, 2], String],
  ['extracted text', ['a', 'b'], String],
  ['extracted text of digits', ['1.50', '2.50'], String],
  ['extracted text in JSON', ['a', 'b'], JSON.stringify],
  ['extracted, with a schema', [1, 2], (id) => `{"schema":{"type":"int32"},"payload":${id}}`],
  ['a Java Integer', [1, 2], binary(4)],
  ['a Java Long', [1, 2], binary(8)],
  ['a date, with a schema', [1, 2], (id) => typed(id, 'int32', 'io.debezium.time.Date')],
  ['typed, as its header is', [1, 2], typed, typed],
])('carries a large column to a new key that is %s', async (_, [old, id], keyOf, headerOf?) => {
  for (const partition of [0, 1]) {
    const { world, values, letters } = await mirrored({}, { partitions: 2 });
    const [gone, tombstone, arrived] = move({ id: old }, { id, body: UNCHANGED }, 10);
    const first = [insert({ id: old, body: 'long' }), gone, tombstone];
    const headers = headerOf && { headers: { '__debezium.oldkey': headerOf(old) } };
    await world.send('rows', [
      ...first.map((record) => ({ ...record, key: keyOf(old), partition: 0 })),
      { ...arrived, ...headers, key: keyOf(id), partition },
    ]);
    expect([await values(), await letters()]).toEqual([[{ id, body: 'long' }], []]);
  }
});

it.each([
  ['a function', ({ id }) => id],
  ['a schema', z.object({ id: z.number() })],
])('follows rows whose primary key is widened, where key is %s', async (_, key) => {
  const { send, values } = await mirrored({ key });
  await send(...[1, 2].map((id) => insert({ id, n: 1 }, { key: typed(id), partition: 0 })));
  await send(
    update({ id: 1, n: 2 }, { key: typed(1, 'int64'), partition: 0 }),
    remove({ id: 2 }, { key: typed(2, 'int64'), partition: 0 }),
  );
  expect(await values()).toEqual([{ id: 1, n: 2 }]);
});

it.each([
  ['empty text', ({ sku }) => sku],
  ['a zero', ({ n }) => n],
  ['one part', ({ id, sku }) => [id, sku]],
])('makes a dead letter of a keyless delete whose key has %s as a stand-in', async (_, key) => {
  const { send, values, letters } = await mirrored({ key });
  const blank = { sku: '', n: 0 };
  await send(keyless(insert({ id: 1, sku: 'K', n: 5 })), keyless(remove({ id: 1, ...blank })));
  await send(keyless(insert({ id: 2, ...blank })), keyless(remove({ id: 1, ...blank })));
  expect(await values()).toHaveLength(2);
  await send(keyless(remove({ id: 2, ...blank })));
  expect(await values()).toEqual([{ id: 1, sku: 'K', n: 5 }]);
  expect(await letters()).toEqual(Array(2).fill(expect.stringContaining('no record key')));
});
