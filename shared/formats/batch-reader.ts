import {
  fieldOf,
  type Header,
  type LogRecord,
  NO_HEADERS,
  type RecordBatch,
  StoredRecord,
} from './records.js';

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
  const reader = new RecordReader(batch.bytes);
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

export class RecordReader {
  position = 0;

  constructor(private readonly bytes: Buffer) {}

  varint(): number {
    let byte = this.byte();
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    // Nearly all end by their second byte, which integer arithmetic can take.
    if (byte > 0x7f) {
      byte = this.byte();
      magnitude |= (byte & 0x7f) << 6;
    }
    for (let scale = 0x2000; byte > 0x7f; scale *= 0x80) {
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

export function damaged(): Error {
  return new RangeError('A record batch is damaged: a record does not have its stated length.');
}
