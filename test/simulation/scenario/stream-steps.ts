import { BadRecord, cosmosContainer, max } from '../../../shared/index.js';
import { aggregation, WINDOWED } from './aggregations.js';
import type { Steps } from './draft.js';
import { GRACE } from './input.js';
import { type Event, expectSame, groupsOf, NO_CLOCK } from './oracle.js';

const HOUR = 3_600_000;
const POISON = 8;

const withN = (value, n: number) => ({ ...value, n });
const eachValue = (events: Event[], to) =>
  events.map((event) => ({ ...event, value: to(event.value, event) }));
const withoutClocks = (events: Event[]) => events.map((event) => ({ ...event, clock: NO_CLOCK }));
const keyOf = (value) => value.k;

/** Steps from a stream to a stream. One that does not fit what comes before it gives undefined. */
export const STREAM_STEPS: Steps = {
  'filter, peek, setHeaders and flatMap'(draft) {
    draft.hasTies = true;
    const copies = (value) =>
      [1, 2].slice(value.n % 2).map((copy) => ({ ...value, ref: `${value.ref}.${copy}` }));
    const isKept = (value) => value.n !== 1;
    return {
      build: (stream) =>
        stream
          .filter(isKept)
          .peek(() => {})
          .setHeaders((value) => ({ ref: value.ref }))
          .flatMap(copies),
      model: (events) =>
        events
          .filter(({ value }) => isKept(value))
          .flatMap((event) => copies(event.value).map((value) => ({ ...event, value }))),
    };
  },

  'a map that throws'(draft) {
    const isMended = draft.mend();
    const throws = (value, isNew: boolean) => value.n >= POISON && !(isMended && isNew);
    return {
      build: (stream, _, isNew) =>
        stream.map((value) => {
          if (throws(value, isNew)) throw new Error('Poison.');
          return value;
        }),
      model: (events, oracle) =>
        oracle.without(events, 'threw', ({ value }) => throws(value, true)),
    };
  },

  /** Whichever roll was committed, everything downstream must agree on it. */
  'a map that rolls dice'(draft) {
    // A replay runs the callbacks on a letter's path again, but leaves the other paths alone.
    if (draft.chores.replays) return undefined;
    draft.answersChange = true;
    const rolls = draft.output();
    return {
      build(stream) {
        const rolled = stream.map((value) => withN(value, draft.chance.between(0, 9)));
        rolled.to(rolls);
        return rolled;
      },
      model(events, oracle) {
        const rolled = oracle.results.topic(rolls.name).records.map(({ value }) => value);
        const refs = events.map(({ value }) => value.ref);
        expectSame(
          'The output topic',
          rolled.map(({ ref }) => ref),
          refs,
        );
        return eachValue(events, (value) =>
          withN(value, rolled.find(({ ref }) => ref === value.ref).n),
        );
      },
    };
  },

  'branch and merge': () => ({
    build(stream) {
      const { low, rest } = stream.branch({ low: (value) => value.n < 5 });
      return low.map((value) => withN(value, value.n + 1)).merge(rest);
    },
    model: (events) => eachValue(events, (value) => withN(value, value.n + (value.n < 5 ? 1 : 0))),
  }),

  'merge of two topics'(draft) {
    const other = draft.stream('b');
    draft.grace = Math.max(draft.grace, GRACE);
    return {
      build: (stream, p, isNew) => stream.merge(p.stream(other(isNew))),
      model: (events, oracle) => [...events, ...oracle.stream('b')],
    };
  },

  lookup({ chance, userService }) {
    const isFunction = chance.odds(0.6);
    const refuses = (key: string) => isFunction && key === 'k2';
    const ask = async (keys: string[]) => {
      if (userService.isDown) throw new Error('The service is down.');
      if (keys.some(refuses)) throw new BadRecord('No such key.');
      return keys.map((key) => (key === 'k0' ? null : {}));
    };
    const source = isFunction
      ? ask
      : cosmosContainer({ database: 'db', container: 'known', partitionKey: '/id' });
    return {
      build: (stream) => stream.lookup(source, { on: keyOf, with: (value) => value }),
      model: (events, oracle) =>
        oracle
          .without(events, 'invalid', ({ value }) => refuses(value.k))
          .filter(({ value }) => value.k !== 'k0'),
    };
  },

  enrich(draft) {
    const { chance, grace } = draft;
    const rates = draft.table('rates');
    // Which row is in force for a record dated ahead depends on when it is read.
    const kind = chance.pick(['table', 'aggregate', 'history'].slice(0, draft.wrongClock ? 2 : 3));
    const options = { shuffle: chance.odds(0.25), grace: chance.odds(0.25) ? grace : undefined };
    draft.describe(`from ${kind}, ${JSON.stringify(options)}`);
    draft.hasSourceIds &&= !options.shuffle;
    if (options.grace !== undefined) {
      draft.allowsLateRecords = false;
      draft.reorder();
    }
    // The latest row may be newer than the record, but never older than the one written before it.
    const joined = (value, rate) =>
      kind === 'history'
        ? withN(value, (rate?.n ?? 0) % 10)
        : withN(value, (rate?.n ?? 0) >= value.needs ? value.n : -1);
    const joinedIfActive = (value, rate) => joined(value, rate?.isActive ? rate : null);
    const tableOf = (p, isNew: boolean) =>
      kind === 'aggregate'
        ? p
            .stream(rates(isNew))
            .groupBy('by-rate')
            .aggregate('newest', { n: max((rate) => rate.n) })
        : p.table(rates(isNew), { history: kind === 'history' ? HOUR : undefined });
    return {
      build: (stream, p, isNew) =>
        stream.enrich(tableOf(p, isNew), {
          on: keyOf,
          with: isNew && kind !== 'aggregate' ? joinedIfActive : joined,
          type: 'left',
          ...options,
        }),
      model: (events, { inputs }) =>
        eachValue(
          options.grace === undefined ? events : withoutClocks(events),
          (value, { time }) => {
            if (kind !== 'history') return value;
            const isInForce = (row) =>
              row.topic === 'rates' && row.key === value.k && row.time <= time;
            return joined(value, inputs.findLast(isInForce)?.value);
          },
        ),
    };
  },

  deduplicate(draft) {
    if (!draft.isOrdered || !draft.hasOwnClocks) return undefined;
    const within = GRACE;
    Object.assign(draft, { isTimed: true, hasSourceIds: false });
    return {
      build: (stream) => stream.deduplicate('unique', { by: (value) => value.lane, within }),
      model: (events) =>
        groupsOf(events, ({ value }) => value.lane).flatMap((lane) => {
          const passed: number[] = [];
          return lane.filter(({ time, clock }) => {
            if (time < clock - within) return true;
            return passed.every((other) => Math.abs(other - time) > within) && passed.push(time);
          });
        }),
    };
  },

  'a chained topic'(draft) {
    const chained = draft.chained();
    // Its writers interleave in any order of time.
    draft.loseClocks();
    draft.hasSourceIds = false;
    return {
      build(stream, p) {
        stream.keyBy(keyOf).to(chained);
        return p.stream(chained);
      },
      model: withoutClocks,
    };
  },

  'stream join'(draft) {
    const { chance } = draft;
    const other = draft.stream('c');
    const type = chance.pick(['inner', 'left', 'outer']);
    const [before, after] = [chance.pick([0, 4_000]), chance.pick([2_000, 8_000])];
    const grace = Math.max(draft.grace, GRACE);
    draft.describe(type);
    draft.reorder();
    const paired = (left, right) => ({
      ...(left ?? right),
      ref: `${left?.ref ?? ''}+${right?.ref ?? ''}`,
      n: ((left?.n ?? 0) + (right?.n ?? 0)) % 10,
    });
    const result = (left?: Event, right?: Event) => ({
      value: paired(left?.value, right?.value),
      time: Math.max(left?.time ?? 0, right?.time ?? 0),
      clock: NO_CLOCK,
    });
    const match = (left: Event, right: Event) =>
      left.value.k === right.value.k &&
      right.time >= left.time - before &&
      right.time <= left.time + after;
    return {
      build: (stream, p, isNew) =>
        stream.keyBy(keyOf).join('pairs', p.stream(other(isNew)).keyBy(keyOf), {
          before,
          after,
          grace,
          type,
          with: paired,
        }),
      model(events, oracle) {
        const [lefts, rights] = [events, oracle.stream('c')].map((side) =>
          oracle.without(side, 'late', ({ time, clock }) => time < clock - grace),
        );
        const loneLefts = lefts.filter((left) => !rights.some((right) => match(left, right)));
        const loneRights = rights.filter((right) => !lefts.some((left) => match(left, right)));
        return [
          ...lefts.flatMap((left) =>
            rights.filter((right) => match(left, right)).map((right) => result(left, right)),
          ),
          ...(type === 'inner' ? [] : loneLefts.map((left) => result(left))),
          ...(type === 'outer' ? loneRights.map((right) => result(undefined, right)) : []),
        ];
      },
    };
  },

  'final results'(draft) {
    const { build, model } = aggregation(draft, WINDOWED, 'final');
    draft.reorder();
    const asValue = ({ n }, { key, window }) => ({
      ref: `${key}@${window.start}`,
      lane: key,
      k: key,
      n: n % 10,
      needs: 0,
    });
    return {
      build: (...given) =>
        build(...given)
          .toStream()
          .map(asValue),
      model: async (events, oracle) =>
        (await model(events, oracle)).map((group) => ({
          value: asValue(group.value, group),
          time: Math.max(...group.events.map(({ time }) => time)),
          clock: NO_CLOCK,
        })),
    };
  },
};
