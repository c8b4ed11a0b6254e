import type { LogRecord } from '../../formats/records.js';
import { rowOfWrite } from '../../operators/outputs/write-codec.js';
import type { Row } from '../../operators/row.js';
import { checkRedelivered, endsEarly } from '../input/position.js';
import type { Head } from '../task/head.js';
import { stop } from '../task/signals.js';
import type { TaskState } from '../task/state.js';

/** Offsets in rising order, as unbroken runs. */
export type Runs = readonly (readonly [first: number, count: number])[];

export function addToRuns(runs: [first: number, count: number][], offset: number): void {
  const run = runs[runs.length - 1];
  if (run && run[0] + run[1] === offset) run[1]++;
  else runs.push([offset, 1]);
}

/**
 * Reads back the records that an outbox forwards, as writes. A sink's labels go by a write's
 * place, so one whose record has been compacted away keeps its place, with an empty body.
 */
export async function readForwarded(
  head: Head,
  state: Readonly<TaskState>,
  runs: Runs,
): Promise<Row[]> {
  const offsets = runs.flatMap(([first, count]) =>
    Array.from({ length: count }, (_, n) => first + n),
  );
  // With no last record, the position has been given up for the topic's start: none of them is left.
  const records = state.last ? await readRange(head, state, offsets[0]!) : [];
  const byOffset = new Map(records.map((record) => [record.offset, record]));
  const home = { topic: head.stage.topic, partition: head.partition };
  return offsets.map((offset, order) => {
    const { value, timestamp = 0 } = byOffset.get(offset) ?? {};
    const write = { identity: String(offset), body: value?.toString() ?? '', deleted: false };
    return rowOfWrite(write, timestamp, timestamp, { ...home, offset, order, record: undefined });
  });
}

async function readRange(
  head: Head,
  state: Readonly<TaskState>,
  from: number,
): Promise<LogRecord[]> {
  const { environment, stage, partition } = head;
  const pages: (readonly LogRecord[])[] = [];
  for (let next = from; next < state.position; ) {
    const limit = { ...environment.tuning.batch, records: state.position - next };
    const page = await environment.log.read(stage.topic, partition, next, limit);
    if (page.start > next && !state.outbox!.skipsLost) throw expired(head, from, state.position);
    if (page.end < state.position) throw await endsEarly(head, state.position);
    checkRedelivered(head, state, page.records);
    if (page.records.length === 0 && page.start <= next) break;
    pages.push(page.records);
    next = Math.max(page.next, page.start);
  }
  return pages.flat();
}

function expired({ stage, partition }: Head, from: number, end: number): Error {
  return stop(
    'INPUT_EXPIRED',
    `Offsets ${from} to ${end - 1} of "${stage.topic}" partition ${partition} expired, in whole or in part, before the sink confirmed them. Run "headrace resume --skip-lost" to go on without those that it lacks.`,
  );
}
