import { Refusal } from '../../errors.js';

/** The decimals of a second that one tick stands for: milli-, micro- or nanoseconds. */
export type Unit = 3 | 6 | 9;

type Ticks = number | bigint;

const TICKS_PER_SECOND = { 3: 1_000n, 6: 1_000_000n, 9: 1_000_000_000n };
const DATE_TIME =
  /^(\d{4}|[+-]\d{4,9})-(\d\d)-(\d\d)(?:[ T](\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?)?$/;
const TIME = /^(-?)(\d{2,3}):([0-5]\d):([0-5]\d)(?:\.(\d+))?$/;

/** The calendar repeats after these, which lets `Date` serve for years beyond its own. */
const [CYCLE_YEARS, CYCLE_DAYS] = [400, 146_097];
const MS_PER_DAY = 86_400_000;

/** Days since 1970 as `2024-02-29`. */
export function dateText(days: Ticks): string {
  if (!Number.isSafeInteger(Number(days))) throw new Refusal('invalid', 'is beyond any date');
  const cycles = Math.floor(Number(days) / CYCLE_DAYS);
  const date = new Date((Number(days) - cycles * CYCLE_DAYS) * MS_PER_DAY);
  return yearText(date.getUTCFullYear() + cycles * CYCLE_YEARS) + date.toISOString().slice(4, 10);
}

/** As ISO 8601 has it: the year 0 is 1 BC, and a year past 9999 has a sign. */
export function yearText(year: number): string {
  return (year < 0 ? '-' : year > 9_999 ? '+' : '') + String(Math.abs(year)).padStart(4, '0');
}

export function daysOf(year: number, month: number, day: number): number {
  const cycles = Math.floor((year - 2_000) / CYCLE_YEARS);
  return Date.UTC(year - cycles * CYCLE_YEARS, month - 1, day) / MS_PER_DAY + cycles * CYCLE_DAYS;
}

/** What `dateTimeText` gives, as the instant that it is in UTC. */
export function instantText(dateTime: string): string {
  return `${dateTime.replace(' ', 'T')}Z`;
}

/**
 * Ticks since 1970 as `2024-02-29 13:45:10.123`. `decimals` is the column's precision; where that
 * is not known, a whole second gets none and any other time those of its unit.
 */
export function dateTimeText(ticks: Ticks, unit: Unit, decimals?: number): string {
  const perDay = TICKS_PER_SECOND[unit] * 86_400n;
  const time = ((BigInt(ticks) % perDay) + perDay) % perDay;
  return `${dateText((BigInt(ticks) - time) / perDay)} ${timeText(time, unit, decimals)}`;
}

/** Ticks as `13:45:10`. MySQL's TIME is a duration, so it may be negative or over a day. */
export function timeText(ticks: Ticks, unit: Unit, decimals?: number): string {
  const size = ticks < 0 ? -BigInt(ticks) : BigInt(ticks);
  const seconds = size / TICKS_PER_SECOND[unit];
  const clock = [seconds / 3_600n, (seconds / 60n) % 60n, seconds % 60n]
    .map((part) => String(part).padStart(2, '0'))
    .join(':');
  const fraction = fractionText(size % TICKS_PER_SECOND[unit], unit, decimals);
  return `${ticks < 0 ? '-' : ''}${clock}${fraction}`;
}

/** The inverse of `dateTimeText`. Text with no offset is read as UTC. */
export function dateTimeTicks(text: string, unit: Unit): bigint {
  const [, year, month, day, time = '00:00:00', fraction, offset = 'Z'] =
    DATE_TIME.exec(text) ?? [];
  const days = daysOf(Number(year), Number(month), Number(day));
  const ms = Date.parse(`1970-01-01T${time}${offset}`);
  // The 30th of February has become a day in March.
  if (Number.isNaN(days + ms) || !dateText(days).endsWith(`-${month}-${day}`)) {
    throw new Refusal('invalid', 'is not a date such as 2024-02-29 or 2024-02-29T13:45:10Z');
  }
  const seconds = BigInt(days) * 86_400n + BigInt(ms / 1_000);
  return seconds * TICKS_PER_SECOND[unit] + fractionTicks(fraction, unit);
}

/** The inverse of `timeText`. */
export function timeTicks(text: string, unit: Unit): bigint {
  const match = TIME.exec(text);
  if (!match) throw new Refusal('invalid', 'is not a time such as 13:45:10');
  const [, sign, hours, minutes, seconds, fraction] = match;
  const whole = BigInt(Number(hours) * 3_600 + Number(minutes) * 60 + Number(seconds));
  return (sign ? -1n : 1n) * (whole * TICKS_PER_SECOND[unit] + fractionTicks(fraction, unit));
}

function fractionText(fraction: bigint, unit: Unit, decimals = fraction ? unit : 0): string {
  const digits = String(fraction).padStart(unit, '0');
  checkDecimals(digits, decimals);
  return decimals ? `.${digits.slice(0, decimals)}` : '';
}

function fractionTicks(digits: string | undefined, unit: Unit): bigint {
  if (digits === undefined) return 0n;
  checkDecimals(digits, unit);
  return BigInt(digits.slice(0, unit).padEnd(unit, '0'));
}

function checkDecimals(digits: string, decimals: number): void {
  if (/[^0]/.test(digits.slice(decimals))) {
    throw new Refusal('invalid', `has more than ${decimals} decimals of a second`);
  }
}
