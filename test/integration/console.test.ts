import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { json } from '../../shared/http/router.js';
import { serve } from '../../shared/http/server.js';
import { launchChromium } from '../support/browser.js';
import { liveApp } from '../support/live-app.js';
import { MINUTE, order, shopApp, T0 } from '../support/shop-app.js';

const KEY = 'a+function/key==for-this-test';
const MOUNT = '/api/headrace';
const MARKUP = '<img src=x onerror=alert(1)>';

let browser: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Opens the console as Functions serves it: under a prefix, and behind a key. */
async function open(live, view) {
  const mounted = async (request) => {
    const url = new URL(request.url);
    if (!url.pathname.startsWith(MOUNT)) return new Response(null, { status: 404 });
    url.pathname = url.pathname.slice(MOUNT.length);
    return live.handler(new Request(url, request));
  };
  const server = await serve(mounted, { port: 0, token: KEY });
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on(
    'request',
    (request) => request.url().startsWith(server.url + MOUNT) || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    await server.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${server.url}${MOUNT}?code=${encodeURIComponent(KEY)}#/${view}`);
  return page;
}

const shows = (page, text) => page.getByText(text).first().waitFor();
const click = (page, name) => page.getByRole('button', { name, exact: true }).click();
const visit = (page, name) => page.getByRole('link', { name }).first().click();
const rowsOf = (page) => () => page.locator('.table tbody tr').allInnerTexts();
const SLOWLY = { timeout: 60_000 };

it('pages through a store, looks up a key, and shows keys and values as text', async () => {
  const live = await liveApp(shopApp());
  const many = Array.from({ length: 60 }, (_, n) => order(`c${n + 10}`, n));
  await live.send('orders', [...many, order(MARKUP, 7), order(MARKUP, 8, T0 + MINUTE)]);
  const page = await open(live, 'stores/totals');
  await expect.poll(rowsOf(page), SLOWLY).toHaveLength(50);
  await click(page, 'Next');
  await expect.poll(rowsOf(page), SLOWLY).toHaveLength(11);

  const lookUp = async (key) => {
    await page.getByRole('searchbox').fill(key);
    await click(page, 'Look up');
  };
  await lookUp('c42');
  await expect.poll(rowsOf(page), SLOWLY).toEqual(['c42\t{"orders": 1, "cents": 32}']);
  await lookUp('nobody');
  await shows(page, 'No row matches');

  await visit(page, 'per-minute');
  await page.getByRole('img', { name: 'value by window start' }).waitFor();
  await lookUp(MARKUP);
  await expect
    .poll(rowsOf(page), SLOWLY)
    .toEqual([
      `${MARKUP}\t2026-03-01 00:01:00\t2026-03-01 00:02:00\t8`,
      `${MARKUP}\t2026-03-01 00:00:00\t2026-03-01 00:01:00\t7`,
    ]);
  expect(await page.locator('.u-legend').textContent()).toContain('<img src=x');
  await visit(page, 'Topics');
  await shows(page, MARKUP);
  expect(await page.locator('img').count()).toBe(0);
});

it('shows why a record was refused, and replays it', async () => {
  const refused = new Set(['c1']);
  const live = await liveApp(shopApp({ refused }));
  await live.send('orders', [order('c1', 500)]);
  const page = await open(live, 'dead-letters');
  await shows(page, 'No credit for c1');
  refused.clear();
  await click(page, 'Replay');
  await shows(page, '1 replayed.');
  await shows(page, 'No dead letters');
  await live.run();
  expect((await live.get('/state/totals/c1')).value).toEqual({ orders: 1, cents: 500 });
});

it('says that a stage is failing, why, and since when', async () => {
  const live = await liveApp(shopApp());
  await live.write('orders', [order('c1', 500)]);
  live.log.deleteTopic('customers');
  const page = await open(live, 'pipeline');
  await shows(page, /load-customers has been failing since .* UTC.*"customers"/);
});

it('pauses and resumes, and shows the lag in between', async () => {
  const live = await liveApp(shopApp());
  const page = await open(live, 'pipeline');
  const source = page.locator('.stage', { hasText: 'spending-from-orders' });
  await click(page, 'Pause app');
  await source.getByText('paused').waitFor();
  await live.send('orders', [order('c1', 1), order('c1', 2)]);
  await source.getByText('lag 2').waitFor();
  await click(page, 'Resume app');
  await page.locator('header').getByText('running').waitFor();
  await live.run();
  await source.getByText('lag 0').waitFor();
  expect((await live.get('/state/totals/c1')).value).toEqual({ orders: 2, cents: 3 });

  await page.locator('.stage', { hasText: 'spending-by-customer' }).click();
  await shows(page, '"orders" partition 2 has had no record yet');
  await visit(page, 'Cost');
  await page.getByRole('img', { name: 'Request units per second' }).waitFor();
});

it("pauses a connector through Kafka Connect's routes", async () => {
  const connector = { state: 'RUNNING' };
  const sink = {
    info: { config: { 'connector.class': 'org.example.Sink', topics: 'orders' } },
    status: { name: 'my sink', connector, tasks: [connector] },
  };
  const pause = ({ params }) => {
    if (params.name === 'my sink') connector.state = 'PAUSED';
    return new Response(null, { status: 202 });
  };
  const routes = [
    { method: 'GET', path: '/connectors', handle: () => json({ 'my sink': sink }) },
    { method: 'PUT', path: '/connectors/:name/pause', handle: pause },
  ];
  const page = await open(await liveApp(shopApp(), { routes }), 'connectors');
  await shows(page, '1 of 1 running');
  await click(page, 'Pause');
  await shows(page, '0 of 1 running');
});

it('says when the app fails to answer, and recovers by itself', async () => {
  const live = await liveApp(shopApp());
  const page = await open(live, 'connectors');
  await shows(page, 'No connectors');
  const { read } = live.documents;
  live.documents.read = () => Promise.reject(new Error('down'));
  await page.getByRole('alert').getByText('The request failed').waitFor();
  live.documents.read = read;
  await page.getByRole('alert').waitFor({ state: 'detached' });
});
