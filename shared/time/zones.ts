import { HeadraceError } from '../errors.js';
import { civilDateOf } from './civil.js';
import { DAY } from './duration.js';

/** A zone's offsets on one UTC day. No zone changes twice in a day. */
interface DayOffsets {
  readonly before: number;
  readonly changesAt: number;
  readonly after: number;
}

/**
 * How long after an event a live producer logs it. An event comes before its record, but for a
 * clock that is a little fast. A record that is logged later is a backfill, and tells nothing.
 */
const LIVE_LAG = { least: -5 * 60_000, most: 3 * 3_600_000 };
const MOST_CACHED_DAYS = 50_000;
const LAST_DATE = 8.64e15;
const OFFSET = /GMT(?:([+-])(\d\d):(\d\d)(?::(\d\d))?)?$/;

/** A time zone's rules. `Intl` takes microseconds to answer, so it is asked once for each day. */
export class Zone {
  readonly #format: Intl.DateTimeFormat;
  readonly #days = new Map<number, DayOffsets>();

  constructor(name: string) {
    this.#format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  }

  /** The local date at `time`, in days since 1970-01-01. */
  dayAt(time: number): number {
    return Math.floor((time + this.offsetAt(time)) / DAY);
  }

  /**
   * When the zone's clocks show `local`, which is given as if it were UTC. A reading that is
   * skipped is taken as if clocks had not yet changed. One that occurs twice is taken the first
   * time, unless it was logged soon after the second.
   */
  timeOf(local: number, loggedAt?: number): number {
    const early = local - this.offsetAt(local - DAY);
    const late = local - this.offsetAt(local + DAY);
    if (late === early || late + this.offsetAt(late) !== local) return early;
    if (early + this.offsetAt(early) !== local) return late;
    if (loggedAt === undefined) return early;
    return loggedAt - late >= LIVE_LAG.least && loggedAt - late <= LIVE_LAG.most ? late : early;
  }

  /** The first instant of a local date, which is not midnight where clocks skip midnight. */
  startOf(day: number): number {
    const time = this.timeOf(day * DAY);
    if (this.dayAt(time - 1) < day) return time;
    return firstWhere(time - DAY, time, (candidate) => this.dayAt(candidate) >= day);
  }

  /** How far the zone's clocks are ahead of UTC at `time`. */
  offsetAt(time: number): number {
    const day = Math.floor(time / DAY);
    const offsets = this.#days.get(day) ?? this.#learn(day);
    return time < offsets.changesAt ? offsets.before : offsets.after;
  }

  #learn(day: number): DayOffsets {
    const start = day * DAY;
    const before = this.#ask(start);
    const after = this.#ask(start + DAY);
    const changesAt =
      before === after
        ? start
        : firstWhere(start, start + DAY, (time) => this.#ask(time) !== before);
    const offsets = { before, changesAt, after };
    if (this.#days.size === MOST_CACHED_DAYS) this.#days.clear();
    this.#days.set(day, offsets);
    return offsets;
  }

  #ask(time: number): number {
    const text = this.#format.format(Math.max(-LAST_DATE, Math.min(time, LAST_DATE)));
    const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text)!;
    const ms = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
    return sign === '-' ? -ms : ms;
  }
}

/** The first time in (`low`, `high`] that passes a test which, once passed, stays passed. */
function firstWhere(low: number, high: number, test: (time: number) => boolean): number {
  let first = high;
  for (let step = 2 ** Math.floor(Math.log2(high - low)); step >= 1; step /= 2) {
    if (first - step > low && test(first - step)) first -= step;
  }
  return first;
}

const zones = new Map<string, Zone>();

export function zoneNamed(name: string): Zone {
  let zone = zones.get(name);
  if (zone) return zone;
  try {
    // Given no name at all, Intl would use the host's zone.
    zone = new Zone(String(name));
  } catch {
    throw new HeadraceError(
      'plan',
      'BAD_ZONE',
      `zone must name a time zone, such as 'Europe/Berlin' or 'UTC', not '${name}'.`,
    );
  }
  zones.set(name, zone);
  return zone;
}

let lastDate = { day: 0, text: '1970-01-01' };

/** The date in `zone` at `time`, as `YYYY-MM-DD`. */
export function localDate(time: number, zone: string): string {
  if (!Number.isFinite(time)) {
    throw new HeadraceError('plan', 'BAD_TIME', 'localDate takes a time in epoch milliseconds.');
  }
  const day = zoneNamed(zone).dayAt(time);
  if (day !== lastDate.day) {
    const date = civilDateOf(day);
    lastDate = { day, text: `${pad(date.year, 4)}-${pad(date.month, 2)}-${pad(date.day, 2)}` };
  }
  return lastDate.text;
}

function pad(value: number, width: number): string {
  return (value < 0 ? '-' : '') + String(Math.abs(value)).padStart(width, '0');
}
