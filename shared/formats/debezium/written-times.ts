import { Refusal } from '../../errors.js';
import { decimalText } from './decimals.js';
import { type Fields, isRecord, type Reader } from './readers.js';
import { dateTimeText, daysOf, instantText, timeText, yearText } from './temporal.js';

/** Where PostgreSQL's infinities end up in `isostring` mode. A snapshot and the log differ. */
const INFINITE = new Map([
  ['+292278994-08-16Z', 'infinity'],
  ['+292269055-12-02Z', '-infinity'],
  ['-5877611-06-21Z', 'infinity'],
  ['-5877611-06-22Z', '-infinity'],
  ['+294247-01-10T04:00:25.2Z', 'infinity'],
  ['-290308-12-21T19:59:27.6Z', '-infinity'],
]);

const SECONDS_PER_DAY = 86_400;

/** A date or time of `isostring` mode, as the other modes give it. Its `Z` is no real zone. */
export const readIsoText: Reader = (value) => {
  if (typeof value !== 'string') throw new Refusal('invalid', 'is not ISO text');
  const padded = (fraction: string): string =>
    fraction.padEnd(Math.ceil((fraction.length - 1) / 3) * 3 + 1, '0');
  return INFINITE.get(value) ?? value.replace(/Z$/, '').replace('T', ' ').replace(/\.\d+/, padded);
};

/** A date, time or interval of `structured` mode, as the other modes give it. */
export const readStructured: Reader = (value) => {
  if (!isRecord(value)) throw new Refusal('invalid', 'is not an object');
  if (value.specialValue)
    return value.specialValue === 'NEGATIVE_INFINITY' ? '-infinity' : 'infinity';
  const part = (name: string): number => {
    const number = value[name] ?? 0;
    if (Number.isSafeInteger(number)) return number as number;
    throw new Refusal('invalid', `has no whole number as its "${name}"`);
  };
  if ('years' in value) return intervalText(part);
  const twoDigits = (name: string): string => String(part(name)).padStart(2, '0');
  const date = `${yearText(part('year'))}-${twoDigits('month')}-${twoDigits('day')}`;
  if (!('hour' in value)) return date;

  const seconds =
    part('hour') * 3_600 + part('minute') * 60 + part('second') - part('offsetSeconds');
  const ticksOf = (whole: number): bigint => BigInt(whole) * 1_000_000_000n + BigInt(part('nanos'));
  const decimals = decimalsOf(value);
  if (!('offsetSeconds' in value)) {
    const time = timeText(ticksOf(seconds), 9, decimals);
    return 'year' in value ? `${date} ${time}` : time;
  }
  if (!('year' in value))
    return `${timeText(ticksOf((seconds + SECONDS_PER_DAY) % SECONDS_PER_DAY), 9, decimals)}Z`;
  const midnight = daysOf(part('year'), part('month'), part('day')) * SECONDS_PER_DAY;
  return instantText(dateTimeText(ticksOf(midnight + seconds), 9, decimals));
};

function decimalsOf({ precision, nanos }: Fields): number {
  if (typeof precision === 'number' && precision >= 0) return Math.min(precision, 9);
  return [0, 3, 6].find((decimals) => Number(nanos ?? 0) % 10 ** (9 - decimals) === 0) ?? 9;
}

/** As `interval.handling.mode=string` writes it. */
function intervalText(part: (name: string) => number): string {
  const nanos = BigInt(part('seconds')) * 1_000_000_000n + BigInt(part('nanos'));
  const seconds = decimalText(nanos, 9).replace(/\.?0+$/, '');
  return `P${part('years')}Y${part('months')}M${part('days')}DT${part('hours')}H${part('minutes')}M${seconds}S`;
}
