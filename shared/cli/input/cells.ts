import type { ZodType } from 'zod';
import { isDecimalText } from '../../formats/decimal.js';
import { isRounded, parseJson } from '../../formats/json.js';
import { instantOf, type TimeOptions } from '../../time/event-time.js';
import { inputsOf, mayBeAbsent } from './fields.js';
import { type DecimalMark, readDigits, readNumber } from './numbers.js';

const PLAIN_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const NO_VALUE = /^(null|nan|n\/?a|#n\/a|none|\\n)$/i;
const ISO_DATE = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*(Z|[+-]\d\d:?\d\d))?$/i;
const SPACE_BEFORE_TIME = /^(\d{4}-\d\d-\d\d) (?=\d)/;
const BOOLEANS = new Map<string, boolean>([
  ...['true', 't', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', '0'].map((word) => [word, false] as const),
]);

/** A cell that is not of its field's type, or that could be read in two ways. */
export class Unreadable {
  constructor(
    readonly problem: string,
    readonly isAmbiguous = false,
  ) {}
}

export interface NumberStyle {
  /** The file's decimal mark, if it is known. */
  readonly mark: DecimalMark | undefined;
  /** Whether `1.234` needs no second thought, as in a file with commas between its cells. */
  readonly prefersPoint: boolean;
}

/** Gives undefined to leave the field out. */
export type CellReader = (cell: string) => unknown;

/** Types a cell as its field's schemas ask. With none, plain numbers and booleans are recognised. */
export function cellReader(
  schemas: readonly ZodType[],
  style: NumberStyle,
  times: TimeOptions,
): CellReader {
  const inputs = schemas.flatMap((schema) => inputsOf(schema));
  const has = (...types: string[]): boolean => inputs.some(({ type }) => types.includes(type));
  if (inputs.length === 0 || has('any', 'unknown')) return (cell) => guess(cell, style);

  const isNumeric = has('number', 'bigint');
  const isDecimal = inputs.some(isDecimalText);
  const isText = has('string', 'template_literal', 'transform', 'custom') && !isDecimal;
  const isBoolean = has('boolean');
  const isNested = has('object', 'array', 'tuple', 'record');
  const isDate = has('date');
  const isFormatted = inputs.some((def) => def.type === 'string' && 'format' in def);
  const choices = inputs.flatMap((def): unknown[] =>
    def.type === 'enum' ? Object.values(def.entries) : def.type === 'literal' ? def.values : [],
  );
  const empty = emptyValueOf(schemas, isText);
  const fits = (value: unknown): boolean => schemas.some((s) => s.safeParse(value).success);

  return (cell) => {
    const text = cell.trim();
    if (text === '') return empty === '' ? cell : empty;
    if (isText) {
      // Where a field takes either, 007 is text and 7 is a number.
      if (isNumeric && PLAIN_NUMBER.test(text) && !isRounded(text)) return numberIn(text, style);
      return isFormatted && !fits(cell) ? text.replace(SPACE_BEFORE_TIME, '$1T') : cell;
    }
    const value =
      choiceIn(text, choices) ??
      (isNumeric ? numberIn(text, style, isDecimal ? readDigits : readNumber) : undefined) ??
      (isBoolean ? BOOLEANS.get(text.toLowerCase()) : undefined) ??
      (isNested ? jsonIn(text) : undefined);
    if (value !== undefined) return value;
    if (NO_VALUE.test(text) && (empty === null || fits(undefined))) return empty;
    if (isDate)
      return ISO_DATE.test(text) ? text : (instantOf(text, times)?.toISOString() ?? UNCLEAR_DATE);
    if (isNumeric) return new Unreadable('is not a number. Write it as in -1234.5, with no unit.');
    if (isBoolean) return new Unreadable('is neither true nor false.');
    return isNested ? new Unreadable('is not JSON.') : text;
  };
}

const UNCLEAR_DATE = new Unreadable(
  'could be more than one moment. Write it as 2024-01-31 or 2024-01-31T09:30:00Z, or set dateOrder and zone on the topic.',
  true,
);

/** A default comes first, then null, then no field at all. A coercion would turn null into 0. */
function emptyValueOf(schemas: readonly ZodType[], isText: boolean): '' | null | undefined {
  const absent = schemas.filter(mayBeAbsent);
  if (absent.some((schema) => schema.safeParse(undefined).data !== undefined)) return undefined;
  if (schemas.some(isNullable)) return null;
  return isText && absent.length === 0 ? '' : undefined;
}

function isNullable(schema: ZodType): boolean {
  const { def } = schema;
  if (def.type === 'nullable' || def.type === 'null') return true;
  const inner = 'options' in def ? def.options : 'innerType' in def ? def.innerType : [];
  return ['in' in def ? def.in : inner].flat().some((each) => isNullable(each as ZodType));
}

function guess(cell: string, style: NumberStyle): unknown {
  if (cell === '') return null;
  if (/^(true|false)$/i.test(cell)) return BOOLEANS.get(cell.toLowerCase());
  const isNumber = PLAIN_NUMBER.test(style.mark === ',' ? cell.replace(',', '.') : cell);
  return (isNumber ? numberIn(cell, style) : undefined) ?? cell;
}

function choiceIn(text: string, choices: readonly unknown[]): unknown {
  if (choices.length === 0) return undefined;
  if (choices.includes(text)) return text;
  const alike = choices.filter((choice) => String(choice).toLowerCase() === text.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}

function numberIn(
  text: string,
  { mark, prefersPoint }: NumberStyle,
  read: (text: string, mark: DecimalMark) => unknown = readNumber,
): unknown {
  if (mark) return read(text, mark) ?? read(text, mark === '.' ? ',' : '.');
  const withPoint = read(text, '.');
  if (withPoint !== undefined && prefersPoint && !text.includes(',')) return withPoint;
  const withComma = read(text, ',');
  if (withPoint === undefined || withComma === undefined || withPoint === withComma)
    return withPoint ?? withComma;
  return new Unreadable(
    `could be ${withPoint} or ${withComma}. Add --decimal . for the first, or --decimal , for the second.`,
    true,
  );
}

function jsonIn(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
