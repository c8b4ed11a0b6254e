import type { core } from 'zod';

type Schema = core.$ZodType;
type Part = readonly [path: string, schema: Schema];

/**
 * For each place in a value, how many transforms it has been through whose result no schema checks.
 * Places are paths, as in `.items[].price`. A last step of `.*` stands for fields of any name.
 */
export type Transforms = Readonly<Record<string, number>>;

/** A recursive schema may have parts without end. The outermost are kept. */
const MAX_PARTS = 1_000;

export function transformsOf(schema: Schema, root: string): Transforms {
  const found = new Map<string, number>();
  const queue = [{ path: root, schema, above: [] as Schema[], count: 0 }];
  for (const { path, schema, above, count: outer } of queue) {
    const { def } = (schema as core.$ZodTypes)._zod;
    const count = outer + Number(def.type === 'transform' || isUnchecked(schema));
    found.set(path, Math.max(found.get(path) ?? 0, count));
    if (def.type === 'any' || def.type === 'unknown') found.set(`${path}.*`, 0);
    if (above.includes(schema) || queue.length > MAX_PARTS) continue;
    for (const [step, part] of partsOf(schema))
      queue.push({
        path: path + step,
        schema: part,
        above: [...above, schema],
        count: step ? 0 : count,
      });
  }
  return Object.fromEntries(found);
}

/** A place that stored values may have, and where they have missed a transform. */
export function missedTransform(stored: Transforms, now: Transforms): string | undefined {
  const open = Object.keys(stored).flatMap((path) =>
    path.endsWith('.*') ? path.slice(0, -2) : [],
  );
  const isOpen = (path: string): boolean =>
    open.some((start) => path.startsWith(`${start}.`) || path.startsWith(`${start}[`));
  return Object.keys(now).find((path) =>
    Object.hasOwn(stored, path) ? now[path]! > stored[path]! : now[path]! > 0 && isOpen(path),
  );
}

function isUnchecked(schema: Schema): boolean {
  const { def } = (schema as core.$ZodTypes)._zod;
  return def.type === 'pipe' && def.out._zod.def.type === 'transform';
}

function partsOf(schema: Schema): Part[] {
  const { def } = (schema as core.$ZodTypes)._zod;
  const under = (step: string, ...parts: (Schema | null | undefined)[]): Part[] =>
    parts.flatMap((part) => (part ? [[step, part] as const] : []));
  switch (def.type) {
    case 'pipe':
      return under('', isUnchecked(schema) ? def.in : def.out);
    case 'object':
      return [
        ...Object.entries(def.shape).flatMap(([name, field]) => under(`.${name}`, field)),
        ...(def.catchall?._zod.def.type === 'never' ? [] : under('.*', def.catchall)),
      ];
    case 'array':
      return under('[]', def.element);
    case 'tuple':
      return [
        ...def.items.flatMap((item, place) => under(`[${place}]`, item)),
        ...under('[]', def.rest),
      ];
    case 'record':
    case 'map':
      return [...under('[key]', def.keyType), ...under('.*', def.valueType)];
    case 'set':
      return under('[]', def.valueType);
    case 'union':
      return under('', ...def.options);
    case 'intersection':
      return under('', def.left, def.right);
    case 'lazy':
      return under('', def.getter());
    default:
      return 'innerType' in def ? under('', def.innerType) : [];
  }
}
