import type { Aggregator } from './aggregator.js';

/** A field that no user's value is expected to have. */
const MEASURE = '\u0000measure';

/**
 * What a table's row gave to its group: its value, and by the name of each aggregate that took it,
 * its measure. A row that was grouped before measures were kept has none.
 */
export type Contribution = readonly [value: unknown, measures?: Readonly<Record<string, unknown>>];

interface MeasuredValue {
  readonly [MEASURE]: unknown;
  readonly value: unknown;
}

/** What one aggregate takes of a contribution. Null if the row was never added to it. */
export function shareOf(aggregate: string, [value, measures]: Contribution): unknown {
  if (!measures) return value;
  if (!Object.hasOwn(measures, aggregate)) return null;
  const measure = measures[aggregate];
  return measure === null ? value : ({ [MEASURE]: measure, value } satisfies MeasuredValue);
}

/** The same aggregator, over what `shareOf` gives. */
export function overShares(aggregator: Aggregator<unknown, unknown>): Aggregator<unknown, unknown> {
  const { measure } = aggregator;
  if (!measure) return aggregator;
  const by =
    (way: 'add' | 'subtract') =>
    (accumulator: unknown, share: unknown): unknown =>
      isMeasured(share)
        ? measure[way](accumulator, share[MEASURE], share.value)
        : aggregator[way]!(accumulator, share);
  return { ...aggregator, add: by('add'), subtract: by('subtract') };
}

function isMeasured(share: unknown): share is MeasuredValue {
  return typeof share === 'object' && share !== null && MEASURE in share;
}
