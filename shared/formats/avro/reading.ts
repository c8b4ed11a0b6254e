import { type Fields, within } from '../debezium/readers.js';
import { BRANCH_FIELD, checkDepth } from '../members.js';
import { shortestFloat } from '../numbers.js';
import { type AvroBinary, placeName, placeOf, type StoredMap } from './binary.js';
import type { AvroType, UnionType } from './schema.js';
import { isLeaf, needsBranchField, ReadBranch } from './unions.js';

/** Where ways of showing a value differ. */
export interface View {
  /** Sees each value after its members have been shown. */
  value(type: AvroType, value: unknown): unknown;
  branch(union: UnionType, branch: AvroType, value: unknown): unknown;
}

/** What callbacks see: logical types converted, and no wrappers around unions. */
export const PLAIN: View = {
  value: ({ conversion }, value) => (conversion ? conversion.read(value as never) : value),
  branch: (union, branch, value) =>
    branch.kind === 'record' && needsBranchField(union)
      ? { [BRANCH_FIELD]: branch.name, ...(value as Fields) }
      : value,
};

/** For a value's `Origin`. */
export const BRANCHES: View = {
  value: (type, value) => (isLeaf(type) ? undefined : value),
  branch: (_, branch, value) => new ReadBranch(branch, value),
};

/** Makes the function that shows a stored value. */
export function viewer(
  binary: AvroBinary,
  view: View,
): (type: AvroType, stored: unknown) => unknown {
  function show(type: AvroType, stored: unknown, depth: number): unknown {
    if (stored === null) return null;
    if (type.kind !== 'union') return view.value(type, unpacked(type, stored, depth));
    const [branch, value] = binary.unwrap(type, stored);
    return view.branch(type, branch, show(branch, value, depth));
  }

  function unpacked(type: AvroType, stored: unknown, depth: number): unknown {
    checkDepth(depth);
    switch (type.kind) {
      case 'float':
        return shortestFloat(stored as number);
      case 'enum':
        return type.symbols[placeOf(stored as string)];
      case 'array':
        return (stored as unknown[]).map((item) => show(type.members, item, depth + 1));
      case 'map':
        return Object.fromEntries(
          (stored as StoredMap).entries.map(({ key, value }) => [
            key,
            show(type.members, value, depth + 1),
          ]),
        );
      case 'record': {
        const record: Fields = {};
        type.fields.forEach(({ name, type: of }, place) => {
          try {
            record[name] = show(of, (stored as Fields)[placeName(place)], depth + 1);
          } catch (error) {
            throw within(name, error);
          }
        });
        return record;
      }
      default:
        return stored;
    }
  }

  return (type, stored) => show(type, stored, 0);
}
