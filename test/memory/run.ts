/**
 * Runs memory cases on a data folder, and prints a line of JSON for each. The heap's limit is the
 * test, so start it with one:
 *
 *     node --max-old-space-size=384 --import tsx test/memory/run.ts [--scale 10] [CASE…]
 */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { openEmbedded } from '../../shared/adapters/embedded/lmdb.js';
import { finish } from '../../shared/engine/control/drain.js';
import { scanLetters } from '../../shared/engine/control/letter-log.js';
import { app, pipeline, topic } from '../../shared/index.js';
import { pagesOf } from '../../shared/query/topic-reader.js';
import { World } from '../engine/world.js';
import { CASES, type Case, DAY, keyed, START } from './cases.js';

const { values: options, positionals: names } = parseArgs({
  options: { scale: { type: 'string', default: '1' }, tuning: { type: 'string', default: '{}' } },
  allowPositionals: true,
});

async function run({ build, records, before, gives, letters = 0 }: Case, dir: string) {
  const folder = await openEmbedded(dir);
  const plan = app('memory', [pipeline('only', (p) => build(p).to(topic('out', z.number())))]);
  const world = await World.of(plan, { folder, tuning: JSON.parse(options.tuning) });
  world.now = START + 3 * DAY;
  const size = Math.ceil(records * Number(options.scale));
  if (before) await world.write('other', before);
  await world.write(
    'input',
    // The last record's time ends every wait of the others.
    Array.from({ length: size }, (_, n) => ({
      ...keyed(n),
      ...(n === size - 1 && { time: world.now }),
    })),
  );

  let peak = 0;
  const engine = world.start(() => {
    peak = Math.max(peak, process.memoryUsage().heapUsed);
  });
  const began = performance.now();
  await engine.use(finish);
  await engine.settle();
  const seconds = Math.round((performance.now() - began) / 100) / 10;

  const found = { results: 0, sum: 0, letters: 0 };
  for await (const page of pagesOf(folder.log, 'out', 0, 0)) {
    found.results += page.length;
    for (const { value } of page) found.sum += Number(value.toString());
  }
  for await (const _ of scanLetters(engine.environment)) found.letters++;
  await folder.close();
  const expected = { results: size * gives[0], sum: size * gives[1], letters: size * letters };
  return { seconds, peakHeapMegabytes: Math.round(peak / 2 ** 20), found, expected };
}

for (const name of names.length > 0 ? names : Object.keys(CASES)) {
  const dir = await mkdtemp(join(tmpdir(), 'headrace-memory-'));
  try {
    console.log(JSON.stringify({ name, ...(await run(CASES[name], dir)) }));
  } finally {
    await rm(dir, { recursive: true });
  }
}
