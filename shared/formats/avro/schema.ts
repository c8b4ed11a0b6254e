import { type Fields, isRecord } from '../debezium/readers.js';
import { type Conversion, conversionOf } from './logical-types.js';

const PRIMITIVES = [
  'null',
  'boolean',
  'int',
  'long',
  'float',
  'double',
  'bytes',
  'string',
] as const;

export interface AvroField {
  readonly name: string;
  readonly type: AvroType;
  /** As the schema's JSON has it. Undefined if there is none. */
  readonly default: unknown;
}

/** A schema with its names resolved. A recursive one is a cycle. */
export type AvroType = {
  /** Its JSON, for the properties that tools add. */
  readonly declared: Fields;
  readonly conversion?: Conversion | undefined;
} & (
  | { readonly kind: (typeof PRIMITIVES)[number] }
  | { readonly kind: 'fixed'; readonly name: string; readonly size: number }
  | { readonly kind: 'enum'; readonly name: string; readonly symbols: readonly string[] }
  | { readonly kind: 'record'; readonly name: string; readonly fields: AvroField[] }
  | { readonly kind: 'array' | 'map'; readonly members: AvroType }
  | { readonly kind: 'union'; readonly branches: readonly AvroType[] }
);

export type RecordType = Extract<AvroType, { kind: 'record' }>;
export type UnionType = Extract<AvroType, { kind: 'union' }>;

/**
 * Registries hold schemas that break the rules for names and defaults, and Java's readers accept
 * them, so neither is checked. `references` define named types, each after those that it needs.
 */
export function parseSchema(schema: unknown, references: readonly unknown[]): AvroType {
  const named = new Map<string, AvroType>();

  function parse(node: unknown, namespace: string): AvroType {
    if (Array.isArray(node))
      return { kind: 'union', declared: {}, branches: node.map((each) => parse(each, namespace)) };
    const declared = isRecord(node) ? node : { type: node };
    const { type } = declared;
    if (typeof type === 'object' && type !== null) return parse(type, namespace);
    const primitive = PRIMITIVES.find((kind) => kind === type);
    if (primitive) return { kind: primitive, declared, conversion: conversionOf(declared) };
    if (isRecord(node)) {
      if (type === 'array') return { kind: type, declared, members: parse(node.items, namespace) };
      if (type === 'map') return { kind: type, declared, members: parse(node.values, namespace) };
      if (['record', 'error', 'enum', 'fixed'].includes(type as string))
        return define(node, namespace);
    }
    const found = named.get(qualified(String(type), namespace)) ?? named.get(String(type));
    if (found) return found;
    throw new Error(`It has no type "${type}".`);
  }

  function define(declared: Fields, outer: string): AvroType {
    if (typeof declared.name !== 'string') throw new Error(`A ${declared.type} has no name.`);
    const name = qualified(declared.name, String(declared.namespace ?? outer));
    const listed = (property: string): unknown[] => {
      if (Array.isArray(declared[property])) return declared[property];
      throw new Error(`"${name}" has no list of ${property}.`);
    };
    const base = { name, declared, conversion: conversionOf(declared) };
    const type: AvroType =
      declared.type === 'fixed'
        ? { ...base, kind: 'fixed', size: Number(declared.size) }
        : declared.type === 'enum'
          ? { ...base, kind: 'enum', symbols: listed('symbols').map(String) }
          : { ...base, kind: 'record', fields: [] };
    named.set(name, type);
    if (type.kind !== 'record') return type;
    const namespace = name.slice(0, Math.max(name.lastIndexOf('.'), 0));
    for (const field of listed('fields') as Fields[]) {
      const of = parse(field.type, namespace);
      type.fields.push({ name: String(field.name), type: of, default: field.default });
    }
    return type;
  }

  for (const reference of references) parse(reference, '');
  return parse(schema, '');
}

function qualified(name: string, namespace: string): string {
  return name.includes('.') || !namespace ? name.replace(/^\./, '') : `${namespace}.${name}`;
}

export function shortName(name: string): string {
  return name.slice(name.lastIndexOf('.') + 1);
}
