import { Refusal } from '../../errors.js';
import type { Config } from '../config.js';
import {
  type Data,
  DECIMAL,
  decimalData,
  type Field,
  fieldOf,
  fieldsOf,
  millisOf,
  NULL,
  orDefault,
  type Schema,
  structOf,
  TIMESTAMP,
} from '../data.js';
import { castNumber, isNumeric } from './cast.js';
import {
  type ConnectRecord,
  defaultsOf,
  fieldsChanger,
  fieldsReader,
  type PartTransform,
  type Transform,
  unlessNull,
} from './transform.js';

export function replaceField(config: Config): PartTransform {
  // Before Kafka 4, these had other names.
  const excluded = [...config.list('exclude'), ...config.list('blacklist')];
  const included = [...config.list('include'), ...config.list('whitelist')];
  const renames = config.pairs('renames', ':', 'old:new');
  const read = fieldsReader(config);
  const isKept = ([name]: Field): boolean =>
    !excluded.includes(name) && (included.length === 0 || included.includes(name));
  return unlessNull((struct) => {
    const kept = read(struct).filter(isKept);
    return structOf(
      struct.schema,
      kept.map(([name, field]) => [renames.get(name) ?? name, field]),
    );
  });
}

export function insertField(config: Config): PartTransform {
  const text = config.text('static.field') && config.given('static.value');
  const sources: Record<string, (record: ConnectRecord, struct: Schema) => [Schema, unknown]> = {
    topic: ({ topic }) => [{ type: 'string' }, topic],
    partition: ({ partition }) => [{ type: 'int32' }, partition],
    offset: ({ offset }) => [{ type: 'int64' }, offset],
    timestamp: ({ timestamp }, { isInferred }) => [
      { type: 'int64', name: isInferred ? undefined : TIMESTAMP },
      timestamp < 0 ? null : timestamp,
    ],
    static: () => [{ type: 'string' }, text],
  };
  const insertions = Object.entries(sources).flatMap(([source, of]) => {
    const name = config.text(`${source}.field`);
    return name ? [{ name: name.replace(/[?!]$/, ''), optional: !name.endsWith('!'), of }] : [];
  });
  if (insertions.length === 0) config.required('static.field');
  const read = fieldsReader(config);
  return unlessNull((struct, record) => {
    const { isInferred } = struct.schema;
    const added = insertions.map(({ name, optional, of }): Field => {
      const [schema, value] = of(record, struct.schema);
      return [name, { schema: { ...schema, optional, isInferred }, value }];
    });
    return structOf(struct.schema, [...read(struct), ...added]);
  });
}

export function extractField(config: Config): PartTransform {
  const path = config.required('field');
  const steps = config.choice('field.syntax.version', 'V1', 'V2') === 'V1' ? [path] : stepsOf(path);
  const read = defaultsOf(config);
  return (data) => {
    let found = data;
    for (const [at, step] of steps.entries()) {
      if (found.value === null && found.schema.isInferred) return NULL;
      const field = fieldOf(found, step) ?? (found.schema.isInferred ? NULL : undefined);
      if (!field) throw new Refusal('invalid', `has no field "${path}"`);
      found = found.value === null ? field : (at < steps.length - 1 ? orDefault : read)(field);
    }
    return found;
  };
}

/** Dots part the steps, except between backticks. */
function stepsOf(path: string): string[] {
  const steps = `${path}.`.matchAll(/`(.*?)(?<!\\)`\.|([^.]*)\./g);
  return Array.from(steps, ([, quoted, plain]) => plain ?? quoted!.replaceAll('\\`.', '`.'));
}

export function valueToKey(config: Config): Transform {
  const names = config.requiredList('fields');
  const read = defaultsOf(config);
  return (record) => {
    const struct = notNull(record.value);
    const { isInferred } = struct.schema;
    const fields = names.map((name): Field => {
      const field = fieldOf(struct, name) ?? (isInferred ? NULL : undefined);
      if (field) return [name, read(field)];
      throw new Refusal('invalid', `has no field "${name}"`);
    });
    const key = structOf({ isInferred }, fields);
    return { ...record, key: () => key };
  };
}

export function flatten(config: Config): PartTransform {
  const delimiter = config.given('delimiter', '.');
  const leavesOf = (struct: Data, prefix: string): Field[] =>
    fieldsOf(struct).flatMap(([own, field]): Field[] => {
      const name = prefix ? prefix + delimiter + own : own;
      const { schema } = field;
      if (schema.type === 'struct') return leavesOf(field, name);
      if (schema.type === 'map') throw new Refusal('invalid', `holds the map "${name}"`);
      if (struct.value !== null) return [[name, orDefault(field)]];
      return [[name, { schema: { ...schema, optional: true }, value: null }]];
    });
  return unlessNull((struct) => structOf(struct.schema, leavesOf(struct, '')));
}

export function maskField(config: Config): PartTransform {
  const replacement = config.text('replacement');
  const mask = fieldsChanger(config, config.requiredList('fields'), (field) => {
    if (field.value === null) return field;
    const masked = replacement === undefined ? emptied(field) : replaced(field, replacement);
    if (masked) return masked;
    throw new Refusal('invalid', 'is of a type that cannot be masked so');
  });
  return (struct, record) => mask(notNull(struct), record);
}

function emptied({ schema }: Data): Data | undefined {
  if (schema.name === DECIMAL) return { schema, value: 'AA==' };
  if (isNumeric(schema)) return { schema: { ...schema, digits: undefined }, value: 0 };
  switch (schema.type) {
    case 'string':
      return { schema, value: '' };
    case 'boolean':
      return { schema, value: false };
    case 'array':
      return { schema, value: [] };
    case 'map':
      return { schema, value: schema.keys?.type === 'string' ? {} : [] };
    default:
      return schema.isInferred ? structOf(schema, []) : undefined;
  }
}

function replaced(field: Data, text: string): Data | undefined {
  const { schema } = field;
  if (schema.type === 'string') return { schema, value: text };
  const [number, fraction = ''] = /^[+-]?\d+(?:\.(\d+))?$/.exec(text) ?? [];
  if (number === undefined || millisOf(field) !== undefined) return undefined;
  const decimal = decimalData(number, fraction.length);
  if (schema.name === DECIMAL) return decimal;
  if (!isNumeric(schema)) return undefined;
  return { schema: { ...schema, digits: undefined }, value: castNumber(decimal, schema.type!) };
}

function notNull(data: Data): Data {
  if (data.value !== null) return data;
  throw new Refusal(
    'invalid',
    'is null, so give the transform the predicate RecordIsTombstone, negated',
  );
}
