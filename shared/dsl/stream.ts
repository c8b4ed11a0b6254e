import type { Key } from '../formats/keys.js';
import { checkCallback, checkOptions } from '../options.js';
import { checkName, planError } from '../plan/names.js';
import type { Callback, Joiner, JoinType, Operation, Sides } from '../plan/nodes.js';
import type { LookupTarget, SinkTarget } from '../plan/sink-target.js';
import type { Topic } from '../plan/topic.js';
import { type Duration, toMs } from '../time/duration.js';
import {
  addEnrich,
  addLookup,
  type EnrichOptions,
  type LookupOptions,
  type MatchType,
} from './enrichment.js';
import type { Draft, Scope } from './graph.js';
import { Grouped } from './grouped.js';
import { addStreamSink, addTopicOutput } from './outputs.js';
import { Table } from './table.js';
import type { FitsSink, FitsTopic, LeftSide, MetaOf, NeedsOn, RightSide } from './types.js';

export type StreamJoinOptions<V, O, R, T extends JoinType | undefined> = {
  /** How far out of order a record may arrive and still be joined. */
  readonly grace: Duration;
  readonly with: (left: LeftSide<V, T>, right: RightSide<O, T>) => R;
  /** Default: `'inner'`. A record with no match is reported once, when no match can come. */
  readonly type?: T | undefined;
} & (
  | {
      /** How far apart in event time the two may be, either way. */
      readonly within: Duration;
      readonly before?: undefined;
      readonly after?: undefined;
    }
  | {
      readonly within?: undefined;
      /** How long before the left record the right one may be. */
      readonly before: Duration;
      /** How long after it. */
      readonly after: Duration;
    }
);

/** Records of type `V` under keys `K`. `W` is true where each carries a window. */
export class Stream<K, V, W extends boolean = false> {
  /** @internal */
  constructor(
    private readonly scope: Scope,
    private readonly node: Draft,
  ) {}

  /** Keeps the records that pass. A type guard narrows the stream. */
  filter<S extends V>(test: (value: V, meta: MetaOf<K, W>) => value is S): Stream<K, S, W>;
  filter(test: (value: V, meta: MetaOf<K, W>) => unknown): Stream<K, V, W>;
  filter(test: (value: V, meta: MetaOf<K, W>) => unknown): Stream<K, V, W> {
    return this.next({ kind: 'filter', test: checkCallback('filter', test as Callback) });
  }

  /** Replaces each value. Null leaves the record out. */
  map<const R>(to: (value: V, meta: MetaOf<K, W>) => R): Stream<K, NonNullable<R>, W> {
    return this.next({ kind: 'map', to: checkCallback('map', to as Callback) });
  }

  /** Replaces each value with any number of them. */
  flatMap<const R>(
    to: (value: V, meta: MetaOf<K, W>) => Iterable<R> & object,
  ): Stream<K, NonNullable<R>, W> {
    return this.next({
      kind: 'flatMap',
      to: checkCallback('flatMap', to as Callback<Iterable<unknown>>),
    });
  }

  /** Replaces each key. Nothing is shuffled until a step needs it. */
  keyBy<N extends Key | null | undefined>(
    keyOf: (value: V, meta: MetaOf<K, W>) => N,
  ): Stream<N, V, W> {
    return this.next({ kind: 'keyBy', keyOf: checkCallback('keyBy', keyOf as Callback) });
  }

  /** Sets the headers that `headersOf` names, and keeps the others. Null removes one. */
  setHeaders(
    headersOf: (
      value: V,
      meta: MetaOf<K, W>,
    ) => Readonly<Record<string, string | Uint8Array | null | undefined>>,
  ): Stream<K, V, W> {
    return this.next({
      kind: 'setHeaders',
      headersOf: checkCallback('setHeaders', headersOf as Callback),
    });
  }

  /** Looks at each record. A batch that is retried calls `action` again. */
  peek(action: (value: V, meta: MetaOf<K, W>) => void): Stream<K, V, W> {
    return this.next({ kind: 'peek', action: checkCallback('peek', action as Callback) });
  }

  /** The records of both streams. Those of one source partition stay in order. */
  merge<K2, V2, W2 extends boolean>(other: Stream<K2, V2, W2>): Stream<K | K2, V | V2, W | W2> {
    const { scope } = this;
    const sides = [this.node, other.node].map((node, index) =>
      scope.add({ kind: 'side', index }, node),
    );
    return new Stream(scope, scope.add({ kind: 'merge' }, ...sides));
  }

  /** Splits the stream. A record takes the first branch whose test it passes, or else `rest`. */
  branch<Name extends string>(
    tests: Record<Name, (value: V, meta: MetaOf<K, W>) => unknown>,
  ): Record<Name | 'rest', Stream<K, V, W>> {
    if ('rest' in tests) {
      throw planError(
        'BAD_NAME',
        'A branch cannot be named "rest": that one takes what no test does.',
      );
    }
    const checked = Object.entries(tests).map(([name, test]) =>
      checkCallback(`The branch "${name}"`, test as Callback),
    );
    const split = this.next({ kind: 'branch', tests: checked });
    const arms = [...Object.keys(tests), 'rest'].map((name, index) => [
      name,
      split.next({ kind: 'arm', index }),
    ]);
    return Object.fromEntries(arms);
  }

  /** Drops a record if one with the same `by` was passed on within that much event time of it. */
  deduplicate(
    name: string,
    options: {
      readonly by: (value: V, meta: MetaOf<K, W>) => Key | null | undefined;
      readonly within: Duration;
    },
  ): Stream<K, V, W> {
    checkOptions(`deduplicate("${checkName('deduplicate', name)}")`, options, {
      by: 'function!',
      within: 'any!',
    });
    const { scope } = this;
    const by = options.by as Callback;
    const received = scope.shuffle([this.node], scope.claimStage(name), name, by);
    const within = toMs(options.within, 'within');
    return new Stream(scope, scope.add({ kind: 'deduplicate', store: name, by, within }, received));
  }

  /** Groups records by their key, or by `keyOf`. A null from `keyOf` leaves the record out. */
  groupBy(name: string, keyOf?: undefined): Grouped<NonNullable<K>, V>;
  groupBy<N extends Key | null | undefined>(
    name: string,
    keyOf: (value: V, meta: MetaOf<K, W>) => N,
  ): Grouped<NonNullable<N>, V>;
  groupBy(name: string, keyOf?: (value: V, meta: MetaOf<K, W>) => unknown): Grouped<unknown, V> {
    const { scope } = this;
    const stage = scope.claimStage(checkName('groupBy', name));
    if (keyOf !== undefined) checkCallback(`groupBy("${name}")`, keyOf);
    const node = scope.add({ kind: 'group', keyOf: keyOf as Callback | undefined }, this.node);
    return new Grouped({ scope, node, stage });
  }

  /** The latest value of each key. */
  toTable(name: string): Table<NonNullable<K>, V> {
    const { scope } = this;
    const received = scope.shuffle([this.node], scope.claimStage(checkName('toTable', name)), name);
    return Table.stored(
      scope,
      scope.add({ kind: 'table', store: name, history: undefined }, received),
      name,
    );
  }

  /** Joins each record to a table's row. It sees every row that was written before the record. */
  enrich<TableKey, Row, const R, T extends MatchType = 'inner'>(
    table: Table<TableKey, Row>,
    options: EnrichOptions<V, MetaOf<K, W>, NoInfer<TableKey>, Row, R, T> & NeedsOn<K, TableKey>,
  ): Stream<K, NonNullable<R>, W> {
    return new Stream(this.scope, addEnrich(this.scope, this.node, Table.viewOf(table), options));
  }

  /** Joins each record to a container's document, or to what a function finds for a batch of keys. */
  lookup<LookupKey extends Key, Row, const R, T extends MatchType = 'inner'>(
    source:
      | LookupTarget<Row>
      | ((
          keys: LookupKey[],
          call: { signal: AbortSignal },
        ) => Promise<readonly (Row | null | undefined)[]>),
    options: LookupOptions<V, MetaOf<K, W>, LookupKey, Row, R, T>,
  ): Stream<K, NonNullable<R>, W> {
    return new Stream(this.scope, addLookup(this.scope, this.node, source, options));
  }

  /** Pairs records of two streams that have the same key and are close in event time. */
  join<O, const R, T extends JoinType | undefined = 'inner'>(
    name: string,
    other: Stream<NonNullable<K> | null | undefined, O, boolean>,
    options: StreamJoinOptions<V, O, R, T>,
  ): Stream<NonNullable<K>, NonNullable<R>> {
    const where = `join("${checkName('join', name)}")`;
    if (!(other instanceof Stream)) {
      throw planError(
        'BAD_OPTION',
        `${where} joins a stream to a stream. For a table, use "enrich".`,
      );
    }
    const bounds: Record<string, 'any!'> =
      options.before === undefined && options.after === undefined
        ? { within: 'any!' }
        : { before: 'any!', after: 'any!' };
    checkOptions(where, options, {
      ...bounds,
      grace: 'any!',
      with: 'function!',
      type: ['inner', 'left', 'outer'],
    });
    const operation: Operation = {
      kind: 'streamJoin',
      store: name,
      before: toMs(options.within ?? options.before, 'before' in bounds ? 'before' : 'within'),
      after: toMs(options.within ?? options.after, 'after'),
      grace: toMs(options.grace, 'grace'),
      type: options.type ?? 'inner',
    };
    const { scope } = this;
    const pairs = scope.add(operation, scope.shuffleSides(this.node, other.node, name));
    const join = options.with as Joiner;
    const to = ([left, right]: Sides): unknown => join(left, right);
    return new Stream(scope, scope.add({ kind: 'map', to: to as Callback }, pairs));
  }

  /** Writes to a topic. Each value is checked against its schema, and keeps its event time. */
  to<Out, TopicKey, In>(topic: Topic<Out, TopicKey, In> & FitsTopic<V, In>): void {
    addTopicOutput(this.scope, this.node, topic, 'stream');
  }

  /** Writes to a Cosmos DB container or a Doris table. */
  into(sink: SinkTarget<V> & FitsSink<V>): void {
    addStreamSink(this.scope, this.node, sink);
  }

  private next<NextKey, NextValue>(operation: Operation): Stream<NextKey, NextValue, W> {
    return new Stream(this.scope, this.scope.add(operation, this.node));
  }
}
