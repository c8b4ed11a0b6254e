import { Refusal } from '../../errors.js';
import { writeOf } from '../../operators/outputs/write-codec.js';
import type { Row } from '../../operators/row.js';
import type { Delivery, Sink } from '../sink.js';
import type { Head } from '../task/head.js';
import type { TaskState } from '../task/state.js';
import { readForwarded } from './forwarded.js';
import type { Writes } from './outbox.js';

/** A write that its sink will never accept. */
export interface Rejected {
  readonly row: Row;
  readonly refusal: Refusal;
}

/** Hands an outbox's writes to their sink. `state` is that of the head that holds the outbox. */
export async function deliverWrites(
  head: Head,
  state: Readonly<TaskState>,
  writes: Writes,
  sink: Sink,
  delivery: Delivery,
): Promise<Rejected[]> {
  const lines = 'offsets' in writes ? writes.lines : undefined;
  if (lines && (await sink.tryLines?.(lines, delivery))) {
    lines.release();
    return [];
  }
  const rows = 'rows' in writes ? writes.rows : await readForwarded(head, state, writes.offsets);
  const rejections = await sink.write(rows.map(writeOf), delivery);
  return rejections.map(({ index, reason, message }) => {
    const row = rows[index]!;
    // A letter is the same whether or not its row has been through the stored outbox.
    Object.assign(row, { origin: { ...row.origin, record: undefined }, lineage: '' });
    return { row, refusal: new Refusal(reason, message) };
  });
}
