import { isDeepStrictEqual } from 'node:util';
import type { Key } from '../formats/keys.js';
import { checkCallback, checkOptions } from '../options.js';
import { checkName, planError } from '../plan/names.js';
import type { Callback, Joiner, JoinType, OperationOf, TableView } from '../plan/nodes.js';
import type { SinkTarget } from '../plan/sink-target.js';
import type { Topic } from '../plan/topic.js';
import { type Duration, toMs } from '../time/duration.js';
import type { Windows } from '../time/windows.js';
import type { Draft, Scope } from './graph.js';
import { GroupedTable } from './grouped.js';
import { addTableSink, addTopicOutput } from './outputs.js';
import { Stream } from './stream.js';
import { addForeignJoin, joinResult } from './table-joins.js';
import type { FitsSink, FitsTopic, LeftSide, MetaOf, NeedsOn, RightSide } from './types.js';

export interface TableJoinOptions<V, M, OtherKey, O, R, T extends JoinType | undefined> {
  /** A foreign key: the other table's key, from this row. Default: the row's own key. */
  readonly on?: ((value: V, meta: M) => OtherKey | null | undefined) | undefined;
  readonly with: (left: LeftSide<V, T>, right: RightSide<O, T>) => R;
  /** Default: `'inner'`. A foreign-key join cannot be `'outer'`. */
  readonly type?: T | undefined;
}

export interface NamedState {
  /** Names the step's state. Default: the table's name, which only one such step can use. */
  readonly name?: string | undefined;
}

interface Origin {
  readonly name: string;
  readonly windows: Windows | undefined;
  /** Undefined once the rows no longer mirror a store. */
  readonly view: TableView | undefined;
}

/** A row of type `V` for each key `K`, and for each window too where `W` is true. */
export class Table<K, V, W extends boolean = false> {
  private constructor(
    private readonly scope: Scope,
    private readonly node: Draft,
    private readonly origin: Origin,
  ) {}

  /** @internal */
  static stored<K, V, W extends boolean>(
    scope: Scope,
    node: Draft,
    name: string,
    { windows, history = false }: { windows?: Windows | undefined; history?: boolean } = {},
  ): Table<K, V, W> {
    return new Table(scope, node, { name, windows, view: { store: name, history, steps: [] } });
  }

  /** @internal */
  static viewOf<K, V>(table: Table<K, V>): TableView {
    if (!(table instanceof Table)) {
      throw planError(
        'BAD_OPTION',
        '"enrich" takes a table. Use "join" for a stream, and "lookup" for a container.',
      );
    }
    const { name, windows, view } = table.origin;
    if (view && !windows) return view;
    const problem = windows ? 'has a row for each window' : 'is throttled';
    throw planError(
      'NOT_A_LOOKUP_TABLE',
      `"enrich" needs one stored row for each key, but "${name}" ${problem}. Use toStream().toTable(name) first.`,
    );
  }

  /** Keeps the rows that pass. A row that stops passing is deleted downstream. */
  filter<S extends V>(test: (value: V, meta: MetaOf<K, W>) => value is S): Table<K, S, W>;
  filter(test: (value: V, meta: MetaOf<K, W>) => unknown): Table<K, V, W>;
  filter(test: (value: V, meta: MetaOf<K, W>) => unknown): Table<K, V, W> {
    return this.viewed({ kind: 'tableFilter', test: checkCallback('filter', test as Callback) });
  }

  /** Replaces each row's value. Null deletes the row downstream. */
  map<const R>(to: (value: V, meta: MetaOf<K, W>) => R): Table<K, NonNullable<R>, W> {
    return this.viewed({ kind: 'tableMap', to: checkCallback('map', to as Callback) });
  }

  /** The table's updates as records. Deletes are skipped. */
  toStream(): Stream<K, V, W> {
    return new Stream(this.scope, this.scope.add({ kind: 'toStream' }, this.node));
  }

  /** One record for each key and window: the first update that passes, whatever the batch size. */
  once(test: (value: V, meta: MetaOf<K, W>) => unknown, options: NamedState = {}): Stream<K, V, W> {
    const state = this.stateFor('once', options);
    return new Stream(
      this.scope,
      this.scope.add(
        { kind: 'once', ...state, test: checkCallback('once', test as Callback) },
        this.node,
      ),
    );
  }

  /** Passes on each row's latest value, at most once in this much event time. */
  throttle(interval: Duration, options: NamedState = {}): Table<K, V, W> {
    const state = this.stateFor('throttle', options);
    const node = this.scope.add(
      { kind: 'throttle', ...state, interval: toMs(interval, 'throttle') },
      this.changesFor(state.store),
    );
    return new Table(this.scope, node, { ...this.origin, view: undefined });
  }

  /** Groups rows by a new key. A null from `keyOf` leaves the row out. */
  groupBy<N extends Key | null | undefined>(
    name: string,
    keyOf: (value: V, meta: MetaOf<K, W>) => N,
  ): GroupedTable<NonNullable<N>, V> {
    const { scope } = this;
    const stage = scope.claimStage(checkName('groupBy', name));
    checkCallback(`groupBy("${name}") on a table`, keyOf);
    const { windows } = this.origin;
    const node = scope.add(
      {
        kind: 'regroup',
        store: `${stage}:rows`,
        windows,
        keyOf: keyOf as Callback,
        feeds: new Map(),
      },
      this.node,
    );
    return new GroupedTable({ scope, node, stage });
  }

  /** Joins two tables by key, or by a foreign key. A change to either updates the result. */
  join<OtherKey, O, const R, T extends JoinType | undefined = 'inner'>(
    name: string,
    other: Table<OtherKey, O, W>,
    options: TableJoinOptions<V, MetaOf<K, W>, NoInfer<OtherKey>, O, R, T> & NeedsOn<K, OtherKey>,
  ): Table<K, NonNullable<R>, W> {
    const where = `join("${checkName('join', name)}")`;
    if (!(other instanceof Table)) {
      throw planError(
        'BAD_OPTION',
        `${where} joins a table to a table. To join a stream to it, call "enrich" on the stream.`,
      );
    }
    const on = options.on as Callback | undefined;
    const types = on ? ['inner', 'left'] : ['inner', 'left', 'outer'];
    checkOptions(where, options, { on: 'function', with: 'function!', type: types });
    const { scope } = this;
    const { windows } = this.origin;
    if (!isDeepStrictEqual(windows, other.origin.windows) || (on && windows)) {
      throw planError(
        'WINDOW_MISMATCH',
        `${where} cannot match the rows of "${this.origin.name}" and "${other.origin.name}". Windowed tables join by key, over the same windows.`,
      );
    }
    const result = joinResult(options.with as Joiner, options.type ?? 'inner');
    const sides = [this.changesFor(`${name}:left`), other.changesFor(`${name}:right`)] as const;
    const node = on
      ? addForeignJoin(scope, name, sides, on, result)
      : scope.add(
          { kind: 'tableJoin', store: name, windows, result },
          scope.shuffleSides(...sides, name),
        );
    return Table.stored(
      scope,
      scope.add({ kind: 'tableMap', to: result as Callback }, node),
      name,
      { windows },
    );
  }

  /** Writes updates to a topic, and deletes as tombstones. A windowed key is `{ key, start, end }`. */
  to<Out, TopicKey, In>(topic: Topic<Out, TopicKey, In> & FitsTopic<V, In>): void {
    const { scope, origin } = this;
    const changes = this.changesFor(`topic:${topic?.name}`);
    addTopicOutput(scope, changes, topic, origin.windows ? 'windowedTable' : 'table');
  }

  /** Keeps a Cosmos DB container or a Doris table equal to this one, deletes included. */
  into(sink: SinkTarget<V> & FitsSink<V>): void {
    addTableSink(this.scope, this.node, sink, this.origin);
  }

  /** The changes for a reader that must not hear of rows which it never had. */
  private changesFor(reader: string): Draft {
    const { scope, origin } = this;
    const name = `${origin.name}/hidden from ${reader}`;
    const operation = { kind: 'hiddenRows', name, windows: origin.windows } as const;
    const alike = scope.graph.share<Draft[]>(name, () => []);
    alike.push(scope.add(operation, this.node));
    // Their number is in the name, so that one cannot inherit what was hidden from another.
    alike.forEach((node, index) => {
      node.operation = { ...operation, name: `${name} ${index + 1} of ${alike.length}` };
    });
    return alike.at(-1)!;
  }

  private viewed<R>(step: OperationOf<'tableFilter' | 'tableMap'>): Table<K, R, W> {
    const { view } = this.origin;
    return new Table(this.scope, this.scope.add(step, this.node), {
      ...this.origin,
      view: view && { ...view, steps: [...view.steps, step] },
    });
  }

  private stateFor(
    step: string,
    options: NamedState,
  ): { store: string; windows: Windows | undefined } {
    checkOptions(step, options, { name: 'any' });
    const given = options.name && checkName(step, options.name);
    return {
      store: this.scope.stateName(this.origin.name, step, given),
      windows: this.origin.windows,
    };
  }
}
