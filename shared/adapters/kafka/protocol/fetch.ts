import type { Position, TopicPartition } from '../types.js';
import { framesOf } from './batch-frame.js';
import { codecFor, Decoder, requireSuccess } from './kafkajs.js';
import { byTopic, messageFrom, READ_COMMITTED, type Request } from './requests.js';

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

export interface Fetched extends TopicPartition {
  readonly errorCode: number;
  /** Negative where the broker does not say. */
  readonly start: number;
  readonly lastStable: number;
  readonly highWatermark: number;
  readonly aborted: readonly AbortedTransaction[];
  readonly bytes: Buffer;
}

interface FetchOptions {
  readonly isolationLevel: number;
  readonly maxBytes: number;
  readonly maxWaitTime: number;
}

export const OFFSET_OUT_OF_RANGE = 1;

/** The first batch comes whole, whatever `maxBytes` is. With no wait the broker answers at once. */
export function fetchRequest(
  positions: readonly Position[],
  { isolationLevel, maxBytes, maxWaitTime }: FetchOptions,
): Request<Fetched[]> {
  const topics = byTopic(positions, ({ partition, offset }) => ({
    partition,
    fetchOffset: offset,
    maxBytes,
  }));
  const fields = { isolationLevel, maxWaitTime, minBytes: 1, maxBytes, topics };
  return (versions) => {
    const message = messageFrom(codecFor('Fetch', versions, fields));
    return {
      ...message,
      decode: async (reply) => decodeFetch(reply, message.apiVersion, isolationLevel),
      // Before version 8, the broker has done the waiting.
      throttleOf: (reply) => (message.apiVersion >= 8 ? reply.readInt32BE() : 0),
    };
  };
}

/**
 * Where the readable records end, for a fetch from `offset`. Event Hubs has reported a last stable
 * offset one below the high watermark, with no transaction open, and served the last record all
 * the same. No broker serves a record of an open transaction, so what was served counts as stable.
 */
export function endOf({ lastStable, highWatermark, bytes }: Fetched, offset: number): number {
  if (lastStable < 0 || lastStable === highWatermark) return highWatermark;
  let end = Math.max(lastStable, offset);
  for (const frame of framesOf(bytes)) end = Math.max(end, frame.endOffset);
  return Math.min(end, highWatermark);
}

export function showsTransaction({ bytes }: Fetched): boolean {
  for (const frame of framesOf(bytes)) if (frame.transaction !== undefined) return true;
  return false;
}

/** Versions 4 to 11. Records stay as views of the reply. */
function decodeFetch(reply: Buffer, version: number, isolationLevel: number): Fetched[] {
  const decoder = new Decoder(reply);
  const offset = (): number => Number(decoder.readInt64());
  decoder.forward(4); // throttle time
  if (version >= 7) {
    const errorCode = decoder.readInt16();
    requireSuccess(errorCode);
    decoder.forward(4); // session
  }
  const readPartition = (topic: string): Fetched => {
    const partition = decoder.readInt32();
    const errorCode = decoder.readInt16();
    const highWatermark = offset();
    const toldStable = offset();
    const lastStable = isolationLevel === READ_COMMITTED ? toldStable : highWatermark;
    const start = version >= 5 ? offset() : -1;
    const aborted = decoder.readArray(() => ({
      producerId: decoder.readInt64(),
      firstOffset: offset(),
    }));
    if (version >= 11) decoder.forward(4); // preferred replica
    const bytes = decoder.readBytes() ?? Buffer.alloc(0);
    return { topic, partition, errorCode, start, lastStable, highWatermark, aborted, bytes };
  };
  const topics = decoder.readArray(() => {
    const topic = decoder.readString();
    return decoder.readArray(() => readPartition(topic));
  });
  return topics.flat();
}
