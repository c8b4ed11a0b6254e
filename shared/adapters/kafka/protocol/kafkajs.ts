// The only file that reaches into kafkajs, whose version is pinned for that reason. Headrace takes
// its message codecs and SASL mechanisms. Its sockets, producer and consumer are never loaded: they
// poll timers while idle, rewind sequence numbers after a failure, and leak aborted records.

// @ts-expect-error kafkajs has no types for its internals
import Authenticator from 'kafkajs/src/broker/saslAuthenticator/index.js';
// @ts-expect-error as above
import assigner from 'kafkajs/src/consumer/assignerProtocol.js';
// @ts-expect-error as above
import UntypedDecoder from 'kafkajs/src/protocol/decoder.js';
// @ts-expect-error as above
import UntypedEncoder from 'kafkajs/src/protocol/encoder.js';
// @ts-expect-error as above
import errors from 'kafkajs/src/protocol/error.js';
// @ts-expect-error as above
import keys from 'kafkajs/src/protocol/requests/apiKeys.js';
// @ts-expect-error as above
import protocol from 'kafkajs/src/protocol/requests/index.js';

/** What a broker speaks, by API key. */
export type Versions = Readonly<Record<number, { readonly maxVersion: number } | undefined>>;

/** One request, and how to read its reply. `parse` throws the first error code in the reply. */
export interface Codec<T> {
  readonly request: {
    readonly apiKey: number;
    readonly apiVersion: number;
    encode(): Promise<{ readonly buffer: Buffer }>;
  };
  readonly response: { decode(reply: Buffer): Promise<T>; parse(decoded: T): Promise<T> };
}

export interface Encoder {
  readonly buffer: Buffer;
  writeInt8(value: number): Encoder;
  writeInt16(value: number): Encoder;
  writeInt32(value: number): Encoder;
  writeInt64(value: string): Encoder;
  writeBoolean(value: boolean): Encoder;
  writeString(value: string | null): Encoder;
  writeUVarInt(value: number): Encoder;
  writeUVarIntString(value: string): Encoder;
}

export interface Decoder {
  readInt16(): number;
  readInt32(): number;
  readInt64(): bigint;
  readString(): string;
  readBytes(length?: number): Buffer | null;
  readArray<T>(item: () => T): T[];
  readUVarInt(): number;
  readUVarIntString(): string | null;
  readUVarIntArray<T>(item: () => T): T[];
  readTaggedFields(): void;
  forward(bytes: number): void;
}

/** An error code from a broker. */
export interface BrokerError extends Error {
  readonly type: string;
  readonly retriable: boolean;
}

export interface SaslChannel {
  readonly sasl: object;
  send(codec: Codec<{ authBytes?: Buffer }>): Promise<unknown>;
}

export const Encoder: new () => Encoder = UntypedEncoder;
export const Decoder: new (bytes: Buffer) => Decoder = UntypedDecoder;
export const API_KEYS: Readonly<Record<string, number>> = keys;
export const brokerError: (code: number) => BrokerError = errors.createErrorFromCode;

export function requireSuccess(errorCode: number): void {
  if (errorCode !== 0) throw brokerError(errorCode);
}

export const Subscription: {
  encode(subscription: { version: 0; topics: readonly string[] }): Buffer;
  decode(bytes: Buffer): { topics: string[] };
} = assigner.MemberMetadata;

export const Assignment: {
  encode(share: { version: 0; assignment: Record<string, number[]> }): Buffer;
  decode(bytes: Buffer): { assignment: Record<string, number[]> } | null;
} = assigner.MemberAssignment;

/** The newest version of a request that both sides speak. */
export function codecFor<T>(api: string, versions: Versions, fields: object): Codec<T> {
  return protocol.lookup(versions)(keys[api], protocol.requests[api])(fields);
}

const SILENT = { namespace: () => SILENT, debug() {}, error() {} };

/** Runs a SASL exchange. Returns how many milliseconds the session lasts; 0 is for ever. */
export async function runSasl(channel: SaslChannel, versions: Versions): Promise<number> {
  const authenticator = new Authenticator(channel, SILENT, versions, true);
  await authenticator.authenticate();
  return Number(authenticator.sessionLifetime);
}
