import type { Format } from '../../formats/format.js';
import { parseJson } from '../../formats/json.js';
import { registryFormat } from './format.js';
import type { SubjectOptions } from './subject.js';

export type AvroOptions = SubjectOptions;
export type JsonSchemaOptions = SubjectOptions;

export interface ProtobufOptions extends SubjectOptions {
  /** The text of a `.proto` file, to register and write with. Default: the subject's latest. */
  readonly schema?: string | undefined;
  /** The name of the message to write. Default: the file's first. */
  readonly message?: string | undefined;
}

// Each language's library is loaded with its first schema, so that other apps do not wait for it.

/**
 * Avro with a Confluent-style schema registry. Each record is read by the schema that it was
 * written with. Longs past 2^53 are bigints, decimals exact text, and timestamps ISO text.
 */
export function avro(options: AvroOptions = {}): Format {
  return registryFormat(options, {
    name: 'avro',
    title: 'Avro',
    schemaType: 'AVRO',
    hasConnectTypes: true,
    async compile(schema, references) {
      const { AvroCodec } = await import('../../formats/avro/codec.js');
      // A schema's text may be the bare name of a type.
      const parse = (text: string): unknown => (/^\s*["[{]/.test(text) ? parseJson(text) : text);
      return new AvroCodec(parse(schema), [...references.values()].map(parse), { isFramed: true });
    },
  });
}

/**
 * Protocol Buffers with a Confluent-style schema registry. Fields have the names of the `.proto`
 * file. Enums are their names, integers past 2^53 bigints, and timestamps ISO text.
 */
export function protobuf({ message, ...options }: ProtobufOptions = {}): Format {
  return registryFormat(options, {
    name: 'protobuf',
    title: 'Protobuf',
    schemaType: 'PROTOBUF',
    hasConnectTypes: false,
    async compile(schema, references, isForWriting) {
      const { ProtobufCodec } = await import('../../formats/protobuf/codec.js');
      return new ProtobufCodec(schema, references, isForWriting ? message : undefined);
    },
  });
}

/** JSON with a Confluent-style schema registry. What is written must fit the registered schema. */
export function jsonSchema(options: JsonSchemaOptions = {}): Format {
  return registryFormat(options, {
    name: 'jsonSchema',
    title: 'JSON Schema',
    schemaType: 'JSON',
    hasConnectTypes: true,
    async compile(schema, references) {
      const { JsonSchemaCodec } = await import('../../formats/json-schema/codec.js');
      return new JsonSchemaCodec(schema, references);
    },
  });
}
