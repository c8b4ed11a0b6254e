import { isDeepStrictEqual } from 'node:util';
import { RecordRefused } from '../../../engine/record-refused.js';
import { readBatch } from '../../../formats/batch-reader.js';
import { type LogRecord, type RecordBatch, sizeOf } from '../../../formats/records.js';
import { codeOf, explain } from '../failures.js';

const REASONS: Readonly<Record<string, RecordRefused['reason']>> = {
  MESSAGE_TOO_LARGE: 'oversized',
  RECORD_LIST_TOO_LARGE: 'oversized',
  INVALID_RECORD: 'invalid',
};

/** Undefined unless the broker's error is about the batch's only record. */
export function refusalOf(
  error: Error,
  topic: string,
  batch: RecordBatch,
  isCompressed: boolean,
): RecordRefused | undefined {
  const reason = REASONS[codeOf(error) ?? ''];
  if (!reason || batch.count > 1) return undefined;
  const record = readBatch(batch, 0)[0]!;
  const { key, value } = record;
  const covers = (other: LogRecord): boolean => {
    if (reason === 'invalid' && key === null) return other.key === null;
    // A larger record may compress to less.
    if (reason === 'oversized' && !isCompressed && sizeOf(other) >= sizeOf(record)) return true;
    return isDeepStrictEqual([other.key, other.value], [key, value]);
  };
  const { code, message } = explain(error, `write a record to "${topic}"`);
  return new RecordRefused(code, message, { topic, record, reason, covers });
}
