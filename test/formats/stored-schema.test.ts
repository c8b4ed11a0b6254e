import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { check } from '../../shared/formats/schema.js';
import { storedSchemaOf } from '../../shared/formats/stored-schema.js';
import { cloneValue } from '../../shared/formats/values.js';

const stored = (schema, input) => cloneValue(check(schema, input));
const read = (schema, value) => check(storedSchemaOf(schema), value);

const cents = z.number().transform((n) => n * 100);
const active = z.boolean().default(true);
const Tree = z.object({
  n: cents,
  get children() {
    return z.array(Tree).optional();
  },
});
const List = z.lazy(() => z.object({ n: cents, next: List.optional() }));
let serial = 0;

/** A field's schema, and an input for it. */
const FIELDS = {
  'a transform': [cents, 2],
  'a transform to another type': [z.string().transform((text) => text.length), 'four'],
  'a transform to undefined': [z.string().transform((text) => text || undefined), ''],
  'a transform after a default': [
    z
      .number()
      .default(3)
      .transform((n) => n * 2),
    undefined,
  ],
  'a transform after a prefault': [cents.prefault(3), undefined],
  'an optional transform': [cents.optional(), undefined],
  'a checked transform': [cents.pipe(z.number().min(100)).refine((n) => n > 150), 2],
  'a preprocess': [z.preprocess((n) => Number(n) + 1, z.number()), '1'],
  'a codec': [z.stringbool(), 'yes'],
  'a coercion': [z.coerce.date(), '2026-01-01'],
  'an overwrite': [z.number().overwrite((n) => n + 1), 1],
  'a check before an overwrite': [
    z
      .string()
      .regex(/^[A-Z]+$/)
      .toLowerCase()
      .min(2),
    'AB',
  ],
  'a default that does not fit': [z.email().default(''), undefined],
  'a default that changes': [z.number().default(() => ++serial), undefined],
  'a catch': [cents.catch(-1), 'bad'],
  'a bigint and a date': [z.tuple([z.bigint(), z.date()]), [1, '2026-01-01']],
  'an array': [z.array(cents).min(1), [1, 2]],
  'a tuple': [z.tuple([cents], cents), [1, 2]],
  'a record': [
    z.record(
      z.string().transform((key) => `${key}!`),
      cents,
    ),
    { a: 1 },
  ],
  'other fields': [z.object({}).catchall(cents), { a: 1 }],
  'a union': [z.union([z.string(), cents]), 1],
  'a union whose first option fits the result of its second': [
    z.union([
      z.object({ n: z.string().transform(Number) }),
      z.object({ n: z.number(), m: z.number() }),
    ]),
    { n: 1, m: 2 },
  ],
  'a union whose first option fits the default of its second': [
    z.union([z.object({ active: z.boolean() }), z.object({ active, m: z.number() })]),
    { m: 2 },
  ],
  'a discriminated union': [
    z.discriminatedUnion('is', [
      z.object({ is: z.literal('a') }),
      z.object({ is: z.literal('b'), n: cents }),
    ]),
    { is: 'b', n: 1 },
  ],
  'an intersection': [z.object({ n: cents }).and(z.object({ m: cents })), { n: 1, m: 2 }],
  'a recursive object': [Tree, { n: 1, children: [{ n: 2 }] }],
  'a lazy object': [List, { n: 1, next: { n: 2 } }],
  'a renaming transform': [
    z.object({ active }).transform((row) => ({ on: row.active })),
    { active: false },
  ],
};

describe.each(Object.entries(FIELDS))('a stored value with %s', (_, [field, input]) => {
  const schema = z.object({ field });
  const value = stored(schema, input === undefined ? {} : { field: input });

  it('reads as it was stored', () => expect(read(schema, value)).toStrictEqual(value));

  it('gains a new default, and nothing else', () =>
    expect(read(schema.extend({ active }), value)).toStrictEqual({ ...value, active: true }));
});

describe('a schema that has changed', () => {
  const id = z.number();
  it.each([
    [
      'transforms a new default once',
      z.object({ id, n: z.number().default(2).pipe(cents) }),
      { id: 1, n: 200 },
    ],
    ['drops a field that is gone', z.object({}), {}],
    ['widens a number', z.object({ id: z.bigint(), n: cents.optional() }), { id: 1n }],
    [
      'fills in a new object',
      z.object({ id, more: z.object({ active }).prefault({}) }),
      { id: 1, more: { active: true } },
    ],
    [
      'gives a default that passes through a transform',
      z.object({ id, active }).transform((row) => ({ ...row, id: row.id * 2 })),
      { id: 1, active: true },
    ],
    [
      'reaches into a union',
      z.union([z.string(), z.object({ id, active })]),
      { id: 1, active: true },
    ],
  ])('%s', (_, schema, expected) => expect(read(schema, { id: 1 })).toStrictEqual(expected));

  it.each([
    ['a new field', z.object({ id, name: z.string() }), 'name: '],
    ['a new field with a transform', z.object({ id, n: cents }), 'n: '],
    ['another type', z.object({ id: z.string() }), 'id: '],
    ['a new check', z.object({ id: id.min(2), n: cents.optional() }), 'id: '],
    [
      'a new refinement',
      z.object({ id, n: cents.optional() }).refine(() => false, 'never'),
      'never',
    ],
    ['other options', z.union([z.string(), z.object({ n: cents })]), 'none of the options'],
  ])('refuses a value for %s', (_, schema, message) =>
    expect(() => read(schema, { id: 1 })).toThrow(
      expect.objectContaining({ reason: 'invalid', message: expect.stringContaining(message) }),
    ),
  );

  it('is used as it is if it has no transform', () => {
    const schema = z.object({ id, active, tags: z.array(z.string().or(z.number())) });
    expect(storedSchemaOf(schema)).toBe(schema);
  });
});
