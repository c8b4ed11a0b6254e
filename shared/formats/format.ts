/** How a topic's records become values, and back. */
export interface Format {
  readonly name: string;
  /**
   * Fetches whatever `decode` needs for these keys and values, such as schemas. A rejection is an
   * outage, and the batch is retried.
   */
  prepareToDecode?(payloads: readonly (Buffer | null)[]): Promise<void>;
  /** The same for `encode`. */
  prepareToEncode?(topic: string): Promise<void>;
  /** Throws a `Refusal`. Returns a `Deleted` for a change that removes a row. */
  decode(bytes: Buffer): unknown;
  /** The same, from where the value lies in a batch, which spares making a view of it. */
  decodeInPlace?(batch: Buffer, start: number, end: number): unknown;
  /** For formats that write keys their own way. By default a key is text, or JSON. */
  decodeKey?(bytes: Buffer): unknown;
  /** Text is written as UTF-8. Throws a `Refusal`. */
  encode(value: unknown, topic: string): string | Uint8Array;
}

/** A delete that still carries its row, so that the schema and `key` can see it. */
export class Deleted {
  constructor(readonly row: unknown) {}
}
