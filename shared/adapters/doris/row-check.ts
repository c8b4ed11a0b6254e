import { type DorisConnection, headerOf } from './connection.js';
import type { FittedWrite } from './notes.js';
import type { TableSchema } from './transport.js';

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;

/** Finds what Doris would drop from a row without a word, even in strict mode. */
export class RowCheck {
  private readonly columns: ReadonlySet<string>;
  /** Passes a flat row of known fields without parsing it. */
  private readonly plainRow: RegExp;
  /** The user's properties choose among a row's fields, so any may be left out. */
  private readonly mapsFields: boolean;

  constructor(
    private readonly schema: TableSchema,
    connection: DorisConnection,
  ) {
    this.mapsFields = ['columns', 'jsonpaths', 'json_root'].some((name) =>
      headerOf(connection, name),
    );
    const { optionalField } = connection;
    const hidden = headerOf(connection, 'hidden_columns')?.match(/\w+/g) ?? [];
    this.columns = new Set([
      ...schema.columns,
      ...hidden,
      ...(optionalField ? [optionalField] : []),
    ]);
    const names = [...this.columns].filter((name) => /^\w+$/.test(name)).join('|') || '(?!)';
    this.plainRow = new RegExp(String.raw`^\{(?:"(?:${names})":(?:${STRING}|[\w.+-]+)[,}])+$`);
  }

  /** Whether any row with only these fields is sound. */
  takes(fields: readonly string[]): boolean {
    return this.mapsFields || fields.every((name) => this.columns.has(name));
  }

  problemWith({ body, deleted, problem }: FittedWrite): string | undefined {
    if (problem) return problem;
    if (deleted) {
      if (this.schema.uniqueKey) return undefined;
      return 'Doris can delete only from a UNIQUE KEY table. Use one, or turn deletes off.';
    }
    if (this.mapsFields || body === '' || this.plainRow.test(body)) return undefined;
    const row: Record<string, unknown> = JSON.parse(body);
    const unknown = Object.keys(row).find((name) => !this.columns.has(name) && row[name] !== null);
    if (unknown === undefined) return undefined;
    return (
      `The Doris table has no column ${JSON.stringify(unknown.slice(0, 256))}. ` +
      'Add it, leave the field out, or list the fields to load in the sink property "columns".'
    );
  }
}
