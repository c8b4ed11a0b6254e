import type { LogRecord } from '../formats/records.js';
import type { Meta } from './meta.js';

/** One row on its way to a sink. */
export interface SinkWrite {
  /** Equal for writes to the same document or row. Writes are shuffled, and superseded, by it. */
  readonly identity: string;
  /** JSON text on one line. For a delete, at least the fields that locate the row. */
  readonly body: string;
  readonly deleted: boolean;
}

/** A row as a sink's target sees it. */
export interface SinkInput extends Meta<unknown> {
  readonly value: unknown;
  /** Text made from a table's key and window, or a stream record's `headrace-id`. */
  readonly defaultId: string;
  readonly origin: {
    readonly topic: string;
    readonly partition: number;
    readonly offset: number;
    /** Present for a row that comes straight from a topic. */
    readonly record?: LogRecord | undefined;
  };
}

/** How a sink that reads a topic's changes itself takes their records. */
export interface ChangesReading {
  /** In place of the target's `toWrite`: a record may write nothing, or several rows. */
  readonly toWrites?: ((input: SinkInput) => readonly SinkWrite[]) | undefined;
  /** True if a JSON object with only these fields is written as it is. */
  readonly areRows?: ((fields: readonly string[]) => boolean) | undefined;
}

/** Rows wait in state until one of these is reached. */
export interface SinkBuffer {
  readonly records: number;
  readonly bytes: number;
  readonly ms: number;
}

/** Where a sink writes, as data that hosts connect to and that Bicep provisions. */
export type SinkAddress =
  | {
      readonly kind: 'cosmos';
      readonly database: string;
      readonly name: string;
      /** One path, or several for a hierarchical key. Undefined: ask the container. */
      readonly partitionKey: readonly string[] | undefined;
    }
  | { readonly kind: 'doris'; readonly database: string; readonly name: string };

/** The pure half of a sink: what `into` takes. `V` is the type of row that it accepts. */
export interface SinkTarget<V = never> {
  readonly address: SinkAddress;
  readonly buffer?: SinkBuffer | undefined;
  /** True if rows of one identity can come from several source partitions, and need a shuffle. */
  readonly hasOwnIds: boolean;
  /** True if only the sink can tell which writes are to one row, so none may supersede another. */
  readonly keepsEveryWrite?: boolean | undefined;
  /** A connector file's own connection and options. May hold secrets: never print it. */
  readonly connection?: unknown;
  /** Throws a `Refusal` for a row that the sink could never take. */
  toWrite(input: SinkInput): SinkWrite;
  /** The write that removes what `write` stored. */
  toDelete(write: SinkWrite): SinkWrite;
  /** Only carries the type. */
  readonly accepts?: (value: V) => void;
}

/** A container that `lookup` can read by id. `V` is the type of its documents. */
export interface LookupTarget<V = unknown> {
  readonly address: SinkAddress;
  readonly connection?: unknown;
  /** The id of the document that a key names. */
  idOf(key: unknown): string;
  /** Checks a document that was found. Throws a `Refusal` if it does not fit the schema. */
  parse(document: unknown): V;
}
