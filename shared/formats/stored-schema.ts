import { isDeepStrictEqual } from 'node:util';
import { core, type ZodType, z } from 'zod';
import { isPlainObject } from './kinds.js';
import { widenerOf } from './widen.js';

type Schema = core.$ZodType;

const storedSchemas = new WeakMap<Schema, Schema>();

/**
 * The schema for values that have been through `schema` already, or through an earlier version of
 * it. It fills in defaults, drops fields and checks as `schema` does, but keeps whatever a transform
 * returned, since that must not be transformed again. Most schemas serve as they are.
 */
export function storedSchemaOf(schema: Schema): ZodType {
  let stored = storedSchemas.get(schema);
  if (!stored) {
    // A recursive schema meets this entry while its own is being built.
    storedSchemas.set(
      schema,
      z.lazy(() => stored!),
    );
    stored = build(schema as core.$ZodTypes);
    storedSchemas.set(schema, stored);
  }
  return stored as ZodType;
}

function build(schema: core.$ZodTypes): Schema {
  const def = schema._zod.def;
  const checks = (def.checks ?? []) as core.$ZodCheck<unknown>[];
  // `trim` and its like are transforms too. Only the checks after the last are about its result.
  const overwrite = checks.findLastIndex((check) => check._zod.def.check === 'overwrite');
  if (overwrite >= 0)
    return (def.type === 'string' ? z.string() : z.any()).check(...checks.slice(overwrite + 1));
  switch (def.type) {
    case 'transform':
    case 'success':
      return z.any();
    case 'pipe':
      return forPipe(schema, def).check(...checks);
    case 'object':
      return forObject(schema, def);
    case 'array':
      return withParts(schema, { element: def.element });
    case 'tuple':
      return withParts(schema, { items: def.items, rest: def.rest });
    case 'record':
    case 'map':
      return withParts(schema, { keyType: def.keyType, valueType: def.valueType });
    case 'set':
      return withParts(schema, { valueType: def.valueType });
    case 'union':
      return forUnion(schema, def);
    case 'intersection':
      return servesAsItIs(def.left) && servesAsItIs(def.right) ? schema : z.any();
    case 'lazy':
      return z.lazy(() => storedSchemaOf(def.getter())).check(...checks);
    case 'default':
      return forDefault(schema, def);
    default:
      return 'innerType' in def ? withParts(schema, { innerType: def.innerType }) : schema;
  }
}

function servesAsItIs(schema: Schema): boolean {
  return storedSchemaOf(schema) === schema;
}

function edited(schema: Schema, changes: object): ZodType {
  return (schema as ZodType).clone(core.util.mergeDefs(schema._zod.def, changes));
}

/** The schema with these parts of its definition in their stored forms. */
function withParts(
  schema: Schema,
  parts: Record<string, Schema | readonly Schema[] | null>,
): Schema {
  if (
    Object.values(parts)
      .flat()
      .every((part) => !part || servesAsItIs(part))
  )
    return schema;
  const stored = Object.entries(parts).map(([name, part]) => [
    name,
    Array.isArray(part) ? part.map(storedSchemaOf) : part && storedSchemaOf(part as Schema),
  ]);
  return edited(schema, Object.fromEntries(stored));
}

/** A field that the value lacks has been through nothing, so it goes through the whole of its schema. */
function forObject(schema: Schema, { shape, catchall }: core.$ZodObjectDef): Schema {
  const special = Object.entries(shape).filter(([, field]) => !servesAsItIs(field));
  if (special.length === 0) return withParts(schema, { catchall: catchall ?? null });
  const stored = edited(schema, {
    shape: {
      ...shape,
      ...Object.fromEntries(
        special.map(([name, field]) => [name, storedSchemaOf(field).optional()]),
      ),
    },
    catchall: catchall && storedSchemaOf(catchall),
  });
  const alone = special.map(([name, field]) => [name, z.object({ [name]: field })] as const);
  return z.preprocess((value, context) => {
    if (!isPlainObject(value)) return value;
    const filled = { ...((widenerOf(stored)?.(value) ?? value) as object) };
    for (const [name, field] of alone) {
      if (Object.hasOwn(value, name)) continue;
      const { data, error } = field.safeParse({});
      Object.assign(filled, data);
      for (const { path, message } of error?.issues ?? [])
        context.addIssue({ code: 'custom', path, message });
    }
    return filled;
  }, stored);
}

/**
 * What an object's transform returned is kept. It gains only those defaults that it lacks and that
 * the transform is seen to pass on as they are.
 */
function forPipe(schema: Schema, def: core.$ZodPipeDef): ZodType {
  if (def.out._zod.def.type !== 'transform') return storedSchemaOf(def.out);
  const defaults = defaultsOf(def.in);
  if (defaults.length === 0) return z.any();
  return z.any().transform((value) => {
    if (!isPlainObject(value)) return value;
    const lacking = defaults.filter(([name]) => !Object.hasOwn(value, name));
    const again = lacking.length > 0 && attempt(schema, value);
    if (!isPlainObject(again)) return value;
    const passed = lacking.filter(([name, given]) => isDeepStrictEqual(again[name], given));
    return { ...value, ...Object.fromEntries(passed.map(([name]) => [name, again[name]])) };
  });
}

function defaultsOf(schema: Schema): [field: string, value: unknown][] {
  const def = (schema as core.$ZodTypes)._zod.def;
  if (def.type === 'pipe') return [...defaultsOf(def.in), ...defaultsOf(def.out)];
  if (def.type !== 'object') return [];
  return Object.entries(def.shape)
    .map(([name, field]): [string, unknown] => [name, attempt(field, undefined)])
    .filter(([, value]) => value !== undefined);
}

/** Undefined if the schema refuses the value, or throws at what it was not written for. */
function attempt(schema: Schema, value: unknown): unknown {
  try {
    return (schema as ZodType).safeParse(widenerOf(schema)?.(value) ?? value).data;
  } catch {
    return undefined;
  }
}

/** One option's result may fit an earlier option too, so one that leaves it as it is comes first. */
function forUnion(schema: Schema, def: core.$ZodUnionDef): Schema {
  const isPlain = (option: Schema): boolean =>
    servesAsItIs(option) && ('discriminator' in def || !canChange(option));
  if (def.options.every(isPlain)) return schema;
  const options = def.options.map(storedSchemaOf);
  return z
    .any()
    .transform((value, context) => {
      const fitting = options
        .map((option) => option.safeParse(widenerOf(option)?.(value) ?? value))
        .filter(({ success }) => success);
      if (fitting.length === 0) context.addIssue('Invalid input: it fits none of the options');
      return (fitting.find(({ data }) => isDeepStrictEqual(data, value)) ?? fitting[0])?.data;
    })
    .check(...((def.checks ?? []) as core.$ZodCheck<unknown>[]));
}

function canChange({ _zod: { def } }: Schema): boolean {
  const isScalar = /^(string|number|bigint|boolean|date|null|undefined|literal|enum)$/.test(
    def.type,
  );
  return !isScalar || 'coerce' in def;
}

/** A default is never checked, so it may be stored and yet not fit, as in `z.email().default('')`. */
function forDefault(schema: Schema, def: core.$ZodDefaultDef): Schema {
  const stored = withParts(schema, { innerType: def.innerType });
  const given = def.defaultValue;
  if (isDeepStrictEqual(attempt(stored, given), given)) return stored;
  return z.preprocess((value) => (isDeepStrictEqual(value, given) ? undefined : value), stored);
}
