import type { ChangeFormat } from './change.js';
import type { LogRecord } from './records.js';

export type Part = 'key' | 'value';

/** A value and its schema, as Kafka Connect's `JsonConverter` writes them. */
export interface ConnectMessage {
  /** The same object for all values that have it. */
  readonly schema: unknown;
  readonly payload: unknown;
  /** What `decodeDigits` gives for the payload. */
  readonly exact?: unknown;
}

/** The schemas that an app's formats declare, where its topics are in a data folder. */
export interface LocalSchemas {
  /** By an id that follows from the schema, and that a registry is not likely ever to give. */
  readonly byId: Map<number, object>;
  /** Whether records are written with a registry's ids all the same. */
  readonly isLive: boolean;
}

/** How a topic's records become values, and back. */
export interface Format {
  readonly name: string;
  /** Present for change data, which a source reads by this in place of `decode`. */
  readonly changes?: ChangeFormat | undefined;
  /** The format for one topic's values, or keys, if it matters whose they are. */
  forTopic?(topic: string, part?: Part): Format;
  /** For formats with a registry: moves schema ids from a record's headers to where it reads them. */
  withSchemaIds?(record: LogRecord): LogRecord;
  /**
   * Fetches whatever `decode` needs for these values or keys, such as schemas. A rejection is an
   * outage, and the batch is retried.
   */
  prepareToDecode?(payloads: readonly (Buffer | null)[], part?: Part): Promise<void>;
  /** For formats with a registry: adds the format's own schema to these, and registers it only if live. */
  useLocalSchemas?(local: LocalSchemas): void;
  /** The same as `prepareToDecode`, for `encode`. */
  prepareToEncode?(topic: string, part?: Part): Promise<void>;
  /** Throws a `Refusal`. Returns a `Deleted` for a change that removes a row. */
  decode(bytes: Buffer): unknown;
  /** The same, from where the value lies in a batch, which spares making a view of it. */
  decodeInPlace?(batch: Buffer, start: number, end: number): unknown;
  /** The same, with each decimal that a number would round as its text. Undefined if there is none. */
  decodeDigits?(bytes: Buffer): unknown;
  /** For formats whose schemas keep the names of Kafka Connect's types. */
  decodeConnect?(bytes: Buffer, part?: Part): ConnectMessage;
  /** For formats that write keys their own way. By default a key is text, or JSON. */
  decodeKey?(bytes: Buffer): unknown;
  /** Text is written as UTF-8. Throws a `Refusal`. */
  encode(value: unknown, topic: string): string | Uint8Array;
  /** Undefined leaves the key to be written as text, or JSON. */
  encodeKey?(key: unknown, topic: string): Uint8Array | undefined;
}

/** A delete that still carries its row. */
export class Deleted {
  constructor(readonly row: unknown) {}
}
