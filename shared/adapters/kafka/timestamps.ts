import {
  BatchWriter,
  changed,
  type LogRecord,
  type RecordBatch,
  readBatch,
} from '../../formats/records.js';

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
  return earliestTime(batch) < 0 ? restamp(batch, (time) => time < 0) : [batch];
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

/** Hops from record to record, and allocates nothing: every batch that is written comes by here. */
function earliestTime({ bytes, baseTime }: RecordBatch): number {
  let at = 0;
  const zigzag = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 0x80) {
      const byte = bytes[at++]!;
      value += (byte & 0x7f) * scale;
      if (!(byte > 0x7f)) return value;
    }
  };
  let furthestBack = 0;
  while (at < bytes.length) {
    const end = zigzag() / 2 + at;
    at++;
    const isEarlier = (bytes[at]! & 1) === 1;
    if (isEarlier) furthestBack = Math.max(furthestBack, (zigzag() + 1) / 2);
    at = end;
  }
  return baseTime - furthestBack;
}
