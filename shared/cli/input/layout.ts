import type { Topic } from '../../plan/topic.js';
import type { Content } from './bytes.js';
import { delimitedRowsOf } from './delimited.js';
import { badInput, type Entry } from './entry.js';
import { fieldsOf, takes } from './fields.js';
import { findHeader } from './header.js';
import { jsonValuesOf } from './json-values.js';
import { firstLines, hasContent, linesOf, linesWithContent } from './lines.js';
import type { InputOptions } from './options.js';

const DELIMITED_NAME = /\.(csv|tsv|tab)(\.gz)?$/i;
const LINES_NAME = /\.(jsonl|ndjson)(\.gz)?$/i;

/** Tells how a file is laid out from its topic, its name and its start, and reads it so. */
export function entriesOf(
  content: Content,
  name: string,
  topic: Topic,
  options: InputOptions,
): AsyncIterable<Entry[]> {
  if (topic.format.name !== 'bytes' && isBinary(content.head)) {
    throw badInput(
      'It is not UTF-8 text. Save a workbook as CSV, unpack an archive, or name the encoding, as in --encoding utf-16.',
    );
  }
  if (isVerbatim(topic) && !options.records) {
    const keepsBlanks = topic.format.name === 'bytes' || topic.schema.safeParse('').data === '';
    return keepsBlanks ? linesOf(content) : linesWithContent(content);
  }
  switch (options.format ?? formatOf(content, name, topic)) {
    case 'csv':
    case 'tsv':
      return delimitedRowsOf(content, topic, options.decimal);
    case 'json':
      return jsonValuesOf(content.chunks);
    default:
      return linesWithContent(content);
  }
}

/** Whether the topic takes a line as it is, whatever it holds. */
export function isVerbatim({ format }: Topic): boolean {
  return format.name === 'text' || format.name === 'bytes';
}

function isBinary(head: Buffer): boolean {
  return head.subarray(0, 16).includes(0);
}

function formatOf(content: Content, name: string, { schema }: Topic): InputOptions['format'] {
  if (DELIMITED_NAME.test(name)) return 'csv';
  const lines = firstLines(content);
  const texts = lines.filter(hasContent).map(({ bytes }) => bytes.toString());
  const start = content.head.toString().trimStart();
  if (start.startsWith('[')) {
    const isWholeLine = isJson(texts[0] ?? '');
    const mayBeRecord =
      takes(schema, 'array', 'tuple') || (LINES_NAME.test(name) && !takes(schema, 'object'));
    if (isWholeLine && (texts.length > 1 || (mayBeRecord && !/^\[\s*\[/.test(start))))
      return 'jsonl';
    // A first line such as "[INFO] started" is a bad line, and opens no array.
    if (/^\[\s*([[\]{"\d-]|true|false|null|$)/.test(start)) return 'json';
  }
  if (texts.some((text) => text.startsWith('{') && isJson(text))) return 'jsonl';
  if (start.startsWith('{')) return /^\{\s*\n|,\s*\n\s+"/.test(start) ? 'json' : 'jsonl';
  const fields = fieldsOf([schema]);
  const header = findHeader(lines, fields);
  const isTable = fields.length > 0 ? header?.matches : header && header.cells.length > 1;
  return isTable && !texts.every(isJson) ? 'csv' : 'jsonl';
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
