import { HeadraceError } from '../../errors.js';
import { unshared } from '../../formats/detach.js';
import { encodeKey } from '../../formats/keys.js';
import type { LookupFunction, OperationOf, TableView } from '../../plan/nodes.js';
import {
  handleEach,
  NO_ROWS,
  type OpenTable,
  type Operator,
  type RowName,
  type StepContext,
  type TableRow,
  type WantedRow,
} from '../operator.js';
import { NO_TEXT_HEADERS, type Row } from '../row.js';
import { viewed } from '../tables/views.js';
import { DEFAULT_CALL_TIMEOUT } from './external-calls.js';
import { returned } from './stateless.js';

type Matching = OperationOf<'enrich' | 'lookup'>;

/** Lazy, so that a row which cannot be read fails the records that want it, and no others. */
interface Match {
  readonly value: unknown;
}

const NO_MATCH: Match = { value: null };
/** The value of a match that failed, in an attempt that will not be committed. */
const LEFT_OUT = Symbol();

/** What is looked for, once for all the rows that want it. */
class Wanted implements WantedRow, Match {
  find: () => unknown = () => null;
  private found: unknown;

  constructor(
    readonly key: unknown,
    readonly name: RowName,
    readonly id: string,
    readonly time: number,
  ) {}

  get value(): unknown {
    if (this.found === undefined) this.found = this.find() ?? null;
    return this.found;
  }
}

interface Source {
  readonly isByTime: boolean;
  atHand(name: RowName, time: number): Match | undefined;
  /** Sets the `find` of those that it has. */
  fetch(wanted: readonly Wanted[]): Promise<void>;
}

/** Names the keys that are not at hand, has them fetched together, and then joins each row. */
async function match(
  operation: Matching,
  context: StepContext,
  source: Source,
  rows: readonly Row[],
): Promise<Row[]> {
  const { on, type, kind } = operation;
  const distinct = new Map<string, Wanted>();
  const matchOf = (row: Row): Match => {
    const key = on ? (on(row.value, row.meta()) ?? null) : row.key;
    if (on && key === null) return NO_MATCH;
    const name = typeof key === 'number' ? key : on ? encodeKey(key) : row.requireId();
    const atHand = source.atHand(name, row.time);
    if (atHand) return atHand;
    const id = typeof name === 'number' ? encodeKey(name) : name;
    const label = source.isByTime ? id + row.time : id;
    if (!distinct.has(label)) distinct.set(label, new Wanted(key, name, id, row.time));
    return distinct.get(label)!;
  };

  const matches: Match[] = [];
  const keyed = handleEach(context, rows, (row, out) => {
    matches.push(matchOf(row));
    out.push(row);
  });
  if (distinct.size > 0) await source.fetch([...distinct.values()]);
  // A table's own rows are frozen, which spares a copy for each record.
  const areFrozen = operation.kind === 'enrich' && operation.table.steps.length === 0;
  let place = 0;
  return handleEach(context, keyed, (row, out) => {
    const other = matches[place++]!.value;
    if (other === LEFT_OUT || (other === null && type === 'inner')) return;
    const value = returned(operation.with(row.value, areFrozen ? other : unshared(other)), kind);
    if (value !== null) out.push(row.with(value));
  });
}

export function enrich(operation: OperationOf<'enrich'>, context: StepContext): Operator {
  const { table: view } = operation;
  const sourceOf = (table: OpenTable): Source => ({
    isByTime: view.history,
    atHand(name, time) {
      // A view's steps are worth running only once for all the rows of a key.
      const row = view.steps.length === 0 ? table.atHand(name) : undefined;
      return row && view.history && row.time > time ? undefined : row;
    },
    async fetch(wanted) {
      const rows = await (view.history ? table.asOf(wanted) : table.latest(wanted));
      wanted.forEach((each, place) => {
        each.find = () => seenThrough(view, each.key, rows[place]!);
      });
    },
  });
  return {
    process: async (rows) =>
      match(operation, context, sourceOf(await context.tables.open(view.store)), rows),
  };
}

function seenThrough({ steps }: TableView, key: unknown, { time, value }: TableRow): unknown {
  if (steps.length === 0) return value;
  const meta = { key, time, headers: NO_TEXT_HEADERS };
  return steps.reduce((current, step) => viewed(step, current, meta), unshared(value));
}

export function lookup(operation: OperationOf<'lookup'>, context: StepContext): Operator {
  const { source: target } = operation;
  if (typeof target === 'function') return lookupBy(target, operation, context);
  const source: Source = {
    isByTime: false,
    atHand: () => undefined,
    async fetch(wanted) {
      const found = await context.lookup(target, keysOf(wanted));
      wanted.forEach((each, place) => {
        const row = found[place];
        if (row !== undefined) each.find = () => target.parse(row);
      });
    },
  };
  return { process: (rows) => match(operation, context, source, rows) };
}

function lookupBy(
  find: LookupFunction,
  operation: OperationOf<'lookup'>,
  context: StepContext,
): Operator {
  const calls = context.externalCalls<Wanted>(operation, {
    code: 'LOOKUP_FAILED',
    name: 'A lookup function',
    timeout: operation.timeout ?? DEFAULT_CALL_TIMEOUT,
    idOf: ({ id }) => id,
    async call(wanted, signal) {
      const found = await find(keysOf(wanted), { signal });
      if (signal.aborted) return;
      if (!Array.isArray(found) || found.length !== wanted.length) throw misaligned(wanted.length);
      wanted.forEach((each, place) => {
        each.find = () => found[place];
      });
    },
  });
  const source: Source = {
    isByTime: false,
    atHand: () => undefined,
    async fetch(wanted) {
      await calls.run(wanted);
      for (const each of wanted) {
        const verdict = calls.verdictOn(each);
        if (!verdict) continue;
        each.find = () => {
          if (verdict === 'undecided') return LEFT_OUT;
          throw verdict;
        };
      }
    },
  };
  return {
    process: (rows) => match(operation, context, source, rows),
    finish(mark) {
      calls.finish();
      return { rows: NO_ROWS, mark };
    },
  };
}

function keysOf(wanted: readonly Wanted[]): unknown[] {
  return wanted.map(({ key }) => key);
}

function misaligned(count: number): HeadraceError {
  return new HeadraceError(
    'plan',
    'LOOKUP_MISALIGNED',
    `A lookup function was given ${count} keys, and must return an array of as many values, in the same order, with null where there is none.`,
  );
}
