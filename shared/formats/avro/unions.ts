import { type AvroType, type RecordType, shortName, type UnionType } from './schema.js';

/** The field that names a record's branch, in a union whose records could be taken for each other. */
export const BRANCH_FIELD = '$type';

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

export function isRecordType(type: AvroType): type is RecordType {
  return type.kind === 'record';
}
