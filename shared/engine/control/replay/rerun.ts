import { getOrCreate } from '../../../maps.js';
import type { Entries, Flow, Gate } from '../../../operators/flow.js';
import { Row } from '../../../operators/row.js';
import { decodeRow } from '../../../operators/row-codec.js';
import { reach, stageNamed } from '../../../plan/find.js';
import type { Plan, Stage, Step, StorePlan } from '../../../plan/plan.js';
import { operationsOf } from '../../../plan/stages.js';
import { prepareToDecode } from '../../../plan/topic-codec.js';
import { replayedWithWholeRows } from '../../input/changes/whole-rows.js';
import { readRow } from '../../input/source-intake.js';
import type { Letter } from '../../output/dead-letters.js';
import type { Batch } from '../../task/batch.js';
import { areOutdated, currentRow, ownerOf } from './current-rows.js';
import type { LaterWrites } from './later-writes.js';
import { gateTo, placeOf, placesWhere, targetsOf } from './paths.js';
import { kept, REPLAYED, type Verdict } from './verdict.js';

const NO_STEP = kept(
  'The step that refused it is gone, and no other clearly takes its place. Put the step back, or discard the letter.',
);
const NO_ROW = kept('Its row could not be stored. Write the record again at its source.');
const STRANGER = kept('Another program wrote it to an internal topic, so no step can take it.');
const OTHER_STAGES_ROW = kept(
  'It is a row of another table, which may have changed since. Write the row again at its source.',
);

/** How one step's letters enter a flow. A row's `origin.order` is its letter's place among them. */
interface Way {
  readonly entries: Entries;
  readonly given?: Entries;
  readonly targets: readonly number[];
}

/** Runs the letters of one step through a batch's flow, and says what became of each. */
export async function rerun(
  batch: Batch,
  flow: Flow,
  letters: readonly Letter[],
  laterWrites: LaterWrites,
): Promise<Map<Letter, Verdict>> {
  const { stage, state } = batch;
  const verdicts = new Map(letters.map((letter) => [letter, REPLAYED]));
  const { step, row } = letters[0]!;
  const isWrite = /^sink(Buffer)?>/.test(step) && row !== undefined;
  for (const letter of letters) if (letter.row === '') verdicts.set(letter, NO_ROW);
  if (stage.source ? stage.source.changes : isWrite) {
    const whole = letters.filter((letter) => letter.row !== '');
    for (const [letter, verdict] of await laterWrites.judge(whole, state.position))
      verdicts.set(letter, verdict);
  }
  const live = letters.filter((letter) => verdicts.get(letter) === REPLAYED);
  if (live.length === 0) return verdicts;
  const way = await (row === undefined
    ? fromRecords(batch, live)
    : fromRows(batch, live, verdicts));
  if ('outcome' in way) {
    for (const letter of live) verdicts.set(letter, way);
    return verdicts;
  }
  const lineageOf = ({ origin }: Row): string => live[origin.order]?.lineage ?? '';
  await push(batch, flow, way, gateTo(stage.steps, way.targets, lineageOf));
  return verdicts;
}

/** Original bytes are decoded again, since the fix may lie anywhere before the step. */
async function fromRecords(batch: Batch, letters: readonly Letter[]): Promise<Way | Verdict> {
  if (!batch.stage.source) return STRANGER;
  const targets = targetsOf(batch.stage.steps, letters[0]!);
  if (targets.length === 0) return NO_STEP;
  await prepareToDecode(batch.stage.source.topic, letters);
  const records = await replayedWithWholeRows(batch, letters);
  const rows = records.flatMap((record, order) => readRow(batch, record, order) ?? []);
  return { entries: new Map([[0, rows]]), targets };
}

async function fromRows(
  batch: Batch,
  letters: readonly Letter[],
  verdicts: Map<Letter, Verdict>,
): Promise<Way | Verdict> {
  const { steps } = batch.stage;
  const targets = targetsOf(steps, letters[0]!);
  const [place] = targets;
  if (place === undefined) return NO_STEP;
  const isSameStep = placeOf(steps, letters[0]!) !== undefined;
  const { operation } = steps[place]!;
  const isUpsert =
    operation.kind === 'tableJoin' ||
    (operation.kind === 'table' && operation.history === undefined);
  if (isSameStep && isUpsert) return OTHER_STAGES_ROW;

  const entries: Row[] = [];
  const given = new Map<number, Row[]>();
  for (const [order, letter] of letters.entries()) {
    const row = decodeRow(letter.row!, order);
    row.lineage = letter.lineage;
    row.clock = Math.max(row.clock, batch.state.mark);
    const owner = ownerOf(steps, place, row);
    const current = owner === undefined ? 'own' : await currentRow(batch, owner, row);
    if (current instanceof Row) getOrCreate(given, owner!, () => []).push(current);
    else if (current !== 'own') verdicts.set(letter, current);
    // The row is what that very step took, and may mean nothing to another.
    else if (!isSameStep) verdicts.set(letter, NO_STEP);
    else entries.push(row);
  }
  return { entries: new Map(entries.length > 0 ? [[place, entries]] : []), given, targets };
}

/** Rows for a `toTable` are held back, and go on only if the table has no later one. */
async function push(batch: Batch, flow: Flow, way: Way, gate: Gate): Promise<void> {
  const { deployment, stage } = batch;
  const { plan } = deployment.environment;
  const sends = placesWhere(stage.steps, (step) => tableFedBy(plan, stage, step) !== undefined);
  const held = new Map(sends.map((place): [number, Row[]] => [place, []]));
  const holding: Gate = (from, to, rows) => {
    const passed = gate(from, to, rows);
    const waiting = held.get(to);
    if (!waiting) return passed;
    // The send refuses a row with no key.
    for (const row of passed) if (hasId(row)) waiting.push(row);
    return passed.filter((row) => !hasId(row));
  };
  // A step takes either its entries or its inputs, so rows for both need a pass each.
  if (way.given?.size) await flow.push(new Map(), holding, way.given);
  await flow.push(way.entries, holding);
  for (const [place, rows] of held) {
    const table = tableFedBy(plan, stage, stage.steps[place]!)!;
    const outdated = await areOutdated(deployment, table, rows);
    await flow.push(new Map([[place, rows.filter((_, index) => !outdated[index])]]));
  }
}

function hasId(row: Row): boolean {
  try {
    return row.requireId() !== undefined;
  } catch {
    return false;
  }
}

/** The stages of the tables that a stage makes of streams, and all that come before those. */
export function feedersOfTables(plan: Plan, stage: Stage): Stage[] {
  const feeders = stage.steps
    .flatMap((step) => tableFedBy(plan, stage, step)?.stages ?? [])
    .flatMap((name) => reach(plan, stageNamed(plan, name), ({ senders }) => senders));
  return plan.stages.filter((each) => feeders.includes(each));
}

function tableFedBy(plan: Plan, stage: Stage, { operation }: Step): StorePlan | undefined {
  if (operation.kind !== 'send' || stage.source?.changes) return undefined;
  const tables = operationsOf(stageNamed(plan, operation.stage).steps, 'table');
  const isTable = tables.some(
    ({ store, history }) => store === operation.channel && history === undefined,
  );
  return isTable ? plan.stores.find(({ name }) => name === operation.channel) : undefined;
}
