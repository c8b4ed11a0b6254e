import { debezium } from 'headrace';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { START } from '../engine/world.js';
import {
  insert,
  intoCosmos,
  intoDoris,
  mirrored,
  remove,
  tombstone,
  UNCHANGED,
  update,
} from './changes.js';

const byId = ({ id }) => id;

describe.each([1, 100])('faults that users of other systems met, at batches of %i', (records) => {
  const cut = { tuning: { batch: { records, bytes: 1e6 } } };

  describe('F16: a large column that did not change keeps its value', () => {
    const changes = [
      insert({ id: 1, title: 'a', body: 'long text' }),
      update({ id: 1, title: 'b', body: UNCHANGED }),
    ];
    const whole = { title: 'b', body: 'long text' };

    it.each([{}, { key: byId }])('in a table and its sink, with %o', async (options) => {
      const { world, send, values } = await mirrored(options, cut);
      await send(...changes);
      expect(await values()).toEqual([{ id: 1, ...whole }]);
      expect(await world.sink('copies')).toMatchObject([whole]);
    });

    it('through connector files', async () => {
      const columns = { id: 'INT', title: 'STRING', body: 'STRING' };
      for (const { world, rows } of [
        await intoDoris(columns, {}, cut),
        await intoCosmos('/id', {}, cut),
      ]) {
        await world.send('rows', changes);
        expect(rows()).toMatchObject([whole]);
      }
    });
  });

  describe.each([
    ['id', byId],
    ["the record's key", undefined],
    ['sku', ({ sku }) => sku],
  ])('F17: a delete that holds only the key removes a row keyed by %s', (_, key) => {
    const schema = z.object({ id: z.number(), sku: z.string(), state: z.enum(['new', 'old']) });

    it.each([
      ['', true],
      ['', false],
      [null, true],
      [null, false],
    ])('with %j for the rest (tombstone: %s)', async (blank, hasTombstone) => {
      const { world, send, values, letters } = await mirrored({ schema, key }, cut);
      const kept = { id: 2, sku: '', state: 'old' };
      await send(insert({ id: 1, sku: 'K-1', state: 'new' }), insert(kept));
      await send(
        remove({ id: 1, sku: blank, state: blank }),
        ...(hasTombstone ? [tombstone({ id: 1 })] : []),
      );
      expect([await values(), await letters()]).toEqual([[kept], []]);
      expect(await world.sink('copies')).toHaveLength(1);
    });
  });

  it.each([300, 3 * 3_600_000])(
    "F18: a delete has the source's time, when it is published %i ms later",
    async (delay) => {
      const options = { key: byId, time: (row) => row.updatedAt, history: '1h' };
      const { world, send, values, letters } = await mirrored(options, cut);
      const at = (time) => ({ at: time, time: time + delay });
      const again = START + 60_000;
      world.now = again + delay + 1_000;
      const rows = [
        { id: 1, updatedAt: again },
        { id: 2, updatedAt: again + 100 },
      ];
      await send(
        insert({ id: 1, updatedAt: START }, at(START)),
        remove({ id: 1 }, at(again)),
        tombstone({ id: 1 }, { time: again + delay }),
        insert(rows[0], at(again)),
      );
      await send(insert(rows[1], at(again + 100)));
      expect([await values(), await letters()]).toEqual([rows, []]);
    },
  );

  it.each([{}, { key: ({ _id }) => _id }])(
    'F19: a table mirrors a MongoDB collection, with %o',
    async (options) => {
      const schema = z.object({ _id: z.number(), name: z.string() });
      const { send, values, letters } = await mirrored({ schema, ...options }, cut);
      await send(
        { key: '{"id":"1"}', value: { op: 'c', after: '{"_id": 1,"name": "bolt"}' } },
        { key: '{"id":"2"}', value: { op: 'c', after: '{"_id": 2,"name": "nut"}' } },
        { key: '{"id":"2"}', value: { op: 'u', after: '{"_id": 2,"name": "washer"}' } },
        { key: '{"id":"1"}', value: { op: 'd' } },
      );
      expect([await values(), await letters()]).toEqual([[{ _id: 2, name: 'washer' }], []]);
    },
  );
});

it('F20: a whole decimal that is sent as text is never taken for base64', async () => {
  const read = async (options) => {
    const format = debezium({ columns: { price: 'decimal(10,0)' }, ...options });
    const { send, values, letters } = await mirrored({ format });
    await send(insert({ id: 1, price: '1250' }), insert({ id: 2, price: '125' }));
    return [(await values()).map(({ price }) => price), await letters()];
  };
  expect(await read({ decimalHandlingMode: 'string' })).toEqual([['1250', '125'], []]);
  expect(await read({})).toEqual([['125'], [expect.stringContaining('"decimalHandlingMode"')]]);
});

it('F21: seven digits of a second are kept', async () => {
  const format = debezium({ columns: { at: 'datetime2(7)' } });
  const { send, values } = await mirrored({ format });
  await send({ key: '1', value: Buffer.from('{"op":"c","after":{"at":1700000000123456700}}') });
  expect(await values()).toEqual([{ at: '2023-11-14 22:13:20.1234567' }]);
});
