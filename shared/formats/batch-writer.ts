import { type Field, type Header, lengthOf, NO_HEADERS, type RecordBatch } from './records.js';

const BATCH_BYTES = 512 * 1024;
const FIRST_CAPACITY = 128;
/** Zigzag doubles a number, and the result must stay exact. */
const MAX_TIME_DELTA = 2 ** 51;
/** Up to this length, copying ASCII in a loop beats a call into native code. */
const SHORT_TEXT = 24;
const NO_BYTES: Buffer = Buffer.alloc(0);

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
