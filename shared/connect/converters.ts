import { z } from 'zod';
import { avro, jsonSchema, protobuf } from '../adapters/schema-registry/index.js';
import type { RegistryOptions } from '../adapters/schema-registry/registry.js';
import { topic } from '../dsl/topic.js';
import { Refusal } from '../errors.js';
import { json, text } from '../formats/builtin.js';
import { messagesOrChanges } from '../formats/debezium/change-format.js';
import { isChange } from '../formats/debezium/changes.js';
import { readConnectMessage } from '../formats/debezium/connect-types.js';
import { signedOf } from '../formats/debezium/decimals.js';
import { connectJson } from '../formats/debezium/index.js';
import type { Format } from '../formats/format.js';
import { type Key, keyText } from '../formats/keys.js';
import { decodeValueOf, type LogRecord } from '../formats/records.js';
import type { Topic } from '../plan/topic.js';
import { badConfig, Config } from './config.js';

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

export interface Converters {
  readonly key: Format;
  readonly value: Format;
  /** The value converter's class, for the headers of dead letters. */
  readonly valueClass: string;
}

export function convertersOf(config: Config): Converters {
  return {
    key: formatOf(config, 'key.converter', text),
    // Both sinks take only JSON, whichever converter carries it.
    value: formatOf(config, 'value.converter', json),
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
      return avro(registryOf(config, key));
    case 'Protobuf':
      return protobuf(registryOf(config, key));
    case 'JsonSchema':
      return withConnectTypes(jsonSchema(registryOf(config, key)));
    default:
      throw badConfig(
        `Headrace does not support this "${key}". Use JsonConverter, StringConverter, ByteArrayConverter or Confluent's AvroConverter, ProtobufConverter or JsonSchemaConverter.`,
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

/** The converter writes decimals as base64 and times as numbers, and only its schema says which. */
function withConnectTypes(format: Format): Format {
  return {
    ...format,
    forTopic: (name, part) => withConnectTypes(format.forTopic!(name, part)),
    decode: (bytes) => readConnectMessage(format.decodeConnect!(bytes)),
  };
}

/** A converter's format, by which a source also completes any of Debezium's changes. */
function withChanges(value: Format, key: Format, keepsEnvelopes: boolean): Format {
  const decodeValue = (record: LogRecord): unknown => {
    const message = decodeValueOf(record, value);
    const needsTypes = value.name === 'avro' && isChange(message);
    return needsTypes ? readConnectMessage(value.decodeConnect!(record.value!)) : message;
  };
  const changes = messagesOrChanges(
    { value: decodeValue, key: (bytes) => key.decode(bytes) },
    keepsEnvelopes,
  );
  const { forTopic: _, ...own } = value;
  return { ...own, changes };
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
