import { count, fold, sum } from '../../../shared/index.js';
import { aggregation, WINDOWED } from './aggregations.js';
import type { Draft, Step, Steps } from './draft.js';
import { KEYS } from './input.js';
import { expectSame, groupsOf, lastOfEach, type TableRow, total } from './oracle.js';
import { container, doris } from './stream-endings.js';

const keyNamedBy = ({ n }) => KEYS[n % KEYS.length];
const rowOf = ({ n }, { key, window }) => ({ ref: `${key}@${window?.start}-${window?.end}`, n });
const rowsOf = (rows: TableRow[]) => rows.map((row) => rowOf(row.value, row));

/** From a stream to a table whose values have an `n`. */
export const TABLE_MAKERS: Steps = {
  aggregate(draft) {
    const kinds = ['none', 'none', 'none', ...WINDOWED];
    const step = aggregation(draft, kinds, draft.chance.pick(['latest', 'latest', 'each']));
    draft.isWindowed = step.isWindowed;
    return step;
  },

  toTable: (draft) =>
    draft.isOrdered
      ? {
          build: (stream) => stream.keyBy((value) => value.lane).toTable('latest'),
          async model(events, oracle) {
            const last = lastOfEach(events, ({ value }) => value.lane);
            const rows = last.map(({ value }) => ({ key: value.lane, value }));
            await oracle.checkStore('latest', rows);
            return rows;
          },
        }
      : undefined,
};

function join(draft: Draft, types: string[], on?): Step | undefined {
  if (draft.isWindowed) return undefined;
  const dimensions = draft.table('dimensions');
  const type = draft.chance.pick(types);
  const name = draft.name('joined');
  const joined = (left, right) => ({ n: 11 * (left?.n ?? 20) + (right?.n ?? 10) });
  draft.describe(type);
  return {
    build: (table, p, isNew) =>
      table.join(name, p.table(dimensions(isNew)), { on, type, with: joined }),
    async model(lefts: TableRow[], oracle) {
      const rights = oracle.table('dimensions');
      const rows = lefts.flatMap(({ key, value }) => {
        const right = rights.find((row) => row.key === (on ? on(value) : key));
        return right || type !== 'inner' ? { key, value: joined(value, right?.value) } : [];
      });
      for (const { key, value } of type === 'outer' ? rights : [])
        if (!lefts.some((left) => left.key === key)) rows.push({ key, value: joined(null, value) });
      await oracle.checkStore(name, rows);
      return rows;
    },
  };
}

export const TABLE_STEPS: Steps = {
  'filter and map': () => ({
    build: (table) => table.filter(({ n }) => n % 2 === 0).map(({ n }) => ({ n: n / 2 })),
    model: (rows: TableRow[]) =>
      rows
        .filter(({ value }) => value.n % 2 === 0)
        .map((row) => ({ ...row, value: { n: row.value.n / 2 } })),
  }),

  /** Until a replay, a row for which it threw counts as deleted. */
  'a map that is mended': (draft) =>
    draft.mends && !draft.isWindowed
      ? {
          build: (table, _, isNew) =>
            table.map((value) => {
              if (value.n % 3 === 0 && !isNew) throw new Error('Poison.');
              return value;
            }),
          model: (rows) => rows,
        }
      : undefined,

  throttle(draft) {
    draft.isTimed = true;
    return { build: (table) => table.throttle(4_000), model: (rows) => rows };
  },

  regroup(draft) {
    const change = (sign: number) => (before, value) => ({
      count: before.count + sign,
      n: before.n + sign * value.n,
    });
    const aggregator = draft.chance.pick([
      { count: count(), n: sum((value) => value.n) },
      fold({ initial: () => ({ count: 0, n: 0 }), add: change(1), subtract: change(-1) }),
    ]);
    const emit = draft.chance.pick(['latest', 'each']);
    draft.isWindowed = false;
    return {
      // Whether a group ever had a row depends on the cuts, so those left empty are hidden.
      build: (table) =>
        table
          .groupBy('regroup', keyNamedBy)
          .aggregate('groups', aggregator, { emit })
          .filter((group) => group.count !== 0 || group.n !== 0),
      model: (rows: TableRow[]) =>
        groupsOf(rows, ({ value }) => keyNamedBy(value)).map((group) => ({
          key: keyNamedBy(group[0].value),
          value: { n: total(group) },
        })),
    };
  },

  'table join': (draft) => join(draft, ['inner', 'left', 'outer']),

  'foreign-key join': (draft) => join(draft, ['inner', 'left'], keyNamedBy),
};

function mirrored(draft: Draft, name: string, target): Step {
  return {
    build: (table) => table.map(rowOf).into(target),
    // A rebuild deletes no row that it never wrote, such as one that its old epoch was about to.
    model: (rows, oracle) =>
      oracle.checkSink(
        name,
        rowsOf(rows),
        draft.answersChange || draft.chores.rebuilds === 'at once',
      ),
  };
}

export const TABLE_ENDINGS: Steps = {
  /** Compaction knows nothing of `headrace-id`, so even a repeat must not follow a newer value. */
  'mirrored to a topic'(draft) {
    const topic = draft.output();
    return {
      build: (table) => table.map(rowOf).to(topic),
      model(rows, oracle) {
        const last = lastOfEach(oracle.results.topic(topic.name).raw, ({ key }) => key);
        const values = last.flatMap(({ value }) => value ?? []);
        expectSame('The compacted output topic', values, rowsOf(rows));
      },
    };
  },

  'mirrored into Cosmos DB': (draft) => mirrored(draft, 'container', container()),

  'mirrored into Doris': (draft) => mirrored(draft, 'unique', doris(draft, 'unique')),
};
