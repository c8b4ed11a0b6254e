import { type JsonLines, JsonLineWriter } from '../../formats/json-lines.js';
import { sizeOf } from '../../formats/records.js';
import { MAX_RECORD_BYTES } from '../../limits.js';
import { fillsLoad, holdsWrites } from '../../operators/outputs/sinks.js';
import type { OperationOf } from '../../plan/nodes.js';
import { operationsOf } from '../../plan/stages.js';
import type { Deployment } from '../deployment.js';
import { addToRuns, type Runs } from '../output/forwarded.js';
import { isRepeat } from '../output/record-ids.js';
import { Batch } from '../task/batch.js';
import type { Head, TaskVersion } from '../task/head.js';
import { copyOf, type TaskState } from '../task/state.js';
import type { Change } from '../task/task.js';
import { advance, type Unread } from './position.js';
import { moveClock } from './source-clock.js';

interface Load {
  readonly state: TaskState;
  readonly offsets: Runs;
  readonly lines: JsonLines;
}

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

  const likelySize = unread.more ? head.environment.tuning.batch.bytes : 0;
  const writer = new JsonLineWriter(project.from.areRows, likelySize);
  const load = await gather(head, copyOf(head.stateOf(base)), unread, buffer, writer);
  if (typeof load !== 'object') writer.release();
  if (!load) return undefined;

  const batch = await Batch.begin(deployment, head, base, { flush: true });
  if (load === 'after the buffer') return batch.close();
  const { state, ...writes } = load;
  Object.assign(batch.state, state);
  const outbox = { messages: [], records: [], writes: { sink: project.sink, ...writes } };
  return { ...(await batch.close()), outbox };
}

/** Writes the batch's values as lines, and moves `state` past them. */
async function gather(
  head: Head,
  state: TaskState,
  unread: Unread,
  buffer: OperationOf<'sinkBuffer'>,
  writer: JsonLineWriter,
): Promise<Load | 'after the buffer' | undefined> {
  const { runtime, tuning } = head.environment;
  const home = { topic: head.stage.topic, partition: head.partition };
  const offsets: [number, number][] = [];
  // A small load costs little to store, and then does not depend on the topic's retention.
  const isLoad = (): boolean =>
    writer.size > tuning.storedOutputBytes &&
    (fillsLoad(buffer.target, writer.count, writer.size) || writer.size > tuning.batch.bytes / 4);
  for (let page: Unread | undefined = unread; page; page = await page.more?.()) {
    for (const record of page.records) {
      if (record.headers.length > 0 && isRepeat(record, home, state.repeats)) continue;
      if (sizeOf(record) > MAX_RECORD_BYTES || !writer.add(record)) return undefined;
      addToRuns(offsets, record.offset);
    }
    // Rows that are waiting go first, in a commit of their own.
    if (holdsWrites(buffer, state.memos) && isLoad()) return 'after the buffer';
    state.records += page.records.length;
    advance(state, page, runtime.now());
  }
  moveClock(state, state.last!.timestamp, state.inputAt, state.inputAt);
  const lines = isLoad() ? writer.finish() : undefined;
  const { changes } = head.stage.source!.topic.format;
  if (!lines || changes?.mayLackValues(unread.records[0]!.key, lines.bytes)) return undefined;
  return { state, offsets, lines };
}
