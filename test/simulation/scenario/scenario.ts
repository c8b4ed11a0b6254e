import { app, pipeline } from '../../../shared/index.js';
import type { Plan } from '../../../shared/plan/plan.js';
import type { Chance } from '../chance.js';
import { changeDataScenario } from './change-data.js';
import { connectorScenario } from './connector.js';
import { type Chores, Draft } from './draft.js';
import { type Input, inputFor, JUNK, LAST_REF } from './input.js';
import type { Oracle } from './oracle.js';
import { DETOURS, GRACE_ENDINGS, ORDERED_ENDINGS, ORDERED_TABLES } from './order.js';
import { STREAM_ENDINGS } from './stream-endings.js';
import { STREAM_STEPS } from './stream-steps.js';
import { TABLE_ENDINGS, TABLE_MAKERS, TABLE_STEPS } from './table-steps.js';

export interface Scenario {
  description: string;
  chores: Chores;
  /** The app before the run's deploy, or after it. */
  planOf(isNew: boolean): Plan;
  inputs: Input[];
  userService?: { isDown: boolean };
  /** It keeps coming to the end, and windows must close all the same. */
  junk?: Input;
  isBacklog?: boolean;
  isBurst: boolean;
  isTimed: boolean;
  finishes: boolean;
  /** Works out what the run should have made, and has the oracle compare. */
  model(oracle: Oracle): Promise<void>;
}

/** A random pipeline, its input, and the check of what it made. */
export function scenarioOf(chance: Chance): Scenario {
  if (chance.odds(0.04)) return connectorScenario(chance);
  if (chance.odds(0.03)) return changeDataScenario(chance);
  const draft = new Draft(chance);
  const { chores } = draft;
  // Only a stage that keeps no state proposes its output.
  const onlyCopies = chance.odds(chores.isHealthy ? 0.5 : 0.04);
  const startsAsTable =
    !onlyCopies &&
    !draft.isSortedBacklog &&
    !draft.wrongClock &&
    chance.odds(chores.deploys ? 0.35 : 0.15);
  const source = startsAsTable ? draft.table('facts') : draft.stream('a');
  const endsAsTable = startsAsTable || (!onlyCopies && chance.odds(0.35));
  if (onlyCopies) draft.add({ 'to a topic': STREAM_ENDINGS['to a topic'] });
  else if (!startsAsTable) {
    if (chores.outage && chance.odds(0.3)) draft.add({ lookup: STREAM_STEPS.lookup });
    for (let left = chance.pick(endsAsTable ? [0, 0, 1] : [0, 1, 1, 1, 2, 3]); left > 0; left--)
      draft.add(STREAM_STEPS);
    if (draft.isInTimeOrder && chance.odds(0.4) && !draft.hasTies) draft.add(DETOURS);
    if (draft.isInTimeOrder) draft.add(endsAsTable ? ORDERED_TABLES : ORDERED_ENDINGS);
    else draft.add(endsAsTable ? TABLE_MAKERS : { ...STREAM_ENDINGS, ...GRACE_ENDINGS });
  }
  if (endsAsTable) {
    for (let left = chance.pick([0, 1, 1, 2, chores.deploys ? 2 : 0]); left > 0; left--)
      draft.add(TABLE_STEPS);
    draft.add(TABLE_ENDINGS);
  }

  const { steps, isTimed, isBurst, topics, mendedTopics, wrongClock, isSortedBacklog } = draft;
  const hasLastRecord = isTimed && !startsAsTable && !draft.mustFinish && chance.odds(0.6);
  const hasLateRecords = isBurst && draft.allowsLateRecords;
  const junkKind =
    hasLastRecord && topics.get('a') > 1 && chance.odds(0.15) && chance.pick(Object.keys(JUNK));
  const junk = junkKind ? { topic: 'a', partition: 1, key: null, ...JUNK[junkKind] } : undefined;
  const inputs = inputFor(chance, {
    topics,
    mendedTopics,
    hasLateRecords,
    hasLastRecord,
    isSorted: isSortedBacklog,
    wrongClock,
    needsClockFirst: draft.needsClockFirst,
    junk,
  });
  const oddities = [wrongClock, junk && `junk: ${junkKind}`, isSortedBacklog && 'a backlog'];
  const start = [source(false).name, ...oddities.filter(Boolean)].join(', ');
  const partitions = chance.pick([1, 1, 1, 2, 2, 2, 2, 3]);
  // A filter that passes everything moves the steps after it, under rows and letters on their way.
  const idle = { before: chores.deploys && chance.pick(steps), isNew: chance.odds(0.5) };
  const build = (p, isNew: boolean) => {
    const first = startsAsTable ? p.table(source(isNew)) : p.stream(source(isNew));
    let flow = hasLastRecord ? first.filter(({ ref }) => ref !== LAST_REF) : first;
    for (const step of steps) {
      if (step === idle.before && isNew === idle.isNew) flow = flow.filter(() => true);
      flow = step.build(flow, p, isNew);
    }
  };
  return {
    description: [start, ...draft.words].join(' → '),
    chores,
    planOf: (isNew) => app('sim', [pipeline('main', (p) => build(p, isNew))], { partitions }).plan,
    inputs,
    userService: draft.userService,
    junk,
    isBacklog: isSortedBacklog,
    isBurst,
    isTimed,
    finishes: isTimed && !hasLastRecord,
    async model(oracle) {
      let flow = startsAsTable ? oracle.table('facts') : oracle.stream('a');
      for (const step of steps) flow = await step.model(flow, oracle);
    },
  };
}
