import { HeadraceError, Refusal } from '../../errors.js';
import { checkOptions } from '../../options.js';
import { text } from '../builtin.js';
import type { Format, Part } from '../format.js';
import { schemaIdOf } from '../frame.js';
import { stringifyJson } from '../json.js';
import { debeziumChanges } from './change-format.js';
import { connectorOf, isEnvelope, rowOfChange } from './changes.js';
import { DECIMAL_MODES, type Declaration, readersOfColumns, TIME_MODES } from './columns.js';
import { ConnectJsonDecoder } from './connect-json.js';
import { decodeTyped } from './connect-types.js';
import { Placeholder } from './placeholder.js';
import { isRecord, type Reader, structReader } from './readers.js';
import { DATABASES } from './sql-types.js';

export { rowOfChange } from './changes.js';

export interface DebeziumOptions extends Declaration {
  /** What the source's converter writes, such as `avro()`. Default: Kafka Connect's JSON. */
  readonly format?: Format | undefined;
  /** The source's `unavailable.value.placeholder`, if it is not the default. */
  readonly placeholder?: string | undefined;
}

/**
 * Change data from Debezium, as envelopes or flattened rows. A record's value is the whole row, its
 * time is the source's, and a delete removes the row from tables. Decimals become exact text, dates
 * and times SQL's text, and bytes base64.
 */
export function debezium(options: DebeziumOptions = {}): Format {
  checkOptions('debezium()', options, {
    format: 'any',
    placeholder: 'any',
    columns: 'any',
    database: DATABASES,
    decimalHandlingMode: DECIMAL_MODES,
    timePrecisionMode: TIME_MODES,
  });
  const { format: inner, columns, placeholder } = options;
  if (inner !== undefined && typeof inner?.decode !== 'function')
    throw new HeadraceError(
      'plan',
      'BAD_OPTION',
      '"format" in debezium() must be a format, such as avro(). For JSON, leave it out.',
    );
  const readBare = columns && changeReader(readersOfColumns(options));
  const json = { value: new ConnectJsonDecoder(readBare), key: new ConnectJsonDecoder(readBare) };
  const decode = (bytes: Buffer, part: Part): unknown => {
    // Keys have a converter of their own.
    const isInner =
      inner && (part === 'value' || (inner.decodeKey && schemaIdOf(bytes) !== undefined));
    return isInner ? decodeTyped(inner, bytes, part, readBare) : json[part].decode(bytes);
  };
  const {
    decodeInPlace: _place,
    decodeDigits: _digits,
    decodeConnect: _connect,
    ...passed
  } = inner ?? ({} as Partial<Format>);
  return {
    encode: stringifyJson,
    ...passed,
    ...(inner?.forTopic && {
      forTopic: (topic, part) => debezium({ ...options, format: inner.forTopic!(topic, part) }),
    }),
    name: 'debezium',
    decode: (bytes) => rowOfChange(decode(bytes, 'value')),
    decodeKey(bytes) {
      try {
        return decode(bytes, 'key');
      } catch (error) {
        // It is often `StringConverter`.
        const isText = error instanceof Refusal && error.reason === 'undecodable' && bytes[0] !== 0;
        if (isText) return text.decode(bytes);
        throw error;
      }
    },
    changes: debeziumChanges(
      {
        value: ({ value }) => decode(value!, 'value'),
        key: (bytes, keyFormat) =>
          keyFormat?.decodeConnect ? decodeTyped(keyFormat, bytes, 'value') : decode(bytes, 'key'),
      },
      new Placeholder(placeholder),
    ),
  };
}

function changeReader(rowReader: (connector: unknown) => Reader): Reader {
  return (value, exact) => {
    if (!isRecord(value)) return value;
    if (!isEnvelope(value)) return rowReader(undefined)(value, exact);
    const readRow = rowReader(connectorOf(value));
    const rows = ['before', 'after'].filter((name) => isRecord(value[name]));
    return structReader(rows.map((name) => [name, readRow]))(value, exact);
  };
}
