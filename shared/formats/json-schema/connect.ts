import { type Fields, isRecord } from '../debezium/readers.js';

const TYPES = new Map<unknown, string>([
  ['object', 'struct'],
  ['integer', 'int64'],
  ['number', 'double'],
  ['float32', 'float'],
  ['float64', 'double'],
]);

/** The Kafka Connect schema that a JSON Schema from Confluent's `JsonSchemaConverter` stands for. */
export function connectSchemaOf(root: unknown, references: ReadonlyMap<string, unknown>): Fields {
  const converted = new Map<unknown, Fields>();

  function convert(node: unknown, document: unknown): Fields {
    if (!isRecord(node)) return { optional: true };
    if (!converted.has(node)) {
      // A Connect schema in JSON cannot hold itself, so there it has no type.
      converted.set(node, { optional: true });
      converted.set(node, describe(node, document));
    }
    return converted.get(node)!;
  }

  function describe(node: Fields, document: unknown): Fields {
    if (typeof node.$ref === 'string') {
      const [name = '', pointer = ''] = node.$ref.split('#');
      const within = name ? references.get(name) : document;
      const steps = pointer.split('/').slice(1);
      return convert(
        steps.reduce((at, step) => (at as Fields | undefined)?.[step], within),
        within,
      );
    }
    const choices = [node.oneOf ?? node.anyOf ?? []].flat() as Fields[];
    if (choices.length > 0 && node.type === undefined) {
      const values = choices.filter(({ type }) => type !== 'null');
      return { ...(values.length === 1 && convert(values[0], document)), optional: true };
    }
    const types = [node.type].flat();
    const declared = node['connect.type'] ?? types.find((type) => type !== 'null');
    const type = TYPES.get(declared) ?? declared;
    return {
      type,
      optional: types.includes('null'),
      ...(node.title !== undefined && { name: node.title }),
      ...(isRecord(node['connect.parameters']) && { parameters: node['connect.parameters'] }),
      ...membersOf(type, node, document),
    };
  }

  function membersOf(type: unknown, node: Fields, document: unknown): Fields {
    // A map whose keys are not text is an array of entries.
    if (node.type === 'array') return { type: 'array', items: convert(node.items, document) };
    if (type === 'map')
      return {
        keys: { type: 'string', optional: false },
        values: convert(node.additionalProperties, document),
      };
    if (type !== 'struct') return {};
    const placeOf = (property: unknown): number =>
      Number((property as Fields)['connect.index'] ?? 0);
    const properties = Object.entries(isRecord(node.properties) ? node.properties : {});
    return {
      fields: properties
        .sort(([, a], [, b]) => placeOf(a) - placeOf(b))
        .map(([field, property]) => ({ ...convert(property, document), field })),
    };
  }

  return convert(root, root);
}
