import type { Deployment } from '../engine/deployment.js';
import { HeadraceError } from '../errors.js';
import { queryableStores } from '../plan/find.js';
import type { Plan, TopicPlan } from '../plan/plan.js';
import { readRows } from '../query/store-reader.js';
import { SERVICE_NAMES } from './live.js';
import { counted, note, print } from './output.js';
import { formatRecords, printRecords, recordsOf, type Shown } from './records.js';
import type { Session } from './session.js';

export interface ResultOptions {
  readonly json?: boolean;
  readonly rows: number;
  readonly show?: readonly string[];
}

/** Something that the app has filled. */
interface Result {
  readonly kind: 'topic' | 'store' | 'sink';
  readonly name: string;
  /** Where it is known without reading them all. */
  readonly count?: number;
  /** A table of an input topic is shown only when it is asked for. */
  readonly repeatsInput?: boolean;
  readonly records: AsyncIterable<Shown>;
}

export function checkShown(plan: Plan, { show = [] }: ResultOptions): void {
  const sinks = plan.sinks.map(({ target }) => target.address);
  const names = [...outputTopics(plan), ...queryableStores(plan), ...sinks].map(({ name }) => name);
  const unknown = show.find((name) => !names.includes(lastPart(name)));
  if (unknown === undefined) return;
  throw new HeadraceError(
    'usage',
    'UNKNOWN_RESULT',
    `The app "${plan.app}" has no result "${unknown}". It has: ${[...new Set(names)].join(', ')}.`,
  );
}

/** A sink may be named with or without its database. */
function lastPart(name: string): string {
  return name.slice(name.indexOf('/') + 1);
}

function outputTopics({ topics }: Plan): TopicPlan[] {
  return topics.filter(({ role, written }) => role === 'user' && written);
}

/** Shows the app's output topics, stores and embedded sinks: the first rows, or as JSON all. */
export async function showResults(
  session: Session,
  deployment: Deployment,
  { json, rows, show }: ResultOptions,
): Promise<void> {
  const empty: string[] = [];
  for await (const result of resultsOf(session, deployment)) {
    const isAsked = show?.some((name) => [result.name, lastPart(result.name)].includes(name));
    if (!(isAsked ?? !result.repeatsInput)) continue;
    if (json) await printRecords(labelled(result), { json });
    else if (!(await showFirst(result, rows))) empty.push(result.name);
  }
  if (empty.length > 0) await print(`\nEmpty: ${empty.join(', ')}`);
  for (const { target } of session.app.plan.sinks) {
    const { kind, database, name } = target.address;
    if (!session.services.isEmbedded(target))
      note(`The rows of ${database}/${name} are in ${SERVICE_NAMES[kind]}.`);
  }
}

async function* resultsOf(
  { app: { plan }, services: { log, containers } }: Session,
  deployment: Deployment,
): AsyncGenerator<Result> {
  for (const topic of outputTopics(plan)) {
    const bounds = await log.bounds(topic.name);
    const count = bounds.reduce((sum, { start, end }) => sum + end - start, 0);
    yield { kind: 'topic', name: topic.name, count, records: recordsOf(log, topic) };
  }
  for (const { name, kind } of queryableStores(plan)) {
    const repeatsInput = kind === 'table' && plan.topics.some((t) => t.name === name && t.read);
    yield { kind: 'store', name, repeatsInput, records: readRows(deployment, name) };
  }
  for (const name of await containers!.names())
    yield { kind: 'sink', name, records: asValues(containers!.rows(name)) };
}

export async function* asValues(rows: AsyncIterable<unknown>): AsyncGenerator<Shown> {
  for await (const value of rows) yield { value };
}

async function* labelled({ kind, name, records }: Result): AsyncGenerator<Shown> {
  for await (const record of records) yield { [kind]: name, ...record };
}

/** Resolves to whether there was anything to show. */
async function showFirst({ kind, name, count, records }: Result, rows: number): Promise<boolean> {
  const first: Shown[] = [];
  let seen = 0;
  for await (const record of records) {
    if (seen++ < rows) first.push(record);
    else if (count !== undefined) break;
  }
  if (seen === 0) return false;
  const total = count ?? seen;
  const size = counted(total, kind === 'topic' ? 'record' : 'row');
  const part = first.length > 0 && total > first.length ? `, the first ${first.length}` : '';
  await print(`\n${name} (${kind}): ${size}${part}\n${formatRecords(first)}`.trimEnd());
  return true;
}
