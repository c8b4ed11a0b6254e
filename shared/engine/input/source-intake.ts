import { usersHeaders } from '../../formats/headers.js';
import { isTombstone, type LogRecord, sizeOf } from '../../formats/records.js';
import { MAX_RECORD_BYTES } from '../../limits.js';
import type { Flow } from '../../operators/flow.js';
import { Row } from '../../operators/row.js';
import { oversized } from '../../operators/row-codec.js';
import { decodeRecord, prepareToDecode } from '../../plan/topic-codec.js';
import { isRepeat } from '../output/record-ids.js';
import type { Batch } from '../task/batch.js';
import { withWholeRows } from './changes/whole-rows.js';
import { advance, firstOf, type Unread } from './position.js';
import { moveClock, writtenBy } from './source-clock.js';

/**
 * Rows pass through the steps in parts this large, so that they stay in the processor's cache. If
 * V8 saw a hundred of them outlive a collection, it would make all later ones in its old space.
 */
const PART = 96;
/** A step that fetches what its rows name makes a round trip for each part. */
const PARTS_PER_FETCH = 20;

/**
 * Reads a user's topic: drops repeats, decodes, and moves the task's clock. Steps can make records
 * many times larger, so it takes fewer than it was given if the outbox fills.
 */
export async function takeRecords(batch: Batch, unread: Unread): Promise<Flow> {
  const { state, home, outbox } = batch;
  const flow = batch.openFlow();
  const fetches = batch.stage.steps.some(
    ({ operation: { kind } }) => kind === 'enrich' || kind === 'lookup',
  );
  const isChangeData = batch.stage.source!.topic.format.changes !== undefined;
  const part = fetches ? PART * PARTS_PER_FETCH : PART;
  let order = 0;
  state.timeAt ??= state.inputAt;
  for (let page: Unread | undefined = unread; page; ) {
    const { records } = page;
    await prepareToDecode(batch.stage.source!.topic, records);
    // A later page may have been written since the batch began.
    const now = batch.deployment.environment.runtime.now();
    let taken = 0;
    while (taken < records.length && !outbox.isFull) {
      const rows: Row[] = [];
      const fresh: LogRecord[] = [];
      for (const end = Math.min(taken + part, records.length); taken < end; taken++) {
        const record = records[taken]!;
        if (record.headers.length === 0 || !isRepeat(record, home, state.repeats))
          fresh.push(record);
      }
      for (const record of isChangeData ? await withWholeRows(batch, fresh) : fresh) {
        const row = readRow(batch, record, order++, now);
        if (row) rows.push(row);
      }
      await flow.push(new Map([[0, rows]]));
    }
    state.records += taken;
    advance(state, firstOf(page, taken), batch.now);
    page = outbox.isFull ? undefined : await page.more?.();
  }
  return flow;
}

/** Undefined for a record that is skipped, or that has become a dead letter. */
export function readRow(
  batch: Batch,
  record: LogRecord,
  order: number,
  now = batch.now,
): Row | undefined {
  const { state, home, stage } = batch;
  const { topic, changes } = stage.source!;
  if (!changes && isTombstone(record)) return undefined;
  const written = writtenBy(state, record, now);
  const origin = {
    topic: home.topic,
    partition: home.partition,
    offset: record.offset,
    order,
    record,
  };
  try {
    const bytes = sizeOf(record);
    if (bytes > MAX_RECORD_BYTES) throw oversized('record', bytes, MAX_RECORD_BYTES);
    const { key, value, time } = decodeRecord(topic, record);
    if (value === null && !changes) return undefined;
    // A tombstone has only the time at which it was published, and its source may be far behind.
    const hasTime = !(topic.format.changes && isTombstone(record));
    const assumedTime = hasTime ? moveClock(state, time, written, now) : undefined;
    const row = new Row(key, value, time, state.mark, origin);
    row.assumedTime = assumedTime;
    if (record.headers.length > 0) row.headers = usersHeaders(record.headers);
    return row;
  } catch (error) {
    batch.refuse(stage.steps[0]!, new Row(null, null, record.timestamp, state.mark, origin), error);
    return undefined;
  }
}
