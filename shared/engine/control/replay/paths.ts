import { closure } from '../../../maps.js';
import type { Gate } from '../../../operators/flow.js';
import type { Row } from '../../../operators/row.js';
import type { Step } from '../../../plan/plan.js';
import { destinationOf } from '../../../plan/steps.js';
import { countAlike, type Letter } from '../../output/dead-letters.js';

type Blamed = Pick<Letter, 'step' | 'alike'>;

/** The place of the very step that refused a record, if it is still there. */
export function placeOf(steps: readonly Step[], { step: id, alike }: Blamed): number | undefined {
  const place = steps.findIndex((step) => step.id === id);
  return place >= 0 && countAlike(steps, id) === alike ? place : undefined;
}

/**
 * The places of the steps that stand for the one that refused a record. Once an edit has taken its
 * id away, they are the destinations that the id names. Empty if there is no telling.
 */
export function targetsOf(steps: readonly Step[], letter: Blamed): number[] {
  const { step: id } = letter;
  const same = placeOf(steps, letter);
  if (same !== undefined) return [same];
  if (id.startsWith('source>')) return [0];
  const byName = id
    .slice(id.indexOf('>') + 1)
    .split(',')
    .map((name) => placesWhere(steps, ({ operation }) => destinationOf(operation) === name));
  return byName.some((places) => hasTwoPaths(steps, places)) ? [] : byName.flat();
}

/** Lets rows go only to the targets, and on from them. Every other path has had these records. */
export function gateTo(
  steps: readonly Step[],
  targets: readonly number[],
  lineageOf: (row: Row) => string,
): Gate {
  const before = leadingTo(steps, targets);
  const after = new Set(targets);
  for (const [place, { inputs }] of steps.entries())
    if (inputs.some((input) => after.has(input))) after.add(place);
  return (from, to, rows) => {
    if (after.has(from)) return rows;
    return before.has(to) ? rows.filter((row) => areKin(row.lineage, lineageOf(row))) : [];
  };
}

export function placesWhere(steps: readonly Step[], test: (step: Step) => boolean): number[] {
  return [...steps.keys()].filter((place) => test(steps[place]!));
}

function leadingTo(steps: readonly Step[], targets: readonly number[]): Set<number> {
  return new Set(closure(targets, (place) => steps[place]!.inputs));
}

/** If so, the record may have got there by the other. The arms of a branch exclude each other. */
function hasTwoPaths(steps: readonly Step[], targets: readonly number[]): boolean {
  const forks = [...leadingTo(steps, targets)]
    .flatMap((place) => steps[place]!.inputs)
    .filter((input) => steps[input]!.operation.kind !== 'branch');
  return new Set(forks).size < forks.length;
}

/** Whether one row is the other, or comes of it. */
function areKin(first: string, second: string): boolean {
  return `${first}.`.startsWith(`${second}.`) || `${second}.`.startsWith(`${first}.`);
}
