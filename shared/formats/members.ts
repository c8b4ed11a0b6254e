import { Refusal } from '../errors.js';
import { MAX_NESTING } from '../limits.js';
import type { Fields } from './debezium/readers.js';

/** The field that names a value's Avro record or Protobuf message, where it could be taken for another. */
export const BRANCH_FIELD = '$type';

export function withoutBranchField(value: unknown): unknown {
  if (!hasFields(value) || !Object.hasOwn(value, BRANCH_FIELD)) return value;
  const { [BRANCH_FIELD]: _, ...fields } = value;
  return fields;
}

export function checkDepth(depth: number): void {
  if (depth > MAX_NESTING)
    throw new Refusal('invalid', `is nested more than ${MAX_NESTING} levels deep`);
}

export function mapValues(map: Fields, convert: (value: unknown) => unknown): Fields {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, convert(value)]));
}

/** Undefined for a name that only objects inherit, such as `constructor`. */
export function ownField(record: Fields, name: string): unknown {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

/** Whether a value can fill a record or a map. Dates, Maps and bytes cannot. */
export function hasFields(value: unknown): value is Fields {
  return Object.prototype.toString.call(value) === '[object Object]';
}
