import { describe, expect, it } from 'vitest';
import { dorisConfig } from '../support/connectors.js';
import { converted, envelope, struct, TYPES } from './messages.js';
import { dorisWith, problemsOf, raw, worldOf } from './rig.js';

const { connect, debezium } = TYPES;
const INGESTION = { 'converter.mode': 'debezium_ingestion' };
const arrayOf = (items) => ({ type: 'array', items: { ...items, optional: true } });
const geometry = (hex, srid) =>
  struct(
    { wkb: [TYPES.bytes, Buffer.from(hex, 'hex').toString('base64')], srid: [TYPES.int, srid] },
    { name: 'io.debezium.data.geometry.Geometry' },
  );
const POINT = '0101000000000000000000f03f0000000000000440';

/** What a column of this type holds once a field has been loaded into it. */
async function loaded(field, options, type = 'STRING', wrap = (row) => row) {
  const doris = await dorisWith({ columns: { c: type } });
  const world = await worldOf(dorisConfig(doris, options));
  await world.send('rows', [{ value: converted(wrap(struct({ c: field }))) }]);
  expect([...(await problemsOf(world)), ...(await world.letters())]).toEqual([]);
  return doris.rows('shop.rows')[0].c;
}

describe('under debezium_ingestion', () => {
  it.each([
    ['F28: bytes', [TYPES.bytes, 'Cgv/'], '0A0BFF'],
    ['bits', [{ type: 'bytes', name: 'io.debezium.data.Bits' }, 'AQI='], '0102'],
    ['a decimal', [TYPES.price, 'Qu0SOwvYIDoU'], '12345678901234567890.12'],
    [
      'a decimal of any scale',
      struct(
        { scale: [TYPES.int, 3], value: [TYPES.bytes, 'BNI='] },
        { name: 'io.debezium.data.VariableScaleDecimal' },
      ),
      '1.234',
    ],
    ['a date', [debezium('Date', 'int32'), 19_782], '2024-02-29'],
    ['a whole minute', [debezium('Timestamp'), 1_709_214_300_000], '2024-02-29T13:45'],
    [
      'microseconds',
      [debezium('MicroTimestamp'), 1_709_214_310_120_000],
      '2024-02-29T13:45:10.120',
    ],
    ["Connect's timestamp", [connect('Timestamp'), 1_709_214_310_000], '2024-02-29T13:45:10'],
    ["Debezium's time", [debezium('MicroTime'), 49_500_500_000], '13:45:00.5'],
    ["Connect's time", [connect('Time'), 49_500_000], '13:45'],
    ['an array', [arrayOf(TYPES.text), ['a', null, 'b,c']], '[a, null, "b,c"]'],
    ['an array of doubles', [arrayOf({ type: 'double' }), [1, 2e10]], '[1.0, 2.0E10]'],
    ['a map', [{ type: 'map', keys: TYPES.text, values: TYPES.int }, { a: 1 }], '{"a":1}'],
    ['a point', geometry(POINT, null), '{coordinates=[1,2.5], type=Point, srid=0}'],
    [
      'a collection',
      geometry(`000000000700000001${POINT}`, 4326),
      '{geometries=[{"type":"Point","coordinates":[1,2.5]}], type=GeometryCollection, srid=4326}',
    ],
    [
      'a clockwise polygon',
      geometry(
        `00000000030000000100000004${[0, 0, 0, 1, 1, 0, 0, 0].map((n) => (n ? '3ff0' : '').padEnd(16, '0')).join('')}`,
        0,
      ),
      '{coordinates=[[[0,0],[1,0],[0,1],[0,0]]], type=Polygon, srid=0}',
    ],
    ['a null that has a default', [{ ...TYPES.text, default: 'x' }, null], null],
  ])('writes %s as the Doris connector does', async (_, field, text) => {
    expect(await loaded(field, INGESTION)).toBe(text);
    expect(await loaded(field, INGESTION, 'STRING', (row) => envelope('c', null, row))).toBe(text);
  });

  it.each([
    [
      'Asia/Shanghai',
      'ZonedTimestamp',
      '2024-02-29T20:45:10.123456Z',
      '2024-03-01T04:45:10.123456+08:00',
    ],
    ['America/New_York', 'ZonedTimestamp', '2024-07-01T12:00:00Z', '2024-07-01T08:00-04:00'],
    ['', 'ZonedTimestamp', '2024-07-01T12:00:01+02:00', '2024-07-01T10:00:01Z'],
    ['GMT+5:30', 'ZonedTime', '20:00:00Z', '01:30:00'],
  ])('moves a zoned time to "%s"', async (zone, name, sent, text) => {
    const options = { ...INGESTION, 'database.time_zone': zone };
    expect(await loaded([debezium(name, 'string'), sent], options)).toBe(text);
  });
});

describe('a timestamp in a flat row', () => {
  const field = [debezium('Timestamp'), 1_709_214_310_123];

  it('is its count under normal, as the Doris connector writes it', async () => {
    expect(await loaded(field, { 'converter.mode': 'normal' })).toBe('1709214310123');
  });

  it('with no mode, is what its column takes', async () => {
    expect(await loaded(field, {}, 'DATETIME(3)')).toBe('2024-02-29 13:45:10.123');
    expect(await loaded(field, {}, 'BIGINT')).toBe(1_709_214_310_123);
  });

  it('with no mode, is its count where an expression reads it', async () => {
    expect(await loaded(field, { 'sink.properties.columns': 'c,t=c/1000' })).toBe('1709214310123');
  });
});

it('keeps every digit of a decimal that came as a number', async () => {
  const doris = await dorisWith({ columns: { c: 'DECIMAL(30,2)' } });
  const world = await worldOf(dorisConfig(doris, { 'converter.mode': 'normal' }));
  const message = String(converted(struct({ c: [TYPES.price, 0.5] })));
  await world.send('rows', [{ value: raw(message.replace('0.5', '12345678901234567890.12')) }]);
  expect(doris.rows('shop.rows')).toEqual([{ c: '12345678901234567890.12' }]);
});

describe('a field that has no column', () => {
  const row = struct({
    id: [TYPES.int, 1],
    price: [TYPES.price, 'BNI='],
    at: [debezium('MicroTimestamp'), 1_709_214_310_123_456],
    note: [{ ...TYPES.text, parameters: { '__debezium.source.column.length': '10' } }, null],
  });
  const changes = [{ value: converted(envelope('c', null, row)) }];

  it('gets one under debezium.schema.evolution=basic, through a lost reply too', async () => {
    const doris = await dorisWith({ columns: { id: 'INT' } });
    const world = await worldOf(
      dorisConfig(doris, { ...INGESTION, 'debezium.schema.evolution': 'basic' }),
    );
    doris.fail('commit-then-drop');
    await expect(world.send('rows', changes)).rejects.toThrow();
    await world.drain();
    expect(doris.model.table('shop.rows').columns).toEqual({
      id: 'INT',
      price: 'DECIMAL(38,2)',
      at: 'DATETIME(6)',
      note: 'VARCHAR(30)',
    });
    expect(doris.rows('shop.rows')).toEqual([
      { id: 1, price: '12.34', at: '2024-02-29 13:45:10.123456', note: null },
    ]);
  });

  it('is otherwise a dead letter', async () => {
    const doris = await dorisWith({ columns: { id: 'INT' } });
    const world = await worldOf(dorisConfig(doris, INGESTION));
    await world.send('rows', changes);
    expect(await world.letters()).toHaveLength(1);
    expect(doris.model.table('shop.rows').columns).toEqual({ id: 'INT' });
  });
});
