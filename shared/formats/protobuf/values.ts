import { isDeepStrictEqual } from 'node:util';
import protobuf, { type Field, type MapField, type Type } from 'protobufjs';
import { Refusal } from '../../errors.js';
import { narrow } from '../debezium/decimals.js';
import { FieldRefusal, type Fields, within } from '../debezium/readers.js';
import { checkDepth, hasFields, ownField } from '../members.js';
import { fitsFloat, fitsInteger, shortestFloat } from '../numbers.js';
import { memberOf } from '../origin.js';
import { CONVERSIONS } from './well-known.js';

const INTEGER = /^(?:(u)?int|sint|(fixed)|sfixed)(32|64)$/;

/** A decoded message as plain data. A field that is not set is its default, or null if that can be told. */
export function plainMessage(type: Type, message: Fields, hasDefaults = true): unknown {
  const fields: Fields = {};
  for (const field of type.fieldsArray) {
    try {
      fields[field.name] = plainField(field, ownField(message, field.name), hasDefaults);
    } catch (error) {
      throw within(field.name, error);
    }
  }
  const conversion = CONVERSIONS.get(type.fullName);
  return conversion ? conversion.read(fields) : fields;
}

function plainField(field: Field, stored: unknown, hasDefaults: boolean): unknown {
  if (field.map) {
    const entries = Object.entries(stored ?? {});
    return Object.fromEntries(
      entries.map(([key, value]) => [plainKey(field, key), plainValue(field, value, hasDefaults)]),
    );
  }
  if (field.repeated) {
    const items = ((stored ?? []) as unknown[]).map((item) => plainValue(field, item, hasDefaults));
    if (!isEntryList(field)) return items;
    return Object.fromEntries((items as Fields[]).map(({ key, value }) => [key, value]));
  }
  if (stored !== undefined && stored !== null) return plainValue(field, stored, hasDefaults);
  const isNull =
    field.resolvedType instanceof protobuf.Type ||
    (field.hasPresence && !(hasDefaults && declaresDefault(field)));
  return isNull ? null : plainValue(field, field.typeDefault);
}

function declaresDefault(field: Field): boolean {
  return field.options?.default !== undefined;
}

/** Whether a message, or one within it, has a field that reads the same whether it is set or not. */
export function hidesPresence(type: Type, seen = new Set<Type>()): boolean {
  if (seen.has(type)) return false;
  seen.add(type);
  return type.fieldsArray.some((field) =>
    field.resolvedType instanceof protobuf.Type
      ? hidesPresence(field.resolvedType, seen)
      : declaresDefault(field),
  );
}

/** The library keeps a 64-bit key as its eight bytes. */
function plainKey(field: Field, key: string): string {
  const [, unsigned, fixed, bits] = INTEGER.exec((field as unknown as MapField).keyType) ?? [];
  return bits === '64' ? String(protobuf.util.longFromKey(key, Boolean(unsigned ?? fixed))) : key;
}

function plainValue({ type, resolvedType }: Field, stored: unknown, hasDefaults = true): unknown {
  if (resolvedType instanceof protobuf.Type)
    return plainMessage(resolvedType, stored as Fields, hasDefaults);
  // A writer with a newer schema may know symbols that this one does not.
  if (resolvedType) return resolvedType.valuesById[stored as number] ?? stored;
  if (type === 'bytes') return Buffer.from(stored as Uint8Array);
  if (type === 'float') return shortestFloat(Math.fround(stored as number));
  return typeof stored === 'object' ? narrow(BigInt(String(stored))) : stored;
}

/** A registry may print a map as the list of entries that it is on the wire. */
function isEntryList({ resolvedType }: Field): boolean {
  return resolvedType?.options?.map_entry === true;
}

/**
 * The inverse of `plainMessage`. The library would write anything, so this refuses what it would
 * change. `read` is the part of the value's origin that lies in the same place, if any.
 */
export function storedMessage(type: Type, value: unknown, read: unknown, depth = 0): Fields {
  checkDepth(depth);
  const conversion = CONVERSIONS.get(type.fullName);
  const fields = conversion ? conversion.write(value) : value;
  if (!hasFields(fields)) throw new Refusal('invalid', `is not a Protobuf ${type.name}`);
  const stored: Fields = {};
  for (const [name, member] of Object.entries(fields)) {
    if (member === undefined) continue;
    if (!Object.hasOwn(type.fields, name))
      throw new FieldRefusal([name], 'is not in the Protobuf schema');
    const field = type.fields[name]!;
    const readMember = memberOf(read, name);
    if (member === null || (readMember === null && canStayUnset(field, member))) continue;
    try {
      stored[name] = storedField(field, member, readMember, depth + 1);
    } catch (error) {
      throw within(name, error);
    }
  }
  const missing = type.fieldsArray.find(
    ({ name, required }) => required && !Object.hasOwn(stored, name),
  );
  if (missing) throw new FieldRefusal([missing.name], 'is missing');
  for (const { name, oneof } of type.oneofsArray) {
    const set = oneof.filter((each) => Object.hasOwn(stored, each));
    if (set.length > 1)
      throw new Refusal('invalid', `sets ${set.join(' and ')}, but "${name}" takes one`);
  }
  return stored;
}

function canStayUnset(field: Field, value: unknown): boolean {
  return (
    declaresDefault(field) &&
    !field.required &&
    isDeepStrictEqual(value, plainValue(field, field.typeDefault))
  );
}

function storedField(field: Field, value: unknown, read: unknown, depth: number): unknown {
  if (field.map || isEntryList(field)) {
    if (!hasFields(value)) throw new Refusal('invalid', 'is not a Protobuf map');
    const keyType = field.map
      ? (field as unknown as MapField).keyType
      : (field.resolvedType as Type).fields.key!.type;
    const entries = Object.entries(value).map(
      ([key, member]) => [keyOf(keyType, key), member, memberOf(read, key)] as const,
    );
    if (!field.map)
      return entries.map(([key, member, was]) =>
        storedValue(field, { key, value: member }, { value: was }, depth),
      );
    return Object.fromEntries(
      entries.map(([key, member, was]) => [key, storedValue(field, member, was, depth)]),
    );
  }
  if (!field.repeated) return storedValue(field, value, read, depth);
  if (!Array.isArray(value)) throw new Refusal('invalid', 'is not an array');
  return Array.from(value, (item, place) => storedValue(field, item, memberOf(read, place), depth));
}

function keyOf(type: string, text: string): unknown {
  const key =
    type === 'string'
      ? text
      : /^-?\d+$/.test(text)
        ? BigInt(text)
        : { true: true, false: false }[text];
  if (storedScalar(type, key) !== undefined) return key;
  throw new Refusal('invalid', `has a key that is not a Protobuf ${type}`);
}

function storedValue(
  { type, resolvedType }: Field,
  value: unknown,
  read: unknown,
  depth: number,
): unknown {
  if (resolvedType instanceof protobuf.Type) return storedMessage(resolvedType, value, read, depth);
  const stored = resolvedType
    ? storedScalar(
        'int32',
        typeof value === 'string' ? ownField(resolvedType.values, value) : value,
      )
    : storedScalar(type, value);
  if (stored !== undefined) return stored;
  throw new Refusal('invalid', `is not a Protobuf ${type}`);
}

/** Undefined if the type cannot hold the value. */
function storedScalar(type: string, value: unknown): unknown {
  const only = (fits: boolean): unknown => (fits ? value : undefined);
  switch (type) {
    case 'string':
      return only(typeof value === 'string' && value.isWellFormed());
    case 'bool':
      return only(typeof value === 'boolean');
    case 'bytes':
      return only(value instanceof Uint8Array);
    case 'float':
      return only(fitsFloat(value));
    case 'double':
      return only(typeof value === 'number');
  }
  const [, unsigned, fixed, bits] = INTEGER.exec(type)!;
  if (!fitsInteger(value, Number(bits), !(unsigned ?? fixed))) return undefined;
  if (bits === '32') return Number(value);
  const whole = BigInt(value);
  return { low: Number(BigInt.asIntN(32, whole)), high: Number(BigInt.asIntN(32, whole >> 32n)) };
}
