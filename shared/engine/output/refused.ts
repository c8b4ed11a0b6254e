import { Refusal } from '../../errors.js';
import { readBatch } from '../../formats/batch-reader.js';
import { BatchWriter } from '../../formats/batch-writer.js';
import { usersHeaders } from '../../formats/headers.js';
import { type LogRecord, type RecordBatch, sizeOf } from '../../formats/records.js';
import { Row } from '../../operators/row.js';
import { encodeRow } from '../../operators/row-codec.js';
import type { Stage, Step } from '../../plan/plan.js';
import type { Append } from '../log.js';
import type { RecordRefused } from '../record-refused.js';
import type { Head } from '../task/head.js';
import type { TaskState } from '../task/state.js';
import { countAlike, type Letter, LetterReader, recordsOfLetter } from './dead-letters.js';

/** A topic that refuses a part as small as twice this is no place for dead letters. */
const SMALLEST_PART = 4_096;

export interface Mended {
  /** What is still to be written. */
  readonly records: readonly Append[];
  readonly letters: readonly Letter[];
}

/**
 * Takes what a topic has refused out of an outbox's records, and adds dead letters of it. They are
 * numbered after those of `state`. Throws the refusal if nothing can be done about it.
 */
export async function withoutRefused(
  head: Head,
  state: Readonly<TaskState>,
  all: readonly Append[],
  refusal: RecordRefused,
): Promise<Mended> {
  const { plan, log, runtime } = head.environment;
  const { deadLetterTopic } = plan;
  const unsent = refusal.unsent ?? all;
  const withLetters = (rest: readonly Append[], letters: readonly Letter[], maxBytes: number) => {
    const writer = new BatchWriter();
    for (const { key, value, headers } of letters.flatMap((it) => recordsOfLetter(it, maxBytes)))
      writer.add(key, value, runtime.now(), headers);
    const earlier = rest.filter(({ topic }) => topic === deadLetterTopic);
    const batches = [...earlier.flatMap((append) => append.batches), ...writer.finish()];
    return [
      ...rest.filter((append) => !earlier.includes(append)),
      { topic: deadLetterTopic, partition: 0, batches },
    ].filter((append) => append.batches.length > 0);
  };

  if (refusal.topic === deadLetterTopic) {
    // A letter holds its record, so a broker that refused the one may refuse the other.
    const maxBytes = Math.floor(sizeOf(refusal.record) / 2);
    if (refusal.reason !== 'oversized' || maxBytes < SMALLEST_PART) throw refusal;
    const reader = new LetterReader();
    const own = all.filter(({ topic }) => topic === deadLetterTopic).flatMap(recordsOf);
    const letters = own.flatMap((record) => reader.take(record) ?? []);
    if (letters.length === 0) throw refusal;
    const others = unsent.filter(({ topic }) => topic !== deadLetterTopic);
    return { records: withLetters(others, letters, maxBytes), letters: [] };
  }

  const refused: LogRecord[] = [];
  const rest = unsent.map((append): Append => {
    if (append.topic !== refusal.topic) return append;
    const kept: LogRecord[] = [];
    for (const record of recordsOf(append)) (refusal.covers(record) ? refused : kept).push(record);
    return { ...append, batches: batchesOf(kept) };
  });
  if (refused.length === 0) throw refusal;
  // What a connector's queue refuses is a copy of a letter that the app keeps anyway.
  const isCopy = refusal.topic === plan.connector?.deadLetterQueue?.topic;
  const why = new Refusal(refusal.reason, refusal.message);
  const step = publisherOf(head.stage, refusal.topic);
  const letters = (isCopy ? [] : refused).map((record, place) =>
    letterOfRecord(head, state, step, record, why, state.deadLetters + place + 1),
  );
  const facts = await log.describe(deadLetterTopic);
  if (!facts) throw refusal;
  return { records: withLetters(rest, letters, facts.maxRecordBytes), letters };
}

function recordsOf({ batches }: Append): LogRecord[] {
  return batches.flatMap((batch) => readBatch(batch, 0));
}

function batchesOf(records: readonly LogRecord[]): RecordBatch[] {
  const writer = new BatchWriter();
  for (const { key, value, timestamp, headers } of records)
    writer.add(key, value, timestamp, headers);
  return writer.finish();
}

/** Undefined if a deploy has since taken the topic out of the stage. */
function publisherOf({ steps }: Stage, topic: string): Step | undefined {
  return steps.find(({ operation }) => operation.kind === 'publish' && operation.topic === topic);
}

/** An outbox does not say which input gave rise to a record, so the letter names its batch's last. */
function letterOfRecord(
  { stage, partition, epoch }: Head,
  state: Readonly<TaskState>,
  step: Step | undefined,
  { key, value, timestamp, headers: all }: LogRecord,
  { reason, message }: Refusal,
  number: number,
): Letter {
  const place = { topic: stage.topic, partition, offset: state.last?.offset ?? state.position };
  const headers = usersHeaders(all);
  const origin = { ...place, order: 0, record: undefined };
  const row = new Row(null, { key, value }, timestamp, timestamp, origin);
  row.headers = headers;
  const { id } = step ?? stage.steps[0]!;
  return {
    ...{ reason, message, ...place, timestamp, key, value, headers },
    task: { stage: stage.name, partition, epoch },
    number,
    step: id,
    alike: countAlike(stage.steps, id),
    lineage: '',
    row: step && writesStream(stage, step) ? encodeRow(row, undefined, Infinity) : '',
  };
}

/** A table's row may have changed by the time of a replay, which would then put back the old one. */
function writesStream({ source, steps }: Stage, { inputs }: Step): boolean {
  return (
    !source?.changes &&
    inputs
      .map((input) => steps[input]!.operation)
      .every((operation) => operation.kind === 'encode' && operation.from === 'stream')
  );
}
