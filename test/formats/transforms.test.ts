import { expect, it } from 'vitest';
import { z } from 'zod';
import { missedTransform, transformsOf } from '../../shared/formats/transforms.js';

const text = z.string();
const list = text.transform((each) => each.split(','));
const of = (n) => z.object({ n });
const treeOf = (n) => z.lazy(() => z.object({ n, left: treeOf(n), right: treeOf(n) }).optional());

it.each([
  ['a field', of(text), of(list), 't.n'],
  ['a whole value', of(text), of(text).transform(({ n }) => n), 't'],
  ['a transform', of(list), of(list.transform(({ length }) => length)), 't.n'],
  ['an element', z.array(text.optional()), z.array(list.optional()), 't[]'],
  ['an option', text.or(z.number()), list.or(z.number()), 't'],
  ["a record's values", z.record(text, text), z.record(text, list), 't.*'],
  ['a field of what was anything', z.any(), of(list), 't.n'],
  ['a field that a loose object kept', z.looseObject({}), of(list), 't.n'],
  ['a field under a transform', of(text).transform(Object), of(list).transform(Object), 't.n'],
  ['a field of an endless schema', treeOf(text), treeOf(list), 't.n'],
  ['a new field', z.strictObject({}), of(list), undefined],
  ['a field, with its result checked', of(text), of(list.pipe(z.array(text))), undefined],
  ['nothing', of(list), of(list.optional()), undefined],
])('notices where stored values miss a transform that is added to %s', (_, before, after, path) =>
  expect(missedTransform(transformsOf(before, 't'), transformsOf(after, 't'))).toBe(path),
);
