import { checkOptions } from '../options.js';
import { checkName, planError } from '../plan/names.js';
import type { Callback, Joiner, OperationOf, TableView } from '../plan/nodes.js';
import { DAY, type Duration, toMs } from '../time/duration.js';
import type { Draft, Scope } from './graph.js';
import type { RightSide } from './types.js';

export type MatchType = 'inner' | 'left' | undefined;

export interface LookupOptions<V, M, K, Row, R, T extends MatchType> {
  /** The key to look for. Null matches nothing. */
  readonly on: (value: V, meta: M) => K | null | undefined;
  readonly with: (value: V, row: RightSide<Row, T>) => R;
  /** Default: `'inner'`. `'left'` keeps a record with no match, and passes null as its row. */
  readonly type?: T | undefined;
  /** How long one call of a lookup function may take. Default: 30 s. */
  readonly timeout?: Duration | undefined;
}

export interface EnrichOptions<V, M, K, Row, R, T extends MatchType>
  extends Omit<LookupOptions<V, M, K, Row, R, T>, 'on' | 'timeout'> {
  /** The table key to look for. Default: the record's key. Null matches nothing. */
  readonly on?: ((value: V, meta: M) => K | null | undefined) | undefined;
  /** Holds each record for this much event time, so that rows which arrive after it are seen. */
  readonly grace?: Duration | undefined;
  /** Shuffles records by `on` first, so that each task caches one slice of a very large table. */
  readonly shuffle?: boolean | undefined;
  /** Names what `grace` and `shuffle` keep. Default: the table's name. */
  readonly name?: string | undefined;
}

type Erased = EnrichOptions<never, never, unknown, never, unknown, 'inner' | 'left'>;

const MATCHING = { with: 'function!', type: ['inner', 'left'] } as const;

function matching(options: Erased): Pick<OperationOf<'enrich'>, 'on' | 'with' | 'type'> {
  return {
    on: options.on as Callback | undefined,
    with: options.with as Joiner,
    type: options.type ?? 'inner',
  };
}

export function addEnrich(scope: Scope, input: Draft, table: TableView, given: object): Draft {
  const options = given as Erased;
  checkOptions(`enrich(${table.store})`, options, {
    on: 'function',
    ...MATCHING,
    grace: 'any',
    shuffle: 'any',
    name: 'any',
  });
  const name = options.name && checkName('enrich', options.name);
  const match = matching(options);
  let node = input;
  if (options.shuffle) {
    const stage = scope.claimStage(`by-${name ?? table.store}`);
    node = scope.shuffle([node], stage, table.store, match.on);
  }
  if (options.grace !== undefined) {
    const store = scope.stateName(table.store, 'grace', name);
    node = scope.add({ kind: 'hold', store, grace: toMs(options.grace, 'grace') }, node);
  }
  return scope.add({ kind: 'enrich', table, ...match }, node);
}

export function addLookup(scope: Scope, input: Draft, from: unknown, options: object): Draft {
  checkOptions('lookup', options, { on: 'function!', ...MATCHING, timeout: 'any' });
  const source = from as OperationOf<'lookup'>['source'];
  if (typeof source !== 'function' && typeof source?.idOf !== 'function') {
    throw planError(
      'BAD_OPTION',
      '"lookup" reads a cosmosContainer(…) or calls async (keys) => values. For a table, use "enrich".',
    );
  }
  const { timeout: given } = options as { timeout?: Duration };
  const timeout = given === undefined ? undefined : toMs(given, 'timeout');
  if (timeout !== undefined && (typeof source !== 'function' || timeout < 1 || timeout > DAY))
    throw planError('BAD_OPTION', '"timeout" is for a lookup function, and from 1 ms to a day.');
  return scope.add({ kind: 'lookup', source, timeout, ...matching(options as Erased) }, input);
}
