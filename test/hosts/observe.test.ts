import { metrics } from '@opentelemetry/api';
import { app, pipeline, topic } from 'headrace';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { liveApp } from '../support/live-app.js';
import { MINUTE, order, shopApp, T0 } from '../support/shop-app.js';

const LABELS = 'app="shop",stage="spending-from-orders",partition="0"';
const refused = new Set(['private-name']);
const scrape = async (live) => (await (await live.fetch('/metrics')).text()).split('\n');
const logged = (live) => live.lines.map((line) => JSON.parse(line));

it('serves lag, clocks and counts as Prometheus text', async () => {
  const live = await liveApp(shopApp({ refused }), { partitions: 1 });
  await live.send('orders', [order('c1', 1), order('private-name', 1)]);
  await live.write('orders', [order('c1', 1)]);
  const lines = await scrape(live);
  expect(lines).toEqual(
    expect.arrayContaining([
      '# TYPE headrace_lag gauge',
      `headrace_lag{${LABELS}} 1`,
      `headrace_watermark_seconds{${LABELS}} ${T0 / 1000}`,
      `headrace_records_total{${LABELS}} 2`,
      `headrace_dead_letters{${LABELS}} 1`,
      `headrace_commits_total{${LABELS}} 1`,
      `headrace_dead_letters_written_total{${LABELS},reason="threw"} 1`,
    ]),
  );
  expect(lines.filter((line) => !/^(# (HELP|TYPE) \w+ .+|\w+\{.+\} [\d.]+|)$/.test(line))).toEqual(
    [],
  );
});

it('reads no document to scrape an idle app, and still sees new input and a pause', async () => {
  const live = await liveApp(shopApp(), { partitions: 1 });
  await live.send('orders', [order('c1', 1)]);
  await scrape(live);
  live.reads.count = 0;
  for (let scrapes = 0; scrapes < 20; scrapes++) {
    live.clock.ahead += 15_000;
    await scrape(live);
  }
  expect(live.reads.count).toBe(0);
  await live.post('/pause');
  expect(await scrape(live)).toContain(`headrace_paused{${LABELS}} 1`);
  await live.write('orders', [order('c1', 1)]);
  expect(await scrape(live)).toContain(`headrace_lag{${LABELS}} 1`);
});

it('gives the same metrics to an OpenTelemetry provider', async () => {
  const callbacks = new Map();
  const added = [];
  const observable = (name) => ({ addCallback: (callback) => callbacks.set(name, callback) });
  const meter = {
    createCounter: (name) => ({ add: (...call) => added.push([name, ...call]) }),
    createObservableGauge: observable,
    createObservableCounter: observable,
  };
  metrics.setGlobalMeterProvider({ getMeter: () => meter });
  onTestFinished(() => metrics.disable());
  const live = await liveApp(shopApp(), { partitions: 1 });
  await live.send('orders', [order('c1', 1)]);
  await live.write('orders', [order('c1', 1), order('c1', 1)]);
  await live.observer.report(live.writer);
  const observed = [];
  callbacks.get('headrace_lag')({ observe: (...call) => observed.push(call) });
  const labels = { app: 'shop', stage: 'spending-from-orders', partition: '0' };
  expect(observed).toContainEqual([2, labels]);
  expect(added).toContainEqual(['headrace_commits_total', 1, labels]);
});

it('logs where dead letters came from, in one line for a batch, and nothing of them', async () => {
  const live = await liveApp(shopApp({ refused }), { partitions: 1 });
  await live.send('orders', [order('c1', 1), order('private-name', 1), order('private-name', 2)]);
  expect(logged(live)).toEqual([
    {
      time: expect.any(String),
      level: 'warn',
      event: 'headrace.dead_letters',
      app: 'shop',
      stage: 'spending-from-orders',
      partition: 0,
      offset: 1,
      reason: 'threw',
      count: 2,
    },
  ]);
});

it("logs a stop, and again each minute, without the text of the app's error", async () => {
  const live = await liveApp(shopApp({ refused, onError: 'stop' }), { partitions: 1 });
  await live.send('orders', [order('c1', 1), order('private-name', 1)]);
  for (const wait of [0, 1_000, MINUTE]) {
    live.clock.ahead += wait;
    await live.observer.report(live.writer);
  }
  const stop = { event: 'headrace.stopped', code: 'RECORD_FAILED', partition: 0, offset: 1 };
  expect(logged(live)).toMatchObject([stop, stop, stop]);
  expect(live.lines.join()).not.toContain('private-name');
});

it('logs lag, and nothing for an app that has caught up', async () => {
  const live = await liveApp(shopApp(), { partitions: 1 });
  await live.send('orders', [order('c1', 1)]);
  await live.observer.report(live.writer);
  expect(live.lines).toEqual([]);
  await live.write('customers', [{ key: 'c1', value: { name: 'Ada' } }]);
  live.clock.ahead += 5 * MINUTE;
  await live.observer.report(live.writer);
  expect(logged(live)).toMatchObject([{ event: 'headrace.lag', stage: 'load-customers', lag: 1 }]);
  expect(logged(live)[0].lagSeconds).toBeGreaterThanOrEqual(300);
});

it("leaves the text of a lookup function's error out of the log", async () => {
  const looking = pipeline('looking', (p) => {
    p.stream(topic('in', z.string()))
      .lookup(([key]) => Promise.reject(new Error(`No ${key}`)), {
        on: (name) => name,
        with: (name) => name,
      })
      .to(topic('out', z.string()));
  });
  const live = await liveApp(app('a', [looking]));
  await live.send('in', [{ value: 'private-name' }]).catch(live.observer.failed);
  expect(logged(live)).toMatchObject([{ event: 'headrace.failed', code: 'LOOKUP_FAILED' }]);
  expect(live.lines.join()).not.toContain('private-name');
});

it('logs each repair of a hanging transaction, with its task', async () => {
  const live = await liveApp(shopApp({ refused }), { partitions: 1 });
  const appendOnce = live.log.appendOnce.bind(live.log);
  live.log.appendOnce = (marker, appends, onRepair) => {
    onRepair({ topic: 'totals', partition: 2, commits: true });
    live.log.appendOnce = appendOnce;
    return appendOnce(marker, appends);
  };
  await live.send('orders', [order('private-name', 1)]);
  expect(logged(live).filter(({ event }) => event === 'headrace.repaired')).toMatchObject([
    { level: 'warn', partition: 0, topic: 'totals', topicPartition: 2, committed: true },
  ]);
});
