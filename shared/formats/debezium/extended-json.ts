import { Refusal } from '../../errors.js';
import { parseJson } from '../json.js';
import { narrow } from './decimals.js';
import { type Fields, isRecord, uuidText } from './readers.js';
import { dateTimeText, instantText } from './temporal.js';

const UUID_SUBTYPE = 4;

/** By the field that marks it: what a value of one of MongoDB's own types is read as. */
const TYPES = new Map<string, (marked: never, wrapper: Fields) => unknown>([
  ['$oid', String],
  ['$symbol', String],
  ['$uuid', String],
  ['$numberDecimal', String],
  ['$numberInt', Number],
  ['$numberLong', (digits: string) => narrow(BigInt(digits))],
  ['$numberDouble', (text: string) => (Number.isFinite(Number(text)) ? Number(text) : text)],
  ['$undefined', () => null],
  ['$timestamp', (parts: Fields) => parts],
  ['$date', dateOf],
  ['$binary', binaryOf],
  ['$regex', (pattern: string, { $options }) => ({ pattern, options: $options })],
  ['$regularExpression', (parts: Fields) => parts],
]);

/** Reads MongoDB's Extended JSON, in any of its modes, as plain data. */
export function parseExtendedJson(text: string): unknown {
  // Java writes these doubles bare in the legacy mode, which is Debezium's default.
  const json = /NaN|Infinity/.test(text)
    ? text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g, (all, word) =>
        word ? `"${word}"` : all,
      )
    : text;
  const parsed = parseJson(json);
  try {
    return plain(parsed);
  } catch {
    throw new Refusal('undecodable', "The document is not in MongoDB's Extended JSON.");
  }
}

function plain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plain);
  if (!isRecord(value)) return value;
  const names = Object.keys(value);
  const read = names.length <= 2 && TYPES.get(names[0]!);
  if (read) return read(value[names[0]!] as never, value);
  for (const name of names) value[name] = plain(value[name]);
  return value;
}

function dateOf(date: unknown): string {
  const ms = typeof date === 'string' ? Date.parse(date) : (plain(date) as number | bigint);
  return instantText(dateTimeText(ms, 3, 3));
}

function binaryOf(binary: string | Fields, { $type }: Fields): string {
  const { base64, subType } = isRecord(binary) ? binary : { base64: binary, subType: $type };
  if (Number.parseInt(String(subType), 16) !== UUID_SUBTYPE) return String(base64);
  return uuidText(Buffer.from(String(base64), 'base64'));
}
