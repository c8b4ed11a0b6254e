import { z } from 'zod';
import type { Definition } from './schema-parts.js';

const FORMAT = 'decimal';
const DECIMAL = /^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$/;
const EXPECTED = 'expected a decimal, such as -1234.5';

/**
 * A schema for a number with its every digit. It takes a JSON number or text, and gives text.
 *
 * @example
 * const Payment = z.object({ amount: decimal() });
 */
export function decimal(): z.ZodType<string, string | number | bigint> {
  const text = z.stringFormat(FORMAT, DECIMAL, EXPECTED);
  return z.union([text, z.number(), z.bigint()], EXPECTED).transform(String);
}

/** Whether this is the text that `decimal()` takes. */
export function isDecimalText(definition: Definition): boolean {
  return 'format' in definition && definition.format === FORMAT;
}
