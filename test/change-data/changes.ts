import { app, cosmosContainer, debezium, pipeline, topic } from 'headrace';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { dorisWith, worldOf } from '../connect/rig.js';
import { World } from '../engine/world.js';
import { cosmosConfig, dorisConfig } from '../support/connectors.js';
import { startCosmos } from '../support/cosmos.js';

export const UNCHANGED = '__debezium_unavailable_value';

const keyOf = ({ id }) => JSON.stringify({ id });

/** A record as Debezium's PostgreSQL connector writes it. `more` goes into the record. */
function change(op, before, after, { at = undefined, lsn = undefined, ...more } = {}) {
  const source = { connector: 'postgresql', ts_ms: at, lsn };
  return { key: keyOf(after ?? before), value: { op, before, after, source }, ...more };
}

export const insert = (row, more?) => change('c', null, row, more);
export const update = (row, { before = null, ...more } = {}) => change('u', before, row, more);
export const remove = (before, more?) => change('d', before, null, more);
export const tombstone = (row, more?) => ({ key: keyOf(row), value: null, ...more });

/** The three records of an update to the primary key. `before` is what the delete holds. */
export function move(before, row, lsn: number) {
  const headers = { '__debezium.newkey': keyOf(row) };
  return [
    remove(before, { lsn, headers }),
    tombstone(before, { headers }),
    insert(row, { lsn, headers: { '__debezium.oldkey': keyOf(before) } }),
  ];
}

/** Picks by a seed, so that a run can be repeated. */
export function pickerOf(seed: number) {
  let state = seed * 7_919;
  return <T>(...choices: T[]): T => {
    state = (state * 48_271) % 2_147_483_647;
    return choices[state % choices.length];
  };
}

const copies = cosmosContainer({ database: 'shop', container: 'copies', partitionKey: '/id' });

/** An app that keeps the topic `rows` as a table, and copies it to a container. */
export function mirror({ schema = z.any(), history = undefined, ...options } = {}) {
  const rows = topic('rows', schema, { format: debezium(), ...options });
  return app('shop', [pipeline('mirror', (p) => p.table(rows, { history }).into(copies))]);
}

export async function mirrored(options?, worldOptions?) {
  const world = await World.of(mirror(options), worldOptions);
  return {
    world,
    send: (...records) => world.send('rows', records),
    values: async () => (await world.rows('rows')).map(({ value }) => value),
    letters: async () => (await world.letters()).map(({ message }) => message),
  };
}

/** A connector file's world, with the rows that it has written. */
export async function intoDoris(columns, more = {}, worldOptions?) {
  const doris = await dorisWith({ columns, uniqueKey: Object.keys(columns).slice(0, 1) });
  const world = await worldOf(dorisConfig(doris, more), worldOptions);
  return { world, rows: () => doris.rows('shop.rows') };
}

export async function intoCosmos(partitionKey = '/id', more = {}, worldOptions?) {
  const cosmos = await startCosmos();
  onTestFinished(() => cosmos.stop());
  cosmos.createContainer({ database: 'shop', container: 'rows', partitionKey });
  const world = await worldOf(cosmosConfig(cosmos, more), worldOptions);
  const rows = () => cosmos.items('shop', 'rows').map(({ _headrace, ...item }) => item);
  return { world, rows };
}
