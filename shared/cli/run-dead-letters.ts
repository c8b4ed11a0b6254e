import { isUtf8 } from 'node:buffer';
import { flushSinks } from '../engine/control/drain.js';
import type { Verdict } from '../engine/control/replay/verdict.js';
import { discard, replay } from '../engine/control/replay.js';
import { runUntilNow } from '../engine/control/run-until-now.js';
import type { Engine } from '../engine/engine.js';
import { type ListedLetter, listLetters, readLetter } from '../query/letters.js';
import { embeddedNotices } from './live.js';
import type { DataOptions } from './options.js';
import { counted, formatTable, note, print, printJson, safeText } from './output.js';
import { type Session, withSession } from './session.js';

const DEFAULT_LIMIT = 100;
const PAGE_LETTERS = 1_000;

const OUTCOMES: Readonly<Record<Verdict['outcome'], string>> = {
  replayed: 'replayed',
  failed: 'refused again, and listed anew',
  superseded: 'superseded by a newer value',
  closed: 'already replayed or discarded',
  obsolete: 'obsolete since a rebuild',
  kept: 'left open',
};

export interface LettersOptions extends DataOptions {
  readonly replay?: boolean;
  readonly discard?: boolean;
  readonly all?: boolean;
  readonly limit?: number;
  readonly json?: boolean;
}

export function runDeadLetters(
  app: string,
  ids: readonly string[],
  options: LettersOptions,
): Promise<void> {
  const named = ids.length > 0 ? ids : undefined;
  return withSession(app, options, async (session) => {
    const { engine } = session;
    if (options.replay) return replayLetters(session, named, options);
    if (!options.discard) return named ? show(engine, named, options) : list(engine, options);
    const discarded = await engine.use((deployment) => discard(deployment, named));
    await (options.json
      ? printJson([{ discarded }])
      : print(`Discarded ${counted(discarded, 'letter')}.`));
  });
}

async function list(engine: Engine, options: LettersOptions): Promise<void> {
  const { json, all, limit = json ? Number.POSITIVE_INFINITY : DEFAULT_LIMIT } = options;
  const rows: Record<string, unknown>[] = [];
  let after: string | undefined;
  let count = 0;
  do {
    const query = { limit: Math.min(limit - count, PAGE_LETTERS), after, includeReplayed: all };
    const { letters, next } = await engine.use((deployment) => listLetters(deployment, query));
    if (json) await printJson(letters.map(factsOf));
    for (const { id, status, reason, topic, partition, offset, message } of json ? [] : letters)
      rows.push({
        id,
        ...(all && { status }),
        reason,
        topic,
        partition,
        offset,
        message: shortened(message),
      });
    count += letters.length;
    after = next;
  } while (after !== undefined && count < limit);
  // No cell is cut, since an id must be whole to be used.
  if (!json)
    await print(count > 0 ? formatTable(rows, Number.POSITIVE_INFINITY) : 'No dead letters.');
  if (after !== undefined) note('There are more. Raise --limit to see them.');
}

function shortened(message: string): string {
  return message.length > 80 ? `${message.slice(0, 79).toWellFormed()}…` : message;
}

async function show(
  engine: Engine,
  ids: readonly string[],
  { json }: LettersOptions,
): Promise<void> {
  for (const id of ids) {
    const facts = factsOf(await engine.use((deployment) => readLetter(deployment, id)));
    const lines = Object.entries(facts).map(
      ([name, fact]) =>
        `${name.padEnd(10)} ${safeText(typeof fact === 'string' ? fact : JSON.stringify(fact))}`,
    );
    await (json ? printJson([facts]) : print(`${lines.join('\n')}\n`));
  }
}

async function replayLetters(
  session: Session,
  ids: readonly string[] | undefined,
  { json }: LettersOptions,
): Promise<void> {
  const { engine, dataDir } = session;
  for (const notice of embeddedNotices(session)) note(notice);
  const results = await engine.use((deployment) => replay(deployment, ids));
  // A data folder may have no host running to take the records further.
  if (dataDir !== undefined) {
    await engine.use(async (deployment) => {
      await runUntilNow(deployment, deployment.environment.plan.stages);
      await flushSinks(deployment);
    });
  }
  if (results.some(({ outcome }) => outcome === 'failed' || outcome === 'kept'))
    process.exitCode = 1;
  if (json) return printJson(results);
  if (results.length === 0) return print('No dead letters to replay.');
  for (const { id, why } of results) if (why) note(`${id}: ${why}`);
  for (const [outcome, text] of Object.entries(OUTCOMES)) {
    const count = results.filter((result) => result.outcome === outcome).length;
    if (count > 0) await print(`${counted(count, 'letter')} ${text}.`);
  }
}

function factsOf(letter: ListedLetter): Record<string, unknown> {
  const { id, status, reason, message, task, step, topic, partition, offset } = letter;
  return {
    id,
    status,
    reason,
    message,
    at: new Date(letter.at).toISOString(),
    stage: task.stage,
    step,
    topic,
    partition,
    offset,
    key: textOf(letter.key),
    value: textOf(letter.value),
    headers: letter.headers.map(([name, value]) => [name, textOf(value)]),
  };
}

function textOf(bytes: Buffer | null): string | { base64: string } | null {
  return bytes && (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') });
}
