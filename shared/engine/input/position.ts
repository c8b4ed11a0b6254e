import { crc32 } from 'node:zlib';
import { HeadraceError } from '../../errors.js';
import type { LogRecord } from '../../formats/records.js';
import type { ReadLimit } from '../log.js';
import type { Head } from '../task/head.js';
import { stop } from '../task/signals.js';
import type { TaskState } from '../task/state.js';

/** How long a topic must look too short, before its task stops. */
const CONFIRM_AFTER = 2_000;

export const ONE_RECORD: ReadLimit = { records: 1, bytes: 1 };

export interface Unread {
  /** Empty if the task has caught up. */
  readonly records: readonly LogRecord[];
  /** The position after them, and after any markers and gaps that follow. */
  readonly next: number;
  /** Reads the next page of the same batch. It may be called again, when the batch runs again. */
  readonly more?: (() => Promise<Unread | undefined>) | undefined;
}

/**
 * Reads on from a task's position. The read starts at the last record that the task took, which
 * shows that this is still the same topic.
 */
export async function readUnread(
  head: Head,
  state: Readonly<TaskState>,
  limit: ReadLimit,
): Promise<Unread & { end: number }> {
  const { log } = head.environment;
  const { position, last } = state;
  const read = (from: number, records: number): ReturnType<typeof log.read> =>
    log.read(head.stage.topic, head.partition, from, { records, bytes: limit.bytes });

  let result = await read(last?.offset ?? position, limit.records + (last ? 1 : 0));
  if (result.end < position) throw await endsEarly(head, position);
  if (result.start > position) throw expired(head, position, result.start);
  checkRedelivered(head, state, result.records);
  let records = fromOffset(result.records, position);
  if (records.length === 0 && Math.max(result.next, position) < result.end) {
    result = await read(position, limit.records);
    if (result.start > position) throw expired(head, position, result.start);
    records = result.records;
  }
  const unread = { records, next: Math.max(result.next, position) };
  return { ...firstOf(unread, limit.records), end: result.end };
}

export function firstOf(unread: Unread, count: number): Unread {
  const { records } = unread;
  if (records.length <= count) return unread;
  return { records: records.slice(0, count), next: records[count]!.offset };
}

export function upTo({ records, next }: Unread, end: number): Unread {
  if (next <= end) return { records, next };
  return { records: records.filter(({ offset }) => offset < end), next: end };
}

export function fromOffset(records: readonly LogRecord[], position: number): readonly LogRecord[] {
  const first = records.findIndex((record) => record.offset >= position);
  return first === 0 ? records : first < 0 ? [] : records.slice(first);
}

/** Records before the position must be ones that the task has read. */
export function checkRedelivered(
  head: Head,
  { last, position }: Readonly<TaskState>,
  records: readonly LogRecord[],
): void {
  if (!last) return;
  for (const record of records) {
    if (record.offset >= position) return;
    const isOther =
      record.offset > last.offset ||
      (record.offset === last.offset && hashOf(record) !== last.hash) ||
      (record.offset >= last.since && record.timestamp > last.timestamp);
    if (isOther) throw recreated(head, `has another record at offset ${record.offset} than it had`);
  }
}

/** Whether the last record that the task took is still in its place. */
export async function stillHasLast(head: Head, { last }: Readonly<TaskState>): Promise<boolean> {
  if (!last) return false;
  const { environment, stage, partition } = head;
  const limit = { records: 1, bytes: 1 };
  const [record] = (await environment.log.read(stage.topic, partition, last.offset, limit)).records;
  return record?.offset === last.offset && hashOf(record) === last.hash;
}

/** Moves the position past these records, and remembers enough of them to know the topic again. */
export function advance(state: TaskState, { records, next }: Unread, now: number): void {
  state.position = next;
  const newest = records.at(-1);
  if (!newest) return;
  state.last = {
    offset: newest.offset,
    hash: hashOf(newest),
    timestamp: highestTimestamp(records, state.last?.timestamp ?? newest.timestamp),
    since: state.last?.since ?? records[0]!.offset,
  };
  state.inputAt = now;
}

function highestTimestamp(records: readonly LogRecord[], floor: number): number {
  let highest = floor;
  for (const { timestamp } of records) if (timestamp > highest) highest = timestamp;
  return highest;
}

function hashOf({ key, value }: LogRecord): number {
  return crc32(value ?? '', crc32(key ?? ''));
}

function wayForward(head: Head, skip: string): string {
  const rebuild =
    'run "headrace rebuild" to compute everything again from what the source topics hold';
  return head.stage.source
    ? `Run "headrace resume --skip-lost" to ${skip}, or ${rebuild}.`
    : `To go on, ${rebuild}.`;
}

function expired(head: Head, position: number, start: number): Error {
  return stop(
    'INPUT_EXPIRED',
    `Offsets ${position} to ${start - 1} of "${head.stage.topic}" partition ${head.partition} expired before "${head.stage.name}" read them. ${wayForward(head, 'go on without them')}`,
  );
}

/**
 * A Kafka leader that has just been elected, or just been deposed, can show an earlier end than
 * the last read did. Its bounds are right as soon as the other brokers have heard of the election.
 */
export async function endsEarly(head: Head, position: number): Promise<Error> {
  const { log, runtime } = head.environment;
  const { topic } = head.stage;
  const endNow = async (): Promise<number> => (await log.bounds(topic))[head.partition]?.end ?? 0;
  let end = await endNow();
  if (end < position) {
    await runtime.sleep(CONFIRM_AFTER);
    // A new topic may have grown meanwhile. The next read then finds other records in it.
    end = await endNow();
  }
  if (end < position)
    return recreated(head, `ends at offset ${end}, before the ${position} already read`);
  return new HeadraceError(
    'outage',
    'NOT_YET_READABLE',
    `The broker does not yet serve all of "${topic}" partition ${head.partition}. It will be tried again.`,
  );
}

function recreated(head: Head, evidence: string): Error {
  return stop(
    'TOPIC_RECREATED',
    `"${head.stage.topic}" partition ${head.partition} ${evidence}, so it has been recreated or cut short. ${wayForward(head, 'keep the state and read the topic from its start')}`,
  );
}
