import type { core, ZodType } from 'zod';

export type Definition = core.$ZodTypes['_zod']['def'];

/** Whether a schema, or any that it is made of, has a definition that passes the test. */
export function hasPart(
  part: unknown,
  test: (definition: Definition) => boolean,
  seen = new Set<unknown>(),
): boolean {
  if (typeof part !== 'object' || part === null || seen.has(part)) return false;
  seen.add(part);
  if (!('_zod' in part)) return Object.values(part).some((inner) => hasPart(inner, test, seen));
  const { def } = (part as ZodType)._zod;
  return test(def as Definition) || hasPart(def, test, seen);
}

export function isTransform(definition: Definition): boolean {
  return (
    definition.type === 'transform' || (definition.type === 'pipe' && 'transform' in definition)
  );
}

/** Whether many values may be given one object. Zod copies only a default's outermost level. */
export function sharesConstant(definition: Definition): boolean {
  if (definition.type === 'catch')
    return hasPart(definition.innerType, ({ type }) =>
      /^(object|array|tuple|record|map|set)$/.test(type),
    );
  if (definition.type !== 'default') return false;
  const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
  const given = definition.defaultValue;
  return isObject(given) && Object.values(given).some(isObject);
}

/** Whether it takes both numbers and text, and so can be given a decimal's every digit. */
export function takesDigits(definition: Definition): boolean {
  if (definition.type === 'string') return definition.coerce === true;
  const has = (type: string): boolean =>
    definition.type === 'union' && definition.options.some(({ _zod }) => _zod.def.type === type);
  return has('string') && has('number');
}

/** A lazy schema is not followed, since it may build itself without end. */
export function mayTakeDigits(definition: Definition): boolean {
  return definition.type === 'lazy' || takesDigits(definition);
}
