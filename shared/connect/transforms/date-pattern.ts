import { Refusal } from '../../errors.js';
import { civilDateOf, epochDayOf } from '../../time/civil.js';
import { MS_PER_DAY } from '../data.js';

const MONTHS =
  'January February March April May June July August September October November December'.split(
    ' ',
  );
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const HALVES = ['AM', 'PM'];
const LETTERS = 'yYMLdDEuaHkKhmsSzZX';

/** Before 15 October 1582, Java's calendar is the Julian. */
const FIRST_GREGORIAN_DAY = -141_427;
const JULIAN_YEAR_0 = -719_470;

/** Text, or a run of one letter. */
type Token = string | { readonly letter: string; readonly count: number };

/** A pattern of Java's `SimpleDateFormat`, in UTC and in English. */
export class DatePattern {
  private readonly tokens: readonly Token[];
  private readonly expression: RegExp;

  /** Throws a `Refusal`. */
  constructor(pattern: string) {
    const parts = pattern.matchAll(/''|'((?:[^']|'')*)'|([a-zA-Z])\2*|./gs);
    this.tokens = Array.from(parts, ([whole, quoted, letter]) => {
      if (whole === "'") throw new Refusal('invalid', 'has a quote that is not closed');
      if (!letter) return (quoted ?? whole).replaceAll("''", "'");
      if (LETTERS.includes(letter) && !whole.startsWith('XXXX'))
        return { letter, count: whole.length };
      throw new Refusal(
        'invalid',
        `has "${whole}", and Headrace knows only the letters ${LETTERS}`,
      );
    });
    const sources = this.tokens.map((token, at) => sourceOf(token, this.tokens[at + 1]));
    this.expression = new RegExp(`^${sources.join('')}`);
  }

  format(ms: number | bigint): string {
    const [days, time] = daysAndTime(ms);
    const [year, month, day] = dateOf(days);
    const clock = new Date((days % 7) * MS_PER_DAY + time);
    const [hour, weekday] = [clock.getUTCHours(), clock.getUTCDay()];
    const ofEra = (each: number): number => (each > 0 ? each : 1 - each);
    const numbers: Record<string, number> = {
      y: ofEra(year),
      Y: ofEra(dateOf(days + 6 - weekday)[0]),
      M: month,
      L: month,
      d: day,
      D: days - dayOf(year, 1, 1) + 1,
      u: weekday || 7,
      H: hour,
      k: hour || 24,
      K: hour % 12,
      h: hour % 12 || 12,
      m: clock.getUTCMinutes(),
      s: clock.getUTCSeconds(),
      S: clock.getUTCMilliseconds(),
    };
    const write = ({ letter, count }: Exclude<Token, string>): string => {
      if (isNumber({ letter, count })) {
        const digits = String(numbers[letter]).padStart(count, '0');
        return count === 2 && 'yY'.includes(letter) ? digits.slice(-2) : digits;
      }
      if (letter === 'z') return count < 4 ? 'UTC' : 'Coordinated Universal Time';
      const fixed = { a: HALVES[Number(hour >= 12)], Z: '+0000', X: 'Z' }[letter];
      const name = letter === 'E' ? WEEKDAYS[weekday]! : MONTHS[month - 1]!;
      return fixed ?? (count < 4 ? name.slice(0, 3) : name);
    };
    return this.tokens.map((token) => (typeof token === 'string' ? token : write(token))).join('');
  }

  /**
   * Is as lenient as Java: a field that is too large carries over, and text at the end is ignored.
   * A year of two digits is at most 80 years before `now`.
   */
  parse(text: string, now: number): number {
    const found = this.expression.exec(text)?.slice(1);
    if (!found) throw new Refusal('invalid', 'does not fit "format"');
    const read: Record<string, number> = {};
    let isShortYear = false;
    for (const token of this.tokens) {
      if (typeof token === 'string') continue;
      const [{ letter, count }, part] = [token, found.shift()!];
      if ('YDu'.includes(letter))
        throw new Refusal('invalid', `cannot be read by a format that has "${letter}"`);
      if (letter === 'y') isShortYear = count <= 2 && /^\d\d$/.test(part);
      const field = { L: 'M', z: 'Z', X: 'Z' }[letter] ?? letter;
      read[field] = isNumber(token) ? Number(part) : numberOfName(field, part);
    }
    const { y = 1970, M = 1, d = 1, a = 0, m = 0, s = 0, S = 0, Z = 0 } = read;
    const ofDay = read.H ?? (read.k === 24 ? 0 : read.k);
    const hour = ofDay ?? (read.K ?? (read.h === 12 ? 0 : (read.h ?? 0))) + 12 * a;
    const at = (year: number): number =>
      dayOf(year, M, d) * MS_PER_DAY + ((hour * 60 + m - Z) * 60 + s) * 1000 + S;
    const ms = isShortYear ? inCenturyAround(now, y, at) : at(y);
    if (Math.abs(ms) <= 8e15) return ms;
    throw new Refusal('invalid', 'is beyond any date');
  }
}

export function daysAndTime(ms: number | bigint): [days: number, time: number] {
  const day = BigInt(MS_PER_DAY);
  const time = ((BigInt(ms) % day) + day) % day;
  return [Number((BigInt(ms) - time) / day), Number(time)];
}

function inCenturyAround(now: number, year: number, at: (year: number) => number): number {
  const start = new Date(now);
  start.setUTCFullYear(start.getUTCFullYear() - 80);
  const early = Math.floor(start.getUTCFullYear() / 100) * 100 + year;
  return at(at(early) < start.getTime() ? early + 100 : early);
}

function isNumber(token: Token | undefined): boolean {
  if (typeof token !== 'object') return false;
  return 'ML'.includes(token.letter) ? token.count < 3 : !'EazZX'.includes(token.letter);
}

function sourceOf(token: Token, next: Token | undefined): string {
  if (typeof token === 'string') return token.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const { letter, count } = token;
  // A number takes every digit, unless another number follows it directly.
  const number = isNumber(next) ? `\\d{${count}}` : '-?\\d+(?!\\d)';
  const names = { M: MONTHS, L: MONTHS, E: WEEKDAYS, a: HALVES }[letter]
    ?.flatMap((name) => [name, name.slice(0, 3)])
    .map((name) => name.replace(/./g, (each) => `[${each.toUpperCase()}${each.toLowerCase()}]`));
  const zone =
    letter === 'X'
      ? `Z|[+-](?:[01]\\d|2[0-3])${['', '[0-5]\\d', ':[0-5]\\d'][count - 1]}`
      : '[+-](?:[01]\\d|2[0-3])[0-5]\\d|GMT(?:[+-]\\d\\d?:\\d\\d)?|UTC|Coordinated Universal Time';
  return `[ \\t]*(${isNumber(token) ? number : (names?.join('|') ?? zone)})`;
}

/** A month from 1, a half of the day from 0, or an offset in minutes. */
function numberOfName(field: string, text: string): number {
  const isNamed = (name: string): boolean => name.toLowerCase().startsWith(text.toLowerCase());
  if (field === 'M') return MONTHS.findIndex(isNamed) + 1;
  if (field === 'a') return HALVES.findIndex(isNamed);
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d?):?(\d\d)?$/.exec(text) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

function dateOf(days: number): [year: number, month: number, day: number] {
  if (days >= FIRST_GREGORIAN_DAY) {
    const { year, month, day } = civilDateOf(days);
    return [year, month, day];
  }
  // Years that start in March end with their leap day.
  const year = Math.floor((4 * (days - JULIAN_YEAR_0) + 3) / 1461);
  const ofYear = days - JULIAN_YEAR_0 - Math.floor((1461 * year) / 4);
  const month = Math.floor((5 * ofYear + 2) / 153);
  const day = ofYear - Math.floor((153 * month + 2) / 5) + 1;
  return [year + Number(month >= 10), ((month + 2) % 12) + 1, day];
}

function dayOf(year: number, month: number, day: number): number {
  const gregorian = epochDayOf(year, month, day);
  if (!(gregorian < FIRST_GREGORIAN_DAY)) return gregorian;
  const months = year * 12 + month - 3;
  const fromMarch = Math.floor(months / 12);
  const ofYear = Math.floor((153 * (months - fromMarch * 12) + 2) / 5) + day - 1;
  return JULIAN_YEAR_0 + Math.floor((1461 * fromMarch) / 4) + ofYear;
}
