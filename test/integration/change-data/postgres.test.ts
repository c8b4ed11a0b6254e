import { it } from 'vitest';
import { hasMicromamba } from '../../support/conda.js';
import { startPostgres } from '../../support/databases.js';
import { anyOf, expectMirrored, pick, TIMEOUT } from './rig.js';

const TABLES = ['usual', 'whole'];

/** Columns that PostgreSQL stores apart from their row, so that an update can leave them out. */
const LARGE = {
  body: ['text', (n) => `repeat('text ${n}', 90)`],
  picture: ['bytea', (n) => `repeat('bytes ${n}', 70)::bytea`],
  details: ['jsonb', (n) => `to_jsonb(repeat('json ${n}', 90))`],
  counts: ['bigint[]', (n) => `array_fill(${n}, ARRAY[80])`],
} as const;

const CREATE_TABLES = `CREATE TYPE region AS ENUM ('eu', 'us');
  CREATE TABLE usual (id int PRIMARY KEY, sku text NOT NULL UNIQUE, region region NOT NULL DEFAULT 'eu',
    price numeric(10,2) NOT NULL, ${Object.entries(LARGE).map(([name, [type]]) => `${name} ${type} STORAGE EXTERNAL`)});
  CREATE TABLE whole (LIKE usual INCLUDING ALL);
  ALTER TABLE usual SET (toast_tuple_target = 128);
  ALTER TABLE whole SET (toast_tuple_target = 128), REPLICA IDENTITY FULL;`;

const select = (table) => `SELECT json_build_object('id', id, 'sku', sku, 'region', region,
  'price', price::text, 'body', body, 'picture', translate(encode(picture, 'base64'), E'\\n', ''),
  'details', details::text, 'counts', counts) FROM ${table}`;

/** A statement for either table, which yields a line if it has changed a row. */
function randomChange(): (table: string) => string {
  const id = anyOf(40);
  const values = {
    id: anyOf(40),
    sku: `'K-${anyOf(60)}'`,
    region: `'${pick('eu', 'us')}'`,
    price: anyOf(1_000) / 100,
    ...Object.fromEntries(
      Object.entries(LARGE).map(([name, [, large]]) => [
        name,
        anyOf(5) ? large(anyOf(1_000)) : 'NULL',
      ]),
    ),
  };
  const column = pick('id', 'sku', 'region', ...Object.keys(values));
  const isUnique = column === 'id' || column === 'sku';
  const isFree = (table) =>
    isUnique ? `NOT EXISTS (SELECT FROM ${table} WHERE ${column} = ${values[column]})` : 'true';
  const insert = (table) =>
    `INSERT INTO ${table} VALUES (${Object.values(values)}) ON CONFLICT DO NOTHING`;
  const update = (table) =>
    `UPDATE ${table} SET ${column} = ${values[column]} WHERE id = ${id} AND ${isFree(table)}`;
  const remove = (table) => `DELETE FROM ${table} WHERE id = ${id}`;
  const statement = pick(insert, insert, update, update, update, update, remove);
  return (table) => `${statement(table)} RETURNING 1;`;
}

it('mirrors PostgreSQL tables of default and full replica identity through killed workers', {
  timeout: TIMEOUT,
}, async ({ skip }) => {
  skip(!hasMicromamba(), 'needs micromamba');
  const postgres = await startPostgres();
  await postgres.sql(CREATE_TABLES);
  const feedOf = (name) => ({
    table: `public.${name}`,
    config: { 'table.include.list': `public.${name}` },
    rows: async () => (await postgres.sql(select(name))).map((line) => JSON.parse(line)),
  });
  await expectMirrored({
    database: postgres,
    feeds: Object.fromEntries(TABLES.map((name) => [name, feedOf(name)])),
    columns: {
      id: 'INT NOT NULL',
      sku: 'STRING NOT NULL',
      region: 'STRING NOT NULL',
      price: 'DECIMAL(10,2) NOT NULL',
      ...Object.fromEntries(Object.keys(LARGE).map((name) => [name, 'STRING'])),
    },
    types: { price: 'numeric(10,2)' },
    async change(length) {
      const changes = Array.from({ length }, randomChange).flatMap((change) => TABLES.map(change));
      // The changes of one transaction all have the same time.
      const script = pick(changes, ['BEGIN;', ...changes, 'COMMIT;']).join('\n');
      return (await postgres.sql(script)).length / TABLES.length;
    },
  });
});
