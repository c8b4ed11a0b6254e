import { it } from 'vitest';
import { hasMicromamba } from '../../support/conda.js';
import { startMySql } from '../../support/databases.js';
import { COLUMNS } from './mysql-types.js';
import { anyOf, expectMirrored, FLATTENED, pick, TIMEOUT } from './rig.js';

const CREATE_TABLE = `CREATE DATABASE shop CHARACTER SET utf8mb4;
  CREATE TABLE shop.things (id INT PRIMARY KEY, sku VARCHAR(9) NOT NULL UNIQUE,
    region ENUM('eu', 'us') NOT NULL, ${COLUMNS.map(({ name, type }) => `${name} ${type} NULL`)})`;

const SELECT_ROWS = `SELECT JSON_OBJECT('id', id, 'sku', sku, 'region', region,
  ${COLUMNS.map(({ name, shown }) => `'${name}', ${shown}`)}) FROM shop.things`;

function randomChange(): string {
  const [id, other] = [`id = ${anyOf(40)}`, `id = ${anyOf(40)}`];
  const [sku, region] = [`sku = 'K-${anyOf(60)}'`, `region = '${pick('eu', 'us')}'`];
  const rest = COLUMNS.map(({ name, values }) => `${name} = ${pick(...values, ...values, 'NULL')}`);
  const statement = pick(
    `INSERT IGNORE INTO shop.things SET ${[id, sku, region, rest]}`,
    `REPLACE INTO shop.things SET ${[id, sku, region, rest]}`,
    ...[rest, other, sku, region].map((set) => `UPDATE IGNORE shop.things SET ${set} WHERE ${id}`),
    `DELETE FROM shop.things WHERE ${id}`,
  );
  return `${statement}; SELECT ROW_COUNT();`;
}

it('mirrors a MySQL table through killed workers', { timeout: TIMEOUT }, async ({ skip }) => {
  skip(!hasMicromamba(), 'needs micromamba');
  const mysql = await startMySql();
  await mysql.sql(CREATE_TABLE);
  const rows = async () => (await mysql.sql(SELECT_ROWS)).map((line) => JSON.parse(line));
  const envelopes = { table: 'shop.things', rows };
  await expectMirrored({
    database: mysql,
    feeds: { envelopes, flattened: { ...envelopes, config: FLATTENED } },
    columns: {
      id: 'INT NOT NULL',
      sku: 'STRING NOT NULL',
      region: 'STRING NOT NULL',
      ...Object.fromEntries(COLUMNS.map(({ name, doris }) => [name, doris])),
    },
    types: Object.fromEntries(COLUMNS.map(({ name, type }) => [name, type])),
    async change(length) {
      const changes = Array.from({ length }, randomChange);
      const counts = await mysql.sql(['BEGIN;', ...changes, 'COMMIT;'].join('\n'));
      return counts.filter((count) => count !== '0').length;
    },
  });
});
