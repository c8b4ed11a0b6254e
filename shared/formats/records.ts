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

type Field = string | Uint8Array | null;

const BATCH_BYTES = 512 * 1024;
const FIRST_CAPACITY = 128;
/** Zigzag doubles a number, and the result must stay exact. */
const MAX_TIME_DELTA = 2 ** 51;
/** Up to this length, copying ASCII in a loop beats a call into native code. */
const SHORT_TEXT = 24;
const NO_BYTES: Buffer = Buffer.alloc(0);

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

/** Encodes the records of one partition into batches of about 512 KB. */
export class BatchWriter {
  private batches: RecordBatch[] = [];
  private buffer = NO_BYTES;
  private position = 0;
  private count = 0;
  private baseTime = 0;
  private maxTime = 0;

  /** Text is written as UTF-8. `timestamp` is any safe integer. */
  add(key: Field, value: Field, timestamp: number, headers: readonly Header[] = NO_HEADERS): void {
    const keyLength = lengthOf(key);
    const valueLength = lengthOf(value);
    let length = 1 + fieldSize(keyLength) + fieldSize(valueLength) + varintSize(headers.length);
    for (let i = 0; i < headers.length; i++) {
      const header = headers[i]!;
      length += fieldSize(lengthOf(header[0])) + fieldSize(lengthOf(header[1]));
    }

    const isFull = this.position + length > BATCH_BYTES;
    const isFirstNegative = timestamp < 0 && this.baseTime >= 0;
    if (isFull || isFirstNegative || Math.abs(timestamp - this.baseTime) > MAX_TIME_DELTA)
      this.seal();
    if (this.count === 0) this.baseTime = this.maxTime = timestamp;
    else if (timestamp > this.maxTime) this.maxTime = timestamp;

    const timeDelta = timestamp - this.baseTime;
    length += varintSize(timeDelta) + varintSize(this.count);
    this.reserve(varintSize(length) + length);
    this.writeVarint(length);
    this.buffer[this.position++] = 0;
    this.writeVarint(timeDelta);
    this.writeVarint(this.count++);
    this.writeField(key, keyLength);
    this.writeField(value, valueLength);
    this.writeVarint(headers.length);
    for (let i = 0; i < headers.length; i++) {
      const header = headers[i]!;
      this.writeField(header[0], lengthOf(header[0]));
      this.writeField(header[1], lengthOf(header[1]));
    }
  }

  /** Hands over what was added, and leaves the writer empty. */
  finish(): RecordBatch[] {
    this.seal();
    const { batches } = this;
    this.batches = [];
    return batches;
  }

  private seal(): void {
    if (this.count === 0) return;
    const { count, baseTime, maxTime } = this;
    this.batches.push({ count, baseTime, maxTime, bytes: this.buffer.subarray(0, this.position) });
    this.buffer = NO_BYTES;
    this.position = 0;
    this.count = 0;
  }

  private reserve(bytes: number): void {
    const needed = this.position + bytes;
    if (needed <= this.buffer.length) return;
    const ample =
      this.batches.length > 0 ? BATCH_BYTES : Math.min(this.buffer.length * 4, BATCH_BYTES);
    const grown = Buffer.allocUnsafe(Math.max(needed, ample, FIRST_CAPACITY));
    if (this.position > 0) this.buffer.copy(grown, 0, 0, this.position);
    this.buffer = grown;
  }

  private writeVarint(value: number): void {
    const { buffer } = this;
    let rest = zigzag(value);
    while (rest > 0x7f) {
      buffer[this.position++] = (rest & 0x7f) | 0x80;
      rest = rest <= 0x7fffffff ? rest >> 7 : Math.floor(rest / 0x80);
    }
    buffer[this.position++] = rest;
  }

  private writeField(field: Field, length: number): void {
    this.writeVarint(length);
    if (field === null) return;
    const { buffer, position } = this;
    if (typeof field !== 'string') buffer.set(field, position);
    else if (length > SHORT_TEXT || length !== field.length) buffer.write(field, position);
    else for (let i = 0; i < length; i++) buffer[position + i] = field.charCodeAt(i);
    this.position += length;
  }
}

/**
 * Decodes a batch, or at most `limit` of its records from offset `from` on. Keys and values are
 * views of the batch's bytes.
 */
export function readBatch(
  batch: RecordBatch,
  baseOffset: number,
  from = baseOffset,
  limit = batch.count,
): LogRecord[] {
  const reader = new Reader(batch.bytes);
  const records: LogRecord[] = [];
  for (let i = 0; i < batch.count && records.length < limit; i++) {
    const end = reader.varint() + reader.position;
    reader.position++;
    const timestamp = batch.baseTime + reader.varint();
    const offset = baseOffset + reader.varint();
    if (offset < from) {
      reader.position = end;
      continue;
    }
    const keyLength = reader.passField();
    const keyEnd = reader.position;
    const valueLength = reader.passField();
    const valueEnd = reader.position;
    const headers = reader.headers();
    if (reader.position !== end) throw damaged();
    records.push(
      new StoredRecord(
        offset,
        timestamp,
        headers,
        batch.bytes,
        keyEnd,
        keyLength,
        valueEnd,
        valueLength,
      ),
    );
  }
  return records;
}

/** A record outlives many collections of garbage, and a view of its bytes weighs more than it does. */
class StoredRecord implements LogRecord {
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

function fieldOf(bytes: Buffer, end: number, length: number): Buffer | null {
  return length < 0 ? null : bytes.subarray(end - length, end);
}

class Reader {
  position = 0;

  constructor(private readonly bytes: Buffer) {}

  varint(): number {
    let byte = this.byte();
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let scale = 0x40; byte > 0x7f; scale *= 0x80) {
      byte = this.byte();
      magnitude += (byte & 0x7f) * scale;
    }
    return isNegative ? -magnitude - 1 : magnitude;
  }

  /** Returns its length, or -1 for null. */
  passField(): number {
    const length = this.varint();
    if (length > 0) this.position += length;
    return length;
  }

  field(): Buffer | null {
    const length = this.passField();
    return fieldOf(this.bytes, this.position, length);
  }

  headers(): readonly Header[] {
    const count = this.varint();
    if (count === 0) return NO_HEADERS;
    const headers: Header[] = [];
    for (let i = 0; i < count; i++) headers.push([this.field()?.toString() ?? '', this.field()]);
    if (this.position > this.bytes.length) throw damaged();
    return headers;
  }

  private byte(): number {
    if (this.position >= this.bytes.length) throw damaged();
    return this.bytes[this.position++]!;
  }
}

function damaged(): Error {
  return new RangeError('A record batch is damaged: a record does not have its stated length.');
}

/** In bytes; -1 for null, as on the wire. */
function lengthOf(field: Field): number {
  if (field === null) return -1;
  return typeof field === 'string' ? Buffer.byteLength(field) : field.length;
}

function fieldSize(length: number): number {
  return length < 0 ? 1 : varintSize(length) + length;
}

function zigzag(value: number): number {
  return value < 0 ? -2 * value - 1 : 2 * value;
}

function varintSize(value: number): number {
  const encoded = zigzag(value);
  if (encoded < 0x4000) return encoded < 0x80 ? 1 : 2;
  let size = 2;
  for (let bound = 0x4000; encoded >= bound; bound *= 0x80) size++;
  return size;
}
