import { app, pipeline, topic } from 'headrace';
import { testDriver } from 'headrace/testing';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { check } from '../../shared/formats/schema.js';
import { timeReader } from '../../shared/time/event-time.js';
import { refusalOf } from '../support/refusals.js';

const berlin = { zone: 'Europe/Berlin' };
const read = (text, options = {}) =>
  new Date(timeReader({ ...berlin, ...options })(text)).toISOString();

it.each([
  '2026/03/14 09:30',
  '2026/3/14 9:30:00',
  '2026.03.14 09:30:00.000',
  '2026-3-14T9:30',
  '2026-03-14-09:30:00',
  ' 2026-03-14  09:30 ',
  '2026年3月14日 9:30',
  '2026年03月14日 09时30分00秒',
  '20260314T093000',
  '20260314 09:30',
  '202603140930',
  '20260314093000',
  '20260314T083000Z',
  '20260314T083000.000+0000',
  '14 Mar 2026 09:30',
  '14-MAR-2026 09:30:00',
  '14MAR2026:09:30:00',
  '2026-Mar-14 09:30',
  'March 14, 2026 9:30 AM',
  'Mar 14, 2026, 9:30:00\u202fa.m.',
  'Saturday, 14th of March 2026 at 9:30am',
  '14/03/2026 09:30',
  '14.3.2026, 09:30:00',
  '3/14/2026 9:30:00 AM',
  '3/14/2026 1:30 PM +05:00',
  '3/14/2026 12:30 AM -8',
  'Sat, 14 Mar 2026 08:30:00 GMT',
  'Sat, 14 Mar 2026 03:30:00 -0500 (EST)',
  '14/Mar/2026:08:30:00 +0000',
  'Sat Mar 14 09:30:00 2026',
  'Sat Mar 14 08:30:00 UTC 2026',
  'Sat Mar 14 08:30:00 +0000 2026',
  'Sat Mar 14 2026 14:00:00 GMT+0530 (India Standard Time)',
  '2026-03-14 08:30:00 UTC',
  '2026-03-14 10:30 UTC+2',
  '2026-03-14 08:30:00.000000001 +0000 UTC',
  '2026-03-14T17:30+09:00[Asia/Tokyo]',
  '2026-03-14T08:30Z[UTC]',
  '2026-03-14 04:30:00 America/New_York',
])('reads %s', (text) => {
  expect(read(text)).toBe('2026-03-14T08:30:00.000Z');
});

it.each([
  ['14 Mar 2026', undefined, '2026-03-14'],
  ['Sept. 1, 2026', undefined, '2026-09-01'],
  ['20260314', undefined, '2026-03-14'],
  ['04/04/2026', undefined, '2026-04-04'],
  ['12/31/99', undefined, '1999-12-31'],
  ['03/04/2026', 'dmy', '2026-04-03'],
  ['03/04/2026', 'mdy', '2026-03-04'],
  ['03.04.26', 'dmy', '2026-04-03'],
  ['26/04/03', 'ymd', '2026-04-03'],
  ['14-Mar-26', 'mdy', '2026-03-14'],
  ['2026/03/04', 'dmy', '2026-03-04'],
  ['Mar 4 2026', 'dmy', '2026-03-04'],
])('reads %s with the order %s as %s', (text, dateOrder, date) => {
  expect(read(text, { zone: 'UTC', dateOrder })).toBe(`${date}T00:00:00.000Z`);
});

it.each([
  ['03/04/2026', {}, 'Set dateOrder'],
  ['03.04.2026 09:30', {}, 'Set dateOrder'],
  ['14/03/26', {}, 'Set dateOrder'],
  ['14-Mar-26', {}, 'Set dateOrder'],
  ['14/03/2026', { dateOrder: 'mdy' }, "in the order 'mdy'"],
  ['14 Mar 2026', { zone: undefined }, 'Set zone'],
  ['14 Mar 2026 09:30 CST', {}, 'abbreviation'],
  ['Sat Mar 14 09:30:00 IST 2026', {}, 'abbreviation'],
  ['14 Mar 2026 09:30 Mars/Olympus', {}, 'zone that does not exist'],
  ['30 Feb 2026', {}, 'does not exist'],
  ['14 Mar 2026 13:30 PM', {}, 'above 12'],
  ['14 Mar 2026 24:30', {}, 'out of range'],
  ['1772359200', {}, "timeUnit: 's'"],
  ...[
    '',
    '2026',
    '46095',
    '14032026',
    '260314093000',
    'Mar 2026',
    'Mar 14 09:30:00',
    '09:30',
    '14 Ma 2026',
    '14 Mar 2026 930',
    '2026-03-14 09:30:0',
    '2026-03-14 09:30:00:123',
    '2026-03-14 9.30',
    '2026-W11-6',
    '13/13/2026',
    '1'.repeat(1e6),
  ].map((text) => [text, {}, 'not ISO']),
])('refuses spelling %#', (text, options, advice) => {
  expect(refusalOf(() => read(text, options))).toMatch(new RegExp(`^invalid: .*${advice}`));
});

it('fills a z.date() only from text that names one instant', () => {
  expect(check(z.date(), '14 Mar 2026')).toEqual(new Date('2026-03-14'));
  expect(check(z.date(), '2026/03/14 09:30 +01:00')).toEqual(new Date('2026-03-14T08:30Z'));
  for (const text of ['03/04/2026', '14 Mar 2026 09:30', '20260314'])
    expect(refusalOf(() => check(z.date(), text))).toContain('expected date');
});

it("takes a topic's options, and names the field of a date that could be misread", async () => {
  const timesOf = async (at, options) => {
    const events = topic('events', z.object({ at: z.any() }), { time: (e) => e.at, ...options });
    const t = await testDriver(
      app('a', [pipeline('p', (p) => p.stream(events).to(topic('out', z.any())))]),
    );
    await t.send(events, [{ value: { at } }]);
    return [
      ...(await t.read('out')).map(({ time }) => time),
      ...(await t.deadLetters()).map(({ message }) => message),
    ];
  };
  expect(await timesOf('03/04/2026', { zone: 'UTC' })).toEqual([
    expect.stringMatching(/^at: .*Set dateOrder/),
  ]);
  expect(await timesOf('03/04/2026', { zone: 'UTC', dateOrder: 'dmy' })).toEqual([
    Date.parse('2026-04-03'),
  ]);
  expect(await timesOf(1772359200001999999n, { timeUnit: 'ns' })).toEqual([1772359200001]);
});
