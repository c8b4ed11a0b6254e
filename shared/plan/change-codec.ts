import type { ZodObject, ZodType } from 'zod';
import { type ChangeRecord, changeOf } from '../formats/change.js';
import { encodeKey } from '../formats/keys.js';
import { isPlainObject } from '../formats/kinds.js';
import { check } from '../formats/schema.js';
import type { Topic } from './topic.js';
import type { Decoded } from './topic-codec.js';

/** `ownKey` decodes the record's own key. */
export function decodeChange(topic: Topic, record: ChangeRecord, ownKey: () => unknown): Decoded {
  const change = changeOf(record);
  if (change?.message) {
    const value = check(topic.schema, change.message(change.row));
    return { key: ownKey(), value, time: record.timestamp };
  }
  const time = change?.time ?? record.timestamp;
  const row = change && change.kind !== 'delete' ? check(topic.schema, change.row) : null;
  if (row === null || row === undefined) {
    // A deleted row's own time is that of its last change, not of the delete.
    return { key: topic.keyOf ? keyOfPart(topic, change?.row) : ownKey(), value: null, time };
  }
  return {
    key: topic.keyOf ? (topic.keyOf(row) ?? null) : ownKey(),
    value: row,
    time: topic.timeOf ? topic.timeOf(row, time) : time,
  };
}

/** The stored form of the key that a whole row has. Undefined if it has none, or is no such row. */
export function idOfRow({ schema, keyOf }: Topic, row: unknown): string | undefined {
  try {
    return row === undefined ? undefined : encodeKey(keyOf!(check(schema, row)));
  } catch {
    return undefined;
  }
}

/** Names the row of a record that has no key: by the topic's `key`, or else by its id. */
export function idOfKeyless(topic: Topic, row: unknown): string | undefined {
  if (!isPlainObject(row)) return undefined;
  try {
    return encodeKey(topic.keyOf ? keyOfPart(topic, row) : (row.id ?? row._id));
  } catch {
    return undefined;
  }
}

/** What a delete may hold in place of the columns outside its primary key. */
const STAND_INS: readonly unknown[] = [null, '', 0, false];

/** If the key of a deleted row rests on what may be stand-ins, gives the row's other fields. */
export function fieldsBesideStandIns(topic: Topic, row: unknown): object | undefined {
  if (!isPlainObject(row)) return undefined;
  const real = Object.fromEntries(
    Object.entries(row).filter(([, value]) => !STAND_INS.includes(value)),
  );
  if (idOfKeyless(topic, real) === idOfKeyless(topic, row)) return undefined;
  const checked = Object.entries(fittingFields(topic.schema, real) as object);
  return Object.fromEntries(checked.filter(([name, value]) => name in real && value !== undefined));
}

/** The key of a row that may lack fields, or hold stand-ins for them. Null if those left give none. */
function keyOfPart({ schema, keyOf }: Topic, row: unknown): unknown {
  if (!isPlainObject(row)) return null;
  try {
    const key = keyOf!(fitting(schema, row) ?? fittingFields(schema, row));
    return encodeKey(key) && key;
  } catch {
    return null;
  }
}

function fittingFields(schema: ZodType, row: Record<string, unknown>): unknown {
  if (schema.def.type !== 'object') return row;
  const fields = Object.entries((schema as ZodObject).shape);
  return Object.fromEntries(fields.map(([name, field]) => [name, fitting(field, row[name])]));
}

function fitting(schema: ZodType, value: unknown): unknown {
  try {
    return check(schema, value);
  } catch {
    return undefined;
  }
}
