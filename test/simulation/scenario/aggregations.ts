import * as h from '../../../shared/index.js';
import type { Draft } from './draft.js';
import { type Event, groupsOf, type Oracle, total } from './oracle.js';

const SIZE = 6_000;
const DAY = 86_400_000;
const TOKYO = 9 * 3_600_000;
const POISON = 8;

/** The events that one key has in one window. */
export interface Group {
  key: string;
  window?: { start: number; end: number };
  events: Event[];
}

const n = (value) => value.n;
const byKey = (events: Event[]) => groupsOf(events, ({ value }) => value.k);
const totals = (events: Event[]) => ({ count: events.length, n: total(events) });

/** Changes its accumulator, and only then throws. Some accumulators are constants. */
function fragile(merges: boolean, isMended: boolean) {
  const empty = { count: 0, n: 0 };
  const firsts = Array.from({ length: POISON }, (_, n) => ({ count: 1, n }));
  return h.fold({
    initial: () => empty,
    add(sum, value) {
      if (sum.count === 0 && firsts[value.n]) return firsts[value.n];
      sum.count++;
      if (value.n === POISON && !isMended) throw new Error('Poison.');
      sum.n += value.n;
      return sum;
    },
    merge: merges ? (a, b) => ({ count: a.count + b.count, n: a.n + b.n }) : undefined,
  });
}

/** Each result has `count` and `n`. */
const AGGREGATORS = {
  totals: { make: () => ({ count: h.count(), n: h.sum(n) }), of: totals },
  'a fold that throws': { make: fragile, of: totals, throws: true },
  statistics: {
    make: () => ({
      count: h.count(),
      n: h.max(n),
      least: h.min(n),
      mean: h.avg(n),
      distinct: h.countDistinct(n),
      top: h.top(2, (value) => value.ref),
    }),
    of(events: Event[]) {
      const numbers = events.map(({ value }) => value.n);
      return {
        count: events.length,
        n: Math.max(...numbers),
        least: Math.min(...numbers),
        mean: total(events) / events.length,
        distinct: new Set(numbers).size,
        top: byRef(events).slice(0, 2),
      };
    },
  },
  reduce: {
    make: () => ({
      count: h.count(),
      n: h.sum(n),
      last: h.reduce((a, b) => (a.ref > b.ref ? a : b)),
    }),
    of: (events: Event[]) => ({ ...totals(events), last: byRef(events)[0] }),
  },
};

function byRef(events: Event[]) {
  return events.map(({ value }) => value).sort((a, b) => (a.ref > b.ref ? -1 : 1));
}

/** Windows that start at `offset` and each `every` after. An event counts in those still open to it. */
function fixed(windows, size: number, every: number, offset = 0) {
  const open = ({ time, clock }: Event) => {
    const last = Math.floor((time - offset) / every) * every + offset;
    return Array.from({ length: size / every }, (_, back) => last - back * every).filter(
      (start) => start + size + windows.grace > clock,
    );
  };
  return {
    windows,
    isLate: (event: Event) => open(event).length === 0,
    split: (events: Event[]) =>
      [...new Set(events.flatMap(open))].map((start) => ({
        window: { start, end: start + size },
        events: events.filter((event) => open(event).includes(start)),
      })),
  };
}

/** For each kind: the product's windows, and how the model splits one key's events. */
const WINDOWS = {
  none: () => ({ split: (events: Event[]) => [{ events }] }),
  tumbling: (grace) => fixed(h.tumbling({ size: SIZE, grace }), SIZE, SIZE),
  hopping: (grace) => fixed(h.hopping({ size: SIZE, every: SIZE / 3, grace }), SIZE, SIZE / 3),
  calendar: (grace) =>
    fixed(h.calendar({ unit: 'day', zone: 'Asia/Tokyo', grace }), DAY, DAY, -TOKYO),
  sliding: (grace) => ({
    windows: h.sliding({ size: SIZE, grace }),
    split: (events: Event[]) =>
      [...new Set(events.flatMap(({ time }) => [time - SIZE, time + 1]))]
        .map((start) => ({
          window: { start, end: start + SIZE },
          events: events.filter(({ time }) => time >= start && time <= start + SIZE),
        }))
        .filter((group) => group.events.length > 0),
  }),
  session: (grace) => ({
    windows: h.session({ gap: SIZE, grace }),
    split(events: Event[]) {
      const sessions = [];
      for (const event of events.toSorted((a, b) => a.time - b.time)) {
        if (!(event.time - sessions.at(-1)?.window.end <= SIZE))
          sessions.push({ window: { start: event.time }, events: [] });
        sessions.at(-1).window.end = event.time;
        sessions.at(-1).events.push(event);
      }
      return sessions;
    },
  }),
};

export const FIXED = ['tumbling', 'hopping', 'hopping', 'calendar'];
export const WINDOWED = [...FIXED, 'sliding', 'session'];

/** A random aggregation by key. Its model checks the store, and returns each group with its result. */
export function aggregation(draft: Draft, kinds: string[], emit: string) {
  const { chance } = draft;
  const kind = chance.pick(kinds);
  const name = draft.name(kind);
  const aggregatorName = chance.pick(Object.keys(AGGREGATORS));
  const { make, of, throws } = AGGREGATORS[aggregatorName];
  const isMended = throws && draft.mend();
  const { windows, split, isLate = () => false } = WINDOWS[kind](draft.grace);
  const merges = kind === 'session' || chance.odds(0.5);
  const expires = windows && chance.odds(0.3);
  draft.describe(`${kind} window, ${aggregatorName}, emit ${emit}`);
  draft.isTimed ||= windows !== undefined;
  draft.mustFinish ||= kind === 'calendar';
  // Which of their windows a late record still finds depends on what other partitions have sent.
  if (kind === 'sliding' || kind === 'session') draft.allowsLateRecords = false;
  return {
    isWindowed: windows !== undefined,
    build(stream, _, isNew: boolean) {
      const aggregator = make(merges, isMended && isNew);
      const grouped = stream.groupBy(`by-${name}`, (value) => value.k);
      const options = expires ? { emit, retain: 1_000 } : { emit };
      return (windows ? grouped.window(windows) : grouped).aggregate(name, aggregator, options);
    },
    async model(events: Event[], oracle: Oracle): Promise<(Group & { value })[]> {
      const onTime = oracle.without(events, 'late', isLate);
      // By the time of a replay, its windows may have closed.
      const reason = () =>
        windows && draft.chores.replays ? oracle.either('threw', 'late') : 'threw';
      const isPoison = ({ value }) => throws && !isMended && value.n === POISON;
      const sound = oracle.without(onTime, reason, isPoison);
      const groups = byKey(sound).flatMap((own) =>
        split(own).map((group) => ({ ...group, key: own[0].value.k, value: of(group.events) })),
      );
      if (!expires) await oracle.checkStore(name, groups);
      return groups;
    },
  };
}
