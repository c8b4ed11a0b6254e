import { missedTransform } from '../../formats/transforms.js';
import { isSetApart } from '../../plan/names.js';
import type { Plan, Stage } from '../../plan/plan.js';
import { operationsOf } from '../../plan/stages.js';
import { stop } from '../task/signals.js';
import type { Manifest, StageRecord, StoreRecord } from './manifest.js';

/** A way in which a plan would misread or orphan stored state. */
export interface Difference {
  /** The stages that it concerns, in the state or in the code. */
  readonly stages: readonly string[];
  /** Dropping state mends it, with nothing to compute again. */
  readonly isRemoval: boolean;
  readonly text: string;
}

/** Additions are not differences. Nor is a source that has gone and kept no state: it may return. */
export function differences(plan: Plan, manifest: Manifest): Difference[] {
  const ofStores = Object.entries(manifest.stores).flatMap(
    ([name, record]) => storeDifference(plan, name, record) ?? [],
  );
  const ofStages = Object.entries(manifest.stages)
    .flatMap(([name, record]) => stageDifference(plan, name, record) ?? [])
    // A stage that went with its stores needs no line of its own.
    .filter(
      ({ isRemoval, stages: [name] }) =>
        !isRemoval || !ofStores.some(({ stages }) => stages.includes(name!)),
    );
  return [...ofStores, ...ofStages];
}

export function refuseIncompatible(plan: Plan, manifest: Manifest): void {
  const found = differences(plan, manifest);
  if (found.length === 0) return;
  const remedy = found.every(({ isRemoval }) => isRemoval)
    ? 'drop the state that this code no longer has'
    : 'compute the state again for this code';
  throw stop(
    'PLAN_CHANGED',
    [
      `This code does not fit the state of "${plan.app}":`,
      ...found.map(({ text }) => `- ${text}`),
      `If newer code has been deployed, run that. Otherwise undo the change, or run "headrace rebuild" to ${remedy}.`,
    ].join('\n'),
  );
}

/** A connector's sink is named after its topic, so that its table can change. */
export function sinkOf({ connector }: Plan, { steps }: Stage): StageRecord['sink'] {
  const [operation] = connector ? [] : operationsOf(steps, 'sink');
  if (!operation) return undefined;
  const { database, name } = operation.target.address;
  return { name: operation.sink, place: `${database}/${name}` };
}

function storeDifference(
  plan: Plan,
  name: string,
  { stages, shape, transforms = {} }: StoreRecord,
): Difference | undefined {
  const store = plan.stores.find((each) => each.name === name);
  if (!store) {
    const text = `The store "${name}" is gone from the code, and its state would be orphaned.`;
    return { stages, isRemoval: true, text };
  }
  const changed = (text: string): Difference => ({
    stages: [...stages, ...store.stages],
    isRemoval: false,
    text: `The store "${name}" ${text}.`,
  });
  if (store.shape !== shape)
    return changed(`holds "${shape}", but the code reads it as "${store.shape}"`);
  const missed = missedTransform(transforms, store.transforms);
  if (missed !== undefined)
    return changed(`holds values that have not been through the new transform of "${missed}"`);
  if (stages.every((stage) => store.stages.includes(stage))) return undefined;
  return changed(
    `is kept in "${stages.join('", "')}", but the code looks in "${store.stages.join('", "')}"`,
  );
}

function stageDifference(
  plan: Plan,
  name: string,
  { topic, isSource, isDropped, starts, droppedStores, sink }: StageRecord,
): Difference | undefined {
  const stage = plan.stages.find((each) => each.name === name);
  const differs = (text: string): Difference => ({ stages: [name], isRemoval: !stage, text });
  if (!stage) {
    if (isDropped) return undefined;
    const heirs = plan.stages
      .filter((each) => isSetApart(each.name, name) || isSetApart(name, each.name))
      .filter((each) => !isSource || each.topic === topic)
      .map((each) => each.name);
    if (heirs.length > 0) {
      const text = `The stage "${name}" has a new name, because a sink or topic with a like name has come or gone.`;
      return { stages: [name, ...heirs], isRemoval: false, text };
    }
    if (isSource) return undefined;
    return differs(
      `The stage "${name}" is gone from the code, and records may be on their way to it.`,
    );
  }
  if (isDropped) return differs(`A rebuild dropped the stage "${name}", but the code has it.`);
  if (stage.topic !== topic)
    return differs(
      `The stage "${name}" has read "${topic}", but the code has it read "${stage.topic}".`,
    );
  if (!isSource && (plan.partitions ?? starts.length) !== starts.length)
    return differs(
      `The state of "${name}" is in ${starts.length} partitions, but the code asks for ${plan.partitions}.`,
    );
  const now = sinkOf(plan, stage);
  if (sink && now && sink.place !== now.place && (sink.name === now.name || !isSource))
    return differs(
      `The stage "${name}" may hold rows for ${sink.place}, but the code has it write ${now.place}.`,
    );
  const returned = plan.stores.find(
    (store) => droppedStores?.includes(store.name) && store.stages.includes(name),
  );
  return (
    returned && differs(`A rebuild dropped the store "${returned.name}", but the code has it.`)
  );
}
