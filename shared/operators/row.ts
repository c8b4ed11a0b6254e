import { Refusal } from '../errors.js';
import { textHeaders } from '../formats/headers.js';
import { decodeKey, encodeKey } from '../formats/keys.js';
import { type Header, type LogRecord, NO_HEADERS } from '../formats/records.js';
import { decodeValue } from '../formats/values.js';
import type { Meta } from '../plan/meta.js';
import type { Window } from '../time/windows.js';

export interface Place {
  readonly topic: string;
  readonly partition: number;
}

/** The record that a row came from. */
export interface Origin extends Place {
  readonly offset: number;
  /** Its place in the batch. Where paths meet again, rows are put back in this order. */
  readonly order: number;
  /** Present while the row can be made again from this record alone. */
  readonly record: LogRecord | undefined;
}

/** What a row means to an aggregation. Branches and joins number their sides instead. */
export const Tag = {
  value: 0,
  /** The value is an accumulator that a sender has combined. */
  partial: 1,
  retraction: 2,
  /** A retraction whose replacement follows, so it has no result of its own. */
  replaced: 3,
} as const;

/** A record of a stream, or a change to a table. A step changes only rows that it has just made. */
export class Row {
  /** The key in its stored form, once a step has needed it. */
  id: string | undefined = undefined;
  window: Window | undefined = undefined;
  headers: readonly Header[] = NO_HEADERS;
  /** For a table's change: that there was certainly no such row before it. */
  isNew = false;
  /** For a table's delete: that the row is still stored, and a callback has left it out. */
  isHidden = false;
  tag: number = Tag.value;
  /** Tells apart the rows that one record gave rise to, as in `.2.0`. */
  lineage = '';
  /** If its time is ahead, and so wrong: one that is likelier. */
  assumedTime: number | undefined = undefined;
  /** The text that its value was decoded from, if it has just come through a shuffle. */
  valueText: string | undefined = undefined;

  constructor(
    /** Undefined leaves it to be decoded from `id`, if any step asks. */
    private decodedKey: unknown,
    /** Null deletes a table's row. */
    public value: unknown,
    public time: number,
    /** The clock that it was read at, by which it is late or not. */
    public clock: number,
    public origin: Origin,
  ) {}

  get key(): unknown {
    if (this.decodedKey === undefined && this.id !== undefined)
      this.decodedKey = decodeKey(this.id);
    return this.decodedKey;
  }

  set key(key: unknown) {
    this.decodedKey = key;
  }

  /** The time for a key's state to keep, since a wrong one would stay with the key for good. */
  get trustedTime(): number {
    return this.assumedTime ?? this.time;
  }

  with(value: unknown): Row {
    const row = new Row(this.decodedKey, value, this.time, this.clock, this.origin);
    row.id = this.id;
    row.window = this.window;
    row.headers = this.headers;
    row.isNew = this.isNew;
    row.isHidden = this.isHidden;
    row.tag = this.tag;
    row.lineage = this.lineage;
    row.assumedTime = this.assumedTime;
    return row;
  }

  withKey(key: unknown): Row {
    const row = this.with(this.value);
    row.key = key;
    row.id = undefined;
    return row;
  }

  /** A result for the same key, which carries nothing else of this row. */
  result(value: unknown, time: number, clock: number, window?: Window): Row {
    const row = new Row(this.decodedKey, value, time, clock, this.origin);
    row.id = this.id;
    row.window = window;
    if (time === this.time) row.assumedTime = this.assumedTime;
    return row;
  }

  /** Undoes whatever the user's code did to the value, which it may have kept as state and changed. */
  restoreValue(): void {
    if (this.valueText !== undefined) this.value = decodeValue(this.valueText);
  }

  /** The stored form of the key. Throws a `Refusal` if there is none. */
  requireId(): string {
    if (this.id !== undefined) return this.id;
    if (this.key === null) {
      throw new Refusal(
        'invalid',
        'The record has no key, and this step needs one. Give the topic a "key" function, or use keyBy.',
      );
    }
    this.id = encodeKey(this.key);
    return this.id;
  }

  meta(): Meta<unknown> {
    const { key, time, window } = this;
    const headers = this.headers.length === 0 ? NO_TEXT_HEADERS : textHeaders(this.headers);
    return window ? { key, time, window, headers } : { key, time, headers };
  }
}

export const NO_TEXT_HEADERS: Meta<unknown>['headers'] = Object.freeze({});

/** Equal for the changes to one row of a table. */
export function rowIdentity(row: Row): string {
  const { window } = row;
  return window ? `${row.requireId()}${window.start} ${window.end}` : row.requireId();
}
