import { readBatch } from '../../formats/batch-reader.js';
import { BatchWriter } from '../../formats/batch-writer.js';
import { changed, type LogRecord, type RecordBatch } from '../../formats/records.js';

/**
 * Holds a record's time, as decimal epoch milliseconds, where Kafka cannot: before 1970, or outside
 * the range that its topic accepts. The record's timestamp is then the time of writing.
 */
const TIME_HEADER = 'headrace-time';

/** The record as it was given to the log. */
export function restoreTime(record: LogRecord): LogRecord {
  if (!hasTimeHeader(record)) return record;
  const timestamp = Number(record.headers.at(-1)![1]?.toString());
  if (!Number.isSafeInteger(timestamp)) return record;
  return changed(record, { timestamp, headers: record.headers.slice(0, -1) });
}

/** Brokers accept negative times, but fail on them when they compact or recompress. */
export function withoutNegativeTimes(batch: RecordBatch): RecordBatch[] {
  return batch.baseTime < 0 ? restamp(batch, (time) => time < 0) : [batch];
}

/** What to send after a topic refused a batch's times: first the future goes, then the past. */
export function withAcceptableTimes(batch: RecordBatch): RecordBatch[] | undefined {
  const now = Date.now();
  if (batch.maxTime > now) return restamp(batch, (time) => time > now);
  return readBatch(batch, 0).every(hasTimeHeader) ? undefined : restamp(batch, () => true);
}

function hasTimeHeader({ headers }: LogRecord): boolean {
  return headers.length > 0 && headers[headers.length - 1]![0] === TIME_HEADER;
}

function restamp(batch: RecordBatch, isRefused: (time: number) => boolean): RecordBatch[] {
  const now = Date.now();
  const writer = new BatchWriter();
  for (const record of readBatch(batch, 0)) {
    if (isRefused(record.timestamp)) {
      const { key, value, timestamp, headers } = restoreTime(record);
      writer.add(key, value, now, [...headers, [TIME_HEADER, Buffer.from(String(timestamp))]]);
    } else {
      writer.add(record.key, record.value, record.timestamp, record.headers);
    }
  }
  return writer.finish();
}
