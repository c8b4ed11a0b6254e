import { once } from 'node:events';
import { createServer } from 'node:http';
import { app, avro, pipeline, topic } from 'headrace';
import { testDriver } from 'headrace/testing';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';

// Apicurio has neither contexts nor GUIDs, so these replies follow Confluent's documentation.

async function readWith(replies: Record<string, object>, options: object, record: object) {
  const server = createServer(({ url }, response) => {
    const reply = replies[decodeURIComponent(url)];
    response.writeHead(reply ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify(reply ?? { error_code: 40403 }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const rows = topic('rows', z.any(), { format: avro({ url, ...options }) });
  const t = await testDriver(app('a', [pipeline('p', (p) => p.stream(rows).peek(() => {}))]));
  await t.send(rows, [record as never]);
  return (await t.read(rows))[0];
}

const hex = (digits: string) => Buffer.from(digits, 'hex');

it("looks for a record's schemas, and their references, in the subject's context", async () => {
  const size = { type: 'enum', name: 'Size', symbols: ['S', 'L'] };
  const replies = {
    '/schemas/ids/1': { schema: '"long"' },
    '/schemas/ids/1?subject=:.staging:rows-value': {
      schema: '"Size"',
      references: [{ name: 'Size', subject: 'size', version: 1 }],
    },
    '/subjects/:.staging:size/versions/1?deleted=true': { schema: JSON.stringify(size) },
    '/schemas/ids/2?subject=:.staging:': { schema: '"string"' },
  };
  const record = { key: hex('0000000002026b'), value: hex('000000000102') };
  expect(await readWith(replies, { subject: ':.staging:rows-value' }, record)).toMatchObject({
    key: 'k',
    value: 'L',
  });
});

it('finds the schemas of a key and a value by the GUIDs in their headers', async () => {
  const guids = ['0f8fad5b-d9cb-469f-a165-70867728950e', '7c9e6679-7425-40de-944b-e07fc1f90ae7'];
  const replies = {
    [`/schemas/guids/${guids[0]}`]: { schema: '"string"' },
    [`/schemas/guids/${guids[1]}`]: { schema: '"long"' },
  };
  const [__key_schema_id, __value_schema_id] = guids.map((id) =>
    hex(`01${id.replaceAll('-', '')}`),
  );
  const headers = { __key_schema_id, __value_schema_id };
  expect(
    await readWith(replies, {}, { key: hex('026b'), value: hex('0e'), headers }),
  ).toMatchObject({
    key: 'k',
    value: 7,
  });
});
