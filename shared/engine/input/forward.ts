import { joinJsonLines } from '../../formats/json-lines.js';
import { type LogRecord, sizeOf } from '../../formats/records.js';
import { MAX_RECORD_BYTES } from '../../limits.js';
import { fillsLoad, holdsWrites } from '../../operators/outputs/sinks.js';
import { operationsOf } from '../../plan/stages.js';
import type { Deployment } from '../deployment.js';
import { runsOf } from '../output/forwarded.js';
import { isRepeat } from '../output/record-ids.js';
import { Batch } from '../task/batch.js';
import type { Head, TaskVersion } from '../task/head.js';
import type { Change } from '../task/task.js';
import { advance, type Unread } from './position.js';

/**
 * Commits records that make a whole load just as they are, which is how a connector meets a
 * backlog. They pass through no step, and the outbox stores only their offsets. Undefined if any
 * of them needs the steps.
 */
export async function forward(
  deployment: Deployment,
  head: Head,
  base: TaskVersion,
  unread: Unread,
): Promise<Change | undefined> {
  const { steps } = head.stage;
  const [project] = operationsOf(steps, 'project');
  const [buffer] = operationsOf(steps, 'sinkBuffer');
  if (project?.from.kind !== 'changes' || !project.from.areRows || !buffer) return undefined;
  const size = sizeIfSound(unread.records);
  const { storedOutputBytes, batch: limit } = head.environment.tuning;
  // A small load costs little to store, and then does not depend on the topic's retention.
  if (size <= storedOutputBytes) return undefined;
  const isLoad = fillsLoad(buffer.target, unread.records.length, size) || size > limit.bytes / 2;
  if (!isLoad) return undefined;

  const batch = await Batch.begin(deployment, head, base, { flush: true });
  const { state, home } = batch;
  const { records } = unread;
  const repeats = { ...state.repeats };
  if (records.some((record) => record.headers.length > 0 && isRepeat(record, home, repeats)))
    return undefined;
  const lines = joinJsonLines(records, size, project.from.areRows);
  if (!lines) return undefined;
  // Rows that are waiting go first, in a commit of their own.
  if (holdsWrites(buffer, state.memos)) return batch.close();

  advance(state, unread, batch.now);
  state.repeats = repeats;
  state.records += records.length;
  state.readClock = Math.max(state.readClock, state.last!.timestamp);
  state.mark = Math.max(state.mark, state.readClock);
  const outbox = {
    messages: [],
    records: [],
    writes: { sink: project.sink, offsets: runsOf(records), lines },
  };
  return { ...(await batch.close()), outbox };
}

/** Their total size, or 0 if one is too large. */
function sizeIfSound(records: readonly LogRecord[]): number {
  let total = 0;
  for (const record of records) {
    const size = sizeOf(record);
    if (size > MAX_RECORD_BYTES) return 0;
    total += size;
  }
  return total;
}
