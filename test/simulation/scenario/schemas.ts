import { z } from 'zod';

const Value = z.object({
  ref: z.string(),
  lane: z.string(),
  k: z.string(),
  n: z.number(),
  needs: z.number(),
  at: z.number().optional(),
});

const Row = z.object({ k: z.string(), n: z.number() });

/** The new code takes a record that has no `n`, and gives rows a field that stored ones lack. */
const NewValue = Value.extend({ n: z.number().default(0) });
const NewRow = Row.extend({ n: z.number().default(0), isActive: z.boolean().default(true) });

export const valueSchema = (isNew: boolean) => (isNew ? NewValue : Value);
export const rowSchema = (isNew: boolean) => (isNew ? NewRow : Row);

export const Anything = z.unknown();
