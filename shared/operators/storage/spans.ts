import { groupBy } from '../../maps.js';
import type { Row } from '../row.js';

/** A stretch of event time in which one key has records. */
export interface Span {
  readonly id: string;
  readonly first: number;
  last: number;
}

/**
 * The stretches of time that rows cover for each key, split where they are over `gap` apart. A
 * step reads around these, and never what lies between a slow partition and a fast one.
 */
export function spansOf(
  rows: readonly Row[],
  gap: number,
  firstTimeOf = (row: Row): number => row.time,
): Span[] {
  const spans: Span[] = [];
  for (const [id, own] of groupBy(rows, (row) => row.id!)) {
    let span: Span | undefined;
    if (own.length > 1) own.sort((a, b) => firstTimeOf(a) - firstTimeOf(b));
    for (const row of own) {
      const first = firstTimeOf(row);
      if (span && first - span.last <= gap) span.last = Math.max(span.last, row.time);
      else {
        span = { id, first, last: row.time };
        spans.push(span);
      }
    }
  }
  return spans;
}

/** How many of the sorted items have a time of at most `time`. */
export function countThrough<T>(
  items: readonly T[],
  time: number,
  timeOf: (item: T) => number,
): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (timeOf(items[middle]!) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}
