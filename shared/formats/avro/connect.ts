import type { Fields } from '../debezium/readers.js';
import type { View } from './reading.js';
import { type AvroType, type RecordType, shortName, type UnionType } from './schema.js';

const TYPES: Readonly<Record<string, string>> = {
  int: 'int32',
  long: 'int64',
  fixed: 'bytes',
  enum: 'string',
  record: 'struct',
};

const LOGICAL_NAMES = new Map<unknown, string>([
  ['decimal', 'org.apache.kafka.connect.data.Decimal'],
  ['date', 'org.apache.kafka.connect.data.Date'],
  ['time-millis', 'org.apache.kafka.connect.data.Time'],
  ['timestamp-millis', 'org.apache.kafka.connect.data.Timestamp'],
  // Kafka Connect has no names for these, and Debezium's mean the same.
  ['time-micros', 'io.debezium.time.MicroTime'],
  ['timestamp-micros', 'io.debezium.time.MicroTimestamp'],
  ['timestamp-nanos', 'io.debezium.time.NanoTimestamp'],
  ['local-timestamp-millis', 'io.debezium.time.Timestamp'],
  ['local-timestamp-micros', 'io.debezium.time.MicroTimestamp'],
  ['local-timestamp-nanos', 'io.debezium.time.NanoTimestamp'],
]);

/** Shows values as Kafka Connect's `JsonConverter` writes them. */
export const CONNECT: View = {
  value(type, value) {
    if (Buffer.isBuffer(value)) return value.toString('base64');
    if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
    if (!entryOf(type)) return value;
    const pairs = (value as Fields[]).map((entry) => [entry.key, entry.value]);
    return hasTextKeys(entryOf(type)!) ? Object.fromEntries(pairs) : pairs;
  },
  branch(union, branch, value) {
    const choices = choicesOf(union);
    if (choices.length === 1) return value;
    return Object.fromEntries(
      choices.map((each) => [fieldOf(each), each === branch ? value : null]),
    );
  },
};

/** The Kafka Connect schema that Confluent's `AvroConverter` makes of an Avro one. */
export function connectSchemaOf(schema: AvroType): Fields {
  const records = new Map<RecordType, Fields[]>();

  function convert(type: AvroType): Fields {
    if (type.kind === 'union') {
      const choices = choicesOf(type);
      const optional = choices.length < type.branches.length;
      if (choices.length === 1) return { ...convert(choices[0]!), optional };
      const fields = choices.map((each) => ({
        ...convert(each),
        optional: true,
        field: fieldOf(each),
      }));
      return { type: 'struct', name: 'io.confluent.connect.avro.Union', optional, fields };
    }
    const { declared } = type;
    const name =
      declared['connect.name'] ??
      LOGICAL_NAMES.get(declared.logicalType) ??
      (type.kind === 'record' ? type.name : undefined);
    const parameters =
      declared['connect.parameters'] ??
      (declared.logicalType === 'decimal' ? { scale: String(declared.scale ?? 0) } : undefined);
    return {
      type: declared['connect.type'] ?? TYPES[type.kind] ?? type.kind,
      optional: type.kind === 'null',
      ...(name !== undefined && { name }),
      ...(parameters !== undefined && { parameters }),
      ...membersOf(type),
    };
  }

  function membersOf(type: AvroType): Fields {
    const [key, value] = entryOf(type)?.fields ?? [];
    if (key && value) return { type: 'map', keys: convert(key.type), values: convert(value.type) };
    if (type.kind === 'array') return { items: convert(type.members) };
    if (type.kind === 'map')
      return { keys: { type: 'string', optional: false }, values: convert(type.members) };
    if (type.kind !== 'record') return {};
    if (!records.has(type)) {
      // A Connect schema in JSON cannot hold itself, so there a record has no fields.
      records.set(type, []);
      records.set(
        type,
        type.fields.map((each) => ({ ...convert(each.type), field: each.name })),
      );
    }
    return { fields: records.get(type) };
  }

  return convert(schema);
}

function choicesOf({ branches }: UnionType): AvroType[] {
  return branches.filter(({ kind }) => kind !== 'null');
}

function fieldOf(branch: AvroType): string {
  return 'name' in branch ? shortName(branch.name) : branch.kind;
}

/** Avro's maps have only text keys, so the converter writes others as arrays of entries. */
function entryOf(type: AvroType): RecordType | undefined {
  if (type.kind !== 'array' || type.members.kind !== 'record') return undefined;
  const { name, declared } = type.members;
  const isEntry =
    name === 'io.confluent.connect.avro.MapEntry' ||
    declared['connect.internal.type'] === 'MapEntry';
  return isEntry ? type.members : undefined;
}

function hasTextKeys({ fields: [key] }: RecordType): boolean {
  const type = key?.type.kind === 'union' ? choicesOf(key.type)[0] : key?.type;
  return type?.kind === 'string';
}
