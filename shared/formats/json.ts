import { Refusal } from '../errors.js';
import { MAX_NESTING } from '../limits.js';
import { formatPath, kindOf } from './kinds.js';

type Container = Record<string, unknown>;

export const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const INTEGER = /^-?\d+$/;
/** A number keeps any 15 digits, unless it is very small. */
const MAY_ROUND = /[\d.]{17}|\d[eE]/;
/** A value that was read at the limit must still fit inside a row or a reply. */
const MAX_WRITTEN_NESTING = MAX_NESTING + 10;

/** Reads JSON. Integers past the safe range become bigints. */
export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text, which may be private.
    const position = / in JSON( at position \d+)/.exec((error as Error).message)?.[1] ?? '';
    throw new Refusal('undecodable', `The text is not valid JSON${position}.`);
  }
  if (!holdsLargeNumber(value, 0)) return value;
  return restoreBigints(value, JSON.parse(text.replace(STRING_OR_NUMBER, quoteLargeInteger)));
}

/** The same, with each decimal that a number would round as its text. Undefined if there is none. */
export function parseJsonDigits(text: string): unknown {
  if (!MAY_ROUND.test(text)) return undefined;
  const quoted = text.replace(STRING_OR_NUMBER, (token) =>
    isRounded(token) ? `"${token}"` : token,
  );
  return quoted.length === text.length ? undefined : parseJson(quoted);
}

/** Whether JSON's token is a decimal that a number would lose digits of. */
export function isRounded(token: string): boolean {
  if (token[0] === '"' || INTEGER.test(token)) return false;
  const digitsOf = (number: string): string =>
    /[1-9](?:\d*[1-9])?/.exec(number.split(/e/i)[0]!.replace('.', ''))?.[0] ?? '';
  return digitsOf(token) !== digitsOf(String(Number(token)));
}

/** Writes JSON, with bigints as digits and bytes as base64. Refuses what JSON would lose. */
export function stringifyJson(value: unknown): string {
  if (Number.isSafeInteger(value)) return String(value);
  return isExactInJson(value) ? JSON.stringify(value) : write(value, '', []);
}

/** The same, for readers that would round a large integer. */
export function stringifyBigintsAsText(value: unknown): string {
  return isExactInJson(value) ? JSON.stringify(value) : write(value, '"', []);
}

/** Whether the built-in `JSON` writes this value so that any reader here gets it back unchanged. */
export function isExactInJson(value: unknown, depth = 0): boolean {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return true;
  if (typeof value === 'number') return isInSafeRange(value) && !Object.is(value, -0);
  if (typeof value !== 'object' || depth === MAX_NESTING) return false;
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) if (!isExactInJson(value[i], depth + 1)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const field in value) {
    if (!isExactInJson((value as Container)[field], depth + 1)) return false;
  }
  return true;
}

function isInSafeRange(value: number): boolean {
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

/** Visits everything, because it also enforces the limits. */
function holdsLargeNumber(value: unknown, depth: number): boolean {
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return !isInSafeRange(value);
    throw new Refusal('undecodable', 'The JSON holds a number above 1.8e308. Send it as text.');
  }
  if (typeof value !== 'object' || value === null) return false;
  if (depth === MAX_NESTING) {
    throw new Refusal('undecodable', `The JSON is nested more than ${MAX_NESTING} levels deep.`);
  }
  let found = false;
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) found = holdsLargeNumber(value[i], depth + 1) || found;
  } else {
    for (const field in value)
      found = holdsLargeNumber((value as Container)[field], depth + 1) || found;
  }
  return found;
}

function quoteLargeInteger(token: string): string {
  return INTEGER.test(token) && !isInSafeRange(Number(token)) ? `"${token}"` : token;
}

/** Where one reading has a number and the other has text, the text is the number's exact digits. */
function restoreBigints(rounded: unknown, quoted: unknown): unknown {
  if (typeof rounded === 'number') return typeof quoted === 'string' ? BigInt(quoted) : rounded;
  if (typeof rounded !== 'object' || rounded === null) return rounded;
  const container = rounded as Container;
  for (const field of Object.keys(container)) {
    container[field] = restoreBigints(container[field], (quoted as Container)[field]);
  }
  return container;
}

function write(value: unknown, bigintQuote: string, path: PropertyKey[]): string {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) {
    return JSON.stringify(value);
  }
  if (typeof value === 'bigint') return bigintQuote + value + bigintQuote;
  if (typeof value === 'number' && Number.isFinite(value)) {
    // In plain digits, a large number would be read back as a bigint.
    return isInSafeRange(value) ? String(value) : value.toExponential();
  }
  if (typeof value !== 'object' || (value instanceof Date && Number.isNaN(value.getTime()))) {
    throw unwritable(value, path);
  }
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  const hasOwnForm = 'toJSON' in value && typeof value.toJSON === 'function';
  const data: unknown = hasOwnForm ? (value.toJSON as () => unknown)() : value;
  return typeof data === 'object' && data !== null
    ? writeContainer(data, bigintQuote, path)
    : write(data, bigintQuote, path);
}

function writeContainer(container: object, bigintQuote: string, path: PropertyKey[]): string {
  if (path.length === MAX_WRITTEN_NESTING) {
    throw new Refusal(
      'invalid',
      `The value holds itself, or is nested more than ${MAX_NESTING} levels deep, under ${formatPath(path.slice(0, 3))}.`,
    );
  }
  const writeMember = (member: unknown, step: PropertyKey): string => {
    path.push(step);
    const text = write(member ?? null, bigintQuote, path);
    path.pop();
    return text;
  };
  if (Array.isArray(container)) return `[${Array.from(container, writeMember).join(',')}]`;
  if (Object.prototype.toString.call(container) !== '[object Object]')
    throw unwritable(container, path);
  let members = '';
  for (const field of Object.keys(container)) {
    const member = (container as Container)[field];
    if (member === undefined) continue;
    members += `${members && ','}${JSON.stringify(field)}:${writeMember(member, field)}`;
  }
  return `{${members}}`;
}

function unwritable(value: unknown, path: readonly PropertyKey[]): Refusal {
  return new Refusal(
    'invalid',
    `JSON cannot hold ${kindOf(value)}${path.length > 0 ? `, found at ${formatPath(path)}` : ''}. Map it to plain data first.`,
  );
}
