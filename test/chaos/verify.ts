import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../shared/engine/engine.js';
import { statusOf } from '../../shared/query/status.js';
import { readStore } from '../../shared/query/store-reader.js';
import { type JavaRecord, readWithJava } from '../support/kafka-java.js';
import type { Brokers } from './brokers.js';
import type { Order } from './input.js';
import { compare, type Difference, isExact, oracle, type Rows } from './oracle.js';

export type Checks = Record<string, Difference>;

interface Results {
  readonly engine: Engine;
  readonly brokers: Brokers;
  readonly patienceMs: number;
  sink(): Promise<Record<string, unknown>[]>;
}

/** Waits for the fleet to finish, and compares. It only reads: the fleet gets no help. */
export async function verify(
  { engine, brokers, patienceMs, sink }: Results,
  orders: readonly Order[],
): Promise<Checks> {
  const { plan } = engine.environment;
  const expected = oracle(orders);
  const located = expected.located();
  const deadline = Date.now() + patienceMs;
  // Whatever is missing may yet arrive.
  const settled = async (answers: Map<string, unknown>, read: () => Promise<Rows>) => {
    for (;;) {
      const difference = compare(answers, await read());
      if (isExact(difference) || difference.repeated > 0 || Date.now() > deadline)
        return difference;
      await sleep(500);
    }
  };
  const store = (name: string, keyOf) => async (): Promise<Rows> => {
    const entries = await engine.use((deployment) => readStore(deployment, name));
    return entries.map((entry) => [keyOf(entry), entry.value]);
  };
  const topic = (name: string, keyOf) => async (): Promise<Rows> => {
    const all = await readWithJava(brokers.direct, `${plan.app}-${name}`);
    const records = brokers.hasTransactions ? all : withoutRepeats(all);
    return records.map(({ key, value, partition, offset }) => [
      keyOf(String(key)),
      JSON.parse(String(value)),
      `partition ${partition}, offset ${offset}`,
    ]);
  };
  const documents = async (): Promise<Rows> =>
    (await sink()).map(({ customer, orders, cents }) => [String(customer), { orders, cents }]);
  const windowKey = ({ key, start }) => `${key} ${start}`;

  return {
    'running totals in state': await settled(
      expected.totals,
      store('totals', ({ key }) => key),
    ),
    'windows in state': await settled(
      expected.minutes,
      store('minutes', ({ key, window }) => windowKey({ key, ...window })),
    ),
    'documents in the sink': await settled(expected.totals, documents),
    'closed windows, read by Java': await settled(
      expected.closedMinutes,
      topic('minutes', (key) => windowKey(JSON.parse(key))),
    ),
    'enriched records, read by Java': await settled(located, topic('located', String)),
    'copies, read by Java': await settled(located, topic('copies', String)),
  };
}

/** As a consumer must without transactions. A repeat that differs in any way is kept, and counts. */
function withoutRepeats(records: readonly JavaRecord[]): JavaRecord[] {
  const firsts = new Map<unknown, JavaRecord>();
  for (const record of records) {
    const [, id] = record.headers.find(([name]) => name === 'headrace-id') ?? [];
    const identity = id ? `${id} ${record.key} ${record.value}` : record;
    if (!firsts.has(identity)) firsts.set(identity, record);
  }
  return [...firsts.values()];
}

/** Tells a fleet that is behind, or stopped, from one that is wrong. */
export async function unfinishedTasks(engine: Engine): Promise<string[]> {
  const { stages, at } = await engine.use(statusOf);
  return stages.flatMap(({ name, tasks }) =>
    tasks
      .filter(({ lag, problem, deadLetters }) => lag > 0 || problem || deadLetters > 0)
      .map(
        (task) =>
          `${name}, ${at - task.committedAt} ms after its last commit: ${JSON.stringify(task)}`,
      ),
  );
}
