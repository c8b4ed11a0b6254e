import type { Log } from '../engine/log.js';
import type { TextHeaders } from '../formats/headers.js';
import { parseJson } from '../formats/json.js';
import { changed, type LogRecord } from '../formats/records.js';
import type { TopicPlan } from '../plan/plan.js';
import { decodeRecord } from '../plan/topic-codec.js';
import type { Window } from '../time/windows.js';

const PAGE = { records: 10_000, bytes: 4 * 1024 * 1024 };

/** A decoded record of a topic. */
export interface TopicRecord<V = unknown> {
  readonly key: unknown;
  /** Null for a tombstone. */
  readonly value: V | null;
  readonly time: number;
  readonly window?: Window;
  /** As callbacks see them. Absent if there are none. */
  readonly headers?: TextHeaders;
}

/** A partition's records from `from` to its end, a page at a time. */
export async function* pagesOf(
  log: Log,
  topic: string,
  partition: number,
  from: number,
): AsyncGenerator<readonly LogRecord[]> {
  for (let offset = from; ; ) {
    const { records, next } = await log.read(topic, partition, offset, PAGE);
    if (records.length === 0) return;
    yield records;
    offset = next;
  }
}

/** Decodes as a source would, with a windowed table's key split into its key and its window. */
export function decodeForReader(
  { declaration, windowed }: TopicPlan,
  record: LogRecord,
): TopicRecord {
  if (!windowed || !record.key) {
    // A tombstone has no value for a `key` function, so its record key must say what it deletes.
    const topic = record.value === null ? { ...declaration!, keyOf: undefined } : declaration!;
    return decodeRecord(topic, record);
  }
  const { value, time } = decodeRecord(declaration!, changed(record, { key: null }));
  const { key, start, end } = parseJson(record.key.toString()) as Window & { key: unknown };
  return { key, value, time, window: { start, end } };
}
