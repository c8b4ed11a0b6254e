import type { Aggregator } from './aggregator.js';

/** Fields that no user's value is expected to have. */
const MEASURE = '\u0000measure';
const ROWS = '\u0000rows';

/**
 * What a table's row gave to its group: its value, and by the name of each aggregate that took it,
 * its measure. A row that was grouped before measures were kept has none.
 */
export type Contribution = readonly [value: unknown, measures?: Readonly<Record<string, unknown>>];

interface MeasuredValue {
  readonly [MEASURE]: unknown;
  readonly value: unknown;
}

interface Counted {
  readonly [ROWS]: number;
  readonly held: unknown;
}

type AnyAggregator = Aggregator<unknown, unknown>;

/** What one aggregate takes of a contribution. Null if the row was never added to it. */
export function shareOf(aggregate: string, [value, measures]: Contribution): unknown {
  if (!measures) return value;
  if (!Object.hasOwn(measures, aggregate)) return null;
  const measure = measures[aggregate];
  return measure === null ? value : ({ [MEASURE]: measure, value } satisfies MeasuredValue);
}

/** The same aggregator, over what `shareOf` gives. */
export function overShares(aggregator: AnyAggregator): AnyAggregator {
  return aggregator.invertible ? byMeasures(aggregator) : countingRows(byMeasures(aggregator));
}

function byMeasures(aggregator: AnyAggregator): AnyAggregator {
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

/**
 * A user's `subtract` may not undo what an earlier `add` did, so a group that loses its last row
 * starts afresh. An accumulator of 0.1.0 has no count, and goes on without one.
 */
function countingRows(aggregator: AnyAggregator): AnyAggregator {
  const initial = (): Counted => ({ [ROWS]: 0, held: aggregator.initial() });
  const by =
    (way: 'add' | 'subtract', change: number) =>
    (stored: unknown, share: unknown): unknown => {
      if (!isCounted(stored)) return aggregator[way]!(stored, share);
      const held = aggregator[way]!(stored.held, share);
      // Left for the caller to refuse.
      if (held === undefined) return undefined;
      const rows = stored[ROWS] + change;
      return rows > 0 ? { [ROWS]: rows, held } : initial();
    };
  return {
    ...aggregator,
    initial,
    add: by('add', 1),
    subtract: by('subtract', -1),
    result: (stored) => aggregator.result(isCounted(stored) ? stored.held : stored),
  };
}

function isCounted(stored: unknown): stored is Counted {
  return typeof stored === 'object' && stored !== null && ROWS in stored;
}

function isMeasured(share: unknown): share is MeasuredValue {
  return typeof share === 'object' && share !== null && MEASURE in share;
}
