import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { memoryContainers } from '../../../shared/adapters/embedded/containers.js';
import { MemoryDocuments } from '../../../shared/adapters/embedded/memory-documents.js';
import { resume } from '../../../shared/engine/control/pause.js';
import { markerOf } from '../../../shared/engine/output/marker.js';
import { app, pipeline, topic } from '../../../shared/index.js';
import { DAY } from '../../../shared/time/duration.js';
import { crashAfter, World } from '../../engine/world.js';
import { administer, deleteTopic, openLog } from '../../support/kafka-admin.js';
import { appendOf } from '../../support/log-conformance.js';

const [PROPOSED, WRITTEN] = [1, 2];
const range = (length: number, from = 0) => Array.from({ length }, (_, n) => from + n);

/** An app that copies numbers, on the real broker. Each process has its own connections. */
async function copying() {
  const name = `copy-${randomUUID().slice(0, 8)}`;
  const [input, output] = ['in', 'out'].map((end) => `${name}-${end}`);
  const copy = pipeline('copy', (p) =>
    p.stream(topic(input, z.number())).to(topic(output, z.number())),
  );
  const log = openLog();
  const folder = { log, documents: new MemoryDocuments(), containers: memoryContainers() };
  const world = await World.of(app(name, [copy]), { folder });
  world.now = Date.now();
  const start = (fault?) => Object.assign(world, { log: openLog() }).start(fault);
  // It renews the app's claim to its topics, a write that tests should not have to count.
  await start().use(async () => {});
  const stage = world.app.plan.stages[0].name;
  const recordsOf = (texts: string[]) => [
    appendOf(
      input,
      0,
      texts.map((value) => ({ value, timestamp: world.now })),
    ),
  ];
  return {
    world,
    start,
    input,
    recordsOf,
    pull: (engine = start()) => engine.pull(stage, 0),
    copied: () => world.values(output),
    head: () => world.engine.use(async ({ tasks: [{ head }] }) => head),
  };
}

describe('a batch whose output is only proposed', () => {
  const numbers = range(10_000);

  async function interrupted(writes: number) {
    const rig = await copying();
    await rig.world.log.append(rig.recordsOf(numbers.map(String)));
    await expect(rig.pull(rig.start(crashAfter(writes)))).rejects.toThrow();
    const head = await rig.head();
    expect(head.stateOf(await head.load()).proposal).toBeDefined();
    return rig;
  }

  it.each([
    ['before', PROPOSED],
    ['after', WRITTEN],
  ])('is written once if its writer dies %s the transaction', async (_, writes) => {
    const { world, start, copied } = await interrupted(writes);
    await world.drain(start());
    expect(await copied()).toEqual(numbers);
  });

  it('is written once although the dead-letter topic is deleted and made anew', async () => {
    const { world, start, copied } = await interrupted(WRITTEN);
    await deleteTopic(world.log, world.app.plan.deadLetterTopic);
    await world.deploy(world.app);
    await world.drain(start());
    expect(await copied()).toEqual(numbers);
    expect(await world.stops()).toEqual([]);
  });

  it("stops its task, and is not repeated, if the marker's group is deleted", async () => {
    const { world, start, pull, copied, head } = await interrupted(WRITTEN);
    await administer('DeleteGroups', [markerOf(await head(), 0).writer]);
    expect(await pull()).toBe('halted');
    expect(await world.stops()).toMatchObject([{ code: 'OUTPUT_UNCERTAIN' }]);
    await start().use((deployment) => resume(deployment, { skipLost: true }));
    await world.drain(start());
    expect(await copied()).toEqual(numbers);
  });

  it.each([
    ['skipped', WRITTEN, true],
    ['written', PROPOSED, false],
  ])('stops its task once the marker is forgotten, and is %s on request', async (...row) => {
    const [, writes, skipLost] = row;
    const { world, start, pull, copied, head } = await interrupted(writes);
    if (writes === WRITTEN) await administer('DeleteGroups', [markerOf(await head(), 0).writer]);
    world.now += 8 * DAY;
    expect(await pull()).toBe('halted');
    expect(await world.stops()).toMatchObject([{ code: 'OUTPUT_UNCERTAIN' }]);
    await start().use((deployment) => resume(deployment, { skipLost }));
    await world.drain(start());
    expect(await copied()).toEqual(numbers);
  });
});

it('pages through uneven and compressed batches, markers and an aborted transaction', async () => {
  const { world, input, recordsOf, pull, copied } = await copying();
  const [plain, zipped] = [openLog(), openLog({ compression: 'gzip' })];
  let count = 0;
  let commit = 0;
  const next = (length: number, width = 0) => {
    count += length;
    return recordsOf(range(length, count - length).map((n) => `${n}`.padEnd(width)));
  };
  const marker = () => ({ writer: input, topic: input, commit: ++commit });
  for (let round = 0; round < 2; round++) {
    await zipped.append(next(9_000, 40));
    await plain.append(next(1, 900_000));
    await plain.appendOnce(marker(), next(3));
    // The broker takes the first batches, and refuses the last.
    const refused = recordsOf([...range(9_000).map(() => '-1'.padEnd(99)), '1'.padEnd(1_100_000)]);
    await expect(plain.appendOnce(marker(), refused)).rejects.toThrow();
    await zipped.append(next(30, 100_000));
    await plain.append(next(2_000));
  }
  await expect.poll(async () => (await plain.bounds(input))[0].end).toBeGreaterThan(count + 9_000);
  while ((await pull(world.engine)) === 'committed');
  expect(await copied()).toEqual(range(count));
});
