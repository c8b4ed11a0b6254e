import { readBatch } from '../../formats/batch-reader.js';
import { BatchWriter } from '../../formats/batch-writer.js';
import type { LogRecord, RecordBatch } from '../../formats/records.js';
import type { Append, ReadLimit } from '../log.js';

interface Cut {
  /** It names each partition once, since a log orders only the batches of one append. */
  readonly slice: Append[];
  readonly rest: Append[];
  /** How many records the slice has. */
  readonly count: number;
}

/** Takes records from the front, up to the limit. Only the first batch may exceed its bytes. */
export function firstSlice(records: readonly Append[], limit: ReadLimit): Cut {
  const slice: Append[] = [];
  let [count, bytes] = [0, 0];
  for (const [place, append] of records.entries()) {
    const left = [...append.batches];
    const taken: RecordBatch[] = [];
    while (left[0] && count < limit.records) {
      if (count > 0 && bytes + left[0].bytes.length > limit.bytes) break;
      const room = limit.records - count;
      if (left[0].count > room) left.splice(0, 1, ...splitAt(left[0], room));
      const batch = left.shift()!;
      taken.push(batch);
      count += batch.count;
      bytes += batch.bytes.length;
    }
    if (taken.length > 0) slice.push({ ...append, batches: taken });
    if (left.length > 0)
      return { slice, rest: [{ ...append, batches: left }, ...records.slice(place + 1)], count };
  }
  return { slice, rest: [], count };
}

export function splitAt(batch: RecordBatch, count: number): RecordBatch[] {
  const records = readBatch(batch, 0);
  return [records.slice(0, count), records.slice(count)].flatMap(batchesOf);
}

function batchesOf(records: readonly LogRecord[]): RecordBatch[] {
  const writer = new BatchWriter();
  for (const { key, value, timestamp, headers } of records)
    writer.add(key, value, timestamp, headers);
  return writer.finish();
}
