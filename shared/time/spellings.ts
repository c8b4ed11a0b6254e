import { Refusal } from '../errors.js';

/** Where the day, month and year stand in a date that does not show it. */
export type DateOrder = 'dmy' | 'mdy' | 'ymd';

/** A time as ISO 8601 text, and the zone that it named, if it has no offset. */
export interface Respelled {
  readonly iso: string;
  readonly zone?: string | undefined;
}

const LONGEST_TIME = 100;
const MONTHS =
  'january february march april may june july august september october november december'.split(
    ' ',
  );
/** As in POSIX, two digits stand for 1969 to 2068. */
const FIRST_SHORT_YEAR = 69;

const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:[T _-]?(\d\d)(\d\d)(\d\d)?(?!\d))?(?![\d/])/i;
const CLOCK =
  /(?:T|:|(?<![\d:+]))(\d\d?)[:时時] ?(\d\d)分?(?:[: ]?(?<=[:分] ?)(\d\d)(?:[.,](\d+))?秒?)?(?![\d:])(?: ?([ap])\.?m\b\.?)?/i;
/** What may follow the clock: an offset, a zone, or both, and in `date`'s spelling the year. */
const AFTER_CLOCK =
  /^ ?(Z\b|(?:UTC|GMT|UT)(?![a-z]))? ?(?:([+-])(\d\d?)(?::?(\d\d))?(?!\d))?(?: ?[[(]?([a-z][\w/+ -]*?)[\])]?)??(?: (\d{4}))?$/i;
const FILLER =
  /\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|of)\b|(?<=\d)(?:st|nd|rd|th)\b/gi;

/** Rewrites a date or time as people and programs spell it. One that can be read in two ways is refused. */
export function respell(text: string, order: DateOrder | undefined): Respelled {
  if (text.length > LONGEST_TIME) throw notATime();
  const spaced = text.trim().replace(/\s+/g, ' ').replace(COMPACT, separated);
  const clock = CLOCK.exec(spaced);
  if (!clock) return { iso: isoDate(spaced, order) };
  const after = AFTER_CLOCK.exec(spaced.slice(clock.index + clock[0].length));
  if (!after) throw notATime();
  const [, utc, sign, hours = '', minutes = '00', zone, year = ''] = after;
  const local = `${isoDate(`${spaced.slice(0, clock.index)} ${year}`, order)}T${isoClock(clock)}`;
  if (sign) return { iso: `${local}${sign}${pad(hours)}:${minutes}` };
  if (utc && (zone ?? 'UTC') === 'UTC') return { iso: `${local}Z` };
  if (zone && !zone.includes('/')) {
    throw invalidTime(
      "names its zone by an abbreviation, which several zones may share. Replace it with an offset in the topic's time option, or cut it off and set zone.",
    );
  }
  return { iso: local, zone };
}

function separated(
  _: string,
  ...[year, month, day, hours, minutes, seconds = '00']: string[]
): string {
  return `${year}-${month}-${day}${hours ? ` ${hours}:${minutes}:${seconds}` : ''}`;
}

function isoClock([
  ,
  hours,
  minutes,
  seconds = '00',
  fraction = '0',
  half,
]: RegExpExecArray): string {
  if (half && Number(hours) > 12) throw invalidTime('has an hour above 12 with AM or PM.');
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : hours!;
  return `${pad(hour)}:${minutes}:${seconds}.${fraction}`;
}

function isoDate(text: string, order: DateOrder | undefined): string {
  const bare = text.replace(FILLER, ' ');
  const parts = bare.match(/\d+|[a-z]+/gi) ?? [];
  if (parts.length !== 3 || /[^\da-z ,./年月日-]/i.test(bare)) throw notATime();
  const readings = new Set(ordersOf(parts, order).flatMap((each) => readAs(each, parts) ?? []));
  if (readings.size === 1) return [...readings][0]!;
  if (readings.size === 0)
    throw order ? invalidTime(`is not a date in the order '${order}'.`) : notATime();
  throw invalidTime(
    "could be more than one date. Set dateOrder on the topic: 'dmy', 'mdy' or 'ymd', for day, month and year.",
  );
}

/** `order` settles only what the date itself leaves open. */
function ordersOf(parts: readonly string[], order: DateOrder | undefined): DateOrder[] {
  const [first, second, third] = parts as [string, string, string];
  if (/^\d{4}$/.test(first)) return ['ymd'];
  if (isWord(first)) return ['mdy'];
  if (isWord(second))
    return third.length === 4
      ? ['dmy']
      : order
        ? [order === 'ymd' ? order : 'dmy']
        : ['dmy', 'ymd'];
  return order ? [order] : ['dmy', 'mdy', 'ymd'];
}

/** Undefined if the parts cannot stand in this order. */
function readAs(order: DateOrder, parts: readonly string[]): string | undefined {
  const [year, month, day] = [...'ymd'].map((letter) => parts[order.indexOf(letter)]!) as [
    string,
    string,
    string,
  ];
  const monthNumber = isWord(month) ? monthNamed(month) : Number(month);
  if (!/^(\d\d){1,2}$/.test(year) || !/^\d\d?$/.test(day)) return undefined;
  if (!(monthNumber >= 1 && monthNumber <= 12 && Number(day) >= 1 && Number(day) <= 31))
    return undefined;
  const century = year.length === 4 ? '' : Number(year) < FIRST_SHORT_YEAR ? '20' : '19';
  return `${century}${year}-${pad(monthNumber)}-${pad(day)}`;
}

function isWord(part: string): boolean {
  return /^[a-z]/i.test(part);
}

function monthNamed(word: string): number {
  return word.length < 3 ? 0 : MONTHS.findIndex((name) => name.startsWith(word.toLowerCase())) + 1;
}

function pad(number: string | number): string {
  return String(number).padStart(2, '0');
}

function notATime(): Refusal {
  return invalidTime(
    'is not ISO 8601 text, such as 2026-03-01T10:00:00Z, or a date such as 1 Mar 2026 10:00.',
  );
}

export function invalidTime(problem: string): Refusal {
  return new Refusal('invalid', `The time ${problem}`);
}
