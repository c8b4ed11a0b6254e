import { readBatch } from '../../formats/batch-reader.js';
import { BatchWriter } from '../../formats/batch-writer.js';
import type { LogRecord, RecordBatch } from '../../formats/records.js';
import type { Append, ReadLimit } from '../log.js';

/**
 * One throughput unit of Event Hubs takes 1,000 records or a megabyte a second, from all writers.
 * With slices of a tenth of that, the 32 tasks of a hub are all served in about three seconds.
 */
const LEAST_RECORDS = 100;
const BYTES_PER_RECORD = 1024;
const MOST_BYTES = 512 * 1024;
/** A slice that takes less than this share of a lease may grow. Its request is sure of a quarter. */
const QUICK = 0.025;
const SHRINKAGE = 4;

/** Sizes slices so that none outlasts its lease. They grow while the log is quick, and shrink when it is slow. */
export class SliceSizer {
  private records = LEAST_RECORDS;
  private measuredAt = 0;

  constructor(private readonly leaseMs: number) {}

  /** It starts small again after a quiet time, since all tasks may wake at once. */
  limitAt(now: number): ReadLimit {
    if (now - this.measuredAt > this.leaseMs) this.records = LEAST_RECORDS;
    return { records: this.records, bytes: Math.min(this.records * BYTES_PER_RECORD, MOST_BYTES) };
  }

  sent(size: ReadLimit, began: number, now: number): void {
    const load = Math.max(size.records, Math.ceil(size.bytes / BYTES_PER_RECORD));
    const slowness = (now - began) / (this.leaseMs * QUICK);
    // A trickle says nothing of what the log can take, so it does not keep a large size alive.
    if (SHRINKAGE * load >= this.records) this.measuredAt = now;
    if (slowness < 1) this.records = Math.max(this.records, 2 * load);
    else if (slowness > SHRINKAGE)
      this.records = Math.max(Math.ceil(this.records / SHRINKAGE), LEAST_RECORDS);
  }
}

interface Cut {
  /** It names each partition once, since a log orders only the batches of one append. */
  readonly slice: Append[];
  readonly rest: Append[];
  readonly size: ReadLimit;
}

/** Takes records from the front, up to the limit. Bytes go by each batch's average record. */
export function firstSlice(records: readonly Append[], limit: ReadLimit): Cut {
  const slice: Append[] = [];
  let [count, bytes] = [0, 0];
  for (const [place, append] of records.entries()) {
    const left = [...append.batches];
    const taken: RecordBatch[] = [];
    while (left[0]) {
      const fitting = Math.floor(((limit.bytes - bytes) * left[0].count) / left[0].bytes.length);
      const room = Math.max(Math.min(limit.records - count, fitting), count === 0 ? 1 : 0);
      if (room === 0) break;
      const isCut = left[0].count > room;
      if (isCut) left.splice(0, 1, ...splitAt(left[0], room));
      const batch = left.shift()!;
      taken.push(batch);
      count += batch.count;
      bytes += batch.bytes.length;
      if (isCut) break;
    }
    if (taken.length > 0) slice.push({ ...append, batches: taken });
    if (left.length === 0) continue;
    const rest = [{ ...append, batches: left }, ...records.slice(place + 1)];
    return { slice, rest, size: { records: count, bytes } };
  }
  return { slice, rest: [], size: { records: count, bytes } };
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
