import { json, text } from '../builtin.js';
import type { ConnectMessage } from '../format.js';
import { parseJson, STRING_OR_NUMBER, stringifyJson } from '../json.js';
import { readerOfSchema } from './connect-schema.js';
import { type Fields, isRecord, type Reader, within } from './readers.js';

const REMEMBERED_SCHEMAS = 16;
const HAS_LONG_FRACTION = /[:,[]\s*-?(?=\d+\.)[\d.]{17}/;

/** The start of every message that has this schema, and how to read their payloads. */
interface KnownSchema {
  readonly head: Buffer;
  readonly schema: unknown;
  readonly read: Reader | undefined;
}

/** Reads what Kafka Connect's `JsonConverter` writes: `{ schema, payload }`, or a bare payload. */
export class ConnectJsonDecoder {
  /** A schema is most of a message and seldom changes, so a known one is skipped unparsed. */
  private readonly known: KnownSchema[] = [];

  /** `readBare` reads the payloads that have no schema. */
  constructor(private readonly readBare?: Reader) {}

  /** Under a schema, decimals become exact text, and dates and times MySQL's text. */
  decode(bytes: Buffer): unknown {
    const [known, payload, source] = this.open(bytes);
    const read = known ? known.read : this.readBare;
    if (!read || payload === null) return payload;
    try {
      return read(payload, exactOf(source));
    } catch (error) {
      throw within(undefined, error);
    }
  }

  /** The payload as it was written. A bare one has the schema null. */
  decodeConnect(bytes: Buffer): ConnectMessage {
    const [known, payload, source] = this.open(bytes);
    return { schema: known?.schema ?? null, payload, exact: known && exactOf(source) };
  }

  /** `source` is the text of an object whose `payload` is the payload. */
  private open(bytes: Buffer): [known: KnownSchema | undefined, payload: unknown, source: string] {
    const known = this.known.find(({ head }) => head.equals(bytes.subarray(0, head.length)));
    const source = known
      ? `{"schema":null,"payload":${text.decode(bytes.subarray(known.head.length))}`
      : (text.decode(bytes) as string).trimStart();
    const message = parseJson(source);
    if (!hasSchema(message))
      return [undefined, known ? json.decode(bytes) : message, `{"payload":${source}}`];
    return [message.schema ? this.learn(message.schema) : known, message.payload, source];
  }

  private learn(schema: unknown): KnownSchema {
    try {
      const head = Buffer.from(`{"schema":${stringifyJson(schema)},"payload":`);
      const known = { head, schema, read: readerOfSchema(schema) };
      if (this.known.unshift(known) > REMEMBERED_SCHEMAS) this.known.pop();
      return known;
    } catch (error) {
      throw within('schema', error);
    }
  }
}

function hasSchema(message: unknown): message is Fields {
  if (!isRecord(message) || !('payload' in message)) return false;
  const { schema } = message;
  const isSchema = schema === null || (isRecord(schema) && typeof schema.type === 'string');
  return isSchema && Object.keys(message).length === 2;
}

function exactOf(source: string): unknown {
  return HAS_LONG_FRACTION.test(source)
    ? (withFractionsAsText(source) as Fields).payload
    : undefined;
}

export function withFractionsAsText(source: string): unknown {
  const quote = (token: string): string =>
    token[0] !== '"' && token.includes('.') ? `"${token}"` : token;
  return parseJson(source.replace(STRING_OR_NUMBER, quote));
}
