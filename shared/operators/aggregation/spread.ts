/** A partial result, and the places in a row of windows that it belongs to: `from` to before `to`. */
export interface Part<T> {
  readonly from: number;
  readonly to: number;
  readonly value: T;
}

/**
 * Gives each window the merge of its parts, in their order, without visiting every pair. The
 * windows are halved again and again, and neighbouring parts that cover all of a half become one:
 *
 *     windows:  0 1 2 3 4 5 6 7
 *     a         ─────────            for 0 to 3, a and b are merged once
 *     b         ───────────
 *     c                 ───────      for 4 to 5, b and c are
 *
 * `merge` must leave its arguments as they are.
 */
export function spread<T>(
  parts: readonly Part<T>[],
  windows: number,
  merge: (earlier: T, later: T) => T,
  give: (place: number, merged: T) => void,
): void {
  const visit = (offered: readonly Part<T>[], from: number, to: number): void => {
    const own: Part<T>[] = [];
    let lastCovers = false;
    for (const part of offered) {
      if (part.to <= from || part.from >= to) continue;
      const covers = part.from <= from && part.to >= to;
      own.push(
        covers && lastCovers ? { from, to, value: merge(own.pop()!.value, part.value) } : part,
      );
      lastCovers = covers;
    }
    if (own.length === 0) return;
    if (own.length === 1 && lastCovers) {
      for (let place = from; place < to; place++) give(place, own[0]!.value);
      return;
    }
    const middle = (from + to) >>> 1;
    visit(own, from, middle);
    visit(own, middle, to);
  };
  visit(parts, 0, windows);
}
