import { cloneValue } from '../formats/values.js';
import { checkOptions } from '../options.js';
import type { Aggregator } from '../plan/aggregator.js';
import { type Contribution, overShares, shareOf } from '../plan/contributions.js';
import type { Meta } from '../plan/meta.js';
import { checkName, planError } from '../plan/names.js';
import type { Emit, OperationOf, ProcessResult } from '../plan/nodes.js';
import { type Duration, toMs } from '../time/duration.js';
import { isFixed, type Windows } from '../time/windows.js';
import { toAggregator } from './aggregators/index.js';
import type { Draft, Scope } from './graph.js';
import { Stream } from './stream.js';
import { Table } from './table.js';

const DEFAULT_RETAIN = '1d';

/** One aggregator, or an object of them. */
export type Aggregators<V, R> = Aggregator<V, R> | { [F in keyof R]: Aggregator<V, R[F]> };

export interface AggregateOptions {
  /** `'latest'` (the default): a key's newest result in each batch. `'each'`: every update. */
  readonly emit?: 'latest' | 'each' | undefined;
  /** Deletes a key's row once event time is this far past its newest record. */
  readonly ttl?: Duration | undefined;
}

export interface WindowedAggregateOptions {
  /** `'latest'` (the default), `'each'`, or `'final'`: once, when the window closes. */
  readonly emit?: Emit | undefined;
  /** How long a closed window can be queried, in event time. Default: a day. */
  readonly retain?: Duration | undefined;
}

export interface ProcessOptions<K, V, S, FromRecord, FromTimer> {
  /** The state of a key that has none. */
  readonly initial: (() => S) | S;
  readonly onRecord: (
    state: NoInfer<S>,
    value: V,
    meta: Meta<K>,
  ) => ProcessResult<NoInfer<S>, FromRecord>;
  /** Called when the key's `wakeAt` or `wakeIn` comes. */
  readonly onTimer?:
    | ((state: NoInfer<S>, meta: Meta<K>) => ProcessResult<NoInfer<S>, FromTimer>)
    | undefined;
  /** Deletes a key's state once event time is this far past its newest record. */
  readonly ttl?: Duration | undefined;
  /** Holds records for this much event time, to handle them strictly in time order. An older one is late. */
  readonly grace?: Duration | undefined;
}

interface Grouping {
  readonly scope: Scope;
  readonly node: Draft;
  readonly stage: string;
}

function addAggregate<K, R, W extends boolean>(
  { scope, node, stage }: Grouping,
  name: string,
  spec: unknown,
  options: WindowedAggregateOptions & Pick<AggregateOptions, 'ttl'>,
  windows?: Windows,
): Table<K, R, W> {
  const where = `aggregate("${checkName('aggregate', name)}")`;
  const refuse = (code: string, problem: string): never => {
    throw planError(code, `${where} ${problem}`);
  };
  if (!windows && options.emit === 'final') {
    refuse(
      'NO_WINDOW',
      "has no window to close, so it has no 'final' result. Call window(…) first.",
    );
  }
  checkOptions(where, options, {
    emit: ['latest', 'each', 'final'],
    [windows ? 'retain' : 'ttl']: 'any',
  });
  let aggregator = toAggregator(spec as Aggregator<unknown, unknown>);
  if (windows?.kind === 'session' && !aggregator.merge) {
    refuse('NEEDS_MERGE', 'is over sessions, which can grow together. Give each fold a "merge".');
  }
  if (node.operation.kind === 'regroup' && !aggregator.subtract) {
    refuse(
      'NEEDS_SUBTRACT',
      'is over a table, whose rows can change or go. Use count, sum, avg, or a fold with "subtract". To rank rows by the best score that each has had, group the table\'s toStream() and use top(n, scoreOf, { by }).',
    );
  }
  // Other windows depend on the records that are there, so only their owner can judge lateness.
  let input = isFixed(windows) ? scope.add({ kind: 'lateness', feeds: name, windows }, node) : node;
  if (node.operation.kind === 'regroup') {
    const feeds = new Map(node.operation.feeds).set(name, aggregator);
    node.operation = { ...node.operation, feeds };
    input = scope.add({ kind: 'map', to: (given) => shareOf(name, given as Contribution) }, node);
    aggregator = overShares(aggregator);
  }
  const aggregate = scope.add(
    {
      kind: 'aggregate',
      store: name,
      aggregator,
      windows,
      emit: options.emit ?? 'latest',
      everyUpdate: false,
      retain: toMs(options.retain ?? DEFAULT_RETAIN, 'retain'),
      ttl: options.ttl === undefined ? undefined : toMs(options.ttl, 'ttl'),
    },
    scope.shuffle([input], stage, name),
  );
  return Table.stored(scope, aggregate, name, { windows });
}

/** Records grouped by key. Everything built on one grouping shares its shuffle. */
export class Grouped<K, V> {
  /** @internal */
  constructor(private readonly grouping: Grouping) {}

  /** Groups by window too. */
  window(windows: Windows): Windowed<K, V> {
    if (typeof windows?.kind !== 'string') {
      throw planError(
        'BAD_OPTION',
        '"window" takes tumbling(…), hopping(…), sliding(…), session(…) or calendar(…).',
      );
    }
    return new Windowed(this.grouping, windows);
  }

  /** Folds each key's records into a table, which is stored and queried under `name`. */
  aggregate<R>(
    name: string,
    aggregator: Aggregators<V, R>,
    options: AggregateOptions = {},
  ): Table<K, R> {
    return addAggregate(this.grouping, name, aggregator, options);
  }

  /** Runs your own logic with state and timers for each key. The state is queried under `name`. */
  process<S, const FromRecord = never, const FromTimer = never>(
    name: string,
    options: ProcessOptions<K, V, S, FromRecord, FromTimer>,
  ): Stream<K, NonNullable<FromRecord | FromTimer>> {
    checkOptions(`process("${checkName('process', name)}")`, options, {
      initial: 'any!',
      onRecord: 'function!',
      onTimer: 'function',
      ttl: 'any',
      grace: 'any',
    });
    const { scope, node, stage } = this.grouping;
    const { initial, onRecord, onTimer, ttl, grace } = options;
    const operation = {
      kind: 'process',
      store: name,
      // `() => EMPTY` would otherwise share one state between all keys.
      initial: () => cloneValue(typeof initial === 'function' ? (initial as () => S)() : initial),
      onRecord,
      onTimer,
      ttl: ttl === undefined ? undefined : toMs(ttl, 'ttl'),
      grace: grace === undefined ? undefined : toMs(grace, 'grace'),
    } as OperationOf<'process'>;
    return new Stream(scope, scope.add(operation, scope.shuffle([node], stage, name)));
  }
}

/** Records grouped by key and window. */
export class Windowed<K, V> {
  /** @internal */
  constructor(
    private readonly grouping: Grouping,
    private readonly windows: Windows,
  ) {}

  /** Folds each window's records into a table, which is stored and queried under `name`. */
  aggregate<R>(
    name: string,
    aggregator: Aggregators<V, R>,
    options: WindowedAggregateOptions = {},
  ): Table<K, R, true> {
    return addAggregate(this.grouping, name, aggregator, options, this.windows);
  }
}

/** A table's rows grouped by a new key. A row that changes or goes is subtracted from its group. */
export class GroupedTable<K, V> {
  /** @internal */
  constructor(private readonly grouping: Grouping) {}

  /** Folds each group's rows into a table, which is stored and queried under `name`. */
  aggregate<R>(
    name: string,
    aggregator: Aggregators<V, R>,
    options: Pick<AggregateOptions, 'emit'> = {},
  ): Table<K, R> {
    checkOptions(`aggregate("${name}")`, options, { emit: 'any' });
    return addAggregate(this.grouping, name, aggregator, options);
  }
}
