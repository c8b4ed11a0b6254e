import { count, fold, sum } from '../../../shared/index.js';
import { aggregation, WINDOWED } from './aggregations.js';
import type { Draft, Step, Steps } from './draft.js';
import { KEYS } from './input.js';
import { expectSame, groupsOf, lastOfEach, type TableRow, total } from './oracle.js';
import { container, doris } from './stream-endings.js';
import { wavering } from './wavering.js';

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

/** A callback that names a key for each row. */
function keyOfRow(draft: Draft) {
  if (!draft.answersChange && draft.chance.odds(draft.chores.deploys ? 0.6 : 0.2))
    return wavering(draft, keyNamedBy, ({ n }) => keyNamedBy({ n: n + 1 }));
  return { callback: () => keyNamedBy, answerFor: ({ value }: TableRow) => keyNamedBy(value) };
}

function join(draft: Draft, types: string[], hasForeignKey = false): Step | undefined {
  if (draft.isWindowed) return undefined;
  const dimensions = draft.table('dimensions');
  const type = draft.chance.pick(types);
  const name = draft.name('joined');
  const joined = (left, right) => ({ n: 11 * (left?.n ?? 20) + (right?.n ?? 10) });
  const joinedIfActive = (left, right) => joined(left, right?.isActive ? right : null);
  draft.describe(type);
  const foreignKey = hasForeignKey ? keyOfRow(draft) : undefined;
  return {
    build: (table, p, isNew) =>
      table.join(name, p.table(dimensions(isNew)), {
        on: foreignKey?.callback(isNew),
        type,
        with: isNew ? joinedIfActive : joined,
      }),
    async model(lefts: TableRow[], oracle) {
      const rights = oracle.table('dimensions');
      const rows = lefts.flatMap((left) => {
        const { key, value } = left;
        const wanted = foreignKey?.answerFor(left, oracle) ?? key;
        const right = rights.find((row) => row.key === wanted);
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

  /** A deploy may add it, edit it or take it away. */
  'a filter that wavers'(draft) {
    if (draft.answersChange) return undefined;
    const comesOrGoes = draft.chance.odds(0.6);
    const test = wavering(
      draft,
      ({ n }) => comesOrGoes || n % 3 > 0,
      ({ n }) => n % 4 > 1,
    );
    return {
      build: (table, _, isNew) =>
        comesOrGoes && test.isUsual(isNew) ? table : table.filter(test.callback(isNew)),
      model: (rows: TableRow[], oracle) => rows.filter((row) => test.answerFor(row, oracle)),
    };
  },

  'a map that wavers'(draft) {
    if (draft.answersChange) return undefined;
    const number = wavering(
      draft,
      ({ n }) => n,
      ({ n }) => (n % 3 === 0 ? null : n + 1),
    );
    const valueFor = (n: number | null) => (n === null ? null : { n });
    return {
      build: (table, _, isNew) =>
        table.map((value, meta) => valueFor(number.callback(isNew)(value, meta))),
      model: (rows: TableRow[], oracle) =>
        rows
          .map((row) => ({ ...row, value: valueFor(number.answerFor(row, oracle)) }))
          .filter(({ value }) => value !== null),
    };
  },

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
    draft.holdsChanges = true;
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
    const group = keyOfRow(draft);
    draft.isWindowed = false;
    return {
      // Whether a group ever had a row depends on the cuts, so those left empty are hidden.
      build: (table, _, isNew) =>
        table
          .groupBy('regroup', group.callback(isNew))
          .aggregate('groups', aggregator, { emit })
          .filter(({ count, n }) => count !== 0 || n !== 0),
      model(rows: TableRow[], oracle) {
        const moved = rows.map((row) => ({ ...row, key: group.answerFor(row, oracle) }));
        return groupsOf(moved, ({ key }) => key).map((members) => ({
          key: members[0].key,
          value: { n: total(members) },
        }));
      },
    };
  },

  'a sum that wavers'(draft) {
    if (draft.answersChange || draft.isWindowed) return undefined;
    const { chance, chores } = draft;
    const extraOf = (isNew: boolean) => (chores.deploys ? Number(isNew) : chance.between(0, 1));
    const name = draft.name('shares');
    draft.answersChange = true;
    // A row adds 1,000 or 1,001. A group keeps no more of those ones than it has rows.
    return {
      build: (table, _, isNew) =>
        table
          .groupBy(`by-${name}`, keyNamedBy)
          .aggregate(
            name,
            sum(() => 1_000 + extraOf(isNew)),
          )
          .map((total) => {
            const rows = Math.floor(total / 1_000);
            return total === 0 ? null : { n: total > 0 && total % 1_000 <= rows ? rows : 99 };
          }),
      model: (rows: TableRow[]) =>
        groupsOf(rows, ({ value }) => keyNamedBy(value)).map((members) => ({
          key: keyNamedBy(members[0].value),
          value: { n: members.length },
        })),
    };
  },

  'table join': (draft) => join(draft, ['inner', 'left', 'outer']),

  'foreign-key join': (draft) => join(draft, ['inner', 'left'], true),
};

function mirrored(draft: Draft, name: string, target): Step {
  return {
    build: (table) => table.map(rowOf).into(target),
    // A rebuild deletes no row that it never wrote, such as one that its old epoch was about to.
    model: (rows, oracle) =>
      oracle.checkSink(
        name,
        rowsOf(rows),
        draft.answersChange || draft.holdsChanges || draft.chores.rebuilds === 'at once',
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
