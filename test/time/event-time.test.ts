import fc from 'fast-check';
import { expect, it } from 'vitest';
import { timeReader } from '../../shared/time/event-time.js';
import { refusalOf } from '../support/refusals.js';

const berlin = { zone: 'Europe/Berlin' };
const seconds = { timeUnit: 's' };

it('reads back any ISO text that a Date writes', () => {
  const read = timeReader({});
  const dates = fc.date({
    min: new Date('0000-01-01'),
    max: new Date('9999-12-31'),
    noInvalidDate: true,
  });
  fc.assert(
    fc.property(dates, (date) => read(date.toISOString()) === date.getTime()),
    { seed: 1, numRuns: 5000 },
  );
});

it.each([
  ['2026-03-01T10:00:00.123999+05:30', {}, '2026-03-01T04:30:00.123Z'],
  ['2026-03-01 10:00:00.5 -0800', berlin, '2026-03-01T18:00:00.500Z'],
  ['2024-02-29T10:00+01', seconds, '2024-02-29T09:00:00.000Z'],
  ['2026-07-01 10:00:00', berlin, '2026-07-01T08:00:00.000Z'],
  ['2026-07-01', berlin, '2026-06-30T22:00:00.000Z'],
  ['2026-03-29T02:30:00', berlin, '2026-03-29T01:30:00.000Z'],
  ['2026-10-25T02:30:00', berlin, '2026-10-25T00:30:00.000Z'],
  ['2026-10-25T03:00:00', berlin, '2026-10-25T02:00:00.000Z'],
  [1772359200.001, seconds, '2026-03-01T10:00:00.001Z'],
  [1772359200000n, {}, '2026-03-01T10:00:00.000Z'],
  [1772359200001999, { timeUnit: 'us' }, '2026-03-01T10:00:00.001Z'],
  [1772359200001999999n, { timeUnit: 'ns' }, '2026-03-01T10:00:00.001Z'],
  [1772359200001e6, { timeUnit: 'ns' }, '2026-03-01T10:00:00.001Z'],
  [-1n, { timeUnit: 'ns' }, '1969-12-31T23:59:59.999Z'],
  [-1, { timeUnit: 'us' }, '1969-12-31T23:59:59.999Z'],
  ['1772359200001999999', { timeUnit: 'ns' }, '2026-03-01T10:00:00.001Z'],
  ['1772359200.5', seconds, '2026-03-01T10:00:00.500Z'],
  ['1772359200000', {}, '2026-03-01T10:00:00.000Z'],
  [5000.9, {}, '1970-01-01T00:00:05.000Z'],
  [new Date(-1), seconds, '1969-12-31T23:59:59.999Z'],
])('reads %o with %o as %s', (raw, options, expected) => {
  expect(timeReader(options)(raw)).toBe(Date.parse(expected));
});

it.each([
  ['2026-03-01T10:00:00', {}, 'Set zone'],
  [1772359200, {}, "timeUnit: 's'"],
  [1772359200000, seconds, "timeUnit: 'ms'"],
  [1772359200000000, {}, "microseconds.*'us'"],
  [1772359200000, { timeUnit: 'ns' }, "timeUnit: 'ms'"],
  [1e21, {}, 'in any unit'],
  [1772359200000000000n, seconds, 'nanoseconds'],
  ['2026-02-29T10:00:00Z', {}, 'does not exist'],
  ['2026-13-01T10:00:00Z', {}, 'does not exist'],
  ['0000-00-00 00:00:00', berlin, 'does not exist'],
  ['2026-03-01T25:00:00Z', {}, 'out of range'],
  ['soon', {}, 'not ISO'],
  [undefined, {}, 'is undefined'],
  [Number.NaN, {}, 'is NaN'],
  [new Date('x'), {}, 'invalid Date'],
])('refuses %o with %o: %s', (raw, options, advice) => {
  expect(refusalOf(() => timeReader(options)(raw))).toMatch(new RegExp(`^invalid: .*${advice}`));
});

it('refuses bad options before any record', () => {
  expect(() => timeReader({ zone: 'Mars/Olympus' })).toThrow(/zone must name/);
  expect(() => timeReader({ timeUnit: 'min' })).toThrow(/timeUnit must be/);
});
