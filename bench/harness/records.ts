import type { Log } from '../../shared/engine/log.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import { partitionOf } from '../../shared/formats/partitioner.js';

export const PARTITIONS = 4;
const RECORDS_PER_WRITE = 20_000;

export type Records = Iterable<readonly [key: string | null, value: string]>;

/** Records go by key, or in turn without one. */
export async function writeRecords(
  log: Log,
  topic: string,
  records: Records,
  now = Date.now(),
): Promise<void> {
  const writers = Array.from({ length: PARTITIONS }, () => new BatchWriter());
  const flush = (): Promise<void> =>
    log.append(
      writers.map((writer, partition) => ({ topic, partition, batches: writer.finish() })),
    );
  let count = 0;
  for (const [key, value] of records) {
    writers[key === null ? count % PARTITIONS : partitionOf(key, PARTITIONS)]!.add(key, value, now);
    if (++count % RECORDS_PER_WRITE === 0) await flush();
  }
  await flush();
}

export function* keyless(values: Iterable<string>): Records {
  for (const value of values) yield [null, value];
}
