import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { replay } from '../../shared/engine/control/replay.js';
import { RecordRefused } from '../../shared/engine/record-refused.js';
import { readBatch } from '../../shared/formats/batch-reader.js';
import { app, pipeline, topic } from '../../shared/index.js';
import { crashAfter, World } from './world.js';

const copy = app('copy', [
  pipeline('copy', (p) => p.stream(topic('in', z.number())).to(topic('out', z.number()))),
]);

/** "out" refuses records with no key, as a compacted topic does, until it is mended. */
async function compacting(options) {
  const world = await World.of(copy, options);
  const broker = { isCompacted: true, refusals: 0 };
  const covers = ({ key }) => key === null;
  const check = (appends) => {
    const record = appends
      .filter(({ topic }) => topic === 'out')
      .flatMap(({ batches }) => batches.flatMap((batch) => readBatch(batch, 0)))
      .find(covers);
    if (!record || !broker.isCompacted) return;
    broker.refusals++;
    throw new RecordRefused('NO', 'No key.', { topic: 'out', record, reason: 'invalid', covers });
  };
  const { log } = world;
  const [append, appendOnce] = [log.append.bind(log), log.appendOnce.bind(log)];
  log.append = async (appends, signal) => check(appends) ?? append(appends, signal);
  log.appendOnce = async (marker, appends) => check(appends) ?? appendOnce(marker, appends);
  const records = [1, 2, 3, 4, 5].map((value) => (value % 2 ? { key: 'k', value } : { value }));
  await world.write('in', records);
  return { world, broker };
}

describe.each([
  ['a stored outbox', {}],
  ['a proposal', { tuning: { storedOutputBytes: 0 } }],
  ['a topic without transactions', { transactions: false }],
])('records that the broker refuses, in %s', (_, options) => {
  it('become dead letters together, and can be replayed', async () => {
    const { world, broker } = await compacting(options);
    await world.drain();
    expect(await world.values('out')).toEqual([1, 3, 5]);
    const letters = await world.letters();
    expect(letters.map(({ reason, value }) => `${reason} ${value}`)).toEqual([
      'invalid 2',
      'invalid 4',
    ]);
    expect(broker.refusals).toBeLessThanOrEqual(2);

    broker.isCompacted = false;
    await world.engine.use((deployment) => replay(deployment));
    expect(await world.values('out')).toEqual([1, 3, 5, 2, 4]);
    expect(await world.letters()).toEqual([]);
  });

  it.each([1, 2, 3, 4, 5, 6])('are not lost or doubled by a crash after %i writes', async (n) => {
    const { world } = await compacting(options);
    await world.drain(world.start(crashAfter(n))).catch(() => {});
    await world.drain(world.start());
    const written = await world.values('out');
    expect(options.transactions === false ? [...new Set(written)] : written).toEqual([1, 3, 5]);
    expect((await world.letters()).map(({ value }) => String(value))).toEqual(['2', '4']);
  });
});
