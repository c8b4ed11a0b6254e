import { app, cosmosContainer, count, pipeline, reduce, sum, topic, tumbling } from 'headrace';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { finish } from '../../shared/engine/control/drain.js';
import { statusOf } from '../../shared/query/status.js';
import { START, World } from './world.js';

const MINUTE = 60_000;
const FIRST = START - 24 * 60 * MINUTE;

const Event = z.object({ k: z.string(), minute: z.number() });
const events = topic('events', Event, { time: ({ minute }) => FIRST + minute * MINUTE });
const others = topic('others', Event, { time: ({ minute }) => FIRST + minute * MINUTE });
const out = topic('out', z.any());
const keyOf = ({ k }) => k;
const one = (build) => app('order', [pipeline('p', build)]);
const event = (k, minute, partition?) => ({ value: { k, minute }, partition });

const watchdog = (stream, grace?) =>
  stream.groupBy('watched', keyOf).process('dog', {
    grace,
    initial: 0,
    onRecord: (_, __, { time }) => ({ state: 1, wakeAt: time + 10 * MINUTE }),
    onTimer: (_, { key, time }) => ({ state: null, emit: [`${key}@${(time - FIRST) / MINUTE}`] }),
  });

/** Says which minute each record had, and which the one before it of its key. */
const steps = (stream, grace?) =>
  stream.groupBy('k', keyOf).process('steps', {
    grace,
    initial: -1,
    onRecord: (before, { k, minute }) => ({ state: minute, emit: [`${k} ${before}>${minute}`] }),
  });

const chain = (earlier, later) => ({ k: `${earlier.k}${later.minute}`, minute: later.minute });
const deduplicated = (stream) => stream.deduplicate('first', { by: keyOf, within: '10m' });

const PIPELINES = {
  'a watchdog': (p) => watchdog(p.stream(events)).to(out),
  'a watchdog with grace': (p) => watchdog(p.stream(events), '5m').to(out),
  'a processor': (p) => steps(p.stream(events)).to(out),
  'a processor behind another shuffle': (p) => steps(deduplicated(p.stream(events))).to(out),
  'a processor behind a topic': (p) => {
    const copies = topic('copies', Event);
    p.stream(events).to(copies);
    steps(p.stream(copies)).to(out);
  },
  'a processor behind a topic with other keys': (p) => {
    const copies = topic('copies', Event, { partitions: 3 });
    p.stream(events)
      .keyBy(({ minute }) => minute % 7)
      .to(copies);
    steps(p.stream(copies)).to(out);
  },
  'windows behind a topic': (p) => {
    const copies = topic('copies', Event);
    p.stream(events).keyBy(keyOf).to(copies);
    p.stream(copies)
      .groupBy('k')
      .window(tumbling({ size: '10m', grace: 0 }))
      .aggregate('last', count());
  },
  'a table behind a topic': (p) => {
    const last = topic('last', Event);
    p.stream(events).keyBy(keyOf).to(last);
    p.table(last);
  },
  'a processor behind a shuffled enrichment': (p) => {
    const options = { on: ({ minute }) => `${minute % 7}`, type: 'left', with: (left) => left };
    steps(p.stream(events).enrich(p.table(others), { ...options, shuffle: true })).to(out);
  },
  'a processor behind an enrichment with grace': (p) => {
    const options = { on: keyOf, type: 'left', with: (left) => left, grace: '20m' };
    steps(p.stream(events).enrich(p.table(others, { history: '9d' }), options)).to(out);
  },
  'a sink whose ids repeat': (p) =>
    p
      .stream(events)
      .into(cosmosContainer({ database: 'd', container: 'last', partitionKey: '/id', id: keyOf })),
  'once on a total of counts': (p) =>
    p
      .stream(events)
      .groupBy('k', keyOf)
      .aggregate('n', count())
      .groupBy('same', (_, { key }) => key)
      .aggregate(
        'total',
        sum((n) => n),
      )
      .once((total) => total === 10)
      .to(out),
  'a processor behind a join': (p) => {
    const side = () => p.stream(events).keyBy(({ minute }) => minute);
    steps(side().join('j', side(), { within: 0, grace: 0, with: (left) => left })).to(out);
  },
  deduplicate: (p) => deduplicated(p.stream(events)).to(out),
  reduce: (p) => p.stream(events).groupBy('k', keyOf).aggregate('last', reduce(chain)),
  'reduce in windows': (p) =>
    p
      .stream(events)
      .groupBy('k', keyOf)
      .window(tumbling({ size: '1h', grace: 0 }))
      .aggregate('chains', reduce(chain), { emit: 'final' })
      .toStream()
      .to(out),
  toTable: (p) => p.stream(events).keyBy(keyOf).toTable('last'),
  once: (p) =>
    p
      .stream(events)
      .groupBy('k', keyOf)
      .aggregate(
        'total',
        sum(({ minute }) => minute),
      )
      .once((total) => total > 500)
      .to(out),
  'each update': (p) =>
    p
      .stream(events)
      .groupBy('k', keyOf)
      .aggregate(
        'total',
        sum(({ minute }) => minute),
        { emit: 'each' },
      )
      .to(out),
  ttl: (p) => p.stream(events).groupBy('k', keyOf).aggregate('last', count(), { ttl: '30m' }),
};

/** In time order, with gaps of all lengths for each key. */
const TIMELINE = Array.from({ length: 300 }, (_, n) => ({
  k: 'abcde'[((n * n * n + (n >> 3)) % 11) % 5],
  minute: n,
}));

async function answerOf(build, { partitions, batch, budget = 20_000, order = 'in turn' }) {
  const tuning = { batch: { records: batch, bytes: 1e6 }, budget };
  const world = await World.of(one(build), { partitions, tuning });
  // Two records in three go to the last partition, so that the senders run at different speeds.
  const placed = TIMELINE.map(({ k, minute }) =>
    event(k, minute, minute % 3 ? partitions - 1 : minute % partitions),
  );
  await world.write('events', placed);
  if (order === 'last first') {
    const { name } = world.app.plan.stages.find((stage) => stage.topic === 'events');
    while ((await world.engine.pull(name, partitions - 1)) === 'committed');
    const tasks = await world.engine.use(async (deployment) => deployment.tasks);
    for (const { head } of tasks.filter(({ head }) => head.stage.topic !== 'events'))
      while ((await world.engine.pull(head.stage.name, head.partition)) === 'committed');
  }
  if (order === 'rebuilt') await world.rebuild();
  await world.drain();
  await world.engine.use(finish);
  expect(await world.letters()).toEqual([]);
  if (world.app.plan.sinks.length > 0)
    return (await world.sink('last')).map(({ k, minute }) => k + minute).sort();
  if (world.app.plan.stores.some(({ name }) => name === 'last')) return world.rows('last');
  return (await world.values('out')).map((value) => JSON.stringify(value)).sort();
}

describe.each(Object.entries(PIPELINES))('%s', (_, build) => {
  it('gives one answer on any backlog', async () => {
    const expected = await answerOf(build, { partitions: 1, batch: 1_000 });
    expect(expected.length).toBeGreaterThan(3);
    for (const setup of [
      { partitions: 2, batch: 1_000 },
      { partitions: 4, batch: 7 },
      { partitions: 4, batch: 1_000, order: 'last first' },
      { partitions: 3, batch: 20, budget: 3, order: 'last first' },
      { partitions: 4, batch: 30, order: 'rebuilt' },
    ]) {
      expect(await answerOf(build, setup), JSON.stringify(setup)).toEqual(expected);
    }
  });
});

describe('a watchdog', () => {
  it.each([1, 2, 4])('raises every silence on %i partitions', async (partitions) => {
    const world = await World.of(one(PIPELINES['a watchdog']), { partitions });
    const beats = [0, 30, 60].flatMap((minute) => [...'abcd'].map((k) => event(k, minute)));
    await world.send('events', beats);
    await world.engine.use(finish);
    expect((await world.values('out')).sort()).toEqual(
      [...'abcd'].flatMap((k) => [10, 40, 70].map((minute) => `${k}@${minute}`)),
    );
  });

  it.each([1, 1_000])(
    'gives the next one its alerts in order, in batches of %i',
    async (records) => {
      const chained = one((p) =>
        steps(
          watchdog(p.stream(events)).map((_, { time }) => ({
            k: 'all',
            minute: (time - FIRST) / MINUTE,
          })),
        ).to(out),
      );
      const world = await World.of(chained, { tuning: { batch: { records, bytes: 1e6 } } });
      await world.send('events', [event('a', 0), event('b', 5), event('b', 30), event('c', 60)]);
      expect(await world.values('out')).toEqual(['all -1>10', 'all 10>15', 'all 15>40']);
    },
  );
});

describe('a merge', () => {
  const merging = async (build = PIPELINES['a processor']) => {
    const world = await World.of(one(build), { partitions: 2 });
    const [source, receiver] = world.app.plan.stages.map(({ name }) => name);
    const read = (partition) => world.engine.pull(source, partition);
    const receive = async () => {
      for (const partition of [0, 1]) await world.engine.pull(receiver, partition);
      return world.values('out');
    };
    return { world, read, receive, receiver };
  };

  it('never waits for a sender that is caught up', async () => {
    const { world, read, receive } = await merging();
    await world.write('events', [event('a', 5, 0)]);
    await read(0);
    expect(await receive()).toEqual(['a -1>5']);
  });

  it('does not wait for a sender whose next record is later', async () => {
    const { world, read, receive } = await merging();
    await world.write('events', [event('a', 5, 0), event('a', 6, 1)]);
    await read(0);
    expect(await receive()).toEqual(['a -1>5']);
  });

  it('waits only for the input that a busy sender had when the row came', async () => {
    const { world, read, receive } = await merging();
    await world.write('events', [event('a', 100, 0), event('a', 1, 1)]);
    await read(0);
    expect(await receive()).toEqual([]);
    await read(1);
    await world.write('events', [event('a', 2, 1)]);
    expect(await receive()).toEqual(['a -1>1', 'a 1>100']);
  });

  it('counts waiting rows as lag, and lets them go when the sender sends nothing', async () => {
    const { world, read, receive, receiver } = await merging();
    await world.write('events', [event('a', 5, 0), { value: 'junk', partition: 1 }]);
    await read(0);
    expect(await receive()).toEqual([]);
    const { stages } = await world.engine.use(statusOf);
    expect(stages.find(({ name }) => name === receiver).tasks.map(({ lag }) => lag)).toContain(1);
    await read(1);
    for (const partition of [0, 1]) await world.engine.stay(receiver, partition);
    expect(await world.values('out')).toEqual(['a -1>5']);
  });

  it("keeps a partition's own order, whatever its times", async () => {
    const { world } = await merging();
    const nextYear = 600_000;
    await world.send('events', [
      ...[7, nextYear, 3, 9].map((minute) => event('a', minute, 0)),
      event('a', 8, 1),
    ]);
    expect(await world.values('out')).toEqual([
      'a -1>7',
      `a 7>${nextYear}`,
      `a ${nextYear}>3`,
      'a 3>8',
      'a 8>9',
    ]);
  });

  it('breaks a tie the same way, whichever sender ran first', async () => {
    const answers = [];
    for (const first of [0, 1]) {
      const { world, read, receive } = await merging((p) =>
        p
          .stream(events)
          .keyBy(({ minute }) => minute)
          .toTable('last')
          .to(out),
      );
      await world.write('events', [event('a', 5, 0), event('b', 5, 1)]);
      await read(first);
      await receive();
      await world.drain();
      answers.push(await world.rows('last'));
    }
    expect(answers[0]).toEqual(answers[1]);
  });

  it('lets go of what it holds when the code no longer needs order', async () => {
    const counting = (emit) => (p) => {
      p.stream(events).groupBy('k', keyOf).aggregate('n', count(), { emit }).to(out);
    };
    const { world, read, receive } = await merging(counting('each'));
    await world.write('events', [event('a', 5, 0), { value: 'junk', partition: 1 }]);
    await read(0);
    expect(await receive()).toEqual([]);
    await world.deploy(one(counting('latest')));
    await world.drain();
    expect(await world.store('n')).toEqual({ a: 1 });
  });

  it('holds back no row of a table from a record that was written after it', async () => {
    const world = await World.of(
      one((p) => {
        const last = p.stream(events).keyBy(keyOf).toTable('last');
        p.stream(others)
          .enrich(last, { on: keyOf, with: (_, row) => row.minute })
          .to(out);
      }),
      { partitions: 2 },
    );
    const stageOf = (name) => world.app.plan.stages.find((stage) => stage.topic === name).name;
    await world.write('events', [event('a', 5, 0), { value: 'junk', partition: 1 }]);
    await world.engine.pull(stageOf('events'), 0);
    for (const partition of [0, 1]) await world.engine.pull('p-last', partition);
    await world.write('others', [event('a', 6, 0)]);
    await world.engine.pull(stageOf('others'), 0);
    expect(await world.values('out')).toEqual([5]);
  });

  it('orders the rows of a table whose key comes from the value', async () => {
    const keyed = topic('events', Event, { key: keyOf, time: ({ minute }) => minute });
    const world = await World.of(
      one((p) => p.table(keyed).to(out)),
      { partitions: 2 },
    );
    await world.send('events', [event('a', 9, 0), event('a', 3, 1)]);
    expect(await world.store('events')).toEqual({ a: { k: 'a', minute: 9 } });
  });
});

describe('a processor with grace', () => {
  const strict = () => World.of(one((p) => steps(p.stream(events), '5m').to(out)));

  it('holds records for that long, and handles them in time order', async () => {
    const world = await strict();
    for (const minute of [4, 2, 6]) await world.send('events', [event('a', minute)]);
    expect(await world.values('out')).toEqual([]);
    await world.send('events', [event('a', 9)]);
    expect(await world.values('out')).toEqual(['a -1>2', 'a 2>4']);
  });

  it('refuses a record that is older than that as late', async () => {
    const world = await strict();
    await world.send('events', [event('a', 10), event('a', 4), event('a', 5)]);
    await world.engine.use(finish);
    expect(await world.values('out')).toEqual(['a -1>5', 'a 5>10']);
    expect(await world.letters()).toMatchObject([{ reason: 'late', offset: 1 }]);
  });

  it('waits for a partition that is caught up, and fires timers among the records', async () => {
    const world = await World.of(one(PIPELINES['a watchdog with grace']), { partitions: 2 });
    await world.send('events', [event('a', 0, 0), event('a', 16, 0), event('a', 40, 0)]);
    await world.send('events', [event('a', 8, 1), event('b', 60, 1)]);
    expect(await world.values('out')).toEqual(['a@26']);
  });
});
