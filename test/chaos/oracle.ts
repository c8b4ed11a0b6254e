import { isDeepStrictEqual } from 'node:util';
import { MINUTE, type Order, regionOf } from './input.js';

export type Rows = Iterable<readonly [key: string, value: unknown, place?: string]>;

export interface Difference {
  expected: number;
  missing: number;
  repeated: number;
  wrong: number;
  /** The first few that are repeated or wrong. */
  examples: string[];
}

const MAX_EXAMPLES = 12;

/** What the app must make of these orders, worked out with none of Headrace. */
export function oracle(orders: readonly Order[]) {
  const minuteOf = ({ at }: Order) => at - (at % MINUTE);
  const lastMinute = minuteOf(orders.at(-PARTING_ORDERS));
  const byMinute = (order: Order) => `${regionOf(order.customer)} ${minuteOf(order)}`;
  return {
    located: () =>
      new Map(
        orders.map((order) => [String(order.id), { ...order, region: regionOf(order.customer) }]),
      ),
    totals: totalsBy(orders, (order) => order.customer),
    minutes: totalsBy(orders, byMinute),
    closedMinutes: totalsBy(
      orders.filter((order) => minuteOf(order) < lastMinute - MINUTE),
      byMinute,
    ),
  };
}

/** The run ends with this many orders from much later, which close every window but their own. */
export const PARTING_ORDERS = 3;

function totalsBy(orders: readonly Order[], keyOf: (order: Order) => string) {
  const totals = new Map<string, { orders: number; cents: number }>();
  for (const order of orders) {
    const { orders = 0, cents = 0 } = totals.get(keyOf(order)) ?? {};
    totals.set(keyOf(order), { orders: orders + 1, cents: cents + order.cents });
  }
  return totals;
}

export function compare(expected: ReadonlyMap<string, unknown>, actual: Rows): Difference {
  const counts = { expected: expected.size, missing: expected.size, repeated: 0, wrong: 0 };
  const examples: string[] = [];
  const seen = new Map<string, string | undefined>();
  const count = (fault: 'repeated' | 'wrong', example: string) => {
    counts[fault]++;
    if (examples.length < MAX_EXAMPLES) examples.push(example);
  };
  for (const [key, value, place] of actual) {
    if (seen.has(key)) count('repeated', `${key} is at ${seen.get(key)} and at ${place}`);
    else if (expected.has(key)) counts.missing--;
    if (!isDeepStrictEqual(value, expected.get(key)))
      count(
        'wrong',
        `${key} is ${JSON.stringify(value)}, not ${JSON.stringify(expected.get(key))}`,
      );
    seen.set(key, place);
  }
  return { ...counts, examples };
}

export const isExact = ({ missing, repeated, wrong }: Difference) =>
  missing + repeated + wrong === 0;
