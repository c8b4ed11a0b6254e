import { describe, expect, it, onTestFinished } from 'vitest';
import { replay } from '../../shared/engine/control/replay.js';
import { cosmosConfig, dorisConfig } from '../support/connectors.js';
import { startCosmos } from '../support/cosmos.js';
import { converted, envelope, struct, TYPES, transforms } from './messages.js';
import { compile, dorisWith, problemsOf, raw, redeploy, worldOf } from './rig.js';

const UNWRAP = 'io.debezium.transforms.ExtractNewRecordState';
const PREDICATES = 'org.apache.kafka.connect.transforms.predicates';
const TABLE = { columns: { id: 'INT NOT NULL', note: 'STRING' }, uniqueKey: ['id'] };
const row = (id, body, tenant = 'a') =>
  struct({ id: [TYPES.int, id], body: [TYPES.text, body], tenant: [TYPES.text, tenant] });
const change = (op, before, after) => ({
  key: JSON.stringify({ id: (before ?? after)[1].id }),
  value: converted(envelope(op, before, after)),
});

describe('into Doris', () => {
  const unwrapping = transforms({
    unwrap: { type: UNWRAP, 'delete.handling.mode': 'rewrite', 'drop.tombstones': 'false' },
    rename: { type: 'ReplaceField$Value', renames: 'body:note', blacklist: 'tenant' },
  });

  it('gives transforms whole rows, and deletes what they mark', async () => {
    const doris = await dorisWith(TABLE);
    const world = await worldOf(dorisConfig(doris, { ...unwrapping, 'converter.mode': 'normal' }));
    await world.send('rows', [
      change('c', null, row(1, 'long')),
      change('c', null, row(2, 'gone')),
      change('u', null, row(1, '__debezium_unavailable_value')),
      change('d', row(2, null), null),
      { key: '{"id":2}', value: null },
    ]);
    expect(doris.rows('shop.rows')).toEqual([{ id: 1, note: 'long' }]);
    expect(await world.letters()).toEqual([]);
  });

  it('never replays an unwrapped change over a later one', async () => {
    const doris = await dorisWith({
      columns: { id: 'INT', body: 'VARCHAR(2)', tenant: 'STRING' },
      uniqueKey: ['id'],
    });
    const world = await worldOf(dorisConfig(doris, transforms({ unwrap: { type: UNWRAP } })));
    await world.send('rows', [change('c', null, row(1, 'long')), change('u', null, row(1, 'ok'))]);
    doris.model.alterColumn('shop.rows', 'body', 'STRING');
    expect(await world.engine.use(replay)).toMatchObject([{ outcome: 'superseded' }]);
  });

  it('transforms a batch that fills a load, and keeps every digit', async () => {
    const doris = await dorisWith(TABLE);
    const chain = transforms({
      inner: { type: 'ExtractField$Value', field: 'content' },
      rename: { type: 'ReplaceField$Value', renames: 'old:note' },
    });
    const world = await worldOf(dorisConfig(doris, { ...chain, 'buffer.count.records': '1' }));
    await world.send('rows', [{ value: raw('{"content":{"id":1,"old":0.12345678901234567891}}') }]);
    expect(doris.rows('shop.rows')).toEqual([{ id: 1, note: '0.12345678901234567891' }]);
  });

  it('loads the table of the topic that a record is routed to', async () => {
    const doris = await dorisWith(TABLE);
    for (const table of ['shop.all', 'shop.urgent']) doris.createTable(table, TABLE);
    const world = await worldOf(
      dorisConfig(doris, {
        ...transforms({
          prefix: { type: 'RegexRouter', regex: '(.*)', replacement: 'all_$1' },
          drop: { type: 'Filter', predicate: 'skip' },
          divert: { type: 'RegexRouter', regex: '.*', replacement: 'urgent', predicate: 'urgent' },
        }),
        'predicates.skip.type': `${PREDICATES}.HasHeaderKey`,
        'predicates.skip.name': 'skip',
        'predicates.urgent.type': `${PREDICATES}.HasHeaderKey`,
        'predicates.urgent.name': 'urgent',
        'doris.topic2table.map': 'all_rows:all',
      }),
    );
    await world.send(
      'rows',
      ['other', 'skip', 'urgent'].map((name, id) => ({
        value: { id },
        headers: { [name]: '' },
      })),
    );
    const ids = (table) => doris.rows(`shop.${table}`).map(({ id }) => id);
    expect(['rows', 'all', 'urgent'].map(ids)).toEqual([[], [0], [2]]);
  });

  const casting = (spec) => transforms({ number: { type: 'Cast$Value', spec } });
  const bad = [{ value: { id: 1, note: 'secret' } }];

  it('stops at a record that a transform fails on, and names both the transform and the field', async () => {
    const doris = await dorisWith(TABLE);
    const world = await worldOf(dorisConfig(doris, casting('note:int32')));
    await world.send('rows', bad).catch(() => {});
    const [problem] = await problemsOf(world);
    expect(problem).toContain(
      'The transform "number" failed. The field "note" is text that does not fit int32.',
    );
    expect(problem).not.toContain('secret');
  });

  it('queues such a record if errors are tolerated, and replays it through the mended transform', async () => {
    const doris = await dorisWith(TABLE);
    const tolerant = {
      'errors.tolerance': 'all',
      'errors.deadletterqueue.topic.name': 'errors',
      'errors.deadletterqueue.context.headers.enable': 'true',
    };
    const world = await worldOf(dorisConfig(doris, { ...tolerant, ...casting('note:int32') }));
    await world.send('rows', [
      { value: converted(struct({ id: [TYPES.int, 1], note: [TYPES.text, 'x'] })) },
    ]);
    const [{ headers }] = await world.records('errors');
    expect(Object.fromEntries(headers.map(([name, text]) => [name, String(text)]))).toMatchObject({
      '__connect.errors.stage': 'TRANSFORMATION',
      '__connect.errors.class.name': 'org.apache.kafka.connect.transforms.Cast$Value',
    });
    await redeploy(world, dorisConfig(doris, { ...tolerant, ...casting('note:boolean') }));
    await world.engine.use(replay);
    await world.drain();
    expect(doris.rows('shop.rows')).toEqual([{ id: 1, note: 'false' }]);
  });
});

describe('into Cosmos DB', () => {
  async function start(options) {
    const cosmos = await startCosmos();
    onTestFinished(() => cosmos.stop());
    cosmos.createContainer({ database: 'shop', container: 'rows', partitionKey: '/tenant' });
    const world = await worldOf(cosmosConfig(cosmos, options));
    return {
      world,
      items: () => cosmos.items('shop', 'rows').map(({ _headrace, ...item }) => item),
    };
  }

  it('F28: writes decimals and times as numbers, as the official connectors do', async () => {
    const { world, items } = await start({});
    const fields = {
      tenant: [TYPES.text, 'a'],
      price: [TYPES.price, 'BNI='],
      long: [TYPES.price, 'f///////////'],
      at: [TYPES.debezium('Timestamp'), 1_709_214_310_123],
      day: [TYPES.connect('Date'), 1],
      bytes: [TYPES.bytes, 'Cgv/'],
    };
    const [flat, inner] = ['1', '2'].map((id) => struct({ id: [TYPES.text, id], ...fields }));
    await world.send(
      'rows',
      [flat, envelope('c', null, inner)].map((each) => ({ value: converted(each) })),
    );
    const document = {
      tenant: 'a',
      price: 12.34,
      long: '23611832414348226068.47',
      at: 1_709_214_310_123,
      day: 86_400_000,
      bytes: 'Cgv/',
    };
    expect(items().sort((a, b) => a.id - b.id)).toEqual([
      { id: '1', ...document },
      { id: '2', ...document },
    ]);
  });

  it('takes ids from the transformed key, and containers from the routed topic', async () => {
    const { world, items } = await start({
      ...transforms({
        key: { type: 'ValueToKey', fields: 'no' },
        bare: { type: 'ExtractField$Key', field: 'no' },
        route: { type: 'RegexRouter', regex: 'rows', replacement: 'routed' },
      }),
      'azure.cosmos.sink.id.strategy': 'FullKeyStrategy',
      'azure.cosmos.sink.containers.topicMap': 'routed#rows',
    });
    await world.send('rows', [{ key: 'k', value: { no: 7, tenant: 'a' } }]);
    expect(items()).toEqual([{ id: '7', no: 7, tenant: 'a' }]);
  });

  it('writes the change that mends a row which a transform failed on', async () => {
    const chain = transforms({
      unwrap: { type: UNWRAP },
      number: { type: 'Cast$Value', spec: 'body:int32' },
    });
    const { world, items } = await start({ ...chain, 'errors.tolerance': 'all' });
    await world.send('rows', [change('c', null, row(1, 'x')), change('u', null, row(1, '5'))]);
    expect(items()).toEqual([{ id: '1', body: 5, tenant: 'a' }]);
  });

  it('moves and deletes the documents of unwrapped changes', async () => {
    const { world, items } = await start(
      transforms({
        unwrap: { type: UNWRAP },
        mask: { type: 'ReplaceField$Value', exclude: 'body' },
      }),
    );
    await world.send(
      'rows',
      [1, 2].map((id) => change('c', null, row(id, 'x'))),
    );
    await world.send('rows', [
      change('u', null, row(1, 'x', 'b')),
      change('d', row(2, null, null), null),
    ]);
    expect(items()).toEqual([{ id: '1', tenant: 'b' }]);
  });
});

it.each([
  [{ type: 'io.confluent.connect.transforms.Filter$Value' }, '"transforms.t.type" is io.confluent'],
  [{ type: 'Cast' }, '"transforms.t.type" is'],
  [{ type: 'Cast$Value', spec: 'a:bytes' }, '"transforms.t.spec"'],
  [{ type: 'ReplaceField$Key', renames: 'a' }, '"transforms.t.renames"'],
  [{ type: 'TimestampConverter$Value', 'target.type': 'string' }, '"transforms.t.format"'],
  [
    { type: 'TimestampConverter$Value', 'target.type': 'string', format: 'ww' },
    '"transforms.t.format"',
  ],
  [{ type: 'RegexRouter', regex: '\\p{Lower}+', replacement: 'x' }, '"transforms.t.regex"'],
  [{ type: 'RegexRouter', regex: '(.*)', replacement: '$2' }, '"transforms.t.replacement"'],
  [{ type: 'Filter', predicate: 'p' }, '"predicates.p.type"'],
  [{ type: UNWRAP, 'route.by.field': 'to' }, 'a topic has one container'],
])('refuses %o at the start', (t, message) => {
  const account = { endpoint: 'https://127.0.0.1:1', key: 'a2V5' };
  expect(() => compile(cosmosConfig(account, transforms({ t })))).toThrow(message);
});
