import { type Schema, type SchemaDraft, Validator } from '@cfworker/json-schema';
import { Refusal } from '../../errors.js';
import { jsonFormat } from '../builtin.js';
import type { ConnectMessage } from '../format.js';
import { stringifyJson } from '../json.js';
import { connectSchemaOf } from './connect.js';

const DRAFTS: readonly SchemaDraft[] = ['2020-12', '2019-09', '4'];

/** Reads JSON as it is, as Confluent's deserializer does, and checks only what it writes. */
export class JsonSchemaCodec {
  private readonly json = jsonFormat();
  private readonly schema: Schema;
  private readonly references: ReadonlyMap<string, Schema>;
  private validator: Validator | undefined;
  private connectSchema: unknown;

  constructor(schema: string, references: ReadonlyMap<string, string>) {
    this.schema = JSON.parse(schema);
    this.references = new Map([...references].map(([name, text]) => [name, JSON.parse(text)]));
  }

  decode(bytes: Buffer): unknown {
    return this.json.decode(bytes);
  }

  decodeDigits(bytes: Buffer): unknown {
    return this.json.decodeDigits!(bytes);
  }

  decodeConnect(bytes: Buffer): ConnectMessage {
    this.connectSchema ??= connectSchemaOf(this.schema, this.references);
    return {
      schema: this.connectSchema,
      payload: this.decode(bytes),
      exact: this.decodeDigits(bytes),
    };
  }

  encode(value: unknown): Buffer {
    const text = stringifyJson(value);
    this.validator ??= this.makeValidator();
    const { valid, errors } = this.validator.validate(JSON.parse(text));
    if (valid) return Buffer.from(text);
    // The last is the most exact. Most of the library's messages quote the value, which may be private.
    const { instanceLocation, keyword, keywordLocation, error } = errors.at(-1)!;
    const problem = ['required', 'type'].includes(keyword)
      ? error
      : `It breaks ${keywordLocation}.`;
    throw new Refusal(
      'invalid',
      `The value does not fit its JSON Schema at ${instanceLocation}. ${problem}`,
    );
  }

  private makeValidator(): Validator {
    const dialect = String(this.schema.$schema);
    const validator = new Validator(
      this.schema,
      DRAFTS.find((draft) => dialect.includes(draft)) ?? '7',
    );
    const { $id } = this.schema;
    for (const [name, reference] of this.references)
      validator.addSchema(reference, URL.canParse(name, $id) ? new URL(name, $id).href : name);
    return validator;
  }
}
