import { type AvroType, type RecordType, shortName, type UnionType } from './schema.js';

const confusable = new WeakMap<UnionType, boolean>();

export function needsBranchField(union: UnionType): boolean {
  let needs = confusable.get(union);
  if (needs === undefined) {
    const records = union.branches.filter(isRecordType);
    const covers = (other: AvroType, record: RecordType): boolean =>
      other.kind === 'map' ||
      (other.kind === 'record' &&
        record.fields.every(({ name }) => other.fields.some((field) => field.name === name)));
    needs = records.some((record) =>
      union.branches.some((other) => other !== record && covers(other, record)),
    );
    confusable.set(union, needs);
  }
  return needs;
}

/** The records that a branch field names: by their full names, or else without namespaces. */
export function branchesNamed({ branches }: UnionType, name: string): RecordType[] {
  const records = branches.filter(isRecordType);
  const exact = records.filter((record) => record.name === name);
  return exact.length > 0 ? exact : records.filter((r) => shortName(r.name) === shortName(name));
}

/** The branch that a value was read from. */
export class ReadBranch {
  constructor(
    readonly branch: AvroType,
    readonly value: unknown,
  ) {}
}

/** Whether two schemas mean the same branch, of which a union has at most one. */
export function isSameBranch(a: AvroType, b: AvroType): boolean {
  return 'name' in a && 'name' in b ? a.name === b.name : a.kind === b.kind;
}

/** Whether a type holds a union with several branches that a plain value may not tell apart. */
export function hasRivalBranches(type: AvroType, seen = new Set<AvroType>()): boolean {
  if (seen.has(type)) return false;
  seen.add(type);
  if (type.kind === 'record')
    return type.fields.some((field) => hasRivalBranches(field.type, seen));
  if ('members' in type) return hasRivalBranches(type.members, seen);
  if (type.kind !== 'union') return false;
  return (
    type.branches.filter(isLeaf).length > 1 ||
    type.branches.some((branch) => hasRivalBranches(branch, seen))
  );
}

export function isLeaf({ kind }: AvroType): boolean {
  return kind !== 'null' && kind !== 'record' && kind !== 'array' && kind !== 'map';
}

export function isRecordType(type: AvroType): type is RecordType {
  return type.kind === 'record';
}
