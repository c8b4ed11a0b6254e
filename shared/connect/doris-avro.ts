import { messageOf, Refusal } from '../errors.js';
import type { AvroCodec } from '../formats/avro/codec.js';
import type { View } from '../formats/avro/reading.js';
import type { Format } from '../formats/format.js';
import { parseJson } from '../formats/json.js';
import { Config, type Properties } from './config.js';
import { readNamedFile } from './files.js';

const PATHS = 'avro.topic2schema.filepath';
/** Before a topic's name: its schema's text, in place of a file. */
const TEXT = 'avro.topic2schema.text.';

/** As Java prints a `GenericRecord`: of the logical types, only decimals are converted. */
const PRINTED: View = {
  value({ declared, conversion }, value) {
    if (declared.logicalType === 'decimal' && conversion) return conversion.read(value as never);
    if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
    return Buffer.isBuffer(value) ? value.toString('latin1') : value;
  },
  branch: (_union, _branch, value) => value,
};

/** The Doris connector's `DorisAvroConverter`: Avro with no frame, and a schema file for each topic. */
export function dorisAvro(config: Config, topic?: string): Format {
  const path = topic && pathsOf(config).get(topic);
  const text = config.text(TEXT + topic);
  if (topic && !path && !text) throw config.fault(PATHS, `names no file for the topic "${topic}"`);
  let codec: AvroCodec | undefined;
  return {
    name: 'doris-avro',
    forTopic: (name) => dorisAvro(config, name),
    // As in Kafka Connect, the file need only be where the connector runs.
    async prepareToDecode() {
      if (codec) return;
      const avro = await import('../formats/avro/codec.js');
      const schema = text ?? String(readNamedFile(path!, PATHS));
      try {
        codec = new avro.AvroCodec(parseJson(schema));
      } catch (error) {
        throw config.fault(PATHS, `names a file that is not an Avro schema (${messageOf(error)})`);
      }
    },
    decode: (bytes) => codec!.decode(bytes, PRINTED),
    encode() {
      throw new Refusal('invalid', 'DorisAvroConverter only reads.');
    },
  };
}

function pathsOf(config: Config): Map<string, string> {
  return config.pairs(PATHS, ':file://', 'topic:file:///path');
}

export function withSchemasInlined(properties: Properties): Properties {
  return Object.fromEntries(
    Object.entries(properties).flatMap(([key, value]) => {
      if (!key.endsWith(`.${PATHS}`)) return [[key, value]];
      const prefix = key.slice(0, -PATHS.length);
      return Array.from(pathsOf(new Config(properties).section(prefix)), ([topic, path]) => [
        prefix + TEXT + topic,
        String(readNamedFile(path, key)),
      ]);
    }),
  );
}
