import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { avro, jsonSchema, protobuf } from '../adapters/schema-registry/index.js';
import type { RegistryOptions } from '../adapters/schema-registry/registry.js';
import { topic } from '../dsl/topic.js';
import { Refusal } from '../errors.js';
import { json, text } from '../formats/builtin.js';
import { messagesOrChanges } from '../formats/debezium/change-format.js';
import { ConnectJsonDecoder } from '../formats/debezium/connect-json.js';
import { signedOf } from '../formats/debezium/decimals.js';
import type { Format } from '../formats/format.js';
import { parseJson, parseJsonDigits } from '../formats/json.js';
import { type Key, keyText } from '../formats/keys.js';
import { withoutBranchField } from '../formats/members.js';
import { decodeValueOf } from '../formats/records.js';
import type { Topic } from '../plan/topic.js';
import { badConfig, Config } from './config.js';
import { dorisAvro } from './doris-avro.js';
import { isCsv } from './doris-csv.js';
import { payloadOf, Typed, typedOf } from './typed.js';

const JSON_CONVERTER = 'org.apache.kafka.connect.json.JsonConverter';

/** Kafka's big-endian integers, which serve as keys. */
const integer: Format = {
  name: 'integer',
  decode(bytes) {
    if ([2, 4, 8].includes(bytes.length)) return signedOf(bytes);
    throw new Refusal('undecodable', `${bytes.length} bytes are not an integer.`);
  },
  encode: text.encode,
};

/** Text that is one JSON value, or a list of them with one on each line. */
const jsonText: Format = {
  ...json,
  decode: (bytes) => orLines(bytes, () => json.decode(bytes), parseJson),
  decodeInPlace(batch, start, end) {
    try {
      return json.decodeInPlace!(batch, start, end);
    } catch {
      return jsonText.decode(batch.subarray(start, end));
    }
  },
  decodeDigits: (bytes) =>
    orLines(
      bytes,
      () => json.decodeDigits!(bytes),
      (line) => parseJsonDigits(line) ?? parseJson(line),
    ),
};

function orLines(bytes: Buffer, whole: () => unknown, parse: (line: string) => unknown): unknown {
  try {
    return whole();
  } catch (error) {
    const lines = String(bytes)
      .trim()
      .split(/\s*\n\s*/);
    if (lines.length < 2 || !isUtf8(bytes) || !lines.every((line) => line[0] === '{')) throw error;
    return lines.map(parse);
  }
}

/** Each decodes to plain data, or to a `Typed` if it comes with a schema. */
export interface Converters {
  readonly key: Format;
  readonly value: Format;
  /** The value converter's class, for the headers of dead letters. */
  readonly valueClass: string;
}

export function convertersOf(config: Config): Converters {
  return {
    key: formatOf(config, 'key.converter', text),
    // Text is JSON, unless Doris is told that it is CSV.
    value: formatOf(config, 'value.converter', isCsv(config) ? text : jsonText),
    valueClass: config.text('value.converter') ?? JSON_CONVERTER,
  };
}

function formatOf(config: Config, key: string, raw: Format): Format {
  const name = (config.text(key) ?? JSON_CONVERTER)
    .split('.')
    .at(-1)!
    .replace(/Converter$/, '');
  switch (name) {
    case 'Json':
      return config.flag(`${key}.schemas.enable`) === false ? json : connectJson();
    case 'String':
      config.choice(`${key}.encoding`, 'UTF-8', 'UTF8');
      config.choice(`${key}.converter.encoding`, 'UTF-8', 'UTF8');
      return raw;
    case 'ByteArray':
      return raw;
    case 'Short':
    case 'Integer':
    case 'Long':
      return integer;
    case 'Avro':
      return withConnectTypes(avro(registryOf(config, key)));
    case 'DorisAvro':
      return dorisAvro(config.section(`${key}.`));
    case 'Protobuf':
      return withoutMessageNames(protobuf(registryOf(config, key)));
    case 'JsonSchema':
      return withConnectTypes(jsonSchema(registryOf(config, key)));
    default:
      throw badConfig(
        `Headrace does not support this "${key}". Use JsonConverter, StringConverter, ByteArrayConverter, DorisAvroConverter or Confluent's AvroConverter, ProtobufConverter or JsonSchemaConverter.`,
      );
  }
}

function registryOf(config: Config, key: string): RegistryOptions {
  const options = new Config(config.under(`${key}.`));
  const userInfo =
    options.text('basic.auth.user.info') ?? options.text('schema.registry.basic.auth.user.info');
  const [username = '', ...password] = userInfo?.split(':') ?? [];
  const url = config.required(`${key}.schema.registry.url`);
  return { url, username, password: password.join(':') };
}

/** A row has only its message's fields. */
function withoutMessageNames(format: Format): Format {
  return {
    ...format,
    forTopic: (name, part) => withoutMessageNames(format.forTopic!(name, part)),
    decode: (bytes) => withoutBranchField(format.decode(bytes)),
  };
}

function connectJson(): Format {
  const decoder = new ConnectJsonDecoder();
  return {
    name: 'connect-json',
    decode: (bytes) => typedOf(decoder.decodeConnect(bytes)),
    decodeDigits: json.decodeDigits!,
    encode: json.encode,
  };
}

function withConnectTypes(format: Format): Format {
  return {
    ...format,
    forTopic: (name, part) => withConnectTypes(format.forTopic!(name, part)),
    decode: (bytes) => typedOf(format.decodeConnect!(bytes)),
  };
}

/** A converter's format, by which a source also completes any of Debezium's changes. */
function withChanges(value: Format, key: Format, keepsEnvelopes: boolean): Format {
  /** What the record that is being read has decoded to. */
  let decoded: unknown;
  const changes = messagesOrChanges(
    { value: () => payloadOf(decoded), key: (bytes) => payloadOf(key.decode(bytes)) },
    keepsEnvelopes,
  );
  const read: typeof changes.read = (record, keyFormat) => {
    decoded = decodeValueOf(record, value);
    const change = changes.read(record, keyFormat);
    if (!change || !(decoded instanceof Typed)) return change;
    const { schema } = decoded;
    return { ...change, message: (row) => new Typed(schema, change.message!(row)) };
  };
  const { forTopic: _, ...own } = value;
  return { ...own, changes: { ...changes, read } };
}

/** The format of one topic's keys, whose schemas its source fetches. */
export function keyFormatOf({ key }: Converters, topic: string): Format {
  return key.forTopic?.(topic, 'key') ?? key;
}

/** Keys stay text here. The few sinks that need one convert it, so that no other can fail on it. */
export function sourceTopic(name: string, converters: Converters, keepsEnvelopes = false): Topic {
  const key = keyFormatOf(converters, name);
  const value = converters.value.forTopic?.(name, 'value') ?? converters.value;
  const { prepareToDecode, withSchemaIds } = key;
  const keyFormat: Format = {
    name: 'connect-key',
    prepareToDecode,
    withSchemaIds,
    decode: (bytes) => bytes.toString(),
    encode: (key) => keyText(key as Key),
  };
  return topic(name, z.unknown(), {
    format: withChanges(value, key, keepsEnvelopes),
    keyFormat,
    key: z.string(),
    compacted: false,
  });
}
