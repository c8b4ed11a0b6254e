import { expect, it } from 'vitest';
import { app, pipeline } from '../../shared/index.js';
import { amounts, totals } from './apps.js';
import { outage, World } from './world.js';

const STAGE = 'copy-from-amounts';
const numbers = Array.from({ length: 10_000 }, (_, n) => n);

async function backlog(copy = (n) => n, options = {}) {
  const copying = pipeline('copy', (p) => p.stream(amounts).map(copy).to(totals), options);
  const world = await World.of(app('paged', [copying]));
  await world.write(
    'amounts',
    numbers.map((value) => ({ value })),
  );
  return world;
}

it('commits many pages as one batch, but none that was written after the batch began', async () => {
  const world = await backlog();
  let late: Promise<void> | undefined;
  const engine = world.start((call) => {
    if (call === 'readAhead') late ??= world.write('amounts', [{ value: -1 }]);
  });
  await engine.pull(STAGE, 0);
  await late;
  expect(await world.values('totals')).toEqual(numbers);
});

it('commits the pages that it has when the next cannot be read', async () => {
  const world = await backlog();
  const engine = world.start((call) => {
    if (call === 'readAhead') throw outage();
  });
  await engine.pull(STAGE, 0);
  expect(await world.values('totals')).toEqual(numbers.slice(0, 4_096));
  await world.drain(engine);
  expect(await world.values('totals')).toEqual(numbers);
});

it('keeps everything before a record on a later page that stops the task', async () => {
  const copy = (n) => {
    if (n === 9_000) throw new Error('No');
    return n;
  };
  const world = await backlog(copy, { onError: 'stop' });
  await world.drain();
  expect(await world.values('totals')).toEqual(numbers.slice(0, 9_000));
  expect(await world.stops()).toMatchObject([{ code: 'RECORD_FAILED' }]);
});
