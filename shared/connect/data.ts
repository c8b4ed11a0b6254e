import { Refusal } from '../errors.js';
import { signedBytes, unscaledOf } from '../formats/debezium/decimals.js';
import { decimalReader, type Fields, isRecord, within } from '../formats/debezium/readers.js';
import { ownField } from '../formats/members.js';

export const DECIMAL = 'org.apache.kafka.connect.data.Decimal';
export const DATE = 'org.apache.kafka.connect.data.Date';
export const TIME = 'org.apache.kafka.connect.data.Time';
export const TIMESTAMP = 'org.apache.kafka.connect.data.Timestamp';

export const MS_PER_DAY = 86_400_000;

/** A Kafka Connect schema, as `JsonConverter` writes it. */
export interface Schema {
  readonly type?: string | undefined;
  readonly name?: string | undefined;
  readonly optional?: boolean | undefined;
  readonly default?: unknown;
  readonly parameters?: Readonly<Record<string, string>> | undefined;
  readonly fields?: readonly Schema[] | undefined;
  /** Its name, among a struct's fields. */
  readonly field?: string | undefined;
  readonly items?: Schema | undefined;
  readonly keys?: Schema | undefined;
  readonly values?: Schema | undefined;
  /** True if the value came with no schema, and this one only says what it holds. */
  readonly isInferred?: boolean | undefined;
  /** An inferred double as it was written. */
  readonly digits?: string | undefined;
}

/** A key, a value or a field. Bytes and decimals are base64, and times are days or ticks. */
export interface Data {
  readonly schema: Schema;
  readonly value: unknown;
}

export type Field = readonly [name: string, data: Data];

const UNKNOWN: Schema = { isInferred: true };

export const NULL: Data = untyped(null);

/** For a value that no transform will look into, which spares inferring its types. */
export function untyped(value: unknown): Data {
  return { schema: UNKNOWN, value };
}

/** Types JSON that has no schema. `written` is the same JSON, with its fractions as text. */
export function inferred(value: unknown, written?: unknown): Data {
  return { schema: { ...typeOf(value, written), isInferred: true }, value };
}

function typeOf(value: unknown, written: unknown): Schema {
  if (typeof value === 'number' && typeof written === 'string' && Number(written) === value)
    return { type: 'double', digits: written };
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return { type: 'int64' };
  if (typeof value === 'number') return { type: 'double' };
  if (typeof value === 'string' || typeof value === 'boolean') return { type: typeof value };
  if (!isRecord(value)) return Array.isArray(value) ? { type: 'array' } : {};
  const fields = Object.keys(value).map((field) => ({
    ...typeOf(value[field], isRecord(written) ? written[field] : undefined),
    isInferred: true,
    field,
  }));
  return { type: 'struct', fields };
}

/** The fields of a struct, and any that its schema leaves out. Those of a null one are null. */
export function fieldsOf({ schema, value }: Data): Field[] {
  if (schema.type !== 'struct' || !(value === null || isRecord(value)))
    throw new Refusal('invalid', value === null ? 'is null' : 'has no fields');
  const declared = Array.isArray(schema.fields) ? schema.fields : [];
  if (value === null) return declared.map((field) => [field.field, { schema: field, value }]);
  let unread = Object.keys(value).length;
  const fields = declared.map((field): Field => {
    const own = ownField(value, field.field);
    if (own !== undefined) unread--;
    const data = { schema: field, value: own ?? null };
    return [field.field, field.optional ? data : orDefault(data)];
  });
  if (unread === 0) return fields;
  const names = new Set(declared.map(({ field }) => field));
  const others = Object.keys(value).filter((name) => !names.has(name));
  return fields.concat(others.map((name) => [name, inferred(value[name])]));
}

export function fieldOf(struct: Data, name: string): Data | undefined {
  return fieldsOf(struct).find(([each]) => each === name)?.[1];
}

export function orDefault(data: Data): Data {
  const { schema, value } = data;
  return value === null && schema.default !== undefined ? { schema, value: schema.default } : data;
}

/** A struct like another, with these fields. Without a schema, the last of a name counts. */
export function structOf({ name, isInferred }: Schema, fields: readonly Field[]): Data {
  const distinct = [...new Map(fields)];
  if (distinct.length < fields.length && !isInferred) {
    const [twice] = fields.find(([field], at) => distinct[at]?.[0] !== field)!;
    throw new Refusal('invalid', `would have the field "${twice}" twice`);
  }
  const schemas = distinct.map(([field, { schema }]) =>
    schema.field === field ? schema : { ...schema, field },
  );
  return {
    schema: { type: 'struct', name, isInferred, fields: schemas },
    value: Object.fromEntries(distinct.map(([field, { value }]) => [field, value])),
  };
}

/** A decimal as text, with all the decimals of its scale. */
export function decimalOf({ schema, value }: Data): string {
  return decimalReader(Number(schema.parameters?.scale ?? 0))(value, undefined) as string;
}

export function decimalData(text: string, scale: number): Data {
  return {
    schema: { type: 'bytes', name: DECIMAL, parameters: { scale: String(scale) } },
    value: signedBytes(unscaledOf(text, scale)).toString('base64'),
  };
}

/** The milliseconds since 1970 of one of Kafka Connect's own times. Undefined for any other type. */
export function millisOf({ schema: { name }, value }: Data): number | undefined {
  if (name !== DATE && name !== TIME && name !== TIMESTAMP) return undefined;
  if (!Number.isSafeInteger(value)) throw new Refusal('invalid', 'is not a count of days or ticks');
  return (value as number) * (name === DATE ? MS_PER_DAY : 1);
}

/** Gives a value another form, or undefined to leave it as it is. It is never given a null. */
export type Writer = (data: Data) => unknown;

/** Plain data, in which each value has the form that `write` gives it. */
export function written(data: Data, write: Writer): unknown {
  const { schema, value } = data;
  if (value === null || schema === UNKNOWN) return value;
  const own = write(data);
  if (own !== undefined || typeof value !== 'object') return own === undefined ? value : own;
  const member = (of: Schema | undefined, each: unknown): unknown =>
    written({ schema: of ?? UNKNOWN, value: each ?? null }, write);
  if (Array.isArray(value)) {
    if (schema.type !== 'map') return value.map((item) => member(schema.items, item));
    return value.map((pair) => [member(schema.keys, pair?.[0]), member(schema.values, pair?.[1])]);
  }
  if (schema.type !== 'struct')
    return Object.fromEntries(
      Object.entries(value as Fields).map(([key, each]) => [key, member(schema.values, each)]),
    );
  return writtenFields(data, (field) => written(field, write));
}

export function writtenFields(struct: Data, write: (field: Data) => unknown): Fields {
  return Object.fromEntries(
    fieldsOf(struct).map(([name, field]) => {
      try {
        return [name, write(field)];
      } catch (error) {
        throw within(name, error);
      }
    }),
  );
}
