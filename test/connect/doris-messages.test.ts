import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { withFilesInlined } from '../../shared/connect/doris.js';
import { replay } from '../../shared/engine/control/replay.js';
import { AvroCodec } from '../../shared/formats/avro/codec.js';
import { dorisConfig } from '../support/connectors.js';
import { converted, struct, TYPES } from './messages.js';
import { dorisWith, problemsOf, raw, worldOf } from './rig.js';

const TABLE = { columns: { id: 'INT NOT NULL', note: 'STRING' } };
const STRINGS = { 'value.converter': 'org.apache.kafka.connect.storage.StringConverter' };
const ids = (doris, table = 'rows') => doris.rows(`shop.${table}`).map(({ id }) => id);

async function start(options, table = TABLE) {
  const doris = await dorisWith(table);
  const world = await worldOf(dorisConfig(doris, options));
  const send = (...texts) =>
    world.send(
      'rows',
      texts.map((text) => ({ value: raw(text) })),
    );
  return { doris, world, send };
}

describe('a message of several rows', () => {
  const [items] = struct({ id: [TYPES.int, 0], note: [TYPES.text, ''] });
  const [first, second] = ['{"id":1,"note":0.12345678901234567891}', '{"id":2}'];

  it.each([
    ['a list', {}, `[${first},${second}]`],
    [
      'a list as text',
      { ...STRINGS, 'sink.properties.strip_outer_array': 'true' },
      `[${first},\n${second}]`,
    ],
    ['lines', STRINGS, `${first}\r\n${second}\n`],
    [
      'a list with a schema',
      {},
      converted([{ type: 'array', items }, [{ id: 1, note: '0.12345678901234567891' }, { id: 2 }]]),
    ],
  ])('loads %s, with every digit', async (_, options, text) => {
    const { doris, send } = await start(options);
    await send(text);
    expect(doris.rows('shop.rows')).toEqual([
      { id: 1, note: '0.12345678901234567891' },
      { id: 2, note: null },
    ]);
  });

  it('makes a dead letter of only the row that Doris rejects, and replays only that', async () => {
    const { doris, world, send } = await start({});
    await send('[{"id":1},{"id":2,"more":1},{"id":3}]', '[]');
    expect(ids(doris)).toEqual([1, 3]);
    doris.model.alterColumn('shop.rows', 'more', 'INT');
    await world.engine.use((deployment) => replay(deployment));
    await world.drain();
    expect(ids(doris)).toEqual([1, 3, 2]);
  });

  it('loads none of a list that holds something other than rows', async () => {
    const { doris, world, send } = await start({ 'errors.tolerance': 'all' });
    await send('[{"id":1},2]');
    expect(ids(doris)).toEqual([]);
    expect(await world.letters()).toHaveLength(1);
  });
});

describe('CSV', () => {
  const CSV = { ...STRINGS, 'sink.properties.format': 'csv' };

  it("fills the table's columns in order, and a line that does not fit is a dead letter", async () => {
    const { doris, world, send } = await start(CSV);
    await send('1\t"a"\n2\t\\N', '3');
    expect(doris.rows('shop.rows')).toEqual([
      { id: 1, note: '"a"' },
      { id: 2, note: null },
    ]);
    expect(await world.letters()).toHaveLength(1);
  });

  it('goes by the columns, separator and quote that it is given', async () => {
    const { doris, send } = await start({
      ...CSV,
      'sink.properties.columns': 'note,unused,id,other=concat(note,unused)',
      'sink.properties.column_separator': '\\x2c',
      'sink.properties.enclose': "'",
    });
    await send("'a,b',x,1");
    expect(doris.rows('shop.rows')).toEqual([{ id: 1, note: 'a,b' }]);
  });
});

it.each([
  { 'enable.delete': 'true' },
  { 'sink.properties.hidden_columns': '__DORIS_DELETE_SIGN__' },
])("a row's own delete sign deletes it under %o", async (options) => {
  const { doris, world, send } = await start(options, { ...TABLE, uniqueKey: ['id'] });
  await send(
    '{"id":1}',
    '{"id":2,"__DORIS_DELETE_SIGN__":0}',
    '{"id":1,"__DORIS_DELETE_SIGN__":"1"}',
  );
  expect(ids(doris)).toEqual([2]);
  expect(await world.letters()).toEqual([]);
});

describe('record.tablename.field', () => {
  const options = { 'record.tablename.field': 'to', 'errors.tolerance': 'all' };
  const rows = (...tables) => tables.map((to, id) => JSON.stringify({ id, to }));

  it.each([1, 2, 3])('loads each table once, though reply %i is lost', async (lost) => {
    const { doris, world, send } = await start(options);
    doris.createTable('shop.a', TABLE);
    doris.createTable('shop.b', { columns: { id: 'INT', to: 'STRING' } });
    doris.fail(...Array(lost - 1).fill('ok'), 'commit-then-drop');
    await expect(send(...rows('a', undefined, 'b', 'a', 'rows', null))).rejects.toThrow();
    await world.drain();
    expect([ids(doris), ids(doris, 'a')]).toEqual([
      [1, 4, 5],
      [0, 3],
    ]);
    expect(doris.rows('shop.b')).toEqual([{ id: 2, to: 'b' }]);
  });

  it('makes a dead letter of a row whose table is missing, and replays it there', async () => {
    const { doris, world, send } = await start(options);
    await send(...rows('late', 'rows'));
    expect(ids(doris)).toEqual([1]);
    doris.createTable('shop.late', TABLE);
    await world.engine.use((deployment) => replay(deployment));
    await world.drain();
    expect([ids(doris), ids(doris, 'late')]).toEqual([[1], [0]]);
  });

  it("keeps a record within the connector's database", async () => {
    const { doris, world, send } = await start(options);
    doris.createTable('other.rows', TABLE);
    await send(
      ...rows('other.rows', '..', {}),
      '{"__headrace":{"table":{"database":"other","name":"rows"}},\t"id":1}',
    );
    expect(await world.letters()).toHaveLength(4);
    expect(doris.rows('other.rows')).toEqual([]);
  });
});

describe('DorisAvroConverter', () => {
  const note = { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 };
  const schema = {
    type: 'record',
    name: 'Row',
    fields: [
      { name: 'id', type: 'int' },
      { name: 'note', type: ['null', note] },
    ],
  };
  const value = new AvroCodec(schema).encode({ id: 1, note: '12.30' });

  function schemaFile() {
    const dir = mkdtempSync(join(tmpdir(), 'headrace-avsc-'));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const path = join(dir, 'row.avsc');
    writeFileSync(path, JSON.stringify(schema));
    const options = {
      'value.converter': 'org.apache.doris.kafka.connector.decode.avro.DorisAvroConverter',
      'value.converter.avro.topic2schema.filepath': `rows:file://${path}`,
    };
    return { path, options };
  }

  it("reads Avro by its topic's file, which a build takes with it", async () => {
    const { path, options } = schemaFile();
    const [first, inlined] = [await start(options), withFilesInlined(options)];
    await first.send(value);
    rmSync(path);
    const second = await start(inlined);
    await second.send(value);
    for (const { doris } of [first, second])
      expect(doris.rows('shop.rows')).toEqual([{ id: 1, note: '12.30' }]);
  });

  it('names a file that is missing, and loses nothing', async () => {
    const { path, options } = schemaFile();
    rmSync(path);
    const { world, send } = await start(options);
    const thrown = await send(value).then(
      () => [],
      ({ message }) => [message],
    );
    expect([...thrown, ...(await problemsOf(world))].join()).toContain(
      'avro.topic2schema.filepath',
    );
    expect(await world.letters()).toEqual([]);
  });
});
