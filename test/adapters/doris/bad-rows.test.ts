import { describe, expect, onTestFinished, test } from 'vitest';
import { DorisSink } from '../../../shared/adapters/doris/index.js';
import { startDoris } from '../../support/doris.js';
import { columns, deliveryOf, ids, ORDERS, put, range, remove, table } from './deliveries.js';

async function start(options = {}, connection = {}) {
  const doris = await startDoris(options);
  onTestFinished(() => doris.stop());
  doris.createTable(ORDERS, { columns, uniqueKey: ['id'] });
  const sink = new DorisSink({ table, connection: { ...doris.connection, ...connection } });
  return { doris, sink };
}

test.each([
  '[END_OF_FILE]Encountered unqualified data, stop processing',
  '[CANCELLED]cancelled: [DATA_QUALITY_ERROR]Encountered unqualified data, stop processing',
  '[INTERNAL_ERROR]cancelled: closed',
])('a load that always ends in "%s" has a bad row', async (badRowMessage) => {
  const { doris, sink } = await start({ badRowMessage });
  const writes = range(0, 8).map((id) => put({ id, note: id === 5 ? 'too long' : 'ok' }));
  expect(await sink.write(writes, deliveryOf(1))).toMatchObject([{ index: 5 }]);
  expect(ids(doris.rows(ORDERS))).toEqual([0, 1, 2, 3, 4, 6, 7]);
});

test('a load that is closed twice, and then taken, loses no row', async () => {
  const { doris, sink } = await start();
  doris.fail('closed', 'closed');
  expect(await sink.write([put({ id: 1 })], deliveryOf(1))).toEqual([]);
  expect(ids(doris.rows(ORDERS))).toEqual([1]);
});

describe('under hidden_columns', () => {
  const properties = { hidden_columns: '__DORIS_SEQUENCE_COL__,__DORIS_DELETE_SIGN__' };
  const signed = (id, sign) => put({ id, __DORIS_DELETE_SIGN__: sign, __DORIS_SEQUENCE_COL__: 1 });

  test('a row may hold its own delete sign', async () => {
    const { doris, sink } = await start({}, { properties });
    const writes = [signed(1, 0), signed(2, 0), signed(1, 1)];
    expect(await sink.write(writes, deliveryOf(1))).toEqual([]);
    expect(ids(doris.rows(ORDERS))).toEqual([2]);
  });

  test("a row's sign holds in a load that has other deletes", async () => {
    const { doris, sink } = await start({}, { properties });
    const writes = [...range(1, 4).map((id) => put({ id })), signed(1, '1'), remove({ id: 2 })];
    expect(await sink.write(writes, deliveryOf(1))).toEqual([]);
    expect(ids(doris.rows(ORDERS))).toEqual([3]);
    expect(doris.requests.at(-1).headers.hidden_columns).toBe(properties.hidden_columns);
  });
});

test("names the privilege that reading a table's schema needs", async () => {
  const { sink } = await start({}, { password: 'wrong' });
  await expect(sink.write([put({ id: 1 })], deliveryOf(1))).rejects.toThrow('SELECT privilege');
});
