import { describe, expect, it, vi } from 'vitest';
import { pause, resume } from '../../shared/engine/control/pause.js';
import { DEFAULT_TUNING } from '../../shared/engine/environment.js';
import { app, pipeline } from '../../shared/index.js';
import { DAY } from '../../shared/time/duration.js';
import { amounts, names, pairs, SOURCE, shop, totals } from './apps.js';
import { outage, World } from './world.js';

const total = (appends, size) =>
  appends.flatMap(({ batches }) => batches).reduce((sum, batch) => sum + size(batch), 0);

describe('a broker whose new leader has yet to learn where its log ends', () => {
  it('is waited for, and is not taken for a recreated topic', async () => {
    const world = await World.of(shop);
    await world.send('amounts', pairs('a:1 a:2 a:4'));
    await world.write('amounts', pairs('a:8'));
    vi.spyOn(world.log, 'read').mockResolvedValueOnce({ start: 0, end: 1, records: [], next: 2 });
    await expect(world.engine.pull(SOURCE, 0)).rejects.toMatchObject({ kind: 'outage' });
    await world.drain();
    expect(await world.store('sums')).toEqual({ a: 15 });
  });
});

describe('a deposed leader that shows an old end', () => {
  async function behindFor(ms: number) {
    const world = await World.of(shop);
    await world.send('amounts', pairs('a:1 a:2 a:4'));
    const until = world.now + ms;
    const [read, bounds] = [world.log.read.bind(world.log), world.log.bounds.bind(world.log)];
    const isBehind = (topic: string) => topic === 'amounts' && world.now < until;
    const old = { start: 0, end: 1 };
    world.log.read = async (topic, partition, from, limit) =>
      isBehind(topic) ? { ...old, records: [], next: from } : read(topic, partition, from, limit);
    world.log.bounds = async (topic) => (isBehind(topic) ? [old] : bounds(topic));
    await world.write('amounts', pairs('a:8'));
    return world;
  }

  it('does not stop a task at first sight', async () => {
    const world = await behindFor(1_000);
    await expect(world.engine.pull(SOURCE, 0)).rejects.toMatchObject({ kind: 'outage' });
    await world.drain();
    expect(await world.store('sums')).toEqual({ a: 15 });
  });

  it('has nothing counted twice by --skip-lost, if it did stop one', async () => {
    const world = await behindFor(60_000);
    expect(await world.engine.pull(SOURCE, 0)).toBe('halted');
    world.now += 60_000;
    await world.engine.use((deployment) => resume(deployment, { skipLost: true }));
    await world.drain();
    expect(await world.store('sums')).toEqual({ a: 15 });
  });
});

describe('a broker that takes only small transactions', () => {
  const wide = (n: number) => `${n}`.padEnd(500);
  it.each([
    ['at a source', (stream) => stream],
    ['behind a shuffle', (stream) => stream.keyBy(String).toTable('last').toStream()],
  ])('gets smaller batches %s', async (_, through) => {
    const widen = pipeline('widen', (p) => through(p.stream(amounts)).map(wide).to(names));
    const world = await World.of(app('slow', [widen]));
    const numbers = Array.from({ length: 3_000 }, (_, n) => n);
    await world.write(
      'amounts',
      numbers.map((value) => ({ key: `k${value}`, value })),
    );
    Object.assign(world.log, { transactionBytes: 50_000 });
    const writes = vi.spyOn(world.log, 'appendOnce');
    await world.drain();
    const sizes = writes.mock.calls.map(([, appends]) => total(appends, (b) => b.bytes.length));
    expect(Math.max(...sizes)).toBeLessThan(4 * 50_000);
    expect(sizes.length).toBeLessThan(60);
    expect((await world.values('names')).map(Number).sort((a, b) => a - b)).toEqual(numbers);
  });
});

describe('a broker without transactions that throttles', () => {
  async function sendAt(recordsPerSecond: number) {
    const copy = pipeline('copy', (p) => p.stream(amounts).to(totals));
    const world = await World.of(app('many', [copy]), { transactions: false });
    const numbers = Array.from({ length: 20_000 }, (_, n) => n);
    await world.write(
      'amounts',
      numbers.map((value) => ({ key: 'k', value })),
    );
    const waits: number[] = [];
    const engine = world.start((call, when, [appends]) => {
      if (call !== 'append' || when !== 'before') return;
      waits.push((1000 * total(appends, ({ count }) => count)) / recordsPerSecond);
      world.now += waits.at(-1);
    });
    await world.drain(engine);
    expect(await world.values('totals')).toEqual(numbers);
    return waits;
  }

  it.each([1_000, 1_000 / 32])(
    'gets no request that outlasts its lease, at %i a second',
    async (rate) => {
      expect(Math.max(...(await sendAt(rate)))).toBeLessThan(DEFAULT_TUNING.lease / 4);
    },
  );

  it('gets large requests while it is quick', async () => {
    expect((await sendAt(1_000_000)).length).toBeLessThan(10);
  });

  /** The sizes of the requests that carry 2,000 records of this width, now and a minute later. */
  async function requestsFor(width: number) {
    const widen = pipeline('widen', (p) =>
      p
        .stream(amounts)
        .map((n) => `${n}`.padEnd(width))
        .to(names),
    );
    const world = await World.of(app('wide', [widen]), { transactions: false });
    const rounds: { records: number; bytes: number }[][] = [];
    const engine = world.start((call, when, [appends]) => {
      if (call !== 'append' || when !== 'before') return;
      const [records, bytes] = [(b) => b.count, (b) => b.bytes.length].map((f) =>
        total(appends, f),
      );
      rounds.at(-1).push({ records, bytes });
    });
    const records = Array.from({ length: 2_000 }, (_, value) => ({ key: 'k', value }));
    while (rounds.push([]) <= 2) {
      await world.write('amounts', records);
      await world.drain(engine);
      world.now += 60_000;
    }
    const values = records.map(({ value }) => value);
    expect((await world.values('names')).map(Number)).toEqual([...values, ...values]);
    return rounds.slice(0, 2);
  }

  it.each([10, 5_000])(
    'starts small after each quiet time, with %i-byte records',
    async (width) => {
      for (const [first, ...later] of await requestsFor(width)) {
        expect(first.records).toBeLessThanOrEqual(100);
        expect(first.bytes).toBeLessThan(110_000);
        expect(Math.max(...later.map(({ bytes }) => bytes))).toBeGreaterThan(4 * first.bytes);
      }
    },
  );

  it('is named as the cause when a request does outlast its lease', async () => {
    const copy = pipeline('copy', (p) => p.stream(amounts).to(totals));
    const world = await World.of(app('late', [copy]), { transactions: false });
    await world.write('amounts', pairs('a:1'));
    const clock = new AbortController();
    world.engine.environment.runtime.timeout = () => clock.signal;
    vi.spyOn(world.log, 'append').mockImplementationOnce(async (_, signal) => {
      clock.abort();
      signal.throwIfAborted();
    });
    await expect(world.drain()).rejects.toMatchObject({ kind: 'outage', code: 'OUTPUT_SLOW' });
    await world.drain();
    expect(await world.values('totals')).toEqual([1]);
  });

  it('gets a large outbox once, although no attempt can send it all', async () => {
    const expand = pipeline('expand', (p) =>
      p
        .stream(amounts)
        .map((n) => `${n} ${'x'.repeat(300_000)}`)
        .to(names),
    );
    const world = await World.of(app('large', [expand]), { transactions: false, partitions: 3 });
    const records = [...'abcdefgh'].map((key, value) => ({ key, value, partition: 0 }));
    await world.write('amounts', records);
    let allowance = 0;
    const engine = world.start((call, when, [appends]) => {
      if (call !== 'append' || when !== 'before') return;
      allowance -= appends.flatMap(({ batches }) => batches).length;
      if (allowance < 0) throw outage();
    });
    for (let attempt = 0; attempt < 4; attempt++) {
      allowance = 2;
      await world.drain(engine).catch(() => {});
    }
    const numbers = (await world.values('names')).map((text) => Number.parseInt(text, 10));
    expect(numbers.sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  });
});

describe('a broker that forgets idle markers', () => {
  it('gets nothing twice from a task that was paused for longer', async () => {
    const copy = pipeline('copy', (p) => p.stream(amounts).to(totals));
    const world = await World.of(app('copying', [copy]));
    await world.send('amounts', pairs('a:1 a:2'));
    await world.engine.use(pause);
    world.now += DAY;
    await world.tick();
    await world.recreate(world.app.plan.deadLetterTopic);
    const restarted = world.start();
    await restarted.use(resume);
    await world.drain(restarted);
    expect(await world.values('totals')).toEqual([1, 2]);
  });
});
