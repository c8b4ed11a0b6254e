import { HeadraceError, Refusal } from '../errors.js';
import { kindOf } from '../formats/kinds.js';
import { epochDayOf } from './civil.js';
import { DAY } from './duration.js';
import { type Zone, zoneNamed } from './zones.js';

/** The clock of a task that has read nothing. */
export const START_OF_TIME = -Number.MAX_SAFE_INTEGER;
/** The clock that closes every window. */
export const END_OF_TIME = Number.MAX_SAFE_INTEGER;

/** As seconds, 2001 to 2286. As milliseconds, a few months of 1970. */
const LIKELY_SECONDS = { from: 1e9, to: 1e10 };
/** The year 5138. A number beyond it is in a smaller unit. */
const LAST_LIKELY_MS = 1e14;
const ISO =
  /^\d{4}-\d\d-\d\d(?:[Tt ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:[Zz]|[+-]\d\d(?::?\d\d)?))?)?$/;

/** Gives whole epoch milliseconds. `loggedAt` settles a local time that occurs twice. */
export type TimeReader = (raw: unknown, loggedAt?: number) => number;

/** Makes the function that reads what a topic's `time` returns. */
export function timeReader(options: {
  timeUnit?: 'ms' | 's' | undefined;
  zone?: string | undefined;
}): TimeReader {
  const { timeUnit = 'ms' } = options;
  if (timeUnit !== 'ms' && timeUnit !== 's') {
    throw new HeadraceError(
      'plan',
      'BAD_TIME_UNIT',
      `timeUnit must be 'ms' or 's', not '${timeUnit}'.`,
    );
  }
  const zone = options.zone === undefined ? undefined : zoneNamed(options.zone);
  const readNumber = timeUnit === 's' ? readSeconds : readMilliseconds;
  return (raw, loggedAt) => {
    if (typeof raw === 'string') return readText(raw, zone, loggedAt);
    if (typeof raw === 'bigint' || Number.isFinite(raw)) return readNumber(Number(raw));
    if (raw instanceof Date && !Number.isNaN(raw.getTime())) return raw.getTime();
    throw invalid(
      `is ${kindOf(raw)}. The topic's time option must give ISO 8601 text, a number or a Date.`,
    );
  };
}

function readMilliseconds(ms: number): number {
  if (ms >= LIKELY_SECONDS.from && ms < LIKELY_SECONDS.to) {
    throw invalid("looks like seconds, not milliseconds. Set timeUnit: 's' on the topic.");
  }
  if (Math.abs(ms) >= LAST_LIKELY_MS) throw tooFine();
  return Math.floor(ms) || 0;
}

function readSeconds(seconds: number): number {
  if (Math.abs(seconds) >= LAST_LIKELY_MS) throw tooFine();
  if (Math.abs(seconds) * 1000 >= LAST_LIKELY_MS) {
    throw invalid("looks like milliseconds, not seconds. Set timeUnit: 'ms' on the topic.");
  }
  // Rounds to microseconds first, because 1.001 * 1000 is just under 1001.
  const whole = Math.floor(seconds);
  return whole * 1000 + Math.floor(Math.round((seconds - whole) * 1e6) / 1000);
}

/** `Date.parse` would accept 30 February, and read text with no offset in the host's zone. */
function readText(text: string, zone: Zone | undefined, loggedAt?: number): number {
  if (!ISO.test(text)) throw invalid('is not ISO 8601 text, such as 2026-03-01T10:00:00Z.');
  let local = readDate(text) * DAY;
  let at = 10;
  if (at < text.length) {
    const hasSeconds = text[16] === ':';
    local += clockMs(
      twoDigits(text, 11),
      twoDigits(text, 14),
      hasSeconds ? twoDigits(text, 17) : 0,
    );
    at = hasSeconds ? 19 : 16;
  }
  if (at < text.length && (text[at] === '.' || text[at] === ',')) {
    at++;
    for (let worth = 100; at < text.length && text[at]! >= '0' && text[at]! <= '9'; at++) {
      local += digit(text, at) * worth;
      worth = Math.floor(worth / 10);
    }
  }
  if (at < text.length) return local - readOffset(text, text[at] === ' ' ? at + 1 : at);
  if (zone) return zone.timeOf(local, loggedAt);
  throw invalid("has no offset. Set zone on the topic, such as zone: 'UTC' or 'Europe/Berlin'.");
}

let lastDate = { digits: 1970_01_01, epochDay: 0 };

function readDate(text: string): number {
  const year = twoDigits(text, 0) * 100 + twoDigits(text, 2);
  const month = twoDigits(text, 5);
  const day = twoDigits(text, 8);
  const digits = (year * 100 + month) * 100 + day;
  if (digits !== lastDate.digits) {
    const epochDay = epochDayOf(year, month, day);
    const overruns = day > 28 && epochDay >= epochDayOf(year, month + 1, 1);
    if (month < 1 || month > 12 || day < 1 || overruns)
      throw invalid('names a date that does not exist.');
    lastDate = { digits, epochDay };
  }
  return lastDate.epochDay;
}

function readOffset(text: string, at: number): number {
  if (at === text.length - 1) return 0;
  const minutes = text.length - at > 3 ? twoDigits(text, text.length - 2) : 0;
  const offset = clockMs(twoDigits(text, at + 1), minutes, 0);
  return text[at] === '-' ? -offset : offset;
}

function clockMs(hours: number, minutes: number, seconds: number): number {
  if (hours > 23 || minutes > 59 || seconds > 59)
    throw invalid('has an hour, minute or second out of range.');
  return ((hours * 60 + minutes) * 60 + seconds) * 1000;
}

function digit(text: string, at: number): number {
  return text.charCodeAt(at) - 48;
}

function twoDigits(text: string, at: number): number {
  return digit(text, at) * 10 + digit(text, at + 1);
}

function tooFine(): Refusal {
  return invalid(
    "looks like microseconds or nanoseconds. Divide it in the topic's time option: timeUnit is 'ms' or 's'.",
  );
}

function invalid(problem: string): Refusal {
  return new Refusal('invalid', `The time ${problem}`);
}
