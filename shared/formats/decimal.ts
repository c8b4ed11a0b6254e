import { z } from 'zod';

/**
 * A schema for a number with its every digit. It takes a JSON number or text, and gives text.
 *
 * @example
 * const Payment = z.object({ amount: decimal() });
 */
export function decimal(): z.ZodType<string, string | number | bigint> {
  const text = z.string().regex(/^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$/, 'expected a decimal');
  return z.union([text, z.number(), z.bigint()]).transform(String);
}
