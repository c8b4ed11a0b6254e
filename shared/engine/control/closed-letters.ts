import type { Environment } from '../environment.js';
import { ONE_RECORD } from '../input/position.js';

const NOTE_ID = 'closed-letters';
/** A shorter span takes about one read, which is no more than skipping it would. */
export const LEAST_SPAN = 2_000;
const MAX_SPANS = 1_000;

/** Offsets of the dead-letter topic, both included, at which no letter is open. */
export interface ClosedSpan {
  readonly first: number;
  readonly last: number;
  /** Of the record at `last`. It tells this topic from one that has been made in its place. */
  readonly timestamp: number;
}

/**
 * Where a search for open letters need not look, in order. A letter never opens again, so this
 * note may be stale or lost. It is a stored format.
 */
export async function readClosedSpans({ documents, plan }: Environment): Promise<ClosedSpan[]> {
  const stored = await documents.read(plan.app, NOTE_ID);
  return stored ? JSON.parse(stored.body) : [];
}

export async function isStillThere({ log, plan }: Environment, span: ClosedSpan): Promise<boolean> {
  const { records } = await log.read(plan.deadLetterTopic, 0, span.last, ONE_RECORD);
  return records[0]?.offset === span.last && records[0].timestamp === span.timestamp;
}

/** It replaces the spans that end within it. Never rejects, since the note only saves time. */
export async function noteClosedSpan(environment: Environment, span: ClosedSpan): Promise<void> {
  if (span.last - span.first < LEAST_SPAN) return;
  const { documents, plan } = environment;
  const write = async (): Promise<unknown> => {
    const stored = await documents.read(plan.app, NOTE_ID);
    const old: ClosedSpan[] = stored ? JSON.parse(stored.body) : [];
    const others = old.filter(({ last }) => last < span.first || last > span.last);
    const spans = [...others, span].sort((a, b) => a.first - b.first).slice(-MAX_SPANS);
    const body = JSON.stringify(spans);
    if (!stored) return documents.create(plan.app, NOTE_ID, body);
    return body === stored.body || documents.replace(plan.app, NOTE_ID, body, stored.etag);
  };
  await write().catch(() => {});
}

/** The span of all that the topic holds now, but for the last few records. */
export async function spanUntilNow({ log, plan }: Environment): Promise<ClosedSpan | undefined> {
  const { start, end } = (await log.bounds(plan.deadLetterTopic))[0]!;
  if (end - start <= LEAST_SPAN) return undefined;
  // The last offsets may be transaction markers, which cannot be read.
  const { records } = await log.read(plan.deadLetterTopic, 0, end - 100, ONE_RECORD);
  const [record] = records;
  return record && { first: start, last: record.offset, timestamp: record.timestamp };
}
