import { z } from 'zod';
import type { Engine } from '../../engine/engine.js';
import { findRow, selectKeys } from '../../query/key-text.js';
import { readPage } from '../../query/store-reader.js';
import { queryOf } from '../input.js';
import { json, problem, type Route } from '../router.js';

const Time = z.union(
  [
    z
      .string()
      .regex(/^-?\d+$/)
      .transform(Number),
    z.iso.datetime({ offset: true }).transform(Date.parse),
    z.iso.date().transform(Date.parse),
  ],
  'expected epoch milliseconds, or a time such as 2026-03-01T12:00:00Z',
);

const Times = z.strictObject({ since: Time.optional(), until: Time.optional() });

const PageQuery = Times.extend({
  key: z.string().optional(),
  from: z.string().optional(),
  to: z.string().optional(),
  prefix: z.string().optional(),
  reverse: z.stringbool().optional(),
  limit: z.coerce.number().optional(),
  after: z.string().optional(),
});

export function stateRoutes(engine: Engine): Route[] {
  return [
    {
      method: 'GET',
      path: '/state/:store',
      handle({ params: { store = '' }, query }) {
        const { key, from, to, prefix, ...rest } = queryOf(query, PageQuery);
        return engine.read(async (deployment) => {
          const keys = await selectKeys(deployment, store, { key, from, to, prefix });
          return json(await readPage(deployment, store, { ...keys, ...rest }));
        });
      },
    },
    {
      method: 'GET',
      path: '/state/:store/*key',
      async handle({ params: { store = '', key = '' }, query }) {
        const times = queryOf(query, Times);
        const row = await engine.read((deployment) => findRow(deployment, store, key, times));
        return row ? json(row) : problem(404, 'NO_ROW', `"${store}" has no row for this key.`);
      },
    },
  ];
}
