import { HeadraceError } from '../errors.js';
import { kindOf } from '../formats/kinds.js';
import { epochDayOf } from './civil.js';
import { DAY } from './duration.js';
import { type DateOrder, invalidTime, type Respelled, respell } from './spellings.js';
import { type Zone, zoneNamed } from './zones.js';

/** The clock of a task that has read nothing. */
export const START_OF_TIME = -Number.MAX_SAFE_INTEGER;
/** The clock that closes every window. */
export const END_OF_TIME = Number.MAX_SAFE_INTEGER;

const YEAR = 365 * 86_400_000;

/** Where a clock that was never set stands, and where seconds land if they are read as milliseconds. */
export function isNear1970(time: number): boolean {
  return Math.abs(time) < YEAR;
}

export const TIME_UNITS = ['s', 'ms', 'us', 'ns'] as const;
export type TimeUnit = (typeof TIME_UNITS)[number];

const UNITS: Readonly<Record<TimeUnit, { readonly name: string; readonly perSecond: number }>> = {
  s: { name: 'seconds', perSecond: 1 },
  ms: { name: 'milliseconds', perSecond: 1e3 },
  us: { name: 'microseconds', perSecond: 1e6 },
  ns: { name: 'nanoseconds', perSecond: 1e9 },
};
/** 2001 to 2286. In a smaller unit, the same number is in the first months of 1970. */
const LIKELY_SECONDS = { from: 1e9, to: 1e10 };
/** The year 5138. A number beyond it is in a smaller unit. */
const LAST_LIKELY_SECOND = 1e11;
const NUMBER = /^-?\d{1,20}(\.\d+)?$/;
/** In any unit. Other digits may be a date, as in `20260314`, or a spreadsheet's count of days. */
const EPOCH_TIME = /^\d{10}(\d{3}){0,3}(\.\d+)?$/;
const ISO =
  /^\d{4}-\d\d-\d\d(?:[Tt ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:[Zz]|[+-]\d\d(?::?\d\d)?))?)?$/;

/** Gives whole epoch milliseconds. `loggedAt` settles a local time that occurs twice. */
export type TimeReader = (raw: unknown, loggedAt?: number) => number;

export interface TimeOptions {
  readonly timeUnit?: TimeUnit | undefined;
  readonly zone?: string | undefined;
  readonly dateOrder?: DateOrder | undefined;
}

/** Makes the function that reads what a topic's `time` returns. */
export function timeReader(options: TimeOptions): TimeReader {
  const { timeUnit = 'ms', dateOrder } = options;
  if (!TIME_UNITS.includes(timeUnit)) {
    throw new HeadraceError(
      'plan',
      'BAD_TIME_UNIT',
      `timeUnit must be 's', 'ms', 'us' or 'ns', not '${timeUnit}'.`,
    );
  }
  const zone = options.zone === undefined ? undefined : zoneNamed(options.zone);
  const readNumber = numberReader(timeUnit);

  function readOtherText(text: string, loggedAt: number | undefined): number {
    if ((options.timeUnit ? NUMBER : EPOCH_TIME).test(text))
      return readNumber(text.includes('.') ? Number(text) : BigInt(text));
    const respelled = respell(text, dateOrder);
    return readIso(respelled.iso, respelled.zone ? zoneOfRecord(respelled.zone) : zone, loggedAt);
  }

  return (raw, loggedAt) => {
    if (typeof raw === 'string')
      return ISO.test(raw) ? readIso(raw, zone, loggedAt) : readOtherText(raw.trim(), loggedAt);
    if (typeof raw === 'bigint' || Number.isFinite(raw)) return readNumber(raw as number | bigint);
    if (raw instanceof Date && !Number.isNaN(raw.getTime())) return raw.getTime();
    throw invalidTime(
      `is ${kindOf(raw)}. The topic's time option must give ISO 8601 text, a number or a Date.`,
    );
  };
}

/** The one instant that text names, if it does. A date alone is its midnight in UTC. */
export function instantOf(text: string, options: TimeOptions = {}): Date | undefined {
  try {
    if (NUMBER.test(text)) return undefined;
    const { iso, zone = options.zone }: Respelled = ISO.test(text)
      ? { iso: text }
      : respell(text, options.dateOrder);
    return new Date(
      readIso(iso.length === 10 ? `${iso}T00:00Z` : iso, zone ? zoneOfRecord(zone) : undefined),
    );
  } catch {
    return undefined;
  }
}

function zoneOfRecord(name: string): Zone {
  try {
    // One spelling for each zone, so that records cannot fill the cache of zones.
    return zoneNamed(name.toLowerCase());
  } catch {
    throw invalidTime('names a time zone that does not exist.');
  }
}

function numberReader(unit: TimeUnit): (ticks: number | bigint) => number {
  const { name, perSecond } = UNITS[unit];
  const perMs = perSecond / 1000;
  return (ticks) => {
    const number = Number(ticks);
    const seconds = number / perSecond;
    if (!(seconds >= LIKELY_SECONDS.from && seconds < LAST_LIKELY_SECOND)) {
      const other = likelierUnit(number, seconds);
      if (other)
        throw invalidTime(
          `looks like ${UNITS[other].name}, not ${name}. Set timeUnit: '${other}' on the topic.`,
        );
      if (Math.abs(seconds) >= LAST_LIKELY_SECOND)
        throw invalidTime('is past the year 5138 in any unit.');
    }
    if (unit === 'ms') return Math.floor(number) || 0;
    if (typeof ticks === 'bigint' && perMs > 1) {
      const rest = ((ticks % BigInt(perMs)) + BigInt(perMs)) % BigInt(perMs);
      return Number((ticks - rest) / BigInt(perMs));
    }
    // Rounds to microseconds first, because 1.001 * 1000 is just under 1001.
    const whole = Math.floor(seconds);
    const micros = (number - whole * perSecond) * (1e6 / perSecond);
    return whole * 1000 + Math.floor(Math.round(micros) / 1000);
  };
}

/** The unit that a number is plainly in, given what it comes to in the topic's. */
function likelierUnit(number: number, seconds: number): TimeUnit | undefined {
  const isTooLarge = Math.abs(seconds) >= LAST_LIKELY_SECOND;
  return TIME_UNITS.find((unit) => {
    const inUnit = number / UNITS[unit].perSecond;
    return isTooLarge
      ? Math.abs(inUnit) < LAST_LIKELY_SECOND
      : inUnit >= LIKELY_SECONDS.from && inUnit < LIKELY_SECONDS.to;
  });
}

/** `Date.parse` would accept 30 February, and read text with no offset in the host's zone. */
function readIso(text: string, zone: Zone | undefined, loggedAt?: number): number {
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
  throw invalidTime(
    "has no offset. Set zone on the topic, such as zone: 'UTC' or 'Europe/Berlin'.",
  );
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
      throw invalidTime('names a date that does not exist.');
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
    throw invalidTime('has an hour, minute or second out of range.');
  return ((hours * 60 + minutes) * 60 + seconds) * 1000;
}

function digit(text: string, at: number): number {
  return text.charCodeAt(at) - 48;
}

function twoDigits(text: string, at: number): number {
  return digit(text, at) * 10 + digit(text, at + 1);
}
