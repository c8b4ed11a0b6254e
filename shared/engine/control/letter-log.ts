import { HeadraceError } from '../../errors.js';
import type { Deployment } from '../deployment.js';
import type { Environment } from '../environment.js';
import type { ReadLimit } from '../log.js';
import { type Letter, LetterReader, letterId } from '../output/dead-letters.js';
import { Superseded } from '../task/signals.js';
import { isReplayed } from '../task/state.js';
import type { Task } from '../task/task.js';
import {
  type ClosedSpan,
  isStillThere,
  noteClosedSpan,
  readClosedSpans,
} from './closed-letters.js';
import { recordOf } from './manifest.js';

export const PAGE: ReadLimit = { records: 5_000, bytes: 4 * 1024 * 1024 };

/** `closed`: replayed or discarded. `obsolete`: its stage has since been rebuilt or removed. */
export type LetterStatus = 'open' | 'closed' | 'obsolete';

export interface FoundLetter {
  readonly letter: Letter;
  /** When it was made, by the wall clock. */
  readonly at: number;
  /** The offset from which a new scan would go on. Undefined while a larger letter is half read. */
  readonly next: number | undefined;
}

/** The letters that the topic holds when the scan begins, oldest first. */
export async function* scanLetters(
  { log, plan }: Pick<Environment, 'log' | 'plan'>,
  from = 0,
  until = Number.POSITIVE_INFINITY,
  reader = new LetterReader(),
): AsyncGenerator<FoundLetter> {
  const bounds = (await log.bounds(plan.deadLetterTopic))[0]!;
  const end = Math.min(bounds.end, until);
  for (let offset = Math.max(from, bounds.start); offset < end; ) {
    const limit = { ...PAGE, records: Math.min(PAGE.records, end - offset) };
    const page = await log.read(plan.deadLetterTopic, 0, offset, limit);
    if (page.records.length === 0 && page.start <= offset) return;
    for (const record of page.records) {
      const letter = record.offset < end && reader.take(record);
      const next = reader.isMidLetter ? undefined : record.offset + 1;
      if (letter) yield { letter, at: record.timestamp, next };
    }
    offset = Math.max(page.next, page.start);
  }
}

/** The same for those that are open. It notes long spans that have none, and later skips them. */
export async function* scanOpenLetters(
  deployment: Deployment,
  from = 0,
): AsyncGenerator<FoundLetter> {
  const { environment, manifest } = deployment;
  const { end } = (await environment.log.bounds(environment.plan.deadLetterTopic))[0]!;
  const statusOf = letterStatuses(deployment);
  const reader = new LetterReader();
  /** Where the present run of closed letters began, and all of it that can be noted. */
  let first: number | undefined = from;
  let closed: ClosedSpan | undefined;

  async function* readUntil(until: number): AsyncGenerator<FoundLetter> {
    for await (const found of scanLetters(environment, from, until, reader)) {
      const { letter, at: timestamp, next } = found;
      const status = await statusOf(letter);
      // Other code than this may still have the stage.
      const isOver =
        status === 'closed' || recordOf(manifest, letter.task.stage)?.epoch !== letter.task.epoch;
      if (isOver) {
        first ??= next;
        if (next !== undefined) closed = { first: first!, last: next - 1, timestamp };
        continue;
      }
      if (closed) await noteClosedSpan(environment, closed);
      [first, closed] = [next, undefined];
      if (status === 'open') yield found;
    }
  }

  for (const span of await readClosedSpans(environment)) {
    if (span.last < from || span.last >= end) continue;
    if (span.first > from) yield* readUntil(span.first);
    from = Math.max(from, span.first);
    if (reader.isMidLetter || !(await isStillThere(environment, span))) continue;
    first = Math.min(first ?? span.first, span.first);
    closed = { ...span, first };
    from = span.last + 1;
  }
  yield* readUntil(end);
  if (closed) await noteClosedSpan(environment, closed);
}

/** Tells each letter's status, and reads each task's head once. */
export function letterStatuses(deployment: Deployment): (letter: Letter) => Promise<LetterStatus> {
  const loaded = new Set<Task>();
  return async (letter) => {
    const task = taskOfLetter(deployment, letter);
    if (!task) return 'obsolete';
    const version = await (loaded.has(task) ? task.head.cached() : task.head.load());
    loaded.add(task);
    return isReplayed(task.head.stateOf(version), letter.number) ? 'closed' : 'open';
  };
}

/** The letters with these ids, oldest first. Throws if any is not there. */
export async function findLetters(
  deployment: Deployment,
  ids: readonly string[],
): Promise<FoundLetter[]> {
  let missing = new Set<string>();
  for (const scan of [scanOpenLetters(deployment), scanLetters(deployment.environment)]) {
    missing = new Set(ids);
    const found: FoundLetter[] = [];
    for await (const each of scan) {
      if (missing.delete(letterId(each.letter))) found.push(each);
      if (missing.size === 0) break;
    }
    if (missing.size === 0) return found;
  }
  throw new HeadraceError(
    'usage',
    'UNKNOWN_LETTER',
    `There is no dead letter "${[...missing][0]}". It may have expired; "headrace dead-letters" lists those that are left.`,
  );
}

/** The task that made a letter. Undefined if that has since been rebuilt or removed. */
export function taskOfLetter(deployment: Deployment, { task }: Letter): Task | undefined {
  if (!deployment.environment.plan.stages.some(({ name }) => name === task.stage)) return undefined;
  const { epoch } = deployment.manifest.stages[task.stage]!;
  if (task.epoch > epoch) throw new Superseded();
  return task.epoch === epoch ? deployment.task(task.stage, task.partition) : undefined;
}
