import { text } from '../../formats/builtin.js';
import type { Format, LocalSchemas, Part } from '../../formats/format.js';
import { schemaIdOf, withSchemaIds } from '../../formats/frame.js';
import { parseJson } from '../../formats/json.js';
import { checkOptions } from '../../options.js';
import { contextOf, localIdOf, SchemaRegistry } from './registry.js';
import { declaredSchema, type SchemaLanguage, Subject, type SubjectOptions } from './subject.js';

/** A format whose records name their schemas in a Confluent-style registry. */
export function registryFormat(options: SubjectOptions, language: SchemaLanguage): Format {
  checkOptions(`${language.name}()`, options, {
    url: 'any',
    username: 'any',
    password: 'any',
    schema: 'any',
    references: 'any',
    subject: 'any',
  });
  let connected: SchemaRegistry | undefined;
  let local: LocalSchemas | undefined;
  const registry = (): SchemaRegistry => {
    connected ??= new SchemaRegistry(options, process.env);
    connected.local = local;
    return connected;
  };

  const subjects = new Map<string | undefined, Subject>();
  function subjectNamed(name: string | undefined): Subject {
    if (!subjects.has(name)) subjects.set(name, new Subject(name, language, registry));
    return subjects.get(name)!;
  }

  /** `own` is the part of a record that `options` are about. With no topic, ids are in the default context. */
  function formatOf(topic: string | undefined, own: Part): Format {
    const subjectOf = (part: Part, of: string | undefined): Subject => {
      if (part === own) return subjectNamed(options.subject ?? (of && `${of}-${own}`));
      return subjectNamed(of && `${contextOf(options.subject)}${of}-key`);
    };
    const read = { value: subjectOf(own, topic), key: subjectOf('key', topic) };
    const decodeBy = (subject: Subject, bytes: Buffer): unknown => {
      const [codec, body] = subject.open(bytes);
      return codec.decode(body);
    };

    const format: Format = {
      name: language.name,
      forTopic: (name, part = 'value') => formatOf(name, part),
      withSchemaIds,
      useLocalSchemas(schemas) {
        local = schemas;
        const declared = declaredSchema(options, language);
        if (declared) schemas.byId.set(localIdOf(declared), declared);
      },
      prepareToDecode: (payloads, part = 'value') =>
        read[part].prepareToDecode(payloads, part === 'key'),
      decode: (bytes) => decodeBy(read.value, bytes),
      decodeDigits(bytes) {
        const [codec, body] = read.value.open(bytes);
        return codec.decodeDigits?.(body);
      },
      decodeKey(bytes) {
        if (schemaIdOf(bytes) !== undefined) return decodeBy(read.key, bytes);
        // Keys have a serializer of their own, which may write text or JSON.
        const key = text.decode(bytes) as string;
        return /^[[{].*[\]}]$/s.test(key) ? parseJson(key) : key;
      },
      prepareToEncode: (to, part = own) =>
        part === own
          ? subjectOf(own, to).prepareToEncode(options)
          : subjectOf('key', to).prepareToEncodeIfRegistered(),
      encode: (value, to) => subjectOf(own, to).encode(value)!,
      encodeKey: (key, to) => subjectOf('key', to).encode(key),
    };
    if (!language.hasConnectTypes) return format;
    return {
      ...format,
      decodeConnect(bytes, part = 'value') {
        const [codec, body] = read[part].open(bytes);
        return codec.decodeConnect!(body);
      },
    };
  }

  return formatOf(undefined, 'value');
}
