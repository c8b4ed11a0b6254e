import { parse } from 'csv-parse/sync';
import { withNotes } from '../adapters/doris/notes.js';
import { Refusal } from '../errors.js';
import type { Config, Properties } from './config.js';

const CSV_PROPERTY = /^(format|column_separator|line_delimiter|enclose|escape|trim_double_quotes)$/;

export function isCsv(config: Config): boolean {
  return config.choice('sink.properties.format', 'json', 'csv') === 'csv';
}

/** Every load is of JSON lines, whatever the records hold. */
export function withoutCsv(properties: Properties): Properties {
  return Object.fromEntries(Object.entries(properties).filter(([key]) => !CSV_PROPERTY.test(key)));
}

/** Reads a value's lines as Stream Load would, and gives the body of each one's row. */
export function csvReaderOf(connector: Config): ((value: unknown) => string[]) | undefined {
  if (!isCsv(connector)) return undefined;
  connector.refuse(
    /^(sink\.properties\.skip_lines|record\.tablename\.field)$/,
    'It cannot be used with CSV.',
  );
  const config = connector.section('sink.properties.');
  const trims = config.flag('trim_double_quotes');
  const options = {
    delimiter: unescaped(config.text('column_separator') ?? '\t'),
    record_delimiter: unescaped(config.text('line_delimiter') ?? '\n'),
    quote: config.text('enclose') ?? null,
    escape: config.text('escape') ?? config.text('enclose') ?? null,
    relax_quotes: true,
    relax_column_count: true,
    skip_empty_lines: true,
  };
  const names = namesIn(config.text('columns'));
  const cellOf = (text: string): string | null =>
    text === '\\N' ? null : trims ? text.replace(/^"(.*)"$/s, '$1') : text;
  const linesOf = (value: unknown): string[][] => {
    try {
      return parse(value as string, options);
    } catch {
      // The parser's own message quotes the text.
      throw new Refusal(
        'undecodable',
        'The value is not CSV text, or has a quote that is not closed.',
      );
    }
  };
  return (value) =>
    linesOf(value).map((line) => {
      const cells = line.map(cellOf);
      if (names.length === 0) return withNotes('{}', { cells });
      if (cells.length === names.length)
        return JSON.stringify(Object.fromEntries(names.map((name, at) => [name, cells[at]])));
      throw new Refusal(
        'invalid',
        `A line has ${cells.length} values, and "columns" names ${names.length}.`,
      );
    });
}

/** The entries of `columns` that are not computed from others. */
function namesIn(columns = ''): string[] {
  let flat = columns.replace(/'[^']*'|"[^"]*"/g, '');
  while (/\([^()]*\)/.test(flat)) flat = flat.replace(/\([^()]*\)/g, '');
  const entries = flat.split(',').map((entry) => entry.trim().replaceAll('`', ''));
  return entries.filter((entry) => entry !== '' && !entry.includes('='));
}

function unescaped(separator: string): string {
  const [, hex] = /^\\x((?:[\da-f]{2})+)$/i.exec(separator) ?? [];
  if (hex) return Buffer.from(hex, 'hex').toString();
  return separator.replaceAll('\\t', '\t').replaceAll('\\n', '\n').replaceAll('\\r', '\r');
}
