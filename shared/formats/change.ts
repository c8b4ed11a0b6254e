import type { Format } from './format.js';
import { type Header, isTombstone, type LogRecord } from './records.js';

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
  /** Where it lies in the source's log, if it says. */
  readonly position?: string | undefined;
  /** Present if `complete` needs the row as it was under another primary key. */
  readonly move?: Move | undefined;
  /** For readers that take the whole message, and not the row: the message with this row in it. */
  readonly message?: ((row: unknown) => unknown) | undefined;
}

/** An update to a primary key, which arrives as a delete and an insert with the same position. */
export interface Move {
  /** The name of the old row. */
  readonly from: string;
  readonly position: string | undefined;
}

/** What a format adds if its records are changes to the rows of a database. */
export interface ChangeFormat {
  /** Null for a tombstone. Throws a `Refusal`. */
  read(record: LogRecord, keyFormat: Format | undefined): Change | null;
  /** Names the source's row that a record key stands for, in short text. Never throws. */
  nameOf(key: Buffer, keyFormat: Format | undefined): string;
  /** Whether the record is the delete of a `Move`. */
  movesOut(record: LogRecord): boolean;
  /** False if these lines of JSON, whose first record has this key, can only be whole rows. */
  mayLackValues(key: Buffer | null, lines: Buffer): boolean;
}

/** A record of change data. A source reads its change, and completes it from the row's earlier ones. */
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

  /** `framed` is the record with any schema ids of its headers where its formats read them. */
  constructor(
    record: LogRecord,
    private readonly framed: LogRecord,
    private readonly format: ChangeFormat,
    private readonly keyFormat: Format | undefined,
  ) {
    this.offset = record.offset;
    this.timestamp = record.timestamp;
    this.key = record.key;
    this.value = record.value;
    this.headers = record.headers;
  }

  /** The name of its row. Undefined if the record has no key. */
  get name(): string | undefined {
    if (this.key) this.knownName ??= this.format.nameOf(this.framed.key!, this.keyFormat);
    return this.knownName;
  }

  get movesOut(): boolean {
    return this.format.movesOut(this);
  }

  /** Reads the change as it was written. */
  read(): this {
    try {
      if (!isTombstone(this.framed)) this.change = this.format.read(this.framed, this.keyFormat);
    } catch (error) {
      this.failure = error;
    }
    return this;
  }

  /** Makes the change's rows whole, from what its row last was under this key or its old one. */
  complete(remembered: unknown, moved: unknown): void {
    const { change } = this;
    if (!change || (remembered === undefined && !change.complete)) return;
    // With no record key, what is remembered serves only for what the change leaves out.
    const previous = (this.key && remembered) ?? change.previous;
    try {
      const row =
        change.kind === 'delete' ? previous : change.complete?.(change.move ? moved : remembered);
      this.change = { ...change, row: row ?? change.row, previous, complete: undefined };
    } catch (error) {
      this.change = null;
      this.failure = error;
    }
  }
}

/** The completed change of a record that a source has taken. Null for any other record. */
export function changeOf(record: LogRecord | undefined): Change | null {
  if (!(record instanceof ChangeRecord)) return null;
  if (record.failure !== undefined) throw record.failure;
  return record.change;
}
