import { Access, type Permission, type Traits } from '../../adapters/kafka/access.js';
import type { KafkaConnection } from '../../adapters/kafka/types.js';
import { groupBy } from '../../maps.js';
import type { Plan } from '../../plan/plan.js';
import { SETTING } from '../../settings/names.js';
import { concluding, fault, type Remark, warning } from './findings.js';

type Need = Permission & {
  /** The start of the names that one ACL should cover, where the app makes them up as it goes. */
  readonly prefix?: string;
  /** What follows without it, if the app can run all the same. */
  readonly otherwise?: string;
};

const NO_LIMIT = 'Without it, a record that is too large is found only when the broker refuses it.';
const NO_LOOK =
  'Without it, a transaction that Kafka leaves hanging there is not seen, and its records can be repeated or lost.';
const NO_REPAIR = `Without it, a transaction that Kafka leaves hanging holds up its task until you end it. If that is what you want, set ${SETTING.kafkaRepairTransactions}=false.`;

/** Checks the ACLs that docs/kafka.md lists. */
export async function checkAccess(plan: Plan, connection: KafkaConnection): Promise<Remark[]> {
  const access = new Access(connection);
  try {
    const needs = needsOf(plan, await access.traits(), connection);
    const answers = await Promise.all(needs.map((need) => access.allows(need)));
    const lacking = needs.filter((_, place) => answers[place] === false);
    const remarks = [...groupBy(lacking, kindOf).values()].map(remarkOn);
    if (answers.includes(undefined))
      return [...remarks, warning('The broker does not say what this user may do with topics.')];
    return concluding(remarks, 'This user has the permissions that the app needs.');
  } finally {
    access.close();
  }
}

function needsOf(plan: Plan, traits: Traits, { repairsTransactions }: KafkaConnection): Need[] {
  const needs = [...topicNeeds(plan, traits), ...groupNeeds(plan, traits)];
  if (!traits.mayHang || repairsTransactions === false) return needs;
  return needs.concat(
    { resource: 'cluster', name: '', operation: 'Alter', otherwise: NO_REPAIR },
    { resource: 'topic', name: '__consumer_offsets', operation: 'Read', otherwise: NO_REPAIR },
  );
}

function topicNeeds(plan: Plan, { mayHang }: Traits): Need[] {
  return plan.topics.flatMap(({ name, role, read, written }) => {
    const isOwn = role !== 'user';
    const topic = { resource: 'topic', name } as const;
    const needs: Need[] = [];
    if (isOwn || read) needs.push({ ...topic, operation: 'Read' });
    else if (mayHang) needs.push({ ...topic, operation: 'Read', otherwise: NO_LOOK });
    if (isOwn || written) needs.push({ ...topic, operation: 'Write' });
    if (written && !isOwn)
      needs.push({ ...topic, operation: 'DescribeConfigs', otherwise: NO_LIMIT });
    return needs;
  });
}

function groupNeeds({ app, stages }: Plan, { hasTransactions }: Traits): Need[] {
  const dotted = `${app}.`;
  const group = { resource: 'group', operation: 'Read' } as const;
  const needs: Need[] = [{ ...group, name: `${app}.workers`, prefix: dotted }];
  for (const { name, group: own, source } of stages) {
    needs.push({ ...group, name: own, prefix: `${app.toLowerCase()}-` });
    if (source?.takeOverFrom)
      needs.push({ resource: 'group', name: source.takeOverFrom, operation: 'Describe' });
    if (!hasTransactions) continue;
    // A writer's name ends with its partition and its epoch.
    const writer = { name: `${dotted}${name}.0.0`, prefix: dotted };
    needs.push(
      { ...group, ...writer },
      { resource: 'transactional id', operation: 'Write', ...writer },
    );
  }
  return needs;
}

function kindOf({ resource, operation, prefix, otherwise }: Need): string {
  return JSON.stringify([resource, operation, prefix, otherwise]);
}

function remarkOn(needs: readonly Need[]): Remark {
  const { operation, otherwise } = needs[0]!;
  const lack = `This user lacks ${operation} on ${placeOf(needs)}.`;
  return otherwise ? warning(`${lack} ${otherwise}`) : fault(`${lack} Add an ACL for it.`);
}

function placeOf(needs: readonly Need[]): string {
  const { resource, prefix } = needs[0]!;
  if (resource === 'cluster') return 'the cluster';
  if (prefix) return `the ${resource}s that start with "${prefix}"`;
  const names = [...new Set(needs.map(({ name }) => `"${name}"`))];
  return `the ${resource}${names.length > 1 ? 's' : ''} ${names.join(', ')}`;
}
