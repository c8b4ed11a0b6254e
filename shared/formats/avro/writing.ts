import { Refusal } from '../../errors.js';
import { FieldRefusal, type Fields, within } from '../debezium/readers.js';
import { BRANCH_FIELD, checkDepth, hasFields, mapValues, ownField } from '../members.js';
import { fitsFloat, fitsInteger } from '../numbers.js';
import { memberOf } from '../origin.js';
import { type AvroBinary, placeName, type StoredMap } from './binary.js';
import { PLAIN, viewer } from './reading.js';
import type { AvroType, RecordType, UnionType } from './schema.js';
import {
  branchesNamed,
  isLeaf,
  isRecordType,
  isSameBranch,
  needsBranchField,
  ReadBranch,
} from './unions.js';

type Fit = [branch: AvroType, stored: unknown];

/** Turns plain data into stored values, and refuses what the schema would change. */
export class AvroWriter {
  private readonly show: ReturnType<typeof viewer>;

  constructor(private readonly binary: AvroBinary) {
    this.show = viewer(binary, PLAIN);
  }

  /** `read` is the part of the value's origin that lies in the same place, if any. */
  stored(type: AvroType, value: unknown, read: unknown, depth = 0): unknown {
    checkDepth(depth);
    if (type.kind === 'union') return this.inUnion(type, value ?? null, read, depth);
    const members = read instanceof ReadBranch ? read.value : read;
    if (type.kind === 'record' && hasFields(value)) return this.record(type, value, members, depth);
    if (type.kind === 'array' && Array.isArray(value))
      return Array.from(value, (item, place) =>
        this.stored(type.members, item, memberOf(members, place), depth + 1),
      );
    if (type.kind === 'map' && hasFields(value))
      return this.map(type.members, value, members, depth);
    const leaf = storedLeaf(type, type.conversion ? type.conversion.write(value) : value);
    if (leaf !== undefined) return leaf;
    throw new Refusal(
      'invalid',
      value === undefined ? 'is missing' : `is not an Avro ${type.kind}`,
    );
  }

  private map(values: AvroType, map: Fields, read: unknown, depth: number): StoredMap {
    const entries = Object.entries(map);
    return {
      entries: entries.map(([key, value]) => ({
        key,
        value: this.stored(values, value, memberOf(read, key), depth + 1),
      })),
    };
  }

  private record({ fields }: RecordType, record: Fields, read: unknown, depth: number): Fields {
    const stored: Fields = {};
    let given = ownField(record, BRANCH_FIELD) === undefined ? 0 : 1;
    fields.forEach((field, place) => {
      let value = ownField(record, field.name);
      if (value === undefined) value = plainDefault(field.type, field.default);
      else given++;
      try {
        stored[placeName(place)] = this.stored(
          field.type,
          value,
          memberOf(read, field.name),
          depth + 1,
        );
      } catch (error) {
        throw within(field.name, error);
      }
    });
    const names = Object.keys(record).filter((name) => record[name] !== undefined);
    if (names.length === given) return stored;
    const other = names.find(
      (name) => name !== BRANCH_FIELD && !fields.some((f) => f.name === name),
    );
    throw new FieldRefusal([other!], 'is not in the Avro schema');
  }

  /** The branch that keeps the value best takes it, and a record's branch is never guessed. */
  private inUnion(union: UnionType, value: unknown, read: unknown, depth: number): unknown {
    const fitting: Fit[] = [];
    let refusal = new Refusal('invalid', 'fits no branch of its union');
    for (const branch of candidatesFor(union, value)) {
      try {
        fitting.push([branch, this.stored(branch, value, read, depth)]);
        if (!isLeaf(branch) && !needsBranchField(union)) break;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refusal = error;
      }
    }
    if (fitting.length === 0) throw refusal;
    if (fitting.length === 1) return this.binary.wrap(...fitting[0]!);
    return this.binary.wrap(
      ...(hasFields(value) ? closest(fitting, value) : this.mostExact(fitting, value, read)),
    );
  }

  /** Of the branches that read back as the value: the one that was read, or else the first that does not round it. */
  private mostExact(fitting: Fit[], value: unknown, read: unknown): Fit {
    const same = fitting.filter((fit) => this.readsBack(fit, value));
    return (
      same.find(([branch]) => read instanceof ReadBranch && isSameBranch(branch, read.branch)) ??
      same.find(
        ([{ kind }]) => kind !== 'float' || Object.is(Math.fround(value as number), value),
      ) ??
      same[0] ??
      fitting[0]!
    );
  }

  private readsBack([branch, stored]: Fit, value: unknown): boolean {
    if (value instanceof Uint8Array) return !branch.conversion;
    if (Object.is(value, -0)) return branch.kind === 'float' || branch.kind === 'double';
    const shown = this.show(
      branch,
      branch.kind === 'float' ? Math.fround(stored as number) : stored,
    );
    return Object.is(shown, value);
  }
}

function candidatesFor(union: UnionType, value: unknown): readonly AvroType[] {
  const name = hasFields(value) ? value[BRANCH_FIELD] : undefined;
  if (typeof name === 'string' && needsBranchField(union)) return branchesNamed(union, name);
  return union.branches.filter(({ kind }) => (kind === 'null') === (value === null));
}

/** With no branch field, an object is the map that it was read from, or the one record with just its fields. */
function closest(fitting: Fit[], value: Fields): Fit {
  const map = fitting.find(([branch]) => branch.kind === 'map');
  if (map) return map;
  const count = Object.values(value).filter((member) => member !== undefined).length;
  const whole = fitting.filter(([branch]) => (branch as RecordType).fields.length === count);
  if (whole.length === 1) return whole[0]!;
  const names = fitting
    .map(([branch]) => branch)
    .filter(isRecordType)
    .map(({ name }) => name);
  throw new Refusal(
    'invalid',
    `could be ${names.join(' or ')}. Give it a "${BRANCH_FIELD}" field that says which, in the topics' zod schemas too`,
  );
}

/** Undefined if the type cannot hold the value. */
function storedLeaf(type: AvroType, value: unknown): unknown {
  const only = (fits: boolean): unknown => (fits ? value : undefined);
  switch (type.kind) {
    case 'null':
      return only(value === null);
    case 'boolean':
      return only(typeof value === 'boolean');
    case 'int':
      return fitsInteger(value, 32) ? Number(value) : undefined;
    case 'long':
      return only(fitsInteger(value, 64));
    case 'float':
      return only(fitsFloat(value));
    case 'double':
      return only(typeof value === 'number');
    case 'string':
      return only(typeof value === 'string' && value.isWellFormed());
    case 'enum': {
      const place = type.symbols.indexOf(value as string);
      return place < 0 ? undefined : placeName(place);
    }
    case 'bytes':
    case 'fixed':
      return value instanceof Uint8Array && (type.kind !== 'fixed' || value.length === type.size)
        ? Buffer.from(value)
        : undefined;
    default:
      return undefined;
  }
}

/** A schema's JSON has bytes as text. A union's default is of its first branch that is not null. */
function plainDefault(type: AvroType, json: unknown): unknown {
  if (json === null || json === undefined) return json;
  switch (type.kind) {
    case 'bytes':
    case 'fixed':
      return Buffer.from(String(json), 'latin1');
    case 'array':
      return Array.isArray(json) ? json.map((item) => plainDefault(type.members, item)) : json;
    case 'map':
      return mapValues(json as Fields, (member) => plainDefault(type.members, member));
    case 'record':
      return Object.fromEntries([
        [BRANCH_FIELD, type.name],
        ...type.fields.map((f) => [f.name, plainDefault(f.type, ownField(json as Fields, f.name))]),
      ]);
    case 'union': {
      const first = type.branches.find(({ kind }) => kind !== 'null');
      return first ? plainDefault(first, json) : json;
    }
    default:
      return json;
  }
}
