import { compileConnector } from '../../../shared/connect/connector-app.js';
import type { Chance } from '../chance.js';
import { choresOf } from './draft.js';
import { inputFor } from './input.js';
import { expectSame } from './oracle.js';
import type { Scenario } from './scenario.js';

const POISON = 7;

/** A Doris connector's file. It forwards some batches as they are, and buffers the others. */
export function connectorScenario(chance: Chance): Scenario {
  const { plan } = compileConnector(
    {
      name: 'sim',
      'connector.class': 'DorisSinkConnector',
      topics: 'a',
      'doris.urls': 'unused',
      'doris.user': 'unused',
      'doris.topic2table.map': 'a:db.appended',
      'buffer.count.records': String(chance.pick([1, 2, 4])),
      'buffer.flush.time': '2',
      'errors.tolerance': 'all',
    },
    { env: {} },
  );
  const wishes = { topics: new Map([['a', 1]]), hasLateRecords: false, hasLastRecord: false };
  const inputs = inputFor(chance, wishes).map((input) => {
    if (input.value === null || input.flaw === 'undecodable') return input;
    const { ref, n = 0 } = input.value;
    return { ...input, flaw: undefined, value: { ref, n: n === POISON ? 'seven' : n } };
  });
  return {
    description: 'a → Doris connector',
    chores: choresOf(chance),
    planOf: () => plan,
    inputs,
    isBurst: chance.odds(0.5),
    isTimed: false,
    finishes: false,
    async model(oracle) {
      const sound = oracle.without(
        oracle.stream('a'),
        'invalid',
        ({ value }) => value.n === 'seven',
      );
      const rows = sound.map(({ value }) => value);
      oracle.checkSink('appended', rows, true);
      expectSame('The order of the rows', [oracle.results.sink('appended').written], [rows]);
    },
  };
}
