import { app, count, dorisTable, pipeline, topic, tumbling } from 'headrace';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { finish } from '../../shared/engine/control/drain.js';
import { START, World } from '../engine/world.js';
import { operatorKinds } from '../support/operator-kinds.js';
import { seeded } from '../support/shards.js';
import { CASES, type Case, GRACE, left } from './invariance-cases.js';

const DAY = 86_400_000;
const out = topic('out', z.any(), { partitions: 1 });
const sink = dorisTable({ database: 'db', table: 'out', buffer: { records: 3, time: 1_000 } });

/** How an app is run. None of this may change its answer. */
interface Setup {
  partitions: number;
  batch: number;
  /** The most that a step releases in one commit. */
  budget: number;
  /** How many records are written before the app catches up. Default: all, as a backlog. */
  atOnce?: number;
  hasUnrelatedSteps?: boolean;
}

const PLAIN: Setup = { partitions: 1, batch: 1_000, budget: 1_000 };
const SETUPS: Setup[] = [
  { ...PLAIN, batch: 1, budget: 2 },
  { ...PLAIN, hasUnrelatedSteps: true, batch: 16 },
  { ...PLAIN, partitions: 2, atOnce: 9 },
  { partitions: 3, batch: 7, budget: 5, hasUnrelatedSteps: true },
  { ...PLAIN, partitions: 4 },
];

/** Table rows, and then records that cross midnight. No two share an instant. */
function inputOf(seed: number, disorder: number) {
  const random = seeded(seed);
  const below = (bound: number) => Math.floor(random() * bound);
  const first = START - (START % DAY) - 1_000;
  const valueFor = (k: string) => ({ k, n: 1 + below(999) });
  const rows = Array.from({ length: 30 }, (_, place) => {
    const key = 'abcde'[below(5)];
    const value = below(6) === 0 ? null : valueFor(key);
    return { topic: ['users', 'prices'][place % 2], key, value, time: first + 60 * place };
  });
  const times = new Set<number>();
  while (times.size < 70) times.add(first + 30 * times.size + below(20) - below(disorder + 1));
  const records = [...times].map((time) => ({
    topic: below(3) === 0 ? 'right' : 'left',
    // It picks the partition. Skew makes some run ahead of others in event time.
    key: `device-${below(1 + below(8))}`,
    value: valueFor('abcd'[below(4)]),
    time,
  }));
  return { rows: [...rows, ...seatChanges(below, first)], records };
}

/** Three people move between five seats, and only ever to one that is free. */
function seatChanges(below: (bound: number) => number, first: number) {
  const taken: string[] = [];
  return Array.from({ length: 20 }, (_, place) => {
    const person = below(3);
    const op = taken[person] ? 'u' : 'c';
    const free = [...'abcde'].filter((seat) => !taken.includes(seat));
    taken[person] = free[below(free.length)];
    const value = { op, before: null, after: { k: taken[person], n: place }, source: {} };
    const bytes = Buffer.from(JSON.stringify(value));
    return { topic: 'seats', key: String(person), value: bytes, time: first + 60 * place };
  });
}

function appOf({ build, isSink }: Case, { hasUnrelatedSteps }: Setup) {
  const main = pipeline('main', (p) => {
    for (const size of hasUnrelatedSteps ? [10, 500] : [])
      p.stream(left)
        .groupBy(`unrelated-${size}`, ({ n }) => n)
        .window(tumbling({ size, grace: GRACE }))
        .aggregate(`unrelated-${size}`, count());
    if (isSink) build(p).into(sink);
    else build(p).to(out);
  });
  return app('invariance', [main]);
}

async function runLive(subject: Case, setup: Setup, seed: number): Promise<World> {
  const { partitions, batch, budget, atOnce = Number.POSITIVE_INFINITY } = setup;
  const tuning = { batch: { records: batch, bytes: 1e6 }, budget };
  const world = await World.of(appOf(subject, setup), { partitions, tuning });
  const { rows, records } = inputOf(seed, subject.needsOrder ? 0 : GRACE);
  const isRead = (name: string) => world.app.plan.topics.some((each) => each.name === name);
  // Rows come first, since an enrichment sees whichever is the latest.
  const input = [...rows, ...records].filter((record) => isRead(record.topic));
  for (const [place, { topic: name, ...record }] of input.entries()) {
    await world.write(name, [record]);
    if ((place + 1) % atOnce === 0) await world.drain();
  }
  return world;
}

/** Ends time, and reads the output from an offset on. */
async function answerOf(world: World, { isTable, isSink }: Case, from = 0): Promise<string[]> {
  await world.engine.use(finish);
  expect(await world.letters()).toEqual([]);
  if (isSink) {
    await world.drain();
    return (await world.sink('out')).map((row) => JSON.stringify(row)).sort();
  }
  const records = (await world.records('out', from)).map(({ key, value, timestamp, headers }) => ({
    key: String(key),
    value: value && String(value),
    timestamp,
    headers: headers.join(),
  }));
  if (!isTable) return records.map((record) => Object.values(record).join(' ')).sort();
  const rows = new Map(records.map(({ key, value }) => [key, value]));
  return [...rows].flatMap(([key, value]) => (value === null ? [] : `${key} ${value}`)).sort();
}

it.each(
  Object.entries(CASES).map(([name, subject], place) => ({ name, subject, seed: place + 1 })),
)(
  '$name gives one answer at any partition count and batch size, beside other steps, live and rebuilt',
  async ({ subject, seed }) => {
    const expected = await answerOf(await runLive(subject, PLAIN, seed), subject);
    expect(expected).not.toEqual([]);
    for (const setup of SETUPS) {
      const world = await runLive(subject, setup, seed);
      expect(await answerOf(world, subject), JSON.stringify(setup)).toEqual(expected);
      if (setup.partitions === 1) continue;
      const [{ end }] = subject.isSink ? [{ end: 0 }] : await world.log.bounds('out');
      world.now += DAY;
      await world.rebuild();
      expect(await answerOf(world, subject, end), `${JSON.stringify(setup)}, rebuilt`).toEqual(
        expected,
      );
    }
  },
);

it('has cases that between them use every operator', async () => {
  const stages = Object.values(CASES).flatMap((subject) => appOf(subject, PLAIN).plan.stages);
  const kinds = stages.flatMap(({ steps }) => steps.map(({ operation }) => operation.kind));
  expect([...new Set(kinds)].sort()).toEqual(await operatorKinds());
});
