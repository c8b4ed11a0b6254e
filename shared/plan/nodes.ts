import type { FixedWindows, SessionWindows, Windows } from '../time/windows.js';
import type { Aggregator } from './aggregator.js';
import type { Meta } from './meta.js';
import type { ChangesReading, LookupTarget, SinkTarget } from './sink-target.js';
import type { Topic } from './topic.js';

/** A user's function, with its types erased: the builder has checked them. */
export type Callback<R = unknown> = (value: unknown, meta: Meta<unknown>) => R;
export type LookupFunction = (
  keys: unknown[],
  call: { signal: AbortSignal },
) => Promise<readonly unknown[]>;
export type Joiner = (left: unknown, right: unknown) => unknown;
export type JoinType = 'inner' | 'left' | 'outer';
export type Emit = 'latest' | 'each' | 'final';

/** Gives a value that was stored as its topic's schema now has it, or throws a `Refusal`. */
export type Reading = (stored: unknown) => unknown;

/** What a `process` handler returns. */
export interface ProcessResult<S, E> {
  /** The key's new state. Null deletes it. */
  readonly state: S | null;
  readonly emit?: readonly E[] | undefined;
  /** Calls `onTimer` once event time gets here. Replaces the key's earlier one; null cancels it. */
  readonly wakeAt?: number | null | undefined;
  /** The same after a duration of wall-clock time. */
  readonly wakeIn?: number | string | null | undefined;
}

/** A table as `enrich` reads it: a store, seen through filters and maps. */
export interface TableView {
  readonly store: string;
  readonly history: boolean;
  readonly steps: readonly OperationOf<'tableFilter' | 'tableMap'>[];
}

interface Stateful {
  /** Names the state, and so outlives any edit to the code around it. */
  readonly store: string;
}

/** A step whose state is kept for each row of a table, which may be windowed. */
interface PerRow extends Stateful {
  readonly windows: Windows | undefined;
}

/** Joins store and emit their sides. The user's `with` runs in a later step, where it can fail alone. */
export type Sides = readonly [left: unknown, right: unknown, ...bookkeeping: number[]];

interface Joined {
  readonly result: (sides: Sides) => unknown;
}

interface Matching {
  readonly on: Callback | undefined;
  readonly with: Joiner;
  readonly type: JoinType;
}

/** What a step does. Each kind has one operator. */
/** How the rows from a shuffle's senders are merged. By `clock`, each sender's own order is kept. */
export interface Order {
  readonly by: 'clock' | 'time';
  /** Rows wait until the watermark is this far past them, and not only for unread input. */
  readonly grace?: number;
}

export type Operation =
  // Into and out of a stage.
  | {
      readonly kind: 'source';
      readonly stage: string;
      readonly topic: Topic;
      /** Whether tombstones are kept, as deletes. */
      readonly changes: boolean;
      /** A consumer group whose offsets say where to start. */
      readonly takeOverFrom?: string | undefined;
    }
  | {
      readonly kind: 'send';
      readonly stage: string;
      readonly channel: string;
      readonly by?: Callback;
      /** The rows are records for this topic, and each of its partitions has one task. */
      readonly topic?: string;
    }
  | {
      readonly kind: 'receive';
      readonly stage: string;
      readonly channel: string;
      readonly order?: Order;
    }
  | {
      readonly kind: 'encode';
      readonly topic: Topic;
      readonly from: 'stream' | 'table' | 'windowedTable';
    }
  | { readonly kind: 'publish'; readonly topic: string }
  | {
      readonly kind: 'project';
      readonly sink: string;
      readonly target: SinkTarget;
      /** `changes` come straight from a topic: the target is given their null values to delete by. */
      readonly from:
        | { readonly kind: 'table' }
        | ({ readonly kind: 'changes' } & ChangesReading)
        /** `idPrefix` keeps apart the default ids of streams that share a sink. */
        | { readonly kind: 'stream'; readonly idPrefix: string };
    }
  | { readonly kind: 'sink'; readonly sink: string; readonly target: SinkTarget }
  // Stateless.
  | { readonly kind: 'filter'; readonly test: Callback }
  | { readonly kind: 'map'; readonly to: Callback }
  | { readonly kind: 'flatMap'; readonly to: Callback<Iterable<unknown>> }
  | { readonly kind: 'keyBy'; readonly keyOf: Callback }
  | { readonly kind: 'setHeaders'; readonly headersOf: Callback }
  | { readonly kind: 'peek'; readonly action: Callback }
  | { readonly kind: 'branch'; readonly tests: readonly Callback[] }
  | { readonly kind: 'arm'; readonly index: number }
  | { readonly kind: 'side'; readonly index: number }
  | { readonly kind: 'merge' }
  | { readonly kind: 'group'; readonly keyOf: Callback | undefined }
  | { readonly kind: 'tableFilter'; readonly test: Callback }
  | { readonly kind: 'tableMap'; readonly to: Callback }
  | { readonly kind: 'conform'; readonly read: Reading; readonly isTable: boolean }
  | { readonly kind: 'toStream' }
  | { readonly kind: 'latest' }
  | { readonly kind: 'lateness'; readonly feeds: string; readonly windows: FixedWindows }
  | {
      readonly kind: 'combine';
      readonly feeds: string;
      readonly aggregator: Aggregator<unknown, unknown>;
      readonly windows: FixedWindows | undefined;
    }
  | {
      readonly kind: 'combineSessions';
      readonly feeds: string;
      readonly aggregator: Aggregator<unknown, unknown>;
      readonly windows: SessionWindows;
    }
  | (Matching & { readonly kind: 'enrich'; readonly table: TableView })
  | (Matching & {
      readonly kind: 'lookup';
      readonly source: LookupTarget | LookupFunction;
      readonly timeout?: number | undefined;
    })
  // Stateful.
  | (Stateful & { readonly kind: 'recordKeys'; readonly topic: Topic })
  | (Stateful & {
      readonly kind: 'sourceRows';
      readonly table: string;
      readonly hasHistory: boolean;
    })
  | (Stateful & {
      readonly kind: 'table';
      readonly history: number | undefined;
      readonly read?: Reading;
    })
  | (PerRow & {
      readonly kind: 'aggregate';
      readonly aggregator: Aggregator<unknown, unknown>;
      readonly emit: Emit;
      /** With `latest`: also emit the updates that it supersedes, flagged, for a `once` to test. */
      readonly everyUpdate: boolean;
      readonly retain: number;
      readonly ttl: number | undefined;
    })
  | (PerRow & { readonly kind: 'once'; readonly test: Callback })
  | (PerRow & { readonly kind: 'throttle'; readonly interval: number })
  | (PerRow & {
      readonly kind: 'regroup';
      readonly keyOf: Callback;
      /** The aggregates that it feeds, by name. */
      readonly feeds: ReadonlyMap<string, Aggregator<unknown, unknown>>;
    })
  | {
      readonly kind: 'hiddenRows';
      /** A part of its table's store, so that it can come and go with no rebuild. */
      readonly name: string;
      readonly windows: Windows | undefined;
    }
  | (PerRow & { readonly kind: 'sinkRows'; readonly target: SinkTarget })
  | (Stateful & { readonly kind: 'sinkBuffer'; readonly target: SinkTarget })
  | (Stateful & { readonly kind: 'hold'; readonly grace: number })
  | (Stateful & { readonly kind: 'deduplicate'; readonly by: Callback; readonly within: number })
  | (Stateful & {
      readonly kind: 'process';
      readonly grace: number | undefined;
      readonly initial: () => unknown;
      readonly onRecord: (
        state: unknown,
        value: unknown,
        meta: Meta<unknown>,
      ) => ProcessResult<unknown, unknown>;
      readonly onTimer:
        | ((state: unknown, meta: Meta<unknown>) => ProcessResult<unknown, unknown>)
        | undefined;
      readonly ttl: number | undefined;
    })
  | (Stateful & {
      readonly kind: 'streamJoin';
      readonly before: number;
      readonly after: number;
      readonly grace: number;
      readonly type: JoinType;
    })
  | (PerRow & Joined & { readonly kind: 'tableJoin' })
  | (Stateful & { readonly kind: 'subscribe'; readonly on: Callback })
  | (Stateful & { readonly kind: 'foreignMatch' })
  | (Stateful & Joined & { readonly kind: 'foreignResult' });

export type OperationOf<Kind extends Operation['kind']> = Extract<Operation, { kind: Kind }>;

/** An operation in the app's graph. */
export interface Node {
  readonly operation: Operation;
  readonly inputs: readonly Node[];
  /** Undefined for the nodes that pipelines share. */
  readonly pipeline: string | undefined;
  /** Whether a record that fails here stops the task, instead of becoming a dead letter. */
  readonly stopsOnError: boolean;
  /** For a store: the topics whose values it keeps as their schemas made them. */
  readonly keeps?: readonly Topic[];
}
