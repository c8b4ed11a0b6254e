import { HeadraceError } from '../../errors.js';
import type { Environment } from '../environment.js';
import type { Log } from '../log.js';
import { writerOf } from '../output/record-ids.js';
import { boundsIfAny } from './claim-log.js';

const LAST_RECORDS = { records: 16, bytes: 1024 * 1024 };

/** Whether an app of this name has left records or offsets on the log, apart from its claims. */
export async function hasLeftTraces({
  log,
  plan,
}: Pick<Environment, 'log' | 'plan'>): Promise<boolean> {
  const inInput = plan.stages.map(async ({ source, group, topic }) => {
    const bounds = await boundsIfAny(log, topic);
    if (!source && bounds.some(({ end }) => end > 0)) return true;
    return bounds.length > 0 && (await log.groupOffsets(group, topic)).some(Boolean);
  });
  const inOutput = plan.stages.flatMap(({ name, publishes }) =>
    publishes.map((topic) =>
      endsWithRecordOf(log, topic, `${plan.app}.${name}.`).catch((error: unknown) => {
        // This user may have no right to read what it writes.
        if (error instanceof HeadraceError && error.kind === 'usage') return false;
        throw error;
      }),
    ),
  );
  return (await Promise.all([...inInput, ...inOutput])).includes(true);
}

async function endsWithRecordOf(log: Log, topic: string, writerPrefix: string): Promise<boolean> {
  for (const [partition, { start, end }] of (await boundsIfAny(log, topic)).entries()) {
    if (start === end) continue;
    const from = Math.max(start, end - LAST_RECORDS.records);
    const { records } = await log.read(topic, partition, from, LAST_RECORDS);
    if (records.some((record) => writerOf(record)?.startsWith(writerPrefix))) return true;
  }
  return false;
}
