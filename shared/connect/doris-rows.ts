import type { Notes } from '../adapters/doris/notes.js';
import { TEMPORAL_SCHEMAS } from '../formats/debezium/connect-schema.js';
import type { Fields } from '../formats/debezium/readers.js';
import { isExactInJson, stringifyJson } from '../formats/json.js';
import type { Config } from './config.js';
import {
  type Data,
  DECIMAL,
  decimalOf,
  fieldsOf,
  type Writer,
  written,
  writtenFields,
} from './data.js';
import { columnTypeOf, ingested, inZone, Numeral, type Offsets, offsetsOf } from './doris-types.js';
import { readable } from './typed.js';

interface Context {
  readonly isEnvelope: boolean;
  /** The record's, which says what offset a time of day has in a zone. */
  readonly time: number;
}

export type RowWriter = (row: Data, context: Context) => [fields: Fields, notes: Notes | undefined];

/** Gives a row's fields the forms that `converter.mode` calls for. */
export function rowWriterOf(config: Config): RowWriter {
  const mode = config.text('converter.mode')?.toLowerCase();
  const offsets = offsetsOf(config);
  const evolves = config.choice('debezium.schema.evolution', 'none', 'basic') === 'basic';
  // An expression was written for what the Doris connector sends.
  const hasExpressions = config.text('sink.properties.columns')?.includes('=');

  return (row, { isEnvelope, time }) => {
    const { type, isInferred } = row.schema;
    if (type === undefined) return [row.value as Fields, undefined];
    const isStruct = type === 'struct' && !isInferred;
    const types = evolves && isStruct ? typesOf(row) : undefined;
    const notes = types && { types };
    if (mode === 'debezium_ingestion' && isStruct)
      return [writtenFields(row, (field) => ingested(field, offsets, time)), notes];
    if (mode !== undefined || (hasExpressions && !isEnvelope))
      return [written(row, asJsonConverter) as Fields, notes];
    const counts = type === 'struct' && !isEnvelope ? countsOf(row) : undefined;
    const fields = written(
      row,
      asSql(config.text('database.time_zone') ? offsets : undefined, time),
    );
    return [fields as Fields, counts ? { ...notes, counts } : notes];
  };
}

const asJsonConverter: Writer = (data) => {
  const { name, digits } = data.schema;
  if (name === DECIMAL) return new Numeral(decimalOf(data));
  return digits === undefined ? undefined : new Numeral(digits);
};

function asSql(offsets: Offsets | undefined, time: number): Writer {
  return (data) =>
    (offsets && inZone(data, offsets, time)) ?? readable(data) ?? asJsonConverter(data);
}

function typesOf(row: Data): Record<string, string> {
  return Object.fromEntries(
    fieldsOf(row).map(([name, { schema }]) => [name, columnTypeOf(schema)]),
  );
}

function countsOf(row: Data): Fields | undefined {
  const times = fieldsOf(row).filter(
    ([, { schema, value }]) => value !== null && TEMPORAL_SCHEMAS.has(schema.name),
  );
  return times.length > 0
    ? Object.fromEntries(times.map(([name, { value }]) => [name, value]))
    : undefined;
}

/** JSON, in which a `Numeral` is a number. */
export function rowText(value: unknown): string {
  if (value instanceof Numeral) return value.text;
  if (
    typeof value !== 'object' ||
    value === null ||
    value instanceof Uint8Array ||
    isExactInJson(value)
  )
    return stringifyJson(value);
  if (Array.isArray(value)) return `[${value.map(rowText).join()}]`;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([name, field]) => `${JSON.stringify(name)}:${rowText(field)}`).join()}}`;
}
