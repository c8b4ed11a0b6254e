/**
 * Folds values of type `V` into a result of type `R`. The accumulator `A` is what is stored, so it
 * must survive `encodeValue`.
 */
export interface Aggregator<V, R, A = unknown> {
  /** Says how the accumulator is laid out, as in `{cents:sum,orders:count}`. A change is an upgrade. */
  readonly layout: string;
  initial(): A;
  readonly add: (accumulator: A, value: V) => A;
  result(accumulator: A): R;
  merge?(earlier: A, later: A): A;
  readonly subtract?: ((accumulator: A, value: V) => A) | undefined;
  /** Present if `subtract` would have to call the user's code again, to learn what `add` added. */
  readonly measure?: Measure<V, A> | undefined;
  /** True if adding in parts and merging them equals adding one by one, so senders may combine. */
  readonly combinable: boolean;
  /** True if subtracting from `initial()` gives a part that `merge` applies as a retraction. */
  readonly invertible: boolean;
  /** True if `add` or `merge` may change or keep their arguments, as users' functions may. */
  readonly mutates: boolean;
}

/** What an aggregator reads from a value. A grouped table stores it, to subtract just what it added. */
export interface Measure<V, A, M = unknown> {
  readonly of: (value: V) => M;
  add(accumulator: A, measure: M, value: V): A;
  subtract(accumulator: A, measure: M, value: V): A;
}
