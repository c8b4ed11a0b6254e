import { Refusal } from '../../errors.js';
import { type JsonLines, JsonLineWriter } from '../../formats/json-lines.js';
import {
  bodiesOf,
  hasDeletes,
  unpackWrites,
  writeOf,
} from '../../operators/outputs/write-codec.js';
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
  const lines = sink.tryLines && !delivery.repeated ? linesOf(writes) : undefined;
  if (lines && (await sink.tryLines!(lines, delivery))) {
    lines.release();
    return [];
  }
  const rows =
    'packs' in writes
      ? writes.packs.flatMap(unpackWrites)
      : await readForwarded(head, state, writes.offsets);
  const rejections = await sink.write(rows.map(writeOf), delivery);
  return rejections.map(({ index, reason, message }) => ({
    row: rows[index]!,
    refusal: new Refusal(reason, message),
  }));
}

function linesOf(writes: Writes): JsonLines | undefined {
  if ('offsets' in writes) return writes.lines;
  if (writes.packs.some(hasDeletes)) return undefined;
  const length = writes.packs.reduce((sum, pack) => sum + pack.length, 0);
  const writer = new JsonLineWriter(() => true, length);
  return writes.packs.every((pack) => writer.addLines(bodiesOf(pack)))
    ? writer.finish()
    : undefined;
}
