import { Refusal } from '../../errors.js';
import { kindOf } from '../../formats/kinds.js';
import type { Aggregator, Measure } from '../../plan/aggregator.js';
import { define, requireFunction } from './define.js';
import { plus, type Total, totalValue } from './exact-sum.js';

/** No real count of such values can overflow a total, in any order. */
const LARGEST_AMOUNT = 1e290;

type Mean = readonly [count: number, total: Total];

/** How many values there are. */
export function count(): Aggregator<unknown, number> {
  return define<unknown, number, number>({
    layout: 'count',
    initial: () => 0,
    add: (seen) => seen + 1,
    subtract: (seen) => seen - 1,
    merge: (earlier, later) => earlier + later,
    result: (seen) => seen,
  });
}

/** The total of numbers or of bigints. It is rounded once, so order and batching never change it. */
export function sum<V>(amountOf: (value: V) => number): Aggregator<V, number>;
export function sum<V>(amountOf: (value: V) => bigint): Aggregator<V, bigint>;
export function sum<V>(amountOf: (value: V) => number | bigint): Aggregator<V, number | bigint>;
export function sum<V>(amountOf: (value: V) => number | bigint): Aggregator<V, number | bigint> {
  requireFunction(amountOf, 'sum', '(order) => order.cents');
  return define<V, number | bigint, Total>({
    layout: 'sum',
    initial: () => 0,
    ...measuring<V, Total>({
      of: (value) => amount('sum', amountOf(value)),
      add: (total, added) => plus(total, added),
      subtract: (total, added) => plus(total, -added),
    }),
    merge: plus,
    result: totalValue,
  });
}

/** The mean, from a total as exact as `sum`'s. It is 0 for a group that has lost all its rows. */
export function avg<V>(amountOf: (value: V) => number | bigint): Aggregator<V, number> {
  requireFunction(amountOf, 'avg', '(order) => order.cents');
  return define<V, number, Mean>({
    layout: 'avg',
    initial: () => [0, 0],
    ...measuring<V, Mean>({
      of: (value) => amount('avg', amountOf(value)),
      add: (mean, added) => [mean[0] + 1, plus(mean[1], added)],
      subtract: (mean, added) => [mean[0] - 1, plus(mean[1], -added)],
    }),
    merge: (earlier, later) => [earlier[0] + later[0], plus(earlier[1], later[1])],
    result: (mean) => (mean[0] === 0 ? 0 : Number(totalValue(mean[1])) / mean[0]),
  });
}

function measuring<V, A>(
  measure: Measure<V, A, number | bigint>,
): Pick<Aggregator<V, never, A>, 'add' | 'subtract' | 'measure'> {
  const { of, add, subtract } = measure;
  return {
    add: (accumulator, value) => add(accumulator, of(value), value),
    subtract: (accumulator, value) => subtract(accumulator, of(value), value),
    measure,
  };
}

function amount(aggregator: string, given: unknown): number | bigint {
  if (typeof given === 'number' && Math.abs(given) <= LARGEST_AMOUNT) return given;
  if (typeof given === 'bigint') return given;
  const kind = Number.isFinite(given) ? `a number past ${LARGEST_AMOUNT}` : kindOf(given);
  throw new Refusal(
    'invalid',
    `The function given to ${aggregator} returned ${kind}. Return a finite number or a bigint, or filter such records out.`,
  );
}
