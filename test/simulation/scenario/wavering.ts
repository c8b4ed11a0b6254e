import type { Draft } from './draft.js';
import { KEYS } from './input.js';
import type { Oracle, TableRow } from './oracle.js';

/** The model tries every mix of answers, so in a large table only a few rows waver. */
const mayWaver = ({ key, window, value }: TableRow): boolean =>
  window ? key.endsWith('k2') && value.n % 2 === 0 : KEYS.includes(key) || key.endsWith('k2');

/**
 * A table's callback that is `usual` at one time and `other` at another: by a roll of the dice, or
 * from one side of the deploy to the other. Each row may stand by either answer, but everything
 * downstream must agree on it, and nothing may be left of the answers for the row's earlier values.
 */
export function wavering<T>(draft: Draft, usual: (value) => T, other: (value) => T) {
  const { chance, chores } = draft;
  const isEdited = chores.deploys && chance.odds(0.8);
  const isNewOther = chance.odds(0.5);
  draft.describe(isEdited ? 'edited' : 'by dice');
  draft.answersChange = true;
  return {
    /** Whether this code only ever gives the usual answer. */
    isUsual: (isNew: boolean) => isEdited && isNew !== isNewOther,
    callback:
      (isNew: boolean) =>
      (value, { key, window }): T => {
        const isOther = isEdited ? isNew === isNewOther : chance.odds(0.5);
        return (isOther && mayWaver({ key, window, value }) ? other : usual)(value);
      },
    answerFor(row: TableRow, oracle: Oracle): T {
      const [one, two] = [usual(row.value), other(row.value)];
      if (!mayWaver(row) || one === two) return one;
      if (isEdited && oracle.hasOnlyMetNewCode(row)) return isNewOther ? two : one;
      return oracle.either(one, two);
    },
  };
}
