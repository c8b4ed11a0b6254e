// The few Kafka messages that the proxy reads or writes, in the old versions that it offers.
import { API_KEYS, Decoder, Encoder } from '../../../shared/adapters/kafka/protocol/kafkajs.js';

/** The lowest and highest version of each request: the oldest that Event Hubs' users have logged. */
export const VERSIONS: Readonly<Record<string, readonly [min: number, max: number]>> = {
  Produce: [3, 5],
  Fetch: [4, 6],
  ListOffsets: [0, 2],
  Metadata: [0, 5],
  OffsetCommit: [0, 3],
  OffsetFetch: [0, 3],
  GroupCoordinator: [0, 1],
  JoinGroup: [0, 2],
  Heartbeat: [0, 1],
  LeaveGroup: [0, 1],
  SyncGroup: [0, 1],
  DescribeGroups: [0, 1],
  ListGroups: [0, 1],
  SaslHandshake: [0, 1],
  ApiVersions: [0, 1],
  CreateTopics: [0, 2],
  DeleteTopics: [0, 2],
  InitProducerId: [0, 1],
  DescribeConfigs: [0, 2],
  SaslAuthenticate: [0, 1],
  DeleteGroups: [0, 0],
};

const NO_THROTTLE = 0;
const SASL_AUTHENTICATION_FAILED = 58;
const READ_COMMITTED = 1;
const LATEST = -1n;
/** Where a record batch's header has these. */
const [PRODUCER_ID_AT, COUNT_AT] = [43, 57];
/** A reply's size and correlation id. */
const REPLY_HEADER_BYTES = 8;

export interface Request {
  /** Undefined if it is not offered, or not in this version. */
  readonly api: string | undefined;
  readonly version: number;
  readonly message: Buffer;
  /** A new reader, at the start of the body. */
  body(): Decoder & { offset: number; readInt8(): number };
}

export function readRequest(message: Buffer): Request {
  const [key, version] = [message.readInt16BE(4), message.readInt16BE(6)];
  const [api] =
    Object.entries(VERSIONS).find(
      ([name, [min, max]]) => API_KEYS[name] === key && version >= min && version <= max,
    ) ?? [];
  const body = () => readerAt(message, 14 + Math.max(message.readInt16BE(12), 0));
  return { api, version, message, body };
}

export function versionsReply(request: Request): Buffer {
  const body = new Encoder().writeInt16(0).writeInt32(Object.keys(VERSIONS).length);
  for (const [name, [min, max]] of Object.entries(VERSIONS))
    body.writeInt16(API_KEYS[name]).writeInt16(min).writeInt16(max);
  return replyTo(request, request.version >= 1 ? body.writeInt32(NO_THROTTLE) : body);
}

export function handshakeReply(request: Request): Buffer {
  return replyTo(request, new Encoder().writeInt16(0).writeInt32(1).writeString('PLAIN'));
}

export function readCredentials(request: Request) {
  const [, username, password] = String(request.body().readBytes()).split('\0');
  return { username, password };
}

export function signInReply(request: Request, isAccepted: boolean): Buffer {
  const code = isAccepted ? 0 : SASL_AUTHENTICATION_FAILED;
  const body = new Encoder().writeInt16(code).writeString(null).writeInt32(0);
  return replyTo(request, request.version >= 1 ? body.writeInt64('0') : body);
}

export function readProducerId(reply: Buffer): bigint {
  return reply.readBigInt64BE(REPLY_HEADER_BYTES + 6);
}

export function readProduce(request: Request) {
  const body = request.body();
  body.readString(); // transactional id
  body.forward(2); // acknowledgements
  const timeoutMs = body.readInt32();
  const topics = body.readArray(() => {
    const topic = body.readString();
    return body.readArray(() => {
      const [partition, batch] = [body.readInt32(), body.readBytes()];
      const producerId = batch.readBigInt64BE(PRODUCER_ID_AT);
      return { topic, partition, producerId, count: batch.readInt32BE(COUNT_AT) };
    });
  });
  return { timeoutMs, batches: topics.flat() };
}

export function produceRefusal(request: Request, errorCode: number): Buffer {
  const { batches } = readProduce(request);
  const body = new Encoder().writeInt32(batches.length);
  for (const { topic, partition } of batches) {
    body.writeString(topic).writeInt32(1).writeInt32(partition).writeInt16(errorCode);
    body.writeInt64('-1').writeInt64('-1');
    if (request.version >= 5) body.writeInt64('-1');
  }
  return replyTo(request, body.writeInt32(NO_THROTTLE));
}

/** Gives each new topic one more setting. */
export function withTopicSetting(request: Request, name: string, value: string): Buffer {
  const { message } = request;
  const body = request.body();
  const pieces: Buffer[] = [];
  let copied = 4;
  body.readArray(() => {
    body.readString();
    body.forward(6); // partitions and replication factor
    body.readArray(() => [body.readInt32(), body.readArray(() => body.readInt32())]);
    const count = message.readInt32BE(body.offset);
    const added = new Encoder()
      .writeInt32(count + 1)
      .writeString(name)
      .writeString(value);
    pieces.push(message.subarray(copied, body.offset), added.buffer);
    copied = body.offset + 4;
    body.readArray(() => [body.readString(), body.readString()]);
  });
  return sized(...pieces, message.subarray(copied));
}

/** Puts each partition's last stable offset one below its high watermark. The records stay. */
export function fetchedWithLowStable({ version }: Request, reply: Buffer): Buffer {
  const body = readerAt(reply, REPLY_HEADER_BYTES + 4);
  eachPartition(body, () => {
    body.forward(2); // error code
    const highWatermark = body.readInt64();
    if (highWatermark > 0n) reply.writeBigInt64BE(highWatermark - 1n, body.offset);
    body.forward(version >= 5 ? 16 : 8);
    body.readArray(() => body.forward(16)); // aborted transactions
    body.readBytes();
  });
  return reply;
}

/** The same for the end that a `read_committed` client asks for, which is the last stable offset. */
export function listedWithLowStable(request: Request, reply: Buffer): Buffer {
  const asked = request.body();
  asked.forward(4); // replica
  if (request.version < 2 || asked.readInt8() !== READ_COMMITTED) return reply;
  if (eachPartition(asked, () => asked.readInt64()).some((time) => time !== LATEST)) return reply;
  const body = readerAt(reply, REPLY_HEADER_BYTES + 4);
  eachPartition(body, () => {
    body.forward(10); // error code and time
    const end = body.readInt64();
    if (end > 0n) reply.writeBigInt64BE(end - 1n, body.offset - 8);
  });
  return reply;
}

/** `read` takes what follows a partition's number. */
function eachPartition<T>(body: Decoder, read: () => T): T[] {
  const topics = body.readArray(() => {
    body.readString();
    return body.readArray(() => {
      body.forward(4);
      return read();
    });
  });
  return topics.flat();
}

function readerAt(message: Buffer, offset: number) {
  const reader = new Decoder(message);
  reader.forward(offset);
  return reader as ReturnType<Request['body']>;
}

function replyTo({ message }: Request, body: Encoder): Buffer {
  return sized(message.subarray(8, 12), body.buffer);
}

function sized(...pieces: Buffer[]): Buffer {
  const message = Buffer.concat([Buffer.alloc(4), ...pieces]);
  message.writeInt32BE(message.length - 4);
  return message;
}
