import type { Format } from './format.js';
import type { Header, LogRecord } from './records.js';

/** What one record of change data says about one row of its source. */
export interface Change {
  readonly kind: 'insert' | 'update' | 'delete';
  /** The row after the change. Of a delete: as much as it says of the row, maybe only its key. */
  readonly row: unknown;
  /** The whole row before the change, if that is known. */
  readonly previous?: unknown;
  /** When the source made the change, if it says. */
  readonly time?: number | undefined;
  /** True if its source always sends whole rows, before and after, so none need be remembered. */
  readonly isSelfContained?: boolean | undefined;
  /** Present if `row` lacks what did not change. Throws a `Refusal` if `previous` cannot supply it. */
  readonly complete?: ((previous: unknown) => unknown) | undefined;
  /** A change of primary key is a delete that `movesOut`, and an insert that names the old row. */
  readonly movesOut?: boolean | undefined;
  readonly movedFrom?: string | undefined;
  /** For readers that take the whole message, and not the row: the message with this row in it. */
  readonly message?: ((row: unknown) => unknown) | undefined;
}

/** What a format adds if its records are changes to the rows of a database. */
export interface ChangeFormat {
  /** Null for a tombstone. Throws a `Refusal`. */
  read(record: LogRecord, keyFormat: Format | undefined): Change | null;
  /** Names the source's row that a record key stands for, in short text. Never throws. */
  nameOf(key: Buffer, keyFormat: Format | undefined): string;
  /** False if these lines of JSON, whose first record has this key, can only be whole rows. */
  mayLackValues(key: Buffer | null, lines: Buffer): boolean;
}

/** A record whose change has been read, and completed from its row's earlier changes. */
export class ChangeRecord implements LogRecord {
  readonly offset: number;
  readonly timestamp: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly Header[];
  /** Null for a tombstone, and after a failure. */
  change: Change | null = null;
  /** Why the change could not be read or completed. */
  failure: unknown = undefined;
  private knownName: string | undefined = undefined;

  constructor(
    record: LogRecord,
    private readonly readName: () => string,
  ) {
    this.offset = record.offset;
    this.timestamp = record.timestamp;
    this.key = record.key;
    this.value = record.value;
    this.headers = record.headers;
  }

  fail(error: unknown): void {
    this.change = null;
    this.failure = error;
  }

  /** The name of its row. Undefined if the record has no key. */
  get name(): string | undefined {
    if (this.key) this.knownName ??= this.readName();
    return this.knownName;
  }
}

/** The completed change of a record that a source has taken. Null for any other record. */
export function changeOf(record: LogRecord | undefined): Change | null {
  if (!(record instanceof ChangeRecord)) return null;
  if (record.failure !== undefined) throw record.failure;
  return record.change;
}
