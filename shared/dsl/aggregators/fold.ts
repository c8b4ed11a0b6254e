import { detach } from '../../formats/detach.js';
import { cloneValue } from '../../formats/values.js';
import { checkOptions } from '../../options.js';
import type { Aggregator } from '../../plan/aggregator.js';
import type { Widened } from '../types.js';
import { define, requireFunction } from './define.js';

/** Each function returns the accumulator, and may change the one that it was given. */
export interface FoldOptions<V, A> {
  initial: () => A;
  add: (accumulator: A, value: V) => A;
  /** Joins two partial results. Sessions need it, and with it hot keys are combined at the source. */
  merge?: ((earlier: A, later: A) => A) | undefined;
  /** Undoes `add`. Grouped tables need it. */
  subtract?: ((accumulator: A, value: V) => A) | undefined;
}

/** An aggregate of your own. Its accumulator is stored, and is also its result. */
export function fold<V, A>(options: FoldOptions<V, A>): Aggregator<V, A> {
  checkOptions('fold', options, { initial: 'any', add: 'any', merge: 'any', subtract: 'any' });
  const { initial, add, merge, subtract } = options;
  requireFunction(initial, "fold's initial", '() => 0');
  requireFunction(add, "fold's add", '(total, order) => total + order.cents');
  if (merge !== undefined) requireFunction(merge, "fold's merge", '(a, b) => a + b');
  if (subtract !== undefined) {
    requireFunction(subtract, "fold's subtract", '(total, order) => total - order.cents');
  }
  return define<V, A, A>({
    layout: 'fold',
    // `() => EMPTY` would otherwise share one accumulator between all keys.
    initial: () => cloneValue(initial()),
    add: (accumulator, value) => detach(add(accumulator, value)),
    merge: merge && ((earlier, later) => detach(merge(earlier, later))),
    subtract: subtract && ((accumulator, value) => detach(subtract(accumulator, value))),
    result: (accumulator) => accumulator,
    combinable: merge !== undefined,
    invertible: false,
    mutates: true,
  });
}

/** Takes a key's first value as it is, then folds each later one into it, in order. */
export function reduce<V>(reducer: (reduced: V, value: V) => V): Aggregator<V, V>;
/** `map` keeps literal types, such as the 1 of `map(() => 1)`, which a reducer may outgrow. */
export function reduce<V>(reducer: (reduced: V, value: V) => Widened<V>): Aggregator<V, Widened<V>>;
export function reduce<V>(reducer: (reduced: V, value: V) => V): Aggregator<V, V> {
  requireFunction(reducer, 'reduce', '(a, b) => a + b');
  return define<V, V, readonly [] | readonly [V]>({
    layout: 'reduce',
    initial: () => [],
    add: (held, value) => [held.length === 0 ? cloneValue(value) : detach(reducer(held[0], value))],
    merge(earlier, later) {
      if (earlier.length === 0) return later;
      return later.length === 0 ? earlier : [detach(reducer(earlier[0], later[0]))];
    },
    result: (held) => held[0] as V,
    // Nothing says that the reducer is associative.
    combinable: false,
    mutates: true,
  });
}
