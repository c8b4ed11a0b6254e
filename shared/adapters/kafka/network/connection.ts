import { connect, isIP, type OnReadOpts, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { HeadraceError, messageOf } from '../../../errors.js';
import { outage } from '../failures.js';
import {
  API_KEYS,
  Encoder,
  runSasl,
  type SaslChannel,
  type Versions,
} from '../protocol/kafkajs.js';
import { checkedMessage, type Request, request } from '../protocol/requests.js';
import type { KafkaConnection, KafkaSasl } from '../types.js';

const CONNECT_TIMEOUT_MS = 10_000;
const REQUEST_TIMEOUT_MS = 40_000;
/** Azure drops a connection silently after 240 idle seconds. */
const MAX_IDLE_MS = 180_000;
/** Most replies fit. Of a larger one, only this much is copied. */
const FIRST_READ_BYTES = 16 * 1024;
const SIZE_BYTES = 4;
/** No Kafka reply is large enough to start with this byte or a higher one. */
const TLS_ALERT = 0x15;
const TLS_FAILURE = /CERT|SELF_SIGNED|UNABLE_TO_|ERR_TLS|ERR_SSL|ERR_OSSL|EPROTO/;

/**
 * One socket with one request at a time, which is how a broker serves it anyway. It runs no timer
 * while idle, does not keep the process alive, and is finished after any failure.
 */
export class Connection {
  versions: Versions = { [API_KEYS.ApiVersions!]: { maxVersion: 0 } };
  /** After a reply that was over a quota, the broker reads nothing from this socket until then. */
  mutedUntil = 0;
  private readonly socket: Socket;
  private failure: HeadraceError | undefined;
  private waiter: { resolve(reply: Buffer): void; reject(error: Error): void } | undefined;
  private readonly start = Buffer.allocUnsafe(FIRST_READ_BYTES);
  /** The reply that is arriving, with its size in front: `start`, until that size is known. */
  private reply = this.start;
  private received = 0;
  private correlationId = 0;
  private lastUsed = Date.now();
  private sessionEnd = Number.POSITIVE_INFINITY;

  constructor(
    private readonly address: string,
    private readonly settings: KafkaConnection,
  ) {
    const onread: OnReadOpts = {
      buffer: () => this.reply.subarray(this.received),
      callback: (bytes) => {
        this.receive(bytes);
        return true;
      },
    };
    this.socket = openSocket(address, settings.tls, onread).setNoDelay().unref();
    this.socket.on('error', (error) => this.close(socketFailure(address, error)));
    this.socket.on('end', () => this.close(this.hangUp()));
    this.socket.on('close', () => this.close(this.hangUp()));
  }

  get isUsable(): boolean {
    return !this.failure && Date.now() < Math.min(this.lastUsed + MAX_IDLE_MS, this.sessionEnd);
  }

  /** Learns what the broker speaks, and signs in. */
  async open(): Promise<void> {
    const { apiVersions } = await this.send(request('ApiVersions', {}), CONNECT_TIMEOUT_MS);
    this.versions = Object.fromEntries(apiVersions.map((api) => [api.apiKey, api]));
    if (this.settings.sasl) await this.signIn(this.settings.sasl);
  }

  async send<T>(request: Request<T>, usualTimeoutMs = REQUEST_TIMEOUT_MS): Promise<T> {
    const message = request(this.versions);
    const { timeoutMs = usualTimeoutMs } = message;
    const body = await message.encode();
    if (this.failure) throw this.failure;
    this.correlationId = (this.correlationId + 1) | 0;
    const header = new Encoder()
      .writeInt32(0)
      .writeInt16(message.apiKey)
      .writeInt16(message.apiVersion)
      .writeInt32(this.correlationId)
      .writeString(this.settings.clientId ?? 'headrace').buffer;
    header.writeInt32BE(body.reduce((size, piece) => size + piece.length, header.length - 4));

    const timer = setTimeout(() => {
      this.close(outage(`Kafka at ${this.address} did not answer in ${timeoutMs / 1000} s.`));
    }, timeoutMs);
    const reply = await new Promise<Buffer>((resolve, reject) => {
      this.waiter = { resolve, reject };
      this.socket.cork();
      for (const piece of [header, ...body]) this.socket.write(piece);
      this.socket.uncork();
    }).finally(() => clearTimeout(timer));
    this.lastUsed = Date.now();
    const throttleMs = message.throttleOf?.(reply) ?? 0;
    if (throttleMs > 0) this.mutedUntil = this.lastUsed + throttleMs;
    return message.decode(reply);
  }

  close(reason = outage(`The connection to Kafka at ${this.address} was closed.`)): void {
    this.failure ??= reason;
    this.socket.destroy();
    this.waiter?.reject(this.failure);
    this.waiter = undefined;
  }

  /** The socket reads straight into a buffer of the reply's announced size. */
  private receive(bytes: number): void {
    const { start, waiter } = this;
    this.received += bytes;
    if (this.reply === start) {
      if (this.received < SIZE_BYTES) return;
      if (start[0]! >= TLS_ALERT) {
        const message = `${this.address} did not answer as Kafka does. Check the port, and whether it needs TLS.`;
        this.received = 0;
        this.close(new HeadraceError('usage', 'KAFKA_TLS', message));
        return;
      }
      this.reply = Buffer.allocUnsafe(SIZE_BYTES + start.readInt32BE());
      start.copy(this.reply, 0, 0, this.received);
    }
    if (this.received < this.reply.length) return;
    const reply = this.reply.subarray(SIZE_BYTES);
    this.reply = start;
    this.received = 0;
    if (waiter && reply.length >= 4 && reply.readInt32BE() === this.correlationId) {
      this.waiter = undefined;
      waiter.resolve(reply.subarray(4));
    } else {
      this.close(outage(`Kafka at ${this.address} answered a request that was not made.`));
    }
  }

  private async signIn(sasl: KafkaSasl): Promise<void> {
    const isBearer = sasl.mechanism === 'oauthbearer';
    const value = isBearer ? await bearerToken(sasl) : undefined;
    const channel: SaslChannel = {
      sasl: { ...sasl, oauthBearerProvider: () => ({ value }) },
      send: async (codec) => {
        const reply = await this.send(() => checkedMessage(codec), CONNECT_TIMEOUT_MS);
        // A bad token is answered by a challenge, not by an error code. Four bytes are its length.
        if (isBearer && (reply.authBytes?.length ?? 0) > 4) throw new Error('Token refused');
        return reply;
      },
    };
    const started = Date.now();
    const lifetime = await runSasl(channel, this.versions).catch(() => {
      const credentials = isBearer ? 'token' : 'user name and password';
      const message = `Kafka at ${this.address} refused the sign-in. Check the ${credentials}, and that this port offers SASL ${sasl.mechanism.toUpperCase()}.`;
      throw this.failure ?? new HeadraceError('usage', 'KAFKA_AUTH', message);
    });
    if (lifetime > 0) this.sessionEnd = started + 0.8 * lifetime;
  }

  private hangUp(): HeadraceError {
    return outage(
      `Kafka at ${this.address} closed the connection. If this lasts, check the TLS and SASL settings.`,
    );
  }
}

function openSocket(address: string, tls: KafkaConnection['tls'], onread: OnReadOpts): Socket {
  const colon = address.lastIndexOf(':');
  const host = address.slice(0, colon).replace(/^\[|\]$/g, '');
  const port = Number(address.slice(colon + 1));
  if (!tls) return connect({ host, port, onread });
  const servername = isIP(host) ? undefined : host;
  try {
    const options = { host, port, servername, onread, ...(tls === true ? {} : tls) };
    return connectTls(options);
  } catch (error) {
    throw tlsFailure(address, error);
  }
}

function socketFailure(address: string, error: NodeJS.ErrnoException): HeadraceError {
  if (TLS_FAILURE.test(error.code ?? '')) return tlsFailure(address, error);
  return outage(
    `Kafka at ${address} cannot be reached (${error.code ?? error.message}). Check that it is running, and the address and TLS settings.`,
  );
}

function tlsFailure(address: string, error: unknown): HeadraceError {
  const message = `TLS with Kafka at ${address} failed: ${messageOf(error).trim()}. Check the certificate authority, the client certificate and key, and that this port uses TLS.`;
  return new HeadraceError('usage', 'KAFKA_TLS', message);
}

async function bearerToken(source: { token(): Promise<string> }): Promise<string> {
  try {
    return await source.token();
  } catch (error) {
    if (error instanceof HeadraceError) throw error;
    // The message of an identity provider's error may quote a secret.
    const name = error instanceof Error ? error.name : 'unknown error';
    throw outage(`No token for Kafka could be had (${name}). Check the identity's settings.`);
  }
}
