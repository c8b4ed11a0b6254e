import { app, count, pipeline, topic, tumbling } from 'headrace';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { resume } from '../../shared/engine/control/pause.js';
import { statusOf } from '../../shared/query/status.js';
import { START, World } from './world.js';

const SECOND = 1_000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const YEAR = 365 * DAY;

const Reading = z.object({ at: z.number() });
const byTimestamp = topic('readings', Reading);
const byPayload = topic('readings', Reading, { time: ({ at }) => at });

function minutes(readings, emit = 'latest', others = []) {
  const counting = pipeline('counting', (p) =>
    p
      .stream(readings)
      .groupBy('all', () => 'all')
      .window(tumbling({ size: '1m', grace: '1m' }))
      .aggregate('minutes', count(), { emit })
      .toStream()
      .to(topic('out', z.number())),
  );
  return app('meters', [counting, ...others]);
}

const reading = (at, { time = at, partition = 0 } = {}) => ({ value: { at }, time, partition });

/** How many records count in the hour that the test runs in. */
async function counted(world) {
  const rows = await world.rows('minutes');
  const own = rows.filter(({ window }) => window.start < START + 30 * MINUTE);
  return own.reduce((sum, { value }) => sum + value, 0);
}

/** Twenty minutes of good records as they happen, on two partitions, with a lull halfway. */
async function live(world, wrongAt) {
  for (let minute = 0; minute < 20; minute++) {
    const good = Array.from({ length: 60 }, (_, second) =>
      reading(world.now + second * SECOND, { partition: second % 2 }),
    );
    world.now += MINUTE;
    await world.send('readings', [...wrongAt(minute, world.now), ...good]);
    await world.engine.tick();
    if (minute === 9) await world.tick(2);
  }
}

const WRONG = {
  'a timestamp 55 minutes fast': [byTimestamp, (now) => reading(now + 55 * MINUTE)],
  'a timestamp next year': [byTimestamp, (now) => reading(now + YEAR)],
  'a payload and timestamp 55 minutes fast': [byPayload, (now) => reading(now + 55 * MINUTE)],
  'a payload 12 hours ahead': [byPayload, (now) => reading(now + 12 * HOUR, { time: now })],
};

describe.each(Object.entries(WRONG))('%s', (_, [readings, wrong]) => {
  it.each([
    ['once', (minute) => (minute === 3 ? 1 : 0)],
    ['more often than a head lists', () => 3],
  ])('harms no other record, live or rebuilt, when it comes %s', async (_, times) => {
    const world = await World.of(minutes(readings), { partitions: 2 });
    const between = (now) => reading(now - MINUTE, { partition: 0 });
    await live(world, (minute, now) =>
      Array.from({ length: times(minute) }, () => [wrong(now), between(now)]).flat(),
    );
    const liveRows = await world.rows('minutes');
    const wrongs = Array.from({ length: 20 }, (_, minute) => times(minute)).reduce((a, b) => a + b);
    expect(await counted(world)).toBe(1_200 + wrongs);
    expect(liveRows.reduce((sum, { value }) => sum + value, 0)).toBe(1_200 + 2 * wrongs);

    for (const later of [DAY, 2 * YEAR]) {
      world.now += later;
      await world.rebuild();
      expect(await world.rows('minutes')).toEqual(liveRows);
    }
    expect(await world.letters()).toEqual([]);
  });

  it.each(['latest', 'each'])('does not stay with a total that emits %s', async (emit) => {
    const totals = pipeline('totals', (p) =>
      p
        .stream(readings)
        .groupBy('all', () => 'all')
        .aggregate('n', count(), { emit })
        .to(topic('out', z.number())),
    );
    const world = await World.of(app('meters', [totals]));
    await world.send('readings', [reading(START - MINUTE), wrong(START), reading(START)]);
    for (const _ of ['live', 'rebuilt']) {
      expect((await world.read('out')).at(-1)).toMatchObject({ value: 3, time: START });
      world.now += 2 * YEAR;
      await world.rebuild();
    }
  });

  it('harms no other record of a topic that it is passed on to, live or rebuilt', async () => {
    const copies = topic('copies', Reading, { time: readings.timeOf });
    const copying = pipeline('copying', (p) => p.stream(readings).to(copies));
    const world = await World.of(minutes(copies, 'latest', [copying]), { partitions: 2 });
    await live(world, (minute, now) => (minute === 3 ? [wrong(now)] : []));
    for (const _ of ['live', 'rebuilt']) {
      expect(await counted(world)).toBe(1_200);
      expect(await world.letters()).toEqual([]);
      world.now += 2 * YEAR;
      await world.rebuild();
    }
  });
});

describe('a time that is a little ahead', () => {
  it.each([
    ['timestamp', byTimestamp, reading(START + 4 * MINUTE)],
    ['payload', byPayload, reading(START + 4 * MINUTE, { time: START })],
  ])('in a %s moves the clock only to when it was written', async (_, readings, ahead) => {
    const world = await World.of(minutes(readings));
    await world.send('readings', [ahead, reading(START - SECOND), reading(START - 3 * MINUTE)]);
    for (const _ of ['live', 'rebuilt']) {
      expect(await counted(world)).toBe(2);
      expect(await world.letters()).toMatchObject([{ reason: 'late', offset: 2 }]);
      world.now += DAY;
      await world.rebuild();
    }
  });
});

describe('a device with a fast clock', () => {
  it.each([10 * MINUTE, 2 * HOUR])('makes nothing late on a backlog of %i ms', async (wait) => {
    const world = await World.of(minutes(byPayload));
    const good = Array.from({ length: 10 }, (_, minute) => reading(START + minute * MINUTE));
    await world.write('readings', [reading(START + HOUR, { time: START }), ...good]);
    world.now += wait;
    await world.drain();
    expect(await counted(world)).toBe(10);
    expect(await world.letters()).toEqual([]);
  });

  it('deletes no row that has a ttl', async () => {
    const keeping = pipeline('keeping', (p) =>
      p
        .stream(byTimestamp)
        .groupBy('key')
        .aggregate('n', count(), { ttl: '30d' })
        .to(topic('out', z.number())),
    );
    const world = await World.of(app('meters', [keeping]));
    await world.send('readings', [
      { key: 'a', ...reading(START) },
      { key: 'b', ...reading(START + YEAR) },
    ]);
    await world.tick(3);
    expect(await world.store('n')).toEqual({ a: 1, b: 1 });
    expect(await world.values('out')).toEqual([1, 1]);
  });

  it.each([
    ['a count', (stream) => stream.groupBy('key').aggregate('n', count())],
    ['each update', (stream) => stream.groupBy('key').aggregate('n', count(), { emit: 'each' })],
    [
      'a throttle',
      (stream) =>
        stream
          .toTable('last')
          .throttle('1m')
          .map(() => 3),
    ],
    [
      'a join',
      (stream) => {
        const first = stream.filter((_, { time }) => time > START + 2 * HOUR).toTable('first');
        return stream.toTable('last').join('both', first, { with: () => 3 });
      },
    ],
  ])('leaves its time on no later result of %s', async (_, build) => {
    const results = pipeline('p', (p) => build(p.stream(byPayload)).to(topic('out', z.number())));
    for (const wait of [HOUR, 2 * DAY]) {
      const world = await World.of(app('meters', [results]));
      const times = [START + 12 * HOUR, START - SECOND, START];
      await world.write(
        'readings',
        times.map((at) => ({ key: 'a', ...reading(at, { time: START }) })),
      );
      await world.write('readings', [{ key: 'b', ...reading(START + HOUR) }]);
      world.now += wait;
      await world.drain();
      const own = (await world.read('out')).filter(({ key }) => key === 'a');
      expect(own.at(-1)).toMatchObject({ value: 3, time: START });
    }
  });

  it('is forgotten with a topic that has been recreated', async () => {
    const world = await World.of(minutes(byTimestamp, 'final'));
    await world.send(
      'readings',
      [START, START + YEAR, START + YEAR].map((at) => reading(at)),
    );
    await world.recreate('readings');
    world.now += 5 * MINUTE;
    await world.write('readings', [reading(START + SECOND), reading(world.now)]);
    await world.drain();
    await world.engine.use((deployment) => resume(deployment, { skipLost: true }));
    await world.drain();
    expect(await world.values('out')).toEqual([2]);
  });
});

describe('an old time', () => {
  it.each([
    ['is written now', START],
    ['has no timestamp', -1],
    ['has a timestamp in seconds', START / 1_000],
  ])('moves the clock of a backfill that %s', async (_, time) => {
    const world = await World.of(minutes(byPayload, 'final'));
    const first = START - 10 * YEAR;
    await world.send('readings', [reading(first, { time }), reading(first + HOUR, { time })]);
    expect(await world.values('out')).toEqual([1]);
  });
});

const JUNK = {
  invalid: () => ({ value: { at: 'never' }, partition: 1 }),
  'dated 1970': (now) => reading(now - START, { time: now, partition: 1 }),
  'dated next year': (now) => reading(now + YEAR, { time: now, partition: 1 }),
};

describe.each(Object.entries(JUNK))('a partition whose records are all %s', (_, junk) => {
  it.each([
    ['it is caught up', false, undefined],
    ['it always has more', true, undefined],
    ['the topic has closeAfterIdle', false, '5m'],
  ])('holds no window open while %s', async (_, hasMore, closeAfterIdle) => {
    const readings = topic('readings', Reading, { time: ({ at }) => at, closeAfterIdle });
    const world = await World.of(minutes(readings, 'final'), { partitions: 2 });
    for (let minute = 0; minute <= 60; minute++) {
      await world.send('readings', [reading(world.now), junk(world.now)]);
      if (hasMore) await world.write('readings', [junk(world.now)]);
      await world.engine.tick();
      await world.drain();
      world.now += MINUTE;
    }
    const closed = await world.read('out');
    expect(closed.filter(({ time }) => time >= START)).toHaveLength(59);
  });

  it('is not moved past a good record that it has yet to read', async () => {
    const world = await World.of(minutes(byPayload), { partitions: 2 });
    world.now += 10 * MINUTE;
    await world.send('readings', [reading(world.now), junk(world.now)]);
    await world.write('readings', [junk(world.now), reading(START, { partition: 1 })]);
    await world.engine.tick();
    await world.send('readings', [reading(START + SECOND, { partition: 1 })]);
    expect(await world.rows('minutes')).toContainEqual(
      expect.objectContaining({ window: { start: START, end: START + MINUTE }, value: 2 }),
    );
  });
});

it('says so when no record of a topic gives a usable time', async () => {
  const world = await World.of(minutes(byPayload));
  world.now += MINUTE;
  await world.send('readings', [reading(world.now + HOUR, { time: world.now })]);
  expect(JSON.stringify(await world.engine.use(statusOf))).toContain('give no usable time');
});
