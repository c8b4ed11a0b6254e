import { parseJson, parseJsonDigits, stringifyJson } from '../../formats/json.js';
import type { SinkWrite } from '../../plan/sink-target.js';
import type { TableName } from './connection.js';
import type { TableSchema } from './transport.js';

/** A connector makes its rows before it knows their table. This field holds what must wait for that. */
export const NOTES = '__headrace';

const START = `{"${NOTES}":`;
/** Ends the notes, so that they are read without the row. JSON takes it for a space. */
const END = '\t';
const COLUMN_NAME = /^[\p{L}\d_@#$%^&*:.+/?-][\p{L}\d_@#$%^&*:.+/? -]{0,255}$/u;

export interface Notes {
  /** Where the row goes, if not to the sink's own table. */
  readonly table?: TableName | undefined;
  /** The type of each field's column, should the table lack it. */
  readonly types?: Readonly<Record<string, string>> | undefined;
  /** Times as days or ticks, which a column of numbers takes in place of their text. */
  readonly counts?: Readonly<Record<string, unknown>> | undefined;
  /** A line of CSV, which fills the table's columns in their order. */
  readonly cells?: readonly (string | null)[] | undefined;
}

export interface FittedWrite extends SinkWrite {
  /** Why the table cannot take it. */
  readonly problem?: string;
}

export function withNotes(body: string, notes: Notes): string {
  const rest = body.slice(1).trimStart();
  return `${START}${stringifyJson(notes)}${END}${rest === '}' ? '' : ','}${rest}`;
}

export function notesOf({ body }: SinkWrite): Notes | undefined {
  if (!body.startsWith(START)) return undefined;
  return parseJson(body.slice(START.length, body.indexOf(END))) as Notes;
}

/** The columns to add, with their types. Doris's names ignore case. */
export function missingColumns(
  writes: readonly SinkWrite[],
  { columns }: TableSchema,
): Map<string, string> {
  const known = new Set(columns.map((name) => name.toLowerCase()));
  const missing = new Map<string, string>();
  for (const write of writes) {
    for (const [name, type] of Object.entries(notesOf(write)?.types ?? {})) {
      if (known.has(name.toLowerCase()) || !COLUMN_NAME.test(name)) continue;
      known.add(name.toLowerCase());
      missing.set(name, type);
    }
  }
  return missing;
}

/** The row as this table takes it, without its notes. */
export function fitted(write: SinkWrite, { columns, numeric = [] }: TableSchema): FittedWrite {
  const notes = notesOf(write);
  if (!notes) return write;
  const { cells, counts = {} } = notes;
  if (cells && cells.length !== columns.length) {
    const problem = `The line has ${cells.length} values, and the Doris table has ${columns.length} columns. Name them in the sink property "columns".`;
    return { ...write, problem };
  }
  if (cells)
    return {
      ...write,
      body: JSON.stringify(Object.fromEntries(columns.map((name, at) => [name, cells[at]]))),
    };
  const body = `{${write.body.slice(write.body.indexOf(END) + 1).replace(/^,/, '')}`;
  const counted = Object.entries(counts).filter(([name]) => numeric.includes(name));
  if (counted.length === 0) return { ...write, body };
  const row = (parseJsonDigits(body) ?? parseJson(body)) as object;
  return { ...write, body: stringifyJson({ ...row, ...Object.fromEntries(counted) }) };
}
