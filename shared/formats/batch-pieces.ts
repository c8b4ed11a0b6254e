import { MAX_READ_BYTES, MAX_RECORD_BYTES } from '../limits.js';
import { damaged, RecordReader, readBatch } from './batch-reader.js';
import type { LogRecord, RecordBatch } from './records.js';

/** On a record that was too large to read whole: how many bytes it has. */
export const CUT_HEADER = 'headrace-cut';

/** Enough for any key that could be used, and a value that is past the limit. */
const CUT_BYTES = 3 * MAX_RECORD_BYTES;
const MAX_VARINT_BYTES = 5;

export type Chunks = Iterable<Buffer> | AsyncIterable<Buffer>;

/** Some of a batch's records. */
export interface Piece {
  readonly bytes: number;
  /** Past its last record. */
  readonly endOffset: number;
  read(from: number, limit: number): LogRecord[];
}

/** Cuts a batch's bytes, which come in chunks of any size, between records. */
export async function* piecesOf(
  batch: Omit<RecordBatch, 'bytes'>,
  baseOffset: number,
  chunks: Chunks,
): AsyncGenerator<Piece> {
  let left = batch.count;
  let pending: Buffer[] = [];
  let length = 0;
  /** The bytes that the next piece needs, and those of a cut record that are still to be dropped. */
  let [needed, surplus] = [1, 0];
  for await (const whole of chunks) {
    const chunk = whole.subarray(surplus);
    surplus -= whole.length - chunk.length;
    if (chunk.length === 0) continue;
    pending.push(chunk);
    length += chunk.length;
    while (length >= needed && left > 0) {
      const bytes = pending.length === 1 ? pending[0]! : Buffer.concat(pending);
      const { count, last, end, nextSize } = wholeRecordsIn(bytes, left);
      let used = end;
      if (count > 0) {
        const own = { ...batch, count, bytes: bytes.subarray(0, end) };
        const read: Piece['read'] = (from, limit) => readBatch(own, baseOffset, from, limit);
        yield { bytes: end, endOffset: baseOffset + startOf(bytes, last).offsetDelta + 1, read };
        left -= count;
      } else if (nextSize > MAX_READ_BYTES && length >= CUT_BYTES) {
        yield cutRecord(bytes, nextSize, batch.baseTime, baseOffset);
        left--;
        used = Math.min(nextSize, length);
        surplus = nextSize - used;
      }
      needed = used > 0 ? 1 : nextSize > MAX_READ_BYTES ? CUT_BYTES : nextSize;
      length -= used;
      pending = length > 0 ? [bytes.subarray(used)] : [];
    }
    if (left === 0) return;
  }
  throw damaged();
}

interface WholeRecords {
  readonly count: number;
  /** Where the last of them starts, and ends. */
  readonly last: number;
  readonly end: number;
  /** The least that the record after them takes. */
  readonly nextSize: number;
}

function wholeRecordsIn(bytes: Buffer, limit: number): WholeRecords {
  const reader = new RecordReader(bytes);
  let [count, last, end] = [0, 0, 0];
  // Every record is longer than the number that it starts with can be.
  for (; count < limit && end + MAX_VARINT_BYTES <= bytes.length; count++) {
    reader.position = end;
    const length = reader.varint();
    if (length <= 0) throw damaged();
    const next = reader.position + length;
    if (next > bytes.length) return { count, last, end, nextSize: next - end };
    last = end;
    end = next;
  }
  return { count, last, end, nextSize: MAX_VARINT_BYTES };
}

function startOf(
  bytes: Buffer,
  at: number,
): { timeDelta: number; offsetDelta: number; reader: RecordReader } {
  const reader = new RecordReader(bytes);
  reader.position = at;
  reader.varint();
  reader.position++;
  return { timeDelta: reader.varint(), offsetDelta: reader.varint(), reader };
}

/** Its value is still past the limit, so it is refused, and never taken for the whole record. */
function cutRecord(bytes: Buffer, size: number, baseTime: number, baseOffset: number): Piece {
  const { timeDelta, offsetDelta, reader } = startOf(bytes, 0);
  const keyAt = reader.position;
  const hasUsableKey = reader.varint() <= MAX_RECORD_BYTES;
  reader.position = keyAt;
  const key = hasUsableKey ? reader.field() : null;
  reader.varint();
  const record: LogRecord = {
    offset: baseOffset + offsetDelta,
    timestamp: baseTime + timeDelta,
    key,
    value: bytes.subarray(reader.position, reader.position + MAX_RECORD_BYTES + 1),
    headers: [[CUT_HEADER, Buffer.from(String(size))]],
  };
  const read: Piece['read'] = (from) => (record.offset >= from ? [record] : []);
  return { bytes: bytes.length, endOffset: record.offset + 1, read };
}
