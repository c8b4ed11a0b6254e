// Requests in Kafka's compact encoding, which is newer than any that kafkajs has.

import { Decoder, Encoder } from './kafkajs.js';
import type { Message } from './requests.js';

const NO_TAGS = 0;

/** The header and the body each end with tagged fields, which are neither sent nor read. */
export function flexibleMessage<T>(
  api: { readonly apiKey: number; readonly apiVersion: number },
  write: (body: Encoder) => void,
  read: (reply: Decoder) => T,
): Message<T> {
  return {
    ...api,
    async encode() {
      const body = new Encoder().writeUVarInt(NO_TAGS);
      write(body);
      return [body.writeUVarInt(NO_TAGS).buffer];
    },
    async decode(bytes) {
      const reply = new Decoder(bytes);
      reply.readTaggedFields();
      return read(reply);
    },
  };
}

export function writeLength(body: Encoder, length: number): Encoder {
  return body.writeUVarInt(length + 1);
}

export function writeStructs<T>(
  body: Encoder,
  items: readonly T[],
  write: (item: T) => void,
): void {
  writeLength(body, items.length);
  for (const item of items) {
    write(item);
    body.writeUVarInt(NO_TAGS);
  }
}

export function writeTopics(
  body: Encoder,
  topics: readonly { topic: string; partitions: readonly number[] }[],
): void {
  writeStructs(body, topics, ({ topic, partitions }) => {
    writeLength(body.writeUVarIntString(topic), partitions.length);
    for (const partition of partitions) body.writeInt32(partition);
  });
}

export function readStructs<T>(reply: Decoder, read: () => T): T[] {
  return reply.readUVarIntArray(() => {
    const item = read();
    reply.readTaggedFields();
    return item;
  });
}

/** Reads each partition of each topic. `read` starts after the partition's number. */
export function readPartitions<T>(
  reply: Decoder,
  read: (topic: string, partition: number) => T,
): T[] {
  return readStructs(reply, () => {
    const topic = reply.readUVarIntString()!;
    return readStructs(reply, () => read(topic, reply.readInt32()));
  }).flat();
}
