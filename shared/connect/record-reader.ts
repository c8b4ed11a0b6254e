import { Refusal } from '../errors.js';
import { isChange, isEnvelope, rowOfChange } from '../formats/debezium/changes.js';
import { withFractionsAsText } from '../formats/debezium/connect-json.js';
import { Deleted, type Format } from '../formats/format.js';
import type { LogRecord } from '../formats/records.js';
import type { SinkInput } from '../plan/sink-target.js';
import { type Converters, keyFormatOf } from './converters.js';
import { type Data, fieldOf, fieldsOf, inferred, NULL, structOf, untyped } from './data.js';
import type { Chain } from './transforms/chain.js';
import type { ConnectRecord } from './transforms/transform.js';
import { Typed } from './typed.js';

/** Gives a sink what Kafka Connect would: each record converted, and then transformed. */
export class RecordReader {
  constructor(
    readonly converters: Converters,
    readonly chain: Chain,
  ) {}

  /** `value` is what the record's value decoded to. Undefined if a transform drops the record. */
  read(
    { topic, partition, offset, record }: SinkInput['origin'],
    value: unknown,
  ): ConnectRecord | undefined {
    const { converters, chain } = this;
    return chain.apply({
      topic,
      partition,
      offset,
      timestamp: record!.timestamp,
      headers: record!.headers.map(([name]) => name),
      key: () => {
        const format = keyFormatOf(converters, topic);
        return this.dataOf(keyOf(format, record!), format, record!.key);
      },
      value: this.dataOf(value, converters.value, chain.isEmpty ? null : record!.value),
    });
  }

  private dataOf(decoded: unknown, format: Format, bytes: Buffer | null): Data {
    if (decoded instanceof Typed) return decoded;
    if (this.chain.isEmpty) return untyped(decoded);
    return inferred(
      decoded,
      isJson(format) && bytes?.includes('.') ? fractionsIn(bytes) : undefined,
    );
  }
}

/** Only its text tells the double 1.0 from the integer. */
function fractionsIn(bytes: Buffer): unknown {
  try {
    return withFractionsAsText(String(bytes));
  } catch {
    return undefined;
  }
}

function isJson({ name }: Format): boolean {
  return name.endsWith('json');
}

/** Keys are often plain text, though the worker's default converter is JSON. */
function keyOf(format: Format, record: LogRecord): unknown {
  const bytes = (format.withSchemaIds?.(record) ?? record).key;
  if (!bytes) return null;
  return isJson(format) && !/^\s*["[{]/.test(String(bytes)) ? String(bytes) : format.decode(bytes);
}

export interface RowIn {
  /** The message itself, unless that is one of Debezium's changes. */
  readonly row: Data;
  readonly isDelete: boolean;
  readonly isEnvelope: boolean;
}

export function rowIn(message: Data, keepsEnvelopes = false): RowIn {
  const { schema, value } = message;
  if (schema.name?.endsWith('SchemaChangeValue') && !keepsEnvelopes)
    throw new Refusal(
      'invalid',
      'The record is one of Debezium\'s schema changes. Take its topic out of "topics".',
    );
  if (!isChange(value) || (keepsEnvelopes && !('__deleted' in value)))
    return { row: message, isDelete: false, isEnvelope: false };
  const change = rowOfChange(value);
  const isDelete = change instanceof Deleted;
  const row = isDelete ? change.row : change;
  const inEnvelope = isEnvelope(value);
  const own =
    schema.type !== 'struct'
      ? NULL
      : inEnvelope
        ? fieldOf(message, isDelete ? 'before' : 'after')
        : unmarked(message);
  // MongoDB's documents are text to the schema.
  return {
    row: own?.schema.type === 'struct' ? own : untyped(row),
    isDelete,
    isEnvelope: inEnvelope,
  };
}

function unmarked(row: Data): Data {
  return structOf(
    row.schema,
    fieldsOf(row).filter(([name]) => name !== '__deleted'),
  );
}
