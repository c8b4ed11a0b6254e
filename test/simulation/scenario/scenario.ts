import { app, pipeline, type Sources, topic } from '../../../shared/index.js';
import type { Chance } from '../chance.js';
import { connectorScenario } from './connector.js';
import { GRACE, inputFor, LAST_REF } from './input.js';
import { Oracle, type Results } from './oracle.js';
import { Anything, Row, Value } from './schemas.js';
import { STREAM_ENDINGS } from './stream-endings.js';
import { STREAM_STEPS } from './stream-steps.js';
import { TABLE_ENDINGS, TABLE_MAKERS, TABLE_STEPS } from './table-steps.js';

/** One step twice over: in the product's language, and as a plain function of all its input. */
export interface Step {
  build(input, p: Sources): unknown;
  model(input, oracle: Oracle): unknown;
}

/** A pipeline while its steps are chosen: what the next may assume, and what the run must provide. */
export class Draft {
  readonly steps: Step[] = [];
  readonly words: string[] = [];
  /** The partitions of each topic that the run writes. */
  readonly topics = new Map<string, number>();
  /** The least grace under which the stream's records are on time, unless made to be late. */
  grace = GRACE;
  isOrdered = true;
  hasOwnClocks = true;
  isWindowed = false;
  isTimed = false;
  /** Nothing but the end of time closes its windows. */
  mustFinish = false;
  allowsLateRecords = true;
  /** All input is written before any source is idle, so a record's clock is its partition's own. */
  isBurst: boolean;
  private readonly declared = new Map();
  private readonly used = new Set<unknown>();
  private serial = 0;

  constructor(readonly chance: Chance) {
    this.isBurst = chance.odds(0.5);
  }

  /** Adds one of these that fits, and that the pipeline does not have yet. */
  add(makers: Record<string, (draft: Draft) => Step | undefined>): void {
    for (;;) {
      const [name, make] = this.chance.pick(Object.entries(makers));
      if (this.used.has(make)) continue;
      this.words.push(name);
      const step = make(this);
      if (step) {
        this.used.add(make);
        this.steps.push(step);
        return;
      }
      this.words.pop();
    }
  }

  describe(detail: string): void {
    this.words.push(`${this.words.pop()} (${detail})`);
  }

  /** From here on, records are results that time has released. None of them may ever be late. */
  reorder(): void {
    Object.assign(this, { isTimed: true, isOrdered: false, hasOwnClocks: false, grace: 0 });
  }

  name(prefix: string): string {
    return `${prefix}-${++this.serial}`;
  }

  stream(name: string) {
    return this.input(name, Value);
  }

  /** Where its key comes from the value, a table has to trace each tombstone. */
  table(name: string) {
    return this.input(name, Row, this.chance.odds(0.3) ? (row) => row.k : undefined);
  }

  chained() {
    return topic('chained', Value, { partitions: this.chance.between(1, 2) });
  }

  output() {
    return topic(this.name('output'), Anything, { partitions: this.chance.between(1, 2) });
  }

  private input(name: string, schema, key?) {
    if (!this.declared.has(name)) {
      const partitions = this.chance.pick(name === 'a' ? [1, 1, 2, 2, 2, 2, 3] : [1, 1, 2]);
      this.topics.set(name, partitions);
      this.declared.set(name, topic(name, schema, { partitions, key }));
    }
    return this.declared.get(name);
  }
}

/** A random pipeline, its input, and the check of what it made. */
export function scenarioOf(chance: Chance) {
  if (chance.odds(0.04)) return connectorScenario(chance);
  const draft = new Draft(chance);
  const startsAsTable = chance.odds(0.15);
  const source = startsAsTable ? draft.table('facts') : draft.stream('a');
  const endsAsTable = startsAsTable || chance.odds(0.35);
  if (!startsAsTable) {
    for (let left = chance.pick(endsAsTable ? [0, 0, 1] : [0, 1, 1, 1, 2, 3]); left > 0; left--)
      draft.add(STREAM_STEPS);
    draft.add(endsAsTable ? TABLE_MAKERS : STREAM_ENDINGS);
  }
  if (endsAsTable) {
    for (let left = chance.pick([0, 0, 1, 1, 2]); left > 0; left--) draft.add(TABLE_STEPS);
    draft.add(TABLE_ENDINGS);
  }

  const { steps, isTimed, isBurst, topics } = draft;
  const hasLastRecord = isTimed && !startsAsTable && !draft.mustFinish && chance.odds(0.6);
  const hasLateRecords = isBurst && draft.allowsLateRecords;
  const inputs = inputFor(chance, { topics, hasLateRecords, hasLastRecord });
  const main = pipeline('main', (p) => {
    const first = startsAsTable ? p.table(source) : p.stream(source);
    const start = hasLastRecord ? first.filter(({ ref }) => ref !== LAST_REF) : first;
    steps.reduce((input, step) => step.build(input, p), start);
  });
  return {
    description: [source.name, ...draft.words].join(' → '),
    plan: app('sim', [main], { partitions: chance.pick([1, 1, 1, 2, 2, 2, 2, 3]) }).plan,
    inputs,
    isBurst,
    isTimed,
    finishes: isTimed && !hasLastRecord,
    async check(results: Results, letters): Promise<void> {
      const oracle = new Oracle(inputs, results);
      let flow = startsAsTable ? oracle.table('facts') : oracle.stream('a');
      for (const step of steps) flow = await step.model(flow, oracle);
      oracle.checkLetters(letters);
    },
  };
}
