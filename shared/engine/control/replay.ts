import { isOutage, messageOf } from '../../errors.js';
import { groupBy } from '../../maps.js';
import { redacted } from '../../redact.js';
import type { Deployment } from '../deployment.js';
import { type Letter, letterId } from '../output/dead-letters.js';
import { Batch, RecordFailed } from '../task/batch.js';
import { isReplayed, openLetters, withLetters } from '../task/state.js';
import type { Task } from '../task/task.js';
import { LEAST_SPAN, noteClosedSpan, spanUntilNow } from './closed-letters.js';
import { findLetters, PAGE, scanOpenLetters, taskOfLetter } from './letter-log.js';
import { LaterWrites } from './replay/later-writes.js';
import { feedersOfTables, rerun } from './replay/rerun.js';
import { kept, type Verdict } from './replay/verdict.js';
import { runUntilNow } from './run-until-now.js';
import { wakeTimer } from './timer.js';

const HALTED =
  'Its task, or a table that it reads or feeds, is paused or stopped. Resume that first.';

export interface Replayed extends Verdict {
  readonly id: string;
}

/**
 * Runs letters through the code as it is now: these, or else all that are open. A letter's number
 * is committed with its effects, so it takes effect once, whoever else replays it.
 */
export async function replay(deployment: Deployment, ids?: readonly string[]): Promise<Replayed[]> {
  const results: Replayed[] = [];
  for await (const page of pagesOf(deployment, ids)) {
    for (const letters of grouped(page)) {
      const task = taskOfLetter(deployment, letters[0]!);
      const verdicts = task && (await replayStep(deployment, task, letters));
      for (const letter of letters) {
        const verdict = verdicts?.get(letter) ?? { outcome: task ? 'closed' : 'obsolete' };
        if (ids || verdicts?.has(letter)) results.push({ id: letterId(letter), ...verdict });
      }
    }
  }
  await wakeTimer(deployment);
  await noteClosed(deployment, results.length);
  return results;
}

/** Closes letters without running them: these, or else all, expired ones too. Returns how many. */
export async function discard(deployment: Deployment, ids?: readonly string[]): Promise<number> {
  const named = ids && (await findLetters(deployment, ids));
  // A letter is in its task's head before it is in the topic, so all of these will be closed.
  const span = ids ? undefined : await spanUntilNow(deployment.environment);
  let total = 0;
  for (const task of deployment.tasks) {
    const numbers = named
      ?.filter(({ letter }) => taskOfLetter(deployment, letter) === task)
      .map(({ letter }) => letter.number);
    if (numbers?.length === 0) continue;
    let count = 0;
    await task.amend(async (state) => {
      const replayed = numbers
        ? withLetters(state.replayed, numbers)
        : [[1, state.deadLetters] as const];
      count = openLetters(state) - openLetters({ ...state, replayed });
      return count > 0 ? { ...state, replayed } : undefined;
    });
    total += count;
  }
  const { environment, manifest } = deployment;
  const knowsAll = Object.keys(manifest.stages).length === environment.plan.stages.length;
  if (span && knowsAll) await noteClosedSpan(environment, span);
  else await noteClosed(deployment, total);
  return total;
}

/** After many letters have been closed, makes the next search for open ones a quick one. */
async function noteClosed(deployment: Deployment, count: number): Promise<void> {
  if (count >= LEAST_SPAN) for await (const _ of scanOpenLetters(deployment));
}

/** Replays one step's letters in one commit. Those that were already closed get no verdict. */
async function replayStep(
  deployment: Deployment,
  task: Task,
  letters: readonly Letter[],
): Promise<Map<Letter, Verdict>> {
  const { head } = task;
  const known = head.stateOf(await head.load());
  let open = letters.filter(({ number }) => !isReplayed(known, number));
  let verdicts = new Map<Letter, Verdict>();
  if (open.length === 0) return verdicts;
  const keepAll = (why: string): Map<Letter, Verdict> =>
    new Map(open.map((letter) => [letter, kept(why)]));

  // Only a table that has had all earlier records shows whether a letter's row is outdated.
  const feeding = feedersOfTables(deployment.environment.plan, head.stage);
  if (await runUntilNow(deployment, feeding)) return keepAll(HALTED);
  const laterWrites = new LaterWrites(head);
  const progress = await task.run(async (base) => {
    open = letters.filter(({ number }) => !isReplayed(head.stateOf(base), number));
    verdicts = new Map();
    if (open.length === 0) return undefined;
    const batch = await Batch.begin(deployment, head, base);
    try {
      const flow = batch.openFlow();
      verdicts = await rerun(batch, flow, open, laterWrites);
      const closed = open.filter((letter) => verdicts.get(letter)!.outcome !== 'kept');
      if (closed.length === 0) return undefined;
      batch.state.replayed = withLetters(
        batch.state.replayed,
        closed.map(({ number }) => number),
      );
      const change = await batch.close(flow);
      const refused = new Set(batch.outbox.deadLetters.map(({ offset }) => offset));
      for (const letter of closed) {
        if (verdicts.get(letter)!.outcome === 'replayed' && refused.has(letter.offset))
          verdicts.set(letter, { outcome: 'failed' });
      }
      return change;
    } catch (error) {
      // An old record must not stop or fail a task that is running well.
      if (error instanceof RecordFailed)
        verdicts = keepAll('One of these still fails, and the pipeline stops on errors.');
      else if (isOutage(error) && error.code === 'LOOKUP_FAILED')
        verdicts = keepAll(
          `Their lookup failed (${redacted(messageOf(error.cause))}). If it fails for only some, replay the others by id.`,
        );
      else throw error;
      return undefined;
    }
  });
  if (progress !== 'halted') return verdicts;
  const state = head.stateOf(await head.cached());
  const wasCommitted = open.some(({ number }) => isReplayed(state, number));
  return wasCommitted ? verdicts : keepAll(HALTED);
}

async function* pagesOf(
  deployment: Deployment,
  ids: readonly string[] | undefined,
): AsyncGenerator<Letter[]> {
  let page: Letter[] = [];
  let bytes = 0;
  const all = ids ? await findLetters(deployment, ids) : scanOpenLetters(deployment);
  for await (const { letter } of all) {
    page.push(letter);
    bytes += letter.value?.length ?? 0;
    if (page.length < PAGE.records && bytes < PAGE.bytes) continue;
    yield page;
    page = [];
    bytes = 0;
  }
  yield page;
}

/** By task and step, and by whether a letter holds a record or a row. */
function grouped(letters: readonly Letter[]): Letter[][] {
  const nameOf = ({ task, step, alike, row }: Letter): string =>
    JSON.stringify([task, step, alike, row === undefined]);
  return [...groupBy(letters, nameOf).values()];
}
