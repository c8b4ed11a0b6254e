export {
  type AvroOptions,
  avro,
  type JsonSchemaOptions,
  jsonSchema,
  type ProtobufOptions,
  protobuf,
} from './languages.js';
