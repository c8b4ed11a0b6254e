import type { Mutations } from '../bundle.js';

/** Rules that steps keep, whatever their callbacks do. */
export const STEPS: Mutations = {
  'An enrichment catches its table up': {
    only: /enrich/,
    edits: [
      ['engine/input/tables.ts', 'await ready.get(name);', 'ready.get(name).catch(() => {});'],
    ],
  },
  'The highest left version wins a foreign-key join': {
    only: /foreign-key/,
    edits: [['operators/joins/foreign-key.ts', 'match[2] < cell.value[2]', 'false']],
  },
  'A throw leaves no trace in state': {
    only: /fold|timers/,
    edits: [
      [
        'operators/storage/cells.ts',
        'for (const cell of this.dirty.splice(0)) this.undo(cell);',
        '',
      ],
    ],
  },
  'A throw leaves no trace in a combiner': {
    only: /fold/,
    edits: [['operators/aggregation/combine.ts', 'if (part?.rows) {', 'if (false) {']],
  },
  'A delete passes a filter, whatever that says of the row now': {
    only: /filter that wavers/,
    edits: [
      [
        'operators/tables/views.ts',
        'next.isHidden = next.value === null;',
        'next.isHidden = next.value === null; next.isNew ||= next.isHidden;',
      ],
    ],
  },
  'Forget that a row was hidden once it is sent': {
    only: /wavers|filter and map/,
    edits: [
      ['operators/tables/hidden-rows.ts', 'if (row.isHidden || cell.value)', 'if (row.isHidden)'],
    ],
  },
  'A sum subtracts what it added': {
    only: /sum that wavers/,
    edits: [['plan/contributions.ts', 'if (!measures) return value;', 'return value;']],
  },
  'A row leaves the group that it joined': {
    only: /regroup \(/,
    edits: [
      [
        'operators/tables/regroup.ts',
        'const last = cell.value && withMeasures(cell.value);',
        'const last = cell.value && [encodeKey(keyOf(cell.value[1], row.meta())), ...cell.value.slice(1)];',
      ],
    ],
  },
  'Read stored rows by the current schema': {
    only: /(enrich|table join|foreign-key).*deploy/,
    edits: [['dsl/current-schemas.ts', 'const topic = topicOf(node);', 'const topic = undefined;']],
  },
  'A processor copies its initial state': {
    only: /timers/,
    edits: [
      [
        'dsl/grouped.ts',
        "cloneValue(typeof initial === 'function'",
        "(typeof initial === 'function'",
      ],
    ],
  },
  'A processor copies the state that it is given': {
    only: /timers/,
    edits: [['operators/streams/process.ts', 'detach(state)', 'state']],
  },
  'A fold copies the accumulator that it is given': {
    only: /fold/,
    edits: [
      ['dsl/aggregators/fold.ts', 'detach(add(accumulator, value))', 'add(accumulator, value)'],
    ],
  },
};
