import { count, hopping, session, sliding, tumbling } from 'headrace';
import { describe, expect, it } from 'vitest';
import { type Build, left, type Options, Rig, right } from './harness.js';

const traced = (traceparent: string, time = 1, more = {}) => ({
  key: 'k',
  value: 1,
  time,
  headers: { traceparent, ...more },
});
const headersOf = async ({ driver }: Rig) => (await driver.read('out')).map((out) => out.headers);
const tracesOf = async (rig: Rig) => (await headersOf(rig)).map((own) => own?.traceparent ?? '-');
const grouped = (p) => p.stream(left).groupBy('by-key');
const pair = (one, other) => [one, other];
const each = { emit: 'each' } as const;

describe.each([1, 100])('headers, at batches of %i', (batchSize) => {
  const rigOf = (build: Build, options: Options = {}) => Rig.of(build, { batchSize, ...options });

  it.each<[string, string, Build]>([
    ['flatMap', 'a a b b', (p) => p.stream(left).flatMap((value) => [value, value])],
    ['toTable', 'a b', (p) => p.stream(left).toTable('rows')],
    ['throttle', 'b', (p) => p.table(left).throttle('1m')],
    [
      'enrich with grace',
      'a b',
      (p) =>
        p
          .stream(left)
          .enrich(p.table(right, { history: '1h' }), { type: 'left', grace: '1m', with: pair }),
    ],
    ['F27: every update', 'a b', (p) => grouped(p).aggregate('n', count(), each)],
    [
      'F27: once',
      'b',
      (p) =>
        grouped(p)
          .aggregate('n', count())
          .once((n) => n === 2),
    ],
    [
      'every update of hopping windows',
      'a a b b',
      (p) =>
        grouped(p)
          .window(hopping({ size: 20, every: 10, grace: 0 }))
          .aggregate('n', count(), each),
    ],
    [
      'every update of sliding windows',
      'a b b',
      (p) =>
        grouped(p)
          .window(sliding({ size: 10, grace: 0 }))
          .aggregate('n', count(), each),
    ],
    [
      'every update of a session, and its delete',
      'a b b',
      (p) =>
        grouped(p)
          .window(session({ gap: 10, grace: 0 }))
          .aggregate('n', count(), each),
    ],
    [
      'every update of a regrouped table',
      'a b b',
      (p) =>
        p
          .table(left)
          .groupBy('by-time', (_, { time }) => time)
          .aggregate('n', count(), each),
    ],
    [
      'a final result',
      '-',
      (p) =>
        grouped(p)
          .window(tumbling({ size: 100, grace: 0 }))
          .aggregate('n', count(), { emit: 'final' }),
    ],
    [
      'process, and then its timer',
      'a b -',
      (p) =>
        grouped(p).process('own', {
          initial: () => 0,
          onRecord: () => ({ state: 1, emit: [1], wakeAt: 50 }),
          onTimer: () => ({ state: null, emit: [2] }),
        }),
    ],
  ])('%s gives "%s"', async (_, traces, build) => {
    const rig = await rigOf(build);
    await rig.driver.send(left, [traced('a', 31), traced('b', 32)]);
    await rig.driver.finish();
    expect((await tracesOf(rig)).join(' ')).toBe(traces);
  });

  it.each([false, true])('a latest result has none (beside once: %s)', async (hasOnce) => {
    const rig = await rigOf((p) => {
      const counts = grouped(p).aggregate('n', count());
      if (hasOnce) counts.once(() => true).to(right);
      return counts;
    });
    await rig.driver.send(left, [traced('a'), traced('b')]);
    expect(new Set(await headersOf(rig))).toEqual(new Set([undefined]));
  });

  it('a row that expires is deleted with none, whatever record follows', async () => {
    const rig = await rigOf((p) => grouped(p).aggregate('n', count(), { ...each, ttl: 10 }));
    await rig.driver.send(left, [traced('a', 1), traced('b', 100)]);
    expect(await tracesOf(rig)).toEqual(['a', '-', 'b']);
  });

  const outerJoin: Build = (p) =>
    p.stream(left).join('j', p.stream(right), { within: 5, grace: 0, type: 'outer', with: pair });

  it.each([
    ['left', 'right'],
    ['right', 'left'],
  ])("F27: a pair has both sides', and the left's win, with the %s first", async (...sides) => {
    const rig = await rigOf(outerJoin);
    for (const side of sides) {
      await rig.driver.send(side, [traced(side, 1, { [side]: 'tab\tand\nline' })]);
      await rig.driver.restart();
    }
    expect(await rig.driver.read('out')).toMatchObject([{ value: [1, 1] }]);
    expect(await headersOf(rig)).toEqual([
      { traceparent: 'left', left: 'tab\tand\nline', right: 'tab\tand\nline' },
    ]);
  });

  it('F27: an unmatched record keeps its own', async () => {
    const rig = await rigOf(outerJoin);
    await rig.driver.send(left, [traced('a', 1)]);
    await rig.driver.send(right, [traced('b', 100)]);
    await rig.driver.restart();
    await rig.driver.finish();
    expect(await tracesOf(rig)).toEqual(['a', 'b']);
  });

  it.each([undefined, () => 'k'])("a table join's update has its change's", async (on) => {
    const rig = await rigOf((p) => p.table(left).join('j', p.table(right), { on, with: pair }));
    await rig.driver.send(left, [traced('a')]);
    await rig.driver.send(right, [traced('b')]);
    await rig.driver.send(left, [{ ...traced('c'), value: null }]);
    expect(await tracesOf(rig)).toEqual(['b', 'c']);
  });

  it('a change that reaches its rows over several commits gives them all its own', async () => {
    const rig = await rigOf(
      (p) => p.table(left).join('j', p.table(right), { on: () => 'k', with: pair }),
      { budget: 1 },
    );
    const rows = Array.from({ length: 40 }, (_, place) => ({ key: `row-${place}`, value: 1 }));
    await rig.driver.send(left, rows);
    await rig.driver.send(right, [traced('b')]);
    expect(await tracesOf(rig)).toEqual(rows.map(() => 'b'));
  });
});

describe('setHeaders', () => {
  it('sets, replaces and removes, for the steps after it alone', async () => {
    const rig = await Rig.of((p) => {
      const records = p.stream(left);
      const changed = records.setHeaders((value, { headers }) => ({
        traceparent: `${headers.traceparent}/${value}`,
        raw: Buffer.from('bytes'),
        secret: null,
        kept: undefined,
      }));
      return changed.merge(records);
    });
    await rig.driver.send(left, [traced('a', 1, { secret: 's', kept: 'k' })]);
    expect(await headersOf(rig)).toEqual([
      { traceparent: 'a/1', raw: 'bytes', kept: 'k' },
      { traceparent: 'a', secret: 's', kept: 'k' },
    ]);
  });

  it.each([
    [{ n: 5 }, 'Give it text or bytes'],
    [{ 'headrace-id': 'x' }, "Headrace's own"],
    ['text', 'Return an object'],
    [undefined, 'returned undefined'],
  ])('makes a dead letter of %j', async (headers, message) => {
    const { driver } = await Rig.of((p) => p.stream(left).setHeaders(() => headers as never));
    await driver.send(left, [{ value: 1 }]);
    expect(await driver.deadLetters()).toMatchObject([
      { reason: 'invalid', message: expect.stringContaining(message) },
    ]);
  });
});

it("the driver shows no headers on a record that has only Headrace's own", async () => {
  const { driver } = await Rig.of((p) => p.stream(left));
  await driver.send(left, [{ value: 1, time: 1, headers: { 'headrace-line': 'a.csv:1' } }]);
  for (const name of ['left', 'out'])
    expect(await driver.read(name)).toStrictEqual([{ key: null, value: 1, time: 1 }]);
});
