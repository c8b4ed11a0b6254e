import type { core, ZodType } from 'zod';
import { instantOf } from '../time/event-time.js';
import { isPlainObject } from './kinds.js';
import { takesDigits } from './schema-parts.js';

/**
 * Turns safe integers into bigints, ISO text into Dates, and rounded decimals into their text in
 * `exact`, where a schema wants them. Never changes its arguments.
 */
type Widen = (value: unknown, exact?: unknown) => unknown;

const wideners = new WeakMap<core.$ZodType, Widen | null>();

/** JSON cannot tell 5 from 5n, or a Date from its text, so the schema decides. Null if it need not. */
export function widenerOf(schema: core.$ZodType): Widen | null {
  let widen = wideners.get(schema);
  if (widen === undefined) {
    // A recursive schema meets this entry while its own is being built.
    wideners.set(schema, (value, exact) => (widen ? widen(value, exact) : value));
    widen = build(schema as core.$ZodTypes);
    wideners.set(schema, widen);
  }
  return widen;
}

function build(schema: core.$ZodTypes): Widen | null {
  const def = schema._zod.def;
  if (takesDigits(def))
    return def.type === 'union' ? orDigits(schema, forOptions(schema, def.options)) : toDigits;
  switch (def.type) {
    case 'bigint':
      return toBigint;
    case 'date':
      return def.coerce ? null : toDate;
    case 'literal':
      return def.values.every((value) => typeof value === 'bigint') ? toBigint : null;
    case 'object':
      return forFields(def.shape, def.catchall);
    case 'record':
      return forFields({}, def.valueType);
    case 'array':
      return forElements([], def.element);
    case 'tuple':
      return forElements(def.items, def.rest);
    case 'union':
      return forOptions(schema, def.options);
    case 'intersection': {
      const left = widenerOf(def.left);
      const right = widenerOf(def.right);
      return left && right ? (value, exact) => right(left(value, exact), exact) : (left ?? right);
    }
    case 'pipe':
      return widenerOf(def.in);
    case 'lazy':
      return forLazy(def.getter);
    default:
      return 'innerType' in def ? widenerOf(def.innerType) : null;
  }
}

function toDigits(value: unknown, exact: unknown): unknown {
  return typeof value === 'number' && typeof exact === 'string' && Number(exact) === value
    ? exact
    : value;
}

function orDigits(union: core.$ZodType, widen: Widen | null): Widen {
  return (value, exact) => {
    const digits = toDigits(value, exact);
    if (digits !== value && (union as ZodType).safeParse(digits).success) return digits;
    return widen ? widen(value, exact) : value;
  };
}

function memberOf(exact: unknown, key: string | number): unknown {
  return (exact as Record<string, unknown> | null | undefined)?.[key];
}

function toBigint(value: unknown): unknown {
  return Number.isSafeInteger(value) ? BigInt(value as number) : value;
}

/** Text with a time but no offset names no instant, and is left for the schema to refuse. */
function toDate(value: unknown): unknown {
  return (typeof value === 'string' && instantOf(value)) || value;
}

/** A getter may build a new schema at every level, so it is followed only as deep as values go. */
function forLazy(getter: () => core.$ZodType): Widen {
  let inner: core.$ZodType | undefined;
  return (value, exact) => {
    inner ??= getter();
    return widenerOf(inner)?.(value, exact) ?? value;
  };
}

function forFields(shape: core.$ZodShape, others: core.$ZodType | undefined): Widen | null {
  const named = new Map(Object.entries(shape).map(([name, field]) => [name, widenerOf(field)]));
  const rest = others ? widenerOf(others) : null;
  if (!rest && ![...named.values()].some(Boolean)) return null;
  return (value, exact) => {
    if (!isPlainObject(value)) return value;
    const copy = { ...value };
    for (const field in copy) {
      const widen = named.has(field) ? named.get(field) : rest;
      if (widen) copy[field] = widen(copy[field], memberOf(exact, field));
    }
    return copy;
  };
}

function forElements(items: readonly core.$ZodType[], others: core.$ZodType | null): Widen | null {
  const leading = items.map(widenerOf);
  const rest = others && widenerOf(others);
  if (!rest && !leading.some(Boolean)) return null;
  return (value, exact) =>
    Array.isArray(value)
      ? value.map(
          (element, i) =>
            (i < leading.length ? leading[i] : rest)?.(element, memberOf(exact, i)) ?? element,
        )
      : value;
}

/** A value that fits as it is stays so: a number or bigint keeps 5 a number. */
function forOptions(union: core.$ZodType, options: readonly core.$ZodType[]): Widen | null {
  const candidates = options.map(widenerOf).filter((widen) => widen !== null);
  if (candidates.length === 0) return null;
  const fits = (value: unknown): boolean => (union as ZodType).safeParse(value).success;
  // Digits are widened only where they fit, and the rounded number would fit too.
  return (value, exact) =>
    exact === undefined && fits(value)
      ? value
      : (candidates.map((widen) => widen(value, exact)).find(fits) ?? value);
}
