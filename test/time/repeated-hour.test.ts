import { app, count, pipeline, topic, tumbling } from 'headrace';
import { testDriver } from 'headrace/testing';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { timeReader } from '../../shared/time/event-time.js';
import { headrace, jsonLines, workIn } from '../support/command-line.js';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

describe.each([
  ['Europe/Berlin', '2026-10-25 02:30', '2026-10-25T00:30Z', '2026-10-25T01:30Z'],
  ['Europe/Berlin', '2026-10-25 02:00', '2026-10-25T00:00Z', '2026-10-25T01:00Z'],
  ['America/New_York', '2026-11-01 01:59:59', '2026-11-01T05:59:59Z', '2026-11-01T06:59:59Z'],
  ['America/Havana', '2026-11-01', '2026-11-01T04:00Z', '2026-11-01T05:00Z'],
  ['Australia/Lord_Howe', '2026-04-05 01:45', '2026-04-04T14:45Z', '2026-04-04T15:15Z'],
  ['Antarctica/Troll', '2026-10-25 01:30', '2026-10-24T23:30Z', '2026-10-25T01:30Z'],
])('%s shows %s twice', (zone, text, ...instants) => {
  const read = timeReader({ zone });
  const [first, second] = instants.map(Date.parse);

  it.each([-4, 0, 1, 24])('and a record logged %i minutes after either tells which', (lag) => {
    expect(read(text, first + lag * MINUTE)).toBe(first);
    expect(read(text, second + lag * MINUTE)).toBe(second);
  });

  it('and the second is not taken before it has happened, though it is nearer', () => {
    expect(read(text, second - 6 * MINUTE)).toBe(first);
  });

  it('and a timestamp far from both leaves the first', () => {
    for (const loggedAt of [second + DAY, first - DAY, 0, -1, undefined])
      expect(read(text, loggedAt)).toBe(first);
  });
});

it.each([
  ['2026-10-25 01:59:59', '2026-10-24T23:59:59Z'],
  ['2026-10-25 03:00:00', '2026-10-25T02:00:00Z'],
  ['2026-10-25 02:30+02:00', '2026-10-25T00:30:00Z'],
  ['2026-03-29 02:30', '2026-03-29T01:30:00Z'],
  ['2026-03-29 03:00', '2026-03-29T01:00:00Z'],
])('%s in Berlin has one reading, whenever it was logged', (text, instant) => {
  const read = timeReader({ zone: 'Europe/Berlin' });
  const time = Date.parse(instant);
  for (const lag of [-60, 0, 60]) expect(read(text, time + lag * MINUTE)).toBe(time);
});

describe('a meter that reports its local time every ten minutes', () => {
  const start = Date.parse('2025-10-25T23:00Z');
  const local = new Intl.DateTimeFormat('sv-SE', {
    timeZone: 'Europe/Berlin',
    dateStyle: 'short',
    timeStyle: 'medium',
  });
  const readings = (lag) =>
    Array.from({ length: 24 }, (_, i) => start + i * 10 * MINUTE).map((time) => ({
      key: 'm',
      value: { at: local.format(time) },
      time: time + lag,
    }));

  const meters = topic('meters', z.object({ at: z.string() }), {
    time: ({ at }) => at,
    zone: 'Europe/Berlin',
  });
  const hourly = pipeline('hourly', (p) => {
    p.stream(meters)
      .groupBy('by-meter')
      .window(tumbling({ size: '1h', grace: '1h' }))
      .aggregate('hours', count());
  });

  it.each([
    ['live', 0, [6, 6, 6, 6]],
    ['40 minutes behind', 40 * MINUTE, [6, 6, 6, 6]],
    ['in a backfill', 30 * DAY, [6, 12, 6]],
  ])('is counted by the hour %s', async (_, lag, counts) => {
    const t = await testDriver(app('metering', [hourly]), { now: start + lag });
    for (const { key, value } of readings(lag)) {
      await t.send('meters', [{ key, value }]);
      await t.advance('10m');
    }
    expect((await t.store('hours').all()).map(({ value }) => value)).toEqual(counts);
    expect(await t.deadLetters()).toEqual([]);
  });

  it.each([
    ['with their timestamps', readings(MINUTE), ['--records'], 24],
    ['without', readings(0).map(({ value }) => value), [], 18],
  ])('is read from a file of records %s', async (_, lines, flags, instants) => {
    workIn({
      'meters.jsonl': jsonLines(lines),
      'app.ts': `
        import { app, pipeline, topic } from 'headrace';
        import { z } from 'zod';
        const meters = topic('meters', z.object({ at: z.string() }), { time: (m) => m.at, zone: 'Europe/Berlin' });
        export default app('metering', [pipeline('times', (p) => {
          p.stream(meters).map((_, { time }) => time).to(topic('times', z.number()));
        })]);`,
    });
    const run = await headrace('run app.ts --input meters=meters.jsonl --json', ...flags);
    expect(new Set(run.records().map(({ value }) => value)).size).toBe(instants);
  });
});
