import type { Format } from './format.js';

export type Header = readonly [name: string, value: Buffer | null];

export const NO_HEADERS: readonly Header[] = Object.freeze([]);

/**
 * A record as a log holds it. A null value is a tombstone; an empty one is not. The key and value
 * may be getters, which a spread leaves out: copy a record with `changed`.
 */
export interface LogRecord {
  readonly offset: number;
  readonly timestamp: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly Header[];
}

/**
 * Records in Kafka's wire format, so that they are encoded once and stored or sent as they are.
 * `bytes` is the records section of a v2 batch. Each record is, with numbers as zigzag varints:
 *
 *     length, attributes, time - baseTime, offset - baseOffset, key, value, header count, headers
 */
export interface RecordBatch {
  readonly count: number;
  /** From a `BatchWriter`, it is negative if any of the records' times is. */
  readonly baseTime: number;
  readonly maxTime: number;
  readonly bytes: Buffer;
}

export type Field = string | Uint8Array | null;

/** What a record counts against a size limit: its key, value and headers. */
export function recordBytes(key: Field, value: Field, headers: readonly Header[]): number {
  let bytes = Math.max(lengthOf(key), 0) + Math.max(lengthOf(value), 0);
  for (let i = 0; i < headers.length; i++) {
    const header = headers[i]!;
    bytes += lengthOf(header[0]) + (header[1]?.length ?? 0);
  }
  return bytes;
}

/** The same for a record that has been read. */
export function sizeOf(record: LogRecord): number {
  return record instanceof StoredRecord
    ? record.size
    : recordBytes(record.key, record.value, record.headers);
}

export function isTombstone(record: LogRecord): boolean {
  return record instanceof StoredRecord ? record.isTombstone : record.value === null;
}

type Decoder = Pick<Format, 'decode' | 'decodeInPlace'>;

/** For a record that is not a tombstone. */
export function decodeValueOf(record: LogRecord, format: Decoder): unknown {
  return record instanceof StoredRecord && format.decodeInPlace
    ? record.decodeInPlace(format)
    : format.decode(record.value!);
}

export function changed(record: LogRecord, changes: Partial<LogRecord> = {}): LogRecord {
  const { offset, timestamp, key, value, headers } = record;
  return { offset, timestamp, key, value, headers, ...changes };
}

/** A record outlives many collections of garbage, and a view of its bytes weighs more than it does. */
export class StoredRecord implements LogRecord {
  constructor(
    readonly offset: number,
    readonly timestamp: number,
    readonly headers: readonly Header[],
    private readonly bytes: Buffer,
    private readonly keyEnd: number,
    private readonly keyLength: number,
    private readonly valueEnd: number,
    private readonly valueLength: number,
  ) {}

  get key(): Buffer | null {
    return fieldOf(this.bytes, this.keyEnd, this.keyLength);
  }

  get value(): Buffer | null {
    return fieldOf(this.bytes, this.valueEnd, this.valueLength);
  }

  get isTombstone(): boolean {
    return this.valueLength < 0;
  }

  decodeInPlace(format: Decoder): unknown {
    return format.decodeInPlace!(this.bytes, this.valueEnd - this.valueLength, this.valueEnd);
  }

  get size(): number {
    const { keyLength, valueLength, headers } = this;
    return Math.max(keyLength, 0) + Math.max(valueLength, 0) + recordBytes(null, null, headers);
  }
}

export function fieldOf(bytes: Buffer, end: number, length: number): Buffer | null {
  return length < 0 ? null : bytes.subarray(end - length, end);
}

/** In bytes; -1 for null, as on the wire. */
export function lengthOf(field: Field): number {
  if (field === null) return -1;
  return typeof field === 'string' ? Buffer.byteLength(field) : field.length;
}
