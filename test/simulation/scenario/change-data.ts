import { z } from 'zod';
import { app, debezium, pipeline, topic } from '../../../shared/index.js';
import type { Chance } from '../chance.js';
import { choresOf } from './draft.js';
import { FIRST_TIME, type Input, KEYS } from './input.js';
import type { Scenario } from './scenario.js';
import { container } from './stream-endings.js';

const Row = z.object({ id: z.number(), k: z.string(), body: z.string() });
const IDS = [0, 1, 2, 3];

/** A table of Debezium's changes, whose rows leave values out, change their ids and trade their keys. */
export function changeDataScenario(chance: Chance): Scenario {
  const partitions = chance.between(1, 3);
  const changes = topic('changes', Row, { format: debezium(), key: ({ k }) => k, partitions });
  const mirror = pipeline('main', (p) =>
    p
      .table(changes)
      .map(({ body }, { key }) => ({ ref: key, n: Number(body) }))
      .into(container()),
  );
  const { plan } = app('sim', [mirror], { partitions: chance.between(1, 2) });
  const { inputs, rows } = changesOf(chance, partitions);
  const chores = choresOf(chance);
  return {
    description: 'change data → mirrored into Cosmos DB',
    chores,
    planOf: () => plan,
    inputs,
    isBurst: chance.odds(0.5),
    isTimed: false,
    finishes: false,
    async model(oracle) {
      await oracle.checkStore(
        'changes',
        rows.map((value) => ({ key: value.k, value })),
      );
      const documents = rows.map(({ k, body }) => ({ ref: k, n: Number(body) }));
      oracle.checkSink('container', documents, chores.rebuilds === 'at once');
    },
  };
}

/** What PostgreSQL publishes of a table with a unique `k`, and the rows that it is left with. */
function changesOf(chance: Chance, partitions: number) {
  const rows = new Map();
  const inputs: Input[] = [];
  for (let lsn = chance.between(10, 24), time = FIRST_TIME; lsn > 0; lsn--, time += 1_000) {
    const publish = (op: string, row, header?: string, other?: number) =>
      inputs.push({
        topic: 'changes',
        partition: row.id % partitions,
        key: `{"id":${row.id}}`,
        time,
        value: { op, [op === 'd' ? 'before' : 'after']: row, source: { lsn } },
        headers: header ? [[`__debezium.${header}`, Buffer.from(`{"id":${other}}`)]] : [],
      });
    const [id, otherId] = [chance.pick(IDS), chance.pick(IDS)];
    const held = [...rows.values()].map(({ k }) => k);
    const k = chance.pick([...KEYS, 'k3', 'k4'].filter((key) => !held.includes(key)));
    const old = rows.get(id);
    const unchanged = { body: '__debezium_unavailable_value' };
    if (!old) {
      rows.set(id, { id, k, body: String(lsn) });
      publish('c', rows.get(id));
    } else if (!rows.has(otherId)) {
      rows.delete(id);
      rows.set(otherId, { ...old, id: otherId });
      publish('d', { id }, 'newkey', otherId);
      publish('c', { ...rows.get(otherId), ...unchanged }, 'oldkey', id);
    } else if (chance.odds(0.25)) {
      rows.delete(id);
      publish('d', { id, k: '' });
    } else {
      const keepsBody = chance.odds(0.6);
      rows.set(id, keepsBody ? { ...old, k } : { ...old, body: String(lsn) });
      publish('u', { ...rows.get(id), ...(keepsBody && unchanged) });
    }
  }
  return { inputs, rows: [...rows.values()] };
}
