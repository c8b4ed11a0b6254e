import { isUtf8 } from 'node:buffer';
import type { Topic } from '../../plan/topic.js';
import type { TimeOptions } from '../../time/event-time.js';
import type { Content } from './bytes.js';
import { type CellReader, cellReader, Unreadable } from './cells.js';
import { badInput, type Entry } from './entry.js';
import { fieldsOf, takes } from './fields.js';
import { type Column, columnsOf, findHeader, type Header } from './header.js';
import { firstLines, linesOf } from './lines.js';
import { type DecimalMark, markShownBy } from './numbers.js';
import { type Row, RowParser } from './rows.js';

const LONGEST_QUOTE = 40;

interface TypedColumn extends Column {
  readonly read: CellReader;
}

interface TypedRow extends Entry {
  /** Set if it is the whole file that needs an option or a fix, and not this row alone. */
  readonly isAmbiguous?: boolean;
}

/** The rows of a CSV or TSV file, as objects whose fields have the types of the schema. */
export async function* delimitedRowsOf(
  content: Content,
  { schema, timeOptions }: Topic,
  decimal: DecimalMark | undefined,
): AsyncGenerator<Entry[]> {
  const fields = fieldsOf([schema]);
  const lines = firstLines(content);
  const header = findHeader(lines, fields);
  if (!header) {
    if (content.isWhole && lines.every(({ bytes }) => !bytes.includes('"'))) return;
    throw badInput('It does not start with a header. Name the columns on its first line.');
  }
  const belowHeader = (some: Entry[]): Entry[] => some.filter(({ line }) => line > header.line);
  const sample = new RowParser(header.dialect).take(belowHeader(lines), content.isWhole);
  const columns = typed(columnsOf(header, fields), header, sample, decimal, timeOptions);
  const entriesOf = (rows: Row[]): TypedRow[] =>
    rows.filter((row) => isData(row, header)).map((row) => typeRow(row, columns, header));

  // Found this early, it can stop the command before anything is written.
  const ambiguous = entriesOf(sample).find(({ isAmbiguous }) => isAmbiguous);
  if (ambiguous) throw badInput(`On line ${ambiguous.line}: ${ambiguous.fault}`);

  const parser = new RowParser(header.dialect);
  for await (const some of linesOf(content, 'skip empty'))
    yield entriesOf(parser.take(belowHeader(some), false));
  yield entriesOf(parser.take([], true));
}

function typed(
  columns: readonly Column[],
  { dialect }: Header,
  sample: readonly Row[],
  decimal: DecimalMark | undefined,
  times: TimeOptions,
): TypedColumn[] {
  const numbers = columns
    .filter(({ field }) => field.schemas.some((schema) => takes(schema, 'number', 'bigint')))
    .flatMap(({ index }) => sample.map(({ cells }) => cells?.[index]?.trim() ?? ''));
  const style = { mark: decimal ?? markShownBy(numbers), prefersPoint: dialect.delimiter !== ';' };
  return columns.map((column) => ({
    ...column,
    read: cellReader(column.field.schemas, style, times),
  }));
}

/** Empty rows are not, nor is the header again, as where files were joined. */
function isData({ cells }: Row, header: Header): boolean {
  if (!cells) return true;
  const isHeader = cells.length > 1 && cells.every((c, i) => c.trim() === header.cells[i]?.trim());
  return !isHeader && cells.some((cell) => cell.trim() !== '');
}

function typeRow(
  { line, bytes, cells }: Row,
  columns: readonly TypedColumn[],
  header: Header,
): TypedRow {
  if (!isUtf8(bytes)) {
    const fault = 'The text is not UTF-8. Name its encoding, as in --encoding windows-1252.';
    return { line, bytes, fault, isAmbiguous: true };
  }
  if (!cells)
    return { line, bytes, fault: 'A quote is never closed. Inside a quoted cell, write " as "".' };
  const width = columns.at(-1)!.index + 1;
  if (cells.length < width || cells.slice(header.cells.length).some((cell) => cell.trim())) {
    const fault = `The row has ${cells.length} cells and the header has ${width}. Give every column a cell, and quote any that holds ${JSON.stringify(header.dialect.delimiter)}.`;
    return { line, bytes, fault };
  }

  const row = {};
  let fault: string | undefined;
  for (const { index, name, field, read } of columns) {
    const cell = cells[index]!;
    let value = read(cell);
    if (value instanceof Unreadable) {
      const problem = `${JSON.stringify(cell.slice(0, LONGEST_QUOTE))} in the column "${name}" ${value.problem}`;
      if (value.isAmbiguous) return { line, bytes, fault: problem, isAmbiguous: true };
      fault ??= problem;
      // The schema has the last word: it may catch or coerce the text.
      value = cell;
    }
    if (value !== undefined) put(row, field.path, value);
  }
  return { line, bytes, row, fault };
}

function put(row: Record<string, unknown>, path: readonly string[], value: unknown): void {
  const name = path[0]!;
  if (path.length > 1) {
    row[name] = Object.hasOwn(row, name) ? Object(row[name]) : {};
    put(row[name] as Record<string, unknown>, path.slice(1), value);
  } else if (name === '__proto__') Object.defineProperty(row, name, { value, enumerable: true });
  else row[name] = value;
}
