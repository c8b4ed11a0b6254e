import type { Header } from '../formats/records.js';
import type { LookupTarget } from '../plan/sink-target.js';
import type { Store } from '../state/store.js';
import { type Footprint, ITEM_BYTES } from './footprint.js';
import { type Origin, type Place, Row } from './row.js';
import type { Callee, ExternalCalls } from './streams/external-calls.js';

export type Awaitable<T> = T | Promise<T>;

/** What a step lets go of when a batch ends. */
export interface Release {
  readonly rows: readonly Row[];
  /** How far event time has come for the steps after it: no later than anything it still holds. */
  readonly mark: number;
}

/** One step's logic. It lives for one attempt at one batch, and keeps what lasts in the context. */
export interface Operator {
  /**
   * Whether a large batch from a shuffle may come in several calls, sorted by key. Each key's rows
   * still come in order, and in one call.
   */
  readonly takesKeysApart?: boolean;
  /** Whether it may come in several calls, in the order in which it arrived. */
  readonly takesParts?: boolean;
  /** Behind a shuffle, the whole batch comes in one call unless it may be taken apart. A source passes it in parts. */
  process(rows: readonly Row[]): Awaitable<readonly Row[]>;
  /** Called once, after the last rows, with how far event time has come for this step. */
  finish?(mark: number): Awaitable<Release>;
}

/** A stored row of a table. */
export interface TableRow {
  readonly time: number;
  /** Null if it has been deleted. */
  readonly value: unknown;
}

/** A key in its stored form. A number stands for itself, which spares encoding it for each record. */
export type RowName = string | number;

export interface WantedRow {
  readonly name: RowName;
  readonly id: string;
  /** That of the record which wants it. */
  readonly time: number;
}

/** The committed rows of another stage's table. They are shared, and frozen. A missing one is null. */
export interface OpenTable {
  /** The latest row, if it is known without a read. */
  atHand(name: RowName): TableRow | undefined;
  latest(wanted: readonly WantedRow[]): Promise<TableRow[]>;
  asOf(wanted: readonly WantedRow[]): Promise<TableRow[]>;
}

export interface Tables {
  open(store: string): Promise<OpenTable>;
}

/** A key's id, or a partition's number. With neither, one task's lines stay together. */
export type Route = string | number | undefined;

/** What leaves a task. It is committed with the state, and delivered after. */
export interface Outputs {
  /** A line for the task that owns `route`. */
  send(stage: string, channel: string, route: Route, line: string): void;
  mark(stage: string, mark: number): void;
  publish(topic: string, record: Publication, time: number, headers: readonly Header[]): void;
  partitionFor(topic: string, key: Publication['key']): number;
  maxRecordBytes(topic: string): number;
  /** A pack of writes. A later write with the same identity supersedes an earlier one. */
  write(sink: string, pack: string): void;
  /** An id that no other row of this app has, and that a retry gives again or never commits. */
  nextId(): string;
}

export interface Publication {
  readonly key: string | Uint8Array | null;
  readonly value: string | Uint8Array | null;
}

/** What the steps of a batch share. */
export interface BatchContext {
  readonly home: Place;
  readonly store: Store;
  /** A few small values for each step, kept in the head. */
  readonly memos: Record<string, number | string>;
  /** The wall clock. */
  readonly now: number;
  /** The origin of rows that time releases, rather than a record. */
  readonly timeOrigin: Origin;
  /** Whether sinks should write what they have buffered. */
  readonly flush: boolean;
  /** Whether the topic has gained partitions, so that a key's earlier records may lie in another. */
  readonly isRepartitioned: boolean;
  /** Whether a store was there before grouped tables noted which aggregates each row is in. */
  predatesMeasures(store: string): boolean;
  /** The most entries that a step should release or expire in one commit. The rest is due. */
  readonly budget: number;
  /** A step reports here whatever it holds that the store and its rows do not show. */
  readonly footprint: Footprint;
  readonly outputs: Outputs;
  readonly tables: Tables;
  lookup(target: LookupTarget, keys: readonly unknown[]): Promise<unknown[]>;
  /** For a step that calls a user's function, which reaches outside. `step` is its operation. */
  externalCalls<T>(step: object, callee: Callee<T>): ExternalCalls<T>;
  /** Asks to be run by this wall-clock time, even with no input. */
  dueAt(time: number): void;
}

export interface StepContext extends BatchContext {
  /** The mark that this step last passed on. It is the clock of whatever the step releases. */
  readonly previousMark: number;
  /** Makes a dead letter of the row. `error` is a `Refusal`, or what the user's code threw. */
  refuse(row: Row, error: unknown): void;
}

export const NO_ROWS: readonly Row[] = Object.freeze([]);

/** An operator that handles rows one by one, and refuses those for which `handle` throws. */
export function eachRow(context: StepContext, handle: (row: Row, out: Row[]) => void): Operator {
  return { process: (rows) => handleEach(context, rows, handle) };
}

export function handleEach<T = Row>(
  context: StepContext,
  rows: readonly Row[],
  handle: (row: Row, out: T[]) => void,
): T[] {
  const { footprint } = context;
  const out: T[] = [];
  for (const row of rows) {
    const before = out.length;
    try {
      handle(row, out);
      for (let i = before; i < out.length; i++) {
        const made = out[i];
        if (made === row || !(made instanceof Row)) continue;
        footprint.hold(ITEM_BYTES + (made.value === row.value ? 0 : footprint.weigh(made.value)));
      }
    } catch (error) {
      out.length = before;
      context.refuse(row, error);
    }
  }
  return out;
}
