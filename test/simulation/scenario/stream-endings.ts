import { cosmosContainer, count, dorisTable } from '../../../shared/index.js';
import { REFUSED } from '../world/broker.js';
import { aggregation, FIXED } from './aggregations.js';
import type { Draft, Step, Steps } from './draft.js';
import { type Event, expectSame, groupsOf, lastOfEach, type Oracle } from './oracle.js';

const POISON = 7;
const TTL = 5_000;

const laneOf = (value) => value.lane;
const byLane = (events) => groupsOf(events, ({ value }) => value.lane);
const rowOf = ({ ref, n }) => ({ ref, n });
const nameOf = ({ key, window }) => `${key}@${window?.start}`;

export const container = (id?) =>
  cosmosContainer({ database: 'db', container: 'container', partitionKey: '/id', id });
export const doris = ({ chance }: Draft, table: string) =>
  dorisTable({ database: 'db', table, buffer: { records: chance.pick([1, 4, 50]), time: 2_000 } });

/** Writes `{ lane, … }` to a topic, and expects each once: in order within a lane, if `isOrdered`. */
export function toTopic(draft: Draft, isOrdered: boolean, build, expected): Step {
  const topic = draft.output();
  return {
    build: (...given) =>
      build(...given)
        .keyBy(laneOf)
        .to(topic),
    async model(events: Event[], oracle: Oracle) {
      const wanted = await expected(events, oracle);
      const hasTimes = wanted[0]?.time !== undefined;
      const [found, model] = [oracle.results.topic(topic.name).records, wanted].map((records) =>
        records.map(({ value, time }) => (hasTimes ? { value, time } : { value })),
      );
      expectSame('The output topic', found, model);
      if (isOrdered) expectSame('The order of the output', byLane(found), byLane(model));
    },
  };
}

/** A row for each record. The sink refuses some, and those must become dead letters. */
function appended(draft: Draft, name: string, target): Step {
  return {
    build: (stream) =>
      stream.map(({ ref, n }) => ({ ref, n: n === POISON ? 'seven' : n })).into(target),
    model(events: Event[], oracle: Oracle) {
      const sound = oracle.without(events, 'invalid', ({ value }) => value.n === POISON);
      const rows = sound.map(({ value }) => rowOf(value));
      // A duplicate-key table gets every row again.
      oracle.checkSink(
        name,
        rows,
        name === 'appended' || !draft.hasSourceIds || draft.answersChange,
      );
    },
  };
}

/** Ways for a stream to end other than as a table. */
export const STREAM_ENDINGS: Steps = {
  'to a topic': (draft) =>
    toTopic(
      draft,
      draft.isOrdered,
      (stream) => stream,
      (events) => events,
    ),

  'to a topic that refuses some'(draft) {
    const isRefused = ({ n }) => n >= POISON;
    return toTopic(
      draft,
      draft.isOrdered,
      (stream) => stream.map((value) => (isRefused(value) ? { ...value, note: REFUSED } : value)),
      (events, oracle) => oracle.without(events, 'invalid', ({ value }) => isRefused(value)),
    );
  },

  'into Cosmos DB': (draft) => appended(draft, 'container', container()),

  'into Doris': (draft) => appended(draft, 'appended', doris(draft, 'appended')),

  'into a Cosmos DB document for each lane': (draft) =>
    draft.isOrdered
      ? {
          build: (stream) => stream.into(container(laneOf)),
          model(events, oracle) {
            const last = lastOfEach(events, ({ value }) => value.lane);
            const rows = last.map(({ value }) => rowOf(value));
            oracle.checkSink('container', rows, draft.answersChange);
          },
        }
      : undefined,

  'each update'(draft) {
    const { build, model } = aggregation(draft, ['none', ...FIXED], 'each');
    const update = ({ count }, meta) => ({ lane: nameOf(meta), count });
    return toTopic(
      draft,
      true,
      (...given) =>
        build(...given)
          .toStream()
          .map(update),
      async (events, oracle) =>
        (await model(events, oracle)).flatMap((group) =>
          group.events.map((_, place) => ({ value: update({ count: place + 1 }, group) })),
        ),
    );
  },

  once(draft) {
    const { build, model } = aggregation(draft, ['none', ...FIXED], 'latest');
    const updates = draft.output();
    const alert = ({ count }, meta) => ({ lane: nameOf(meta), count });
    return toTopic(
      draft,
      false,
      (...given) => {
        const table = build(...given);
        table.to(updates);
        return table.once(({ count }) => count >= 2).map(alert);
      },
      async (events, oracle) =>
        (await model(events, oracle))
          .filter((group) => group.events.length >= 2)
          .map((group) => ({ value: alert({ count: 2 }, group) })),
    );
  },

  /** Holds records until a timer. When that fires may vary, but never ahead of a record on time. */
  'process with timers'(draft) {
    const isMended = draft.mend();
    // Results that wait for a quiet partition are handled as they come, after later records.
    const grace = draft.hasOwnClocks ? draft.grace : Number.POSITIVE_INFINITY;
    const isByWallClock = draft.chance.odds(0.3);
    Object.assign(draft, { isTimed: true, allowsLateRecords: false });
    // `onRecord` changes its state in place, and must never get to change this.
    const empty = { held: [], firedAt: 0 };
    const options = (isNew: boolean) => ({
      initial: () => empty,
      onRecord(state, value, { time }) {
        state.held.push(time + grace < state.firedAt ? { ...value, isOvertaken: true } : value);
        if (value.n === POISON && !(isMended && isNew)) throw new Error('Poison.');
        if (isByWallClock) return { state, wakeIn: 2_000 };
        return state.held.length > 1 ? { state } : { state, wakeAt: time + 6_000 };
      },
      onTimer: ({ held, firedAt }, { time }) => ({
        state: isByWallClock ? empty : { held: empty.held, firedAt: Math.max(firedAt, time) },
        emit: held,
      }),
    });
    return toTopic(
      draft,
      draft.isOrdered,
      (stream, _, isNew) =>
        stream.groupBy('by-key', (value) => value.k).process('waiting', options(isNew)),
      (events, oracle) =>
        oracle
          .without(events, 'threw', ({ value }) => value.n === POISON && !isMended)
          .map(({ value }) => ({ value })),
    );
  },

  ttl(draft) {
    if (!draft.isOrdered || !draft.hasOwnClocks) return undefined;
    Object.assign(draft, { isTimed: true, isBurst: true, needsClockFirst: true });
    return toTopic(
      draft,
      true,
      (stream) =>
        stream
          .groupBy('by-lane', laneOf)
          .aggregate('recent', count(), { ttl: TTL, emit: 'each' })
          .toStream()
          .map((count, { key }) => ({ lane: key, count })),
      async (events, oracle) => {
        const rows = new Map();
        const updates = events.map(({ value: { lane }, time: stated, clock }) => {
          const time = Math.min(stated, clock);
          const old = rows.get(lane);
          const row = old?.time > clock - TTL ? old : { value: 0, time };
          rows.set(lane, { key: lane, value: row.value + 1, time: Math.max(row.time, time) });
          return { value: { lane, count: row.value + 1 } };
        });
        const read = oracle.inputs.filter(
          ({ value, isAhead }) => value?.lane !== undefined && !isAhead,
        );
        const now = Math.max(...read.map(({ time }) => time));
        const live = [...rows.values()].filter(({ time }) => time > now - TTL);
        await oracle.checkStore('recent', live);
        return updates;
      },
    );
  },
};
