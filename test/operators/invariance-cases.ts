import * as h from 'headrace';
import { z } from 'zod';

export const GRACE = 120;

const Event = z.object({ k: z.string(), n: z.number() });
export const [left, right] = ['left', 'right'].map((name) => h.topic(name, Event));
/** Tables. The keys of `prices` come from its values. */
export const users = h.topic('users', Event);
export const prices = h.topic('prices', Event, { key: ({ k }) => k });

/** Change data, whose rows hand keys on to one another. */
export const seats = h.topic('seats', Event, { format: h.debezium(), key: ({ k }) => k });

export interface Case {
  /** What it returns is written to a topic. */
  build(p: h.Sources): unknown;
  /** Its answer depends on order, so each partition gets its records in time order. */
  needsOrder?: boolean;
  /** Only each row's last value is compared. */
  isTable?: boolean;
  /** It is written to a sink, and not to a topic. */
  isSink?: boolean;
}

const keyOf = ({ k }) => k;
const numberOf = ({ n }) => n;
const total = h.sum(numberOf);
const final = { emit: 'final' } as const;
const grouped = (p) => p.stream(left).groupBy('by-key', keyOf);
const pair = (a, b) => ({ k: (a ?? b).k, n: 1_000 * (a?.n ?? 0) + (b?.n ?? 0) });
const keyNamedBy = ({ n }) => 'abcde'[n % 5];

const stream = (build): Case => ({ build });
const inOrder = (subject: Case): Case => ({ ...subject, needsOrder: true });
const table = (build): Case => ({ build, isTable: true });

/** With no grace, a result that a step let go behind its own mark would be late here. */
const withRollup = (results) =>
  results.merge(
    results
      .groupBy('all', () => 'all')
      .window(h.tumbling({ size: 70, grace: 0 }))
      .aggregate('rollup', h.count(), final)
      .toStream(),
  );

const WINDOWS = {
  tumbling: h.tumbling({ size: 200, grace: GRACE }),
  hopping: h.hopping({ size: 200, every: 50, grace: GRACE }),
  calendar: h.calendar({ unit: 'day', zone: 'UTC', grace: GRACE }),
  sliding: h.sliding({ size: 90, grace: GRACE }),
  session: h.session({ gap: 90, grace: GRACE }),
};

const STATISTICS = {
  count: h.count(),
  total,
  mean: h.avg(numberOf),
  least: h.min(numberOf),
  most: h.max(numberOf),
  top: h.top(3, numberOf),
  distinct: h.countDistinct(numberOf),
};

/** Counts a key's records, and raises each silence twice. */
const watchdog = (records, grace?: number) =>
  records.groupBy('watched', keyOf).process('watchdog', {
    grace,
    initial: { seen: [], alarms: 0 },
    onRecord: ({ seen }, { n }, { time }) => ({
      state: { seen: [...seen, n], alarms: 0 },
      emit: [seen.length],
      wakeAt: time + 150,
    }),
    onTimer: ({ seen, alarms }, { time }) =>
      alarms === 0
        ? { state: { seen, alarms: 1 }, emit: [seen], wakeAt: time + 100 }
        : { state: null, emit: ['gone'] },
  });

/** Steps that put a further stage between the source and what depends on order. */
const DETOURS = {
  'a shuffled enrichment': (p) =>
    p
      .stream(left)
      .enrich(p.table(users), { on: keyNamedBy, with: pair, type: 'left', shuffle: true }),
  deduplicate: (p) => p.stream(left).deduplicate('unique', { by: keyNamedBy, within: 40 }),
  'a merge': (p) => p.stream(left).merge(p.stream(right)),
};

const each = <T>(things: Record<string, T>, make: (name: string, thing: T) => [string, Case]) =>
  Object.fromEntries(Object.entries(things).map(([name, thing]) => make(name, thing)));
const TYPES = { inner: 'inner', left: 'left', outer: 'outer' };

export const CASES: Record<string, Case> = {
  'steps without state': stream((p) => {
    const { even, rest } = p
      .stream(left)
      .filter(({ n }) => n % 7 > 0)
      .peek(() => {})
      .setHeaders(({ n }) => ({ n: String(n) }))
      .flatMap((event) => [event, { ...event, n: event.n + 1 }])
      .keyBy(keyOf)
      .branch({ even: ({ n }) => n % 2 === 0 });
    return even.map(numberOf).merge(rest).merge(p.stream(right));
  }),
  lookup: stream((p) =>
    p.stream(left).lookup(async (keys) => keys.map((k) => (k === 'a' ? null : { k, n: 1 })), {
      on: keyOf,
      with: pair,
    }),
  ),
  aggregate: table((p) => grouped(p).aggregate('totals', STATISTICS)),
  ...each(WINDOWS, (kind, windows) => [
    `${kind} windows`,
    table((p) => grouped(p).window(windows).aggregate('totals', STATISTICS)),
  ]),
  ...each(WINDOWS, (kind, windows) => [
    `final results of ${kind} windows`,
    stream((p) =>
      withRollup(grouped(p).window(windows).aggregate('totals', total, final).toStream()),
    ),
  ]),
  ...each(TYPES, (name, type) => [
    `${name} stream join`,
    stream((p) => {
      const options = { before: 20, after: 60, grace: GRACE, type, with: pair };
      return withRollup(
        p.stream(left).keyBy(keyOf).join('pairs', p.stream(right).keyBy(keyOf), options),
      );
    }),
  ]),
  ...each({ enrich: {}, 'enrich with a shuffle': { shuffle: true } }, (name, options) => [
    name,
    stream((p) => p.stream(left).enrich(p.table(users), { on: keyOf, with: pair, ...options })),
  ]),
  'enrich from history, with grace': stream((p) => {
    const options = { on: keyOf, with: pair, type: 'left', grace: GRACE };
    return withRollup(p.stream(left).enrich(p.table(users, { history: '7d' }), options));
  }),
  process: inOrder(stream((p) => watchdog(p.stream(left)))),
  'process with grace': stream((p) => withRollup(watchdog(p.stream(left), GRACE))),
  ...each(DETOURS, (name, detour) => [
    `process after ${name}`,
    inOrder(stream((p) => watchdog(detour(p)))),
  ]),
  deduplicate: inOrder(stream(DETOURS.deduplicate)),
  toTable: inOrder(table((p) => p.stream(left).keyBy(keyOf).toTable('latest'))),
  reduce: inOrder(
    table((p) =>
      grouped(p).aggregate(
        'chains',
        h.reduce((a, b) => ({ k: a.k, n: (7 * a.n + b.n) % 9_973 })),
      ),
    ),
  ),
  'each update, with a ttl': inOrder(
    stream((p) => grouped(p).aggregate('totals', total, { emit: 'each', ttl: 200 }).toStream()),
  ),
  once: inOrder(
    stream((p) =>
      grouped(p)
        .aggregate('totals', total)
        .once((sum) => sum > 2_000),
    ),
  ),
  'table filter and map': table((p) =>
    p
      .table(prices)
      .filter(({ n }) => n % 3 > 0)
      .map(numberOf),
  ),
  'a table that feeds once': inOrder(
    table((p) => {
      const totals = grouped(p).aggregate('totals', total);
      totals.once((sum) => sum > 2_000).to(h.topic('alerts', z.number()));
      return totals;
    }),
  ),
  'change data with a key of its own': table((p) => p.table(seats)),
  'a sink': {
    build: (p) =>
      grouped(p)
        .aggregate('totals', total)
        .map((n, { key }) => ({ k: key, n })),
    isSink: true,
  },
  throttle: table((p) => grouped(p).aggregate('totals', total).throttle(300)),
  regroup: table((p) =>
    p
      .table(users)
      .groupBy('by-parity', ({ n }) => n % 2)
      .aggregate('totals', total)
      .filter((sum) => sum > 0),
  ),
  ...each(TYPES, (name, type) => [
    `${name} table join`,
    table((p) => p.table(users).join('joined', p.table(prices), { type, with: pair })),
  ]),
  'foreign-key join': table((p) =>
    p.table(users).join('joined', p.table(prices), { on: keyNamedBy, type: 'left', with: pair }),
  ),
};
