import { Refusal } from '../../errors.js';
import type { Config } from '../config.js';
import { type Data, type Field, fieldOf, fieldsOf, NULL, structOf } from '../data.js';
import { fieldsReader, type Transform } from './transform.js';

const MODE = 'delete.tombstone.handling.mode';
const TRANSACTION_FIELDS = ['id', 'total_order', 'data_collection_order'];

interface Deletes {
  readonly deletes: 'drop' | 'null' | 'rewrite';
  readonly keepsTombstones: boolean;
}

/** A field of the envelope, or of one of its structs, and the name that it is added under. */
interface Addition {
  readonly struct: string;
  readonly field: string;
  readonly name: string;
}

/** Debezium's `ExtractNewRecordState`. Like it, this knows an envelope by the name of its schema. */
export function extractNewRecordState(config: Config): Transform {
  config.refuse(/^drop\.fields\.header\.name$/, 'Leave the fields out with ReplaceField.');
  const { deletes, keepsTombstones } = deletesOf(config);
  const [fields, headers] = [additionsOf(config, 'add.fields'), additionsOf(config, 'add.headers')];
  const routeBy = config.text('route.by.field');
  const read = deletes === 'rewrite' ? fieldsReader(config) : fieldsOf;

  return (record) => {
    const { value: envelope } = record;
    const withHeaders = (added: readonly Addition[]): string[] =>
      record.headers.concat(added.map(({ name }) => name));
    if (envelope.value === null) {
      const added = headers.filter(({ field }) => field === 'op');
      return keepsTombstones ? { ...record, headers: withHeaders(added) } : undefined;
    }
    if (!envelope.schema.name?.endsWith('.Envelope')) return record;

    const after = fieldOf(envelope, 'after') ?? NULL;
    const isDelete = after.value === null;
    const row = isDelete ? (fieldOf(envelope, 'before') ?? NULL) : after;
    if (row.value === null || (isDelete && deletes === 'drop')) return undefined;
    const mark: Field = [
      '__deleted',
      { schema: { type: 'string', optional: true }, value: String(isDelete) },
    ];
    const value =
      isDelete && deletes === 'null'
        ? NULL
        : structOf(row.schema, [
            ...read(row),
            ...(deletes === 'rewrite' ? [mark] : []),
            ...fields.flatMap((addition) => added(envelope, addition)),
          ]);
    return {
      ...record,
      topic: (routeBy && topicIn(row, routeBy)) || record.topic,
      headers: withHeaders(headers.filter((addition) => added(envelope, addition).length > 0)),
      value,
    };
  };
}

function deletesOf(config: Config): Deletes {
  // Debezium 3.2 removed these two keys, which many files still have.
  if (
    !config.text(MODE) &&
    (config.text('delete.handling.mode') || config.text('drop.tombstones'))
  ) {
    const deletes = config.choice('delete.handling.mode', 'drop', 'none', 'rewrite');
    const keepsTombstones = config.flag('drop.tombstones') === false;
    return { deletes: deletes === 'none' ? 'null' : deletes, keepsTombstones };
  }
  const mode = config.choice(
    MODE,
    'tombstone',
    'delete-to-tombstone',
    'drop',
    'rewrite',
    'rewrite-with-tombstone',
  );
  return {
    deletes: mode === 'drop' ? mode : mode.startsWith('rewrite') ? 'rewrite' : 'null',
    keepsTombstones: mode === 'rewrite-with-tombstone',
  };
}

/** Reads entries such as `op`, `table`, `source.ts_ms` and `lsn:position`. */
function additionsOf(config: Config, key: string): Addition[] {
  const prefix = config.given(`${key}.prefix`, '__');
  return config.list(key).map((entry) => {
    const [, struct, field, name] = /^(?:([^.:]+)\.)?([^.:]+)(?::([^:]+))?$/.exec(entry) ?? [];
    if (!field) throw config.fault(key, 'must list entries as field, struct.field or field:name');
    const usual = TRANSACTION_FIELDS.includes(field) ? 'transaction' : 'source';
    return {
      struct: struct ?? (/^(op|ts_[mun]s)$/.test(field) ? '' : usual),
      field,
      name: prefix + (name ?? (struct ? `${struct}_${field}` : field)),
    };
  });
}

function added(envelope: Data, { struct, field, name }: Addition): Field[] {
  const parent = struct ? fieldOf(envelope, struct) : envelope;
  if (!parent) throw new Refusal('invalid', `has no field "${struct}"`);
  const found = fieldOf(parent, field) ?? fieldOf(envelope, field);
  if (!found) return [];
  const schema = { ...found.schema, optional: true, default: undefined };
  return [[name, { schema, value: parent.value === null ? null : found.value }]];
}

function topicIn(row: Data, name: string): string | undefined {
  const field = fieldOf(row, name);
  if (field?.schema.type !== 'string') throw new Refusal('invalid', `has no text field "${name}"`);
  return typeof field.value === 'string' && field.value.trim() ? field.value : undefined;
}
