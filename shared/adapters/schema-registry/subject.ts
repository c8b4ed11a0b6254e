import { HeadraceError, messageOf, Refusal } from '../../errors.js';
import type { ConnectMessage } from '../../formats/format.js';
import {
  frameLength,
  frameOf,
  type SchemaId,
  schemaIdOf,
  UnreadableSchema,
} from '../../formats/frame.js';
import { stringifyJson } from '../../formats/json.js';
import type { Reference, RegisteredSchema, RegistryOptions, SchemaRegistry } from './registry.js';

export interface SubjectOptions extends RegistryOptions {
  /** The schema to register and write with. Default: the subject's latest, at first use. */
  readonly schema?: object | string | undefined;
  /** The registered schemas that `schema` uses. */
  readonly references?: readonly Reference[] | undefined;
  /** Default: `<topic>-value`, or `<topic>-key` as a topic's `keyFormat`. */
  readonly subject?: string | undefined;
}

/** Reads and writes what follows the frame, for one schema. */
export interface Codec {
  decode(bytes: Buffer): unknown;
  decodeConnect?(bytes: Buffer): ConnectMessage;
  decodeDigits?(bytes: Buffer): unknown;
  encode(value: unknown): Uint8Array;
}

export interface SchemaLanguage {
  /** That of the function which users call. */
  readonly name: string;
  readonly title: string;
  readonly schemaType: 'AVRO' | 'PROTOBUF' | 'JSON';
  /** Whether its schemas keep the names of Kafka Connect's types. */
  readonly hasConnectTypes: boolean;
  /** Throws if the schema is not valid. `references` are texts by name, each after those that it needs. */
  compile(
    schema: string,
    references: ReadonlyMap<string, string>,
    isForWriting: boolean,
  ): Promise<Codec>;
}

/** Keys from Java's Long serializer can look framed, each with another id that no schema has. */
const LONG = { bytes: 8, mostMisses: 3 };

/** The schemas of a topic's keys, or of its values. Ids are looked up in the subject's context. */
export class Subject {
  private readonly readers = new Map<SchemaId, Codec | Refusal>();
  /** Null once it is known that there is no schema to write with. */
  private writer: { readonly frame: Buffer; readonly codec: Codec } | null | undefined;

  constructor(
    private readonly name: string | undefined,
    private readonly language: SchemaLanguage,
    private readonly registry: () => SchemaRegistry,
  ) {}

  async prepareToDecode(payloads: readonly (Buffer | null)[], areKeys: boolean): Promise<void> {
    const missing = new Set<SchemaId>();
    for (const payload of payloads) {
      const id = schemaIdOf(payload);
      if (id === undefined || this.readers.has(id) || missing.has(id)) continue;
      if (areKeys && payload!.length === LONG.bytes && missing.size >= LONG.mostMisses) continue;
      const schema = await this.registry().byId(id, this.name);
      if (schema) this.readers.set(id, await this.compile(schema, false));
      else missing.add(id);
    }
  }

  /** The codec that framed bytes name, and what it is to read. */
  open(bytes: Buffer): [codec: Codec, body: Buffer] {
    const id = schemaIdOf(bytes);
    if (id === undefined) {
      throw new Refusal(
        'undecodable',
        `The bytes do not start with the id of a registered ${this.language.title} schema, and no "__value_schema_id" header has one.`,
      );
    }
    const codec = this.readers.get(id);
    if (!codec) throw new Refusal('undecodable', `The registry has no schema with the id ${id}.`);
    if (codec instanceof Refusal) throw codec;
    return [codec, bytes.subarray(frameLength(bytes))];
  }

  /** Registers the given schema, or else takes the latest. */
  async prepareToEncode(options: SubjectOptions): Promise<void> {
    if (this.writer) return;
    const { language, name } = this;
    const given = declaredSchema(options, language);
    if (given) {
      const codec = await this.writing(given);
      this.writer = { frame: frameOf(await this.registry().register(name!, given)), codec };
    } else if (!(await this.takeLatest(false))) {
      throw new HeadraceError(
        'usage',
        'NO_SCHEMA',
        `The schema registry has no subject "${name}". Register one, or pass ${language.name}({ schema }).`,
      );
    }
  }

  /** For keys, which are text unless the registry has a schema for them. */
  async prepareToEncodeIfRegistered(): Promise<void> {
    if (this.writer === undefined && !(await this.takeLatest(true))) this.writer = null;
  }

  /** Undefined if there is no schema to write with. */
  encode(value: unknown): Buffer | undefined {
    const { writer } = this;
    return writer ? Buffer.concat([writer.frame, writer.codec.encode(value)]) : undefined;
  }

  private async takeLatest(isOptional: boolean): Promise<boolean> {
    const latest = await this.registry().latest(this.name!, isOptional);
    if (!latest || (isOptional && !this.speaks(latest))) return false;
    this.writer = { frame: frameOf(latest.id), codec: await this.writing(latest) };
    return true;
  }

  private async writing(schema: RegisteredSchema): Promise<Codec> {
    const codec = await this.compile(schema, true);
    if (!(codec instanceof Refusal)) return codec;
    throw new HeadraceError('usage', 'BAD_SCHEMA', `Subject "${this.name}": ${codec.message}`);
  }

  private speaks({ schemaType = 'AVRO' }: RegisteredSchema): boolean {
    return schemaType === this.language.schemaType;
  }

  private async compile(schema: RegisteredSchema, isForWriting: boolean): Promise<Codec | Refusal> {
    const { title, compile } = this.language;
    if (!this.speaks(schema)) {
      return new UnreadableSchema(
        'undecodable',
        `The schema is ${schema.schemaType ?? 'AVRO'}, not ${title}. Change the topic's format.`,
      );
    }
    const references = await this.registry().referencesOf(schema, this.name);
    return compile(schema.schema, references, isForWriting).catch(
      (error) =>
        new UnreadableSchema(
          'undecodable',
          `The schema is not valid ${title}: ${messageOf(error)}`,
        ),
    );
  }
}

export function declaredSchema(
  { schema, references }: SubjectOptions,
  language: SchemaLanguage,
): RegisteredSchema | undefined {
  if (!schema) return undefined;
  return { schema: schemaText(schema, language), schemaType: language.schemaType, references };
}

/** The bare name of an Avro type is registered as JSON. */
function schemaText(schema: object | string, { schemaType }: SchemaLanguage): string {
  const isText = typeof schema === 'string' && (schemaType !== 'AVRO' || /^\s*["[{]/.test(schema));
  return isText ? schema : stringifyJson(schema);
}
