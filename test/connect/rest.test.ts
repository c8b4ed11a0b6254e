import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { createHandler } from '../../shared/http/handler.js';
import { Metrics } from '../../shared/http/metrics.js';
import { headrace, jsonLines, workIn } from '../support/command-line.js';
import { dorisConfig, propertiesText, startConnect } from '../support/connectors.js';
import { dorisWith, raw, worldOf } from './rig.js';

const TABLE = { columns: { id: 'INT' } };
const SOON = { timeout: 60_000 };

it("serves an app's own connector, and says how to change it", async () => {
  const doris = await dorisWith(TABLE);
  const world = await worldOf(dorisConfig(doris));
  const handler = createHandler({ engine: world.engine, metrics: new Metrics('test') });
  const ask = (method, path, body?) =>
    handler(
      new Request(`http://localhost/connectors${path}`, { method, body: JSON.stringify(body) }),
    );
  const status = async () => (await ask('GET', '/rows/status')).json();

  expect(await (await ask('GET', '')).json()).toEqual(['rows']);
  expect((await ask('PUT', '/rows/pause')).status).toBe(202);
  await world.send('rows', [{ value: { id: 1 } }]);
  expect((await ask('POST', '/rows/restart')).status).toBe(204);
  expect(await status()).toMatchObject({
    connector: { state: 'PAUSED' },
    tasks: [{ id: 0, state: 'PAUSED' }],
  });
  expect(doris.rows('shop.rows')).toEqual([]);
  expect((await ask('PUT', '/rows/resume')).status).toBe(202);
  await world.drain();
  expect(doris.rows('shop.rows')).toEqual([{ id: 1 }]);

  await world.send('rows', [{ value: raw('?') }]);
  expect(await status()).toMatchObject({
    connector: { state: 'RUNNING' },
    tasks: [{ state: 'FAILED', trace: expect.stringContaining('offset 1') }],
  });
  for (const refused of [
    await ask('POST', '', { name: 'new', config: {} }),
    await ask('DELETE', '/rows'),
  ])
    expect(await refused.json()).toEqual({
      error_code: 405,
      message: expect.stringContaining('Edit the file'),
    });
});

it('creates, shares, keeps, changes and deletes connectors, and never shows their password', async () => {
  const doris = await dorisWith(TABLE);
  const config = dorisConfig(doris, { 'buffer.count.records': '1' });
  workIn({ 'worker.properties': 'group.id=test', 'rows.properties': propertiesText(config) });
  const ids = () => doris.rows('shop.rows').map(({ id }) => id);
  const produce = async (id) => {
    writeFileSync('in.jsonl', jsonLines([{ id }]));
    expect(await headrace('produce rows.properties rows in.jsonl --data data')).toMatchObject({
      code: 0,
    });
  };
  const start = () => startConnect('worker.properties --data data');
  const [first, second] = await Promise.all([start(), start()]);
  const shown = { ...config, 'doris.password': '[hidden]' };
  const info = {
    name: 'rows',
    config: shown,
    tasks: [{ connector: 'rows', task: 0 }],
    type: 'sink',
  };

  expect(await first.ask('POST', '/connectors', { name: 'rows', config })).toEqual({
    status: 201,
    body: info,
  });
  for (const [body, status, message] of [
    [{ name: 'rows', config }, 409, 'already exists'],
    [{ name: 'x', config: { ...config, name: 'x', transforms: 't' } }, 400, '"transforms.t.type"'],
    [
      { name: 'x', config: { ...config, name: 'x', 'doris.user': `\${env:HOME}` } },
      400,
      'config.providers',
    ],
    [`{"doris.password": ${config['doris.password']}}`, 400, 'not valid JSON'],
  ]) {
    const error = { error_code: status, message: expect.stringContaining(message) };
    expect(await second.ask('POST', '/connectors', body)).toEqual({ status, body: error });
  }
  expect((await second.ask('GET', '/connectors?expand=status&expand=info')).body).toMatchObject({
    rows: { info, status: { name: 'rows', connector: { state: 'RUNNING' }, type: 'sink' } },
  });
  await first.stop('SIGKILL');
  await produce(1);
  await expect.poll(ids, SOON).toEqual([1]);
  await expect
    .poll(async () => (await second.ask('GET', '/metrics')).body, SOON)
    .toContain('headrace_doris_records_total{app="connect-rows",sink="doris-rows"} 1');
  expect((await second.ask('GET', '/console/rows/status')).body.app).toBe('connect-rows');
  const moved = await second.ask('PUT', '/connectors/rows/config', {
    ...shown,
    'doris.http.port': '1',
  });
  expect(moved).toMatchObject({
    status: 400,
    body: { message: expect.stringContaining('secret itself') },
  });
  expect(
    (await second.ask('PUT', '/connectors/rows/config', { ...shown, 'label.prefix': 'new' }))
      .status,
  ).toBe(200);
  expect((await second.stop()).code).toBe(0);

  const third = await start();
  await produce(2);
  await expect.poll(ids, SOON).toEqual([1, 2]);
  expect(doris.requests.some(({ headers }) => headers.label?.startsWith('new'))).toBe(true);
  expect((await third.ask('GET', '/connectors/rows/offsets')).body.offsets).toEqual([
    { partition: { kafka_topic: 'rows', kafka_partition: 0 }, offset: { kafka_offset: 2 } },
  ]);
  expect((await third.ask('DELETE', '/connectors/rows/offsets')).status).toBe(400);
  expect((await third.ask('PUT', '/connectors/rows/stop')).status).toBe(204);
  expect((await third.ask('GET', '/connectors/rows/status')).body).toMatchObject({
    connector: { state: 'STOPPED' },
    tasks: [],
  });
  expect((await third.ask('DELETE', '/connectors/rows/offsets')).status).toBe(200);
  await third.ask('PUT', '/connectors/rows/resume');
  await expect.poll(ids, SOON).toEqual([1, 2, 1, 2]);

  expect((await third.ask('DELETE', '/connectors/rows')).status).toBe(204);
  expect((await third.ask('GET', '/connectors/rows')).body.error_code).toBe(404);
  await produce(3);
  expect((await third.ask('PUT', '/connectors/rows/config', config)).status).toBe(201);
  await expect.poll(ids, SOON).toEqual([1, 2, 1, 2, 3]);
  const said = JSON.stringify(
    [first, second, third].map(({ replies, output }) => [replies, output]),
  );
  expect(said).not.toContain('s3cr3t');
});
