import { reduce, sum } from '../../../shared/index.js';
import type { Draft, Step, Steps } from './draft.js';
import { GRACE, KEYS } from './input.js';
import { type Event, groupsOf, type Oracle, total } from './oracle.js';
import { container, toTopic } from './stream-endings.js';

/** Times are multiples of 500, so a timer never falls on a record's instant. */
const SILENCE = 4_250;
const REMINDER = 3_000;
const THRESHOLD = 10;

const keyOf = (value) => value.k;
const grouped = (stream) => stream.groupBy('in-order', keyOf);
/** Each key's events, oldest first. */
const timelines = (events: Event[]) =>
  groupsOf(
    events.toSorted((a, b) => a.time - b.time),
    ({ value }) => value.k,
  );

/** Says how many records each key has sent, and raises each silence and then reminds of it. */
function watchdog(draft: Draft, grace?: number): Step {
  draft.isTimed = true;
  const options = {
    grace,
    initial: () => ({ records: 0, alarms: 0 }),
    onRecord: ({ records }, _, { key, time }) => ({
      state: { records: records + 1, alarms: 0 },
      emit: [{ lane: key, records: records + 1 }],
      wakeAt: time + SILENCE,
    }),
    onTimer: ({ records, alarms }, { key, time }) => ({
      state: alarms === 0 ? { records, alarms: 1 } : null,
      emit: [{ lane: key, silentAfter: records }],
      wakeAt: alarms === 0 ? time + REMINDER : undefined,
    }),
  };
  const reportsOf = (timeline: Event[]) => {
    let records = 0;
    return timeline.flatMap(({ value: { k: lane }, time }, place) => {
      const next = timeline[place + 1]?.time ?? Number.POSITIVE_INFINITY;
      const alarms = [time + SILENCE, time + SILENCE + REMINDER].filter((at) => at < next);
      records++;
      const reports = [
        { value: { lane, records }, time },
        ...alarms.map((at) => ({ value: { lane, silentAfter: records }, time: at })),
      ];
      if (alarms.length === 2) records = 0;
      return reports;
    });
  };
  const isLate = ({ time, clock }: Event) => grace !== undefined && time < clock - grace;
  return toTopic(
    draft,
    true,
    (stream) => grouped(stream).process('watchdog', options),
    (events: Event[], oracle: Oracle) =>
      timelines(oracle.without(events, 'late', isLate)).flatMap(reportsOf),
  );
}

export const GRACE_ENDINGS: Steps = {
  'a watchdog with grace': (draft) => watchdog(draft, draft.grace),
};

function deduplicated(draft: Draft, name: string, by: (value) => string): Step {
  Object.assign(draft, { isTimed: true, hasSourceIds: false });
  return {
    build: (stream) => stream.deduplicate(name, { by, within: GRACE }),
    model(events: Event[]) {
      const passedAt = new Map<string, number>();
      return events
        .toSorted((a, b) => a.time - b.time)
        .filter(
          ({ value, time }) =>
            !(time - passedAt.get(by(value)) <= GRACE) && passedAt.set(by(value), time),
        );
    },
  };
}

/** Stages that a key's records pass through apart, on their way to a step that depends on order. */
export const DETOURS: Steps = {
  'deduplicate by number': (draft) => deduplicated(draft, 'numbers', ({ n }) => String(n)),

  'a detour to a table'(draft) {
    if (draft.topics.has('rates')) return undefined;
    const rates = draft.table('rates');
    const options = { on: ({ n }) => KEYS[n % 3], with: (value) => value, type: 'left' };
    draft.hasSourceIds = false;
    return {
      build: (stream, p, isNew) =>
        stream.enrich(p.table(rates(isNew)), { ...options, shuffle: true }),
      model: (events) => events,
    };
  },
};

/** Steps whose answers depend on the order of a key's records, which lie in several partitions. */
export const ORDERED_ENDINGS: Steps = {
  'deduplicate by key'(draft) {
    const { build, model } = deduplicated(draft, 'first', keyOf);
    return toTopic(draft, false, build, model);
  },

  'into a Cosmos DB document for each key': (draft) => ({
    build: (stream) => stream.into(container(keyOf)),
    model(events: Event[], oracle) {
      const rows = timelines(events).map((timeline) => timeline.at(-1).value);
      oracle.checkSink(
        'container',
        rows.map(({ ref, n }) => ({ ref, n })),
        draft.answersChange,
      );
    },
  }),

  'a watchdog': (draft) => watchdog(draft),

  'once past a threshold': (draft) =>
    toTopic(
      draft,
      true,
      (stream) =>
        grouped(stream)
          .aggregate(
            'so-far',
            sum((value) => value.n),
          )
          .once((n) => n >= THRESHOLD)
          .map((n, { key }) => ({ lane: key, n })),
      (events: Event[]) =>
        timelines(events).flatMap((timeline) =>
          timeline
            .map(({ value, time }, place) => ({
              value: { lane: value.k, n: total(timeline.slice(0, place + 1)) },
              time,
            }))
            .filter(({ value }) => value.n >= THRESHOLD)
            .slice(0, 1),
        ),
    ),
};

function lastOfKey(store: string, build, combine: (earlier, later) => unknown): Step {
  return {
    build,
    async model(events: Event[], oracle: Oracle) {
      const rows = timelines(events).map((timeline) => ({
        key: timeline[0].value.k,
        value: timeline.map(({ value }) => value).reduce(combine),
      }));
      await oracle.checkStore(store, rows);
      return rows;
    },
  };
}

export const ORDERED_TABLES: Steps = {
  'toTable by key': () =>
    lastOfKey(
      'newest-of-key',
      (stream) => stream.keyBy(keyOf).toTable('newest-of-key'),
      (_, later) => later,
    ),

  'toTable behind a chained topic'(draft) {
    const chained = draft.chained();
    // The last record is filtered out, so it moves no clock behind the topic.
    draft.mustFinish = true;
    return lastOfKey(
      'newest-of-key',
      (stream, p) => {
        stream.keyBy(keyOf).to(chained);
        return p.stream(chained).toTable('newest-of-key');
      },
      (_, later) => later,
    );
  },

  'reduce in order'() {
    const chain = (earlier, later) => ({ ...later, ref: `${earlier.ref} ${later.ref}` });
    return lastOfKey(
      'chains',
      (stream) => grouped(stream).aggregate('chains', reduce(chain)),
      chain,
    );
  },
};
