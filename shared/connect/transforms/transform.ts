import { within } from '../../formats/debezium/readers.js';
import type { Config } from '../config.js';
import { type Data, type Field, fieldsOf, NULL, orDefault, structOf } from '../data.js';

/** A record as Kafka Connect gives it to a transform. */
export interface ConnectRecord {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
  /** Their names, which is all that a predicate asks. */
  readonly headers: readonly string[];
  /** Few connectors need the key, so it is converted only when asked for. */
  readonly key: () => Data;
  readonly value: Data;
}

/** Undefined drops the record. Throws a `Refusal`, whose message is a predicate. */
export type Transform = (record: ConnectRecord) => ConnectRecord | undefined;

/** A transform of keys or of values, as its class's `$Key` or `$Value` says. */
export type PartTransform = (data: Data, record: ConnectRecord) => Data;

/** Reads a field as `replace.null.with.default` says. */
export function defaultsOf(config: Config): (field: Data) => Data {
  return config.flag('replace.null.with.default') === false ? (field) => field : orDefault;
}

export function fieldsReader(config: Config): (struct: Data) => Field[] {
  const read = defaultsOf(config);
  return (struct) => fieldsOf(struct).map(([name, field]) => [name, read(field)]);
}

/** Changes some of a struct's fields. Where there is no schema, one that is missing becomes null. */
export function fieldsChanger(
  config: Config,
  names: readonly string[],
  change: (field: Data, name: string, record: ConnectRecord) => Data,
): PartTransform {
  const read = fieldsReader(config);
  return (struct, record) => {
    const fields = new Map(read(struct));
    for (const name of names) {
      const field = fields.get(name);
      try {
        if (field) fields.set(name, change(field, name, record));
        else if (struct.schema.isInferred) fields.set(name, NULL);
      } catch (error) {
        throw within(name, error);
      }
    }
    return structOf(struct.schema, [...fields]);
  };
}

export function unlessNull(transform: PartTransform): PartTransform {
  return (data, record) => (data.value === null ? data : transform(data, record));
}
