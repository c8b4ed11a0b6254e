import { HeadraceError } from '../../errors.js';
import type { Plan } from '../../plan/plan.js';
import type { Environment } from '../environment.js';
import type { Log } from '../log.js';

type TopicFacts = NonNullable<Awaited<ReturnType<Log['describe']>>>;

/** Where a stage's output can go. */
export interface Routes {
  readonly hasTransactions: boolean;
  readonly topics: ReadonlyMap<string, TopicFacts>;
  readonly receivers: ReadonlyMap<
    string,
    { readonly topic: string; readonly partitions: number; readonly needsMarks: boolean }
  >;
}

/** Any stage may write the dead-letter topics. */
export function withLetterTopics(plan: Plan, publishes: readonly string[]): string[] {
  return [...publishes, plan.deadLetterTopic].concat(plan.connector?.deadLetterQueue?.topic ?? []);
}

/** Asks the log about these topics, and about the dead-letter topics. */
export async function routesOf(
  { log, plan }: Environment,
  publishes: readonly string[],
  receivers: Routes['receivers'],
): Promise<Routes> {
  const describe = async (topic: string): Promise<[string, TopicFacts]> => {
    const facts = await log.describe(topic);
    if (facts) return [topic, facts];
    throw new HeadraceError(
      'usage',
      'NO_TOPIC',
      `The topic "${topic}" does not exist. Create it, or run "headrace doctor".`,
    );
  };
  const [hasTransactions, ...topics] = await Promise.all([
    log.hasTransactions(),
    ...withLetterTopics(plan, publishes).map(describe),
  ]);
  return { hasTransactions, topics: new Map(topics), receivers };
}
