import { HeadraceError } from '../errors.js';
import { closure } from '../maps.js';
import type { Plan, Stage, StorePlan, TopicPlan } from './plan.js';
import type { SinkAddress } from './sink-target.js';

function named<T extends { readonly name: string }>(
  plan: Plan,
  noun: string,
  items: readonly T[],
  name: string,
): T {
  const item = items.find((candidate) => candidate.name === name);
  if (item) return item;
  const names = items.map((candidate) => candidate.name).join(', ');
  throw new HeadraceError(
    'usage',
    `UNKNOWN_${noun.toUpperCase()}`,
    `The app "${plan.app}" has no ${noun} "${name}". ${names ? `It has: ${names}.` : 'It has none.'}`,
  );
}

export function stageNamed(plan: Plan, name: string): Stage {
  return named(plan, 'stage', plan.stages, name);
}

export function queryableStores(plan: Plan): StorePlan[] {
  return plan.stores.filter((store) => store.result);
}

export function storeNamed(plan: Plan, name: string): StorePlan {
  return named(plan, 'store', queryableStores(plan), name);
}

/** One of the topics that the user declared. */
export function topicNamed(plan: Plan, name: string): TopicPlan {
  const declared = plan.topics.filter((topic) => topic.role === 'user');
  return named(plan, 'topic', declared, name);
}

/** A container or table that the app writes to or looks up, given as `name` or `database/name`. */
export function containerNamed(plan: Plan, name: string): SinkAddress {
  const targets = [...plan.sinks.map(({ target }) => target), ...plan.lookups];
  const addresses = targets.map(({ address }) => address);
  const qualified = addresses.find((each) => `${each.database}/${each.name}` === name);
  if (qualified) return qualified;
  const namesakes = addresses.filter((each) => each.name === name);
  refuseAmbiguous(
    name,
    namesakes.map(({ database }) => `${database}/${name}`),
  );
  return named(plan, 'container', addresses, name);
}

/** A container's name alone will do only while no other database has it too. */
export function refuseAmbiguous(name: string, fullNames: readonly string[]): void {
  const distinct = [...new Set(fullNames)];
  if (distinct.length < 2) return;
  throw new HeadraceError(
    'usage',
    'AMBIGUOUS_CONTAINER',
    `"${name}" could be ${distinct.join(' or ')}. Give it with its database.`,
  );
}

/** The stage and every stage that `next` leads to, in plan order. */
export function reach(plan: Plan, from: Stage, next: (stage: Stage) => readonly string[]): Stage[] {
  const names = new Set(closure([from.name], (name) => next(stageNamed(plan, name))));
  return plan.stages.filter((stage) => names.has(stage.name));
}

/** The topics as a log must hold them. */
export function topicSpecs(
  plan: Plan,
  defaultPartitions: number,
): { name: string; partitions: number; compacted: boolean }[] {
  return plan.topics.map(({ name, partitions, compacted }) => ({
    name,
    partitions: partitions ?? plan.partitions ?? defaultPartitions,
    compacted,
  }));
}
