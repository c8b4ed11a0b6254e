import { compile, core, type ZodSafeParseResult, type ZodType } from 'zod';
import { Refusal } from '../errors.js';
import { unshared } from './detach.js';
import { formatPath } from './kinds.js';
import { noteOrigin, originOf } from './origin.js';
import { hasPart, sharesConstant } from './schema-parts.js';
import { widenerOf } from './widen.js';

const MOST_ISSUES_SHOWN = 5;
const LONGEST_ISSUE = 200;

type Parser = (value: unknown, exact?: unknown) => ZodSafeParseResult<unknown>;

const parsers = new WeakMap<ZodType, Parser>();

export function tryCheck<T>(
  schema: ZodType<T>,
  value: unknown,
  exact?: unknown,
): ZodSafeParseResult<T> {
  return (parsers.get(schema) ?? makeParser(schema))(value, exact) as ZodSafeParseResult<T>;
}

/**
 * Returns what the schema makes of `value`, or refuses it, naming the fields at fault. `exact` is
 * the same value with its long decimals as text.
 */
export function check<T>(schema: ZodType<T>, value: unknown, what = 'value', exact?: unknown): T {
  const result = tryCheck(schema, value, exact);
  if (result.success) {
    noteOrigin(result.data, originOf(value));
    return result.data;
  }
  const { issues } = result.error;
  const shown = issues.slice(0, MOST_ISSUES_SHOWN).map((issue) => describeIssue(issue, value));
  if (issues.length > shown.length) shown.push(`and ${issues.length - shown.length} more`);
  throw new Refusal('invalid', `The ${what} does not fit its schema: ${shown.join('; ')}`);
}

function makeParser(schema: ZodType): Parser {
  const widen = widenerOf(schema);
  // The command line can load an app that has a zod of its own, whose insides may differ.
  const compiled = schema._zod.version === core.version ? compile(schema) : schema;
  const parse: Parser = (value, exact) => compiled.safeParse(widen ? widen(value, exact) : value);
  const parseAndCopy: Parser = (value, exact) => {
    const result = parse(value, exact);
    return result.success ? { ...result, data: unshared(result.data) } : result;
  };
  const parser = hasPart(schema, sharesConstant) ? parseAndCopy : parse;
  parsers.set(schema, parser);
  return parser;
}

function describeIssue(issue: core.$ZodIssue, root: unknown): string {
  const found = issue.path.reduce(
    (value, step) => (value as Record<PropertyKey, unknown> | undefined)?.[step],
    root,
  );
  const expected = issue.code === 'invalid_type' ? issue.expected : undefined;
  const problem = problemOf(issue.message, expected, found);
  const text = issue.path.length > 0 ? `${formatPath(issue.path)}: ${problem}` : problem;
  return text.slice(0, LONGEST_ISSUE).toWellFormed();
}

/** Adds the way out, where a producer's type needs another schema than it seems to. */
function problemOf(message: string, expected: string | undefined, found: unknown): string {
  if (expected === 'number' && typeof found === 'bigint')
    return 'a bigint or an integer past 2^53 is not a number, so use z.bigint()';
  if (expected === 'string' && typeof found === 'number' && !Number.isInteger(found))
    return `${message}. For a number's digits as text, use decimal()`;
  if (expected === 'date' && typeof found === 'string')
    return `${message} that is not one clear moment. Use z.string(), with the topic's time, zone and dateOrder`;
  return message;
}
