import { isDeepStrictEqual } from 'node:util';
import type { Row } from '../../../operators/row.js';
import { decodeStored, layoutOf } from '../../../operators/storage/layout.js';
import type { Operation, OperationOf } from '../../../plan/nodes.js';
import type { Step, StorePlan } from '../../../plan/plan.js';
import { lastClosedEnd } from '../../../time/windows.js';
import { readByShard, readCommitted } from '../../committed.js';
import type { Deployment } from '../../deployment.js';
import type { Batch } from '../../task/batch.js';
import { kept, SUPERSEDED, type Verdict } from './verdict.js';

type Kind = Operation['kind'];
type Owner = OperationOf<'table' | 'aggregate' | 'tableJoin' | 'foreignResult'>;

const OWNERS: readonly Kind[] = ['table', 'aggregate', 'tableJoin', 'foreignResult'];

/** The steps that a table's change passes through under its own key. */
const VIEWS: readonly Kind[] = [
  'tableFilter',
  'tableMap',
  'conform',
  'hiddenRows',
  'latest',
  'throttle',
  'side',
  'project',
];

/** These forget a window when it closes, and would then take its row for a new one. */
const FORGETFUL: readonly Kind[] = ['regroup', 'once'];

/** The place of the store whose change this row is. Undefined for a record of a stream. */
export function ownerOf(steps: readonly Step[], place: number, row: Row): number | undefined {
  for (const input of steps[place]!.inputs) {
    const { operation } = steps[input]!;
    if (OWNERS.includes(operation.kind)) return input;
    const isOtherSide = operation.kind === 'side' && operation.index !== row.tag;
    if (VIEWS.includes(operation.kind) && !isOtherSide) return ownerOf(steps, input, row);
  }
  return undefined;
}

/**
 * What should stand in for a change that failed: the row as its store would emit it now, or the
 * change itself (`'own'`), or nothing, with the reason.
 */
export async function currentRow(
  { deployment, draft, stage, state }: Batch,
  place: number,
  change: Row,
): Promise<Row | 'own' | Verdict> {
  const owner = stage.steps[place]!.operation as Owner;
  const store = deployment.environment.plan.stores.find(({ name }) => name === owner.store)!;
  const [text] = await draft.getMany([layoutOf(store).keyOf(change.requireId(), change.window)]);
  const stored = text === undefined ? undefined : decodeStored(text);
  const isFinal = owner.kind === 'aggregate' && owner.emit === 'final';
  if (!stored || stored.value === null) {
    if (change.value === null || isFinal) return 'own';
    if (!store.windows) return SUPERSEDED;
    return kept(`Its window is no longer in "${store.name}", so it could overwrite a newer value.`);
  }
  if (stored.time !== change.time) return SUPERSEDED;
  // A newer change may have the same time, so the value is the store's and not the letter's.
  const value = owner.kind === 'aggregate' ? (store.result!(stored.value) ?? null) : stored.value;
  const isClosed = store.windows && change.window!.end <= lastClosedEnd(store.windows, state.mark);
  const isCounted = stage.steps.some(
    ({ operation }, other) =>
      FORGETFUL.includes(operation.kind) && ownerOf(stage.steps, other, change) === place,
  );
  if (isClosed && isCounted && !isFinal && !isDeepStrictEqual(value, change.value))
    return kept('Its window has closed, and a newer value may already have been counted.');
  return change.result(value, stored.time, change.clock, change.window);
}

/** For rows on their way to another stage's table: whether that already has a later one. */
export function areOutdated(
  deployment: Deployment,
  table: StorePlan,
  rows: readonly Row[],
): Promise<boolean[]> {
  const layout = layoutOf(table);
  const ids = rows.map((row) => row.requireId());
  return readByShard(deployment, table, ids, async (head, places) => {
    await head.load();
    const texts = await readCommitted(head, ({ snapshot }) =>
      snapshot.getMany(places.map((place) => layout.keyOf(ids[place]!, undefined))),
    );
    return texts.map(
      (text, index) => text !== undefined && decodeStored(text).time > rows[places[index]!]!.time,
    );
  });
}
