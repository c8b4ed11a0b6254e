import { groupBy } from '../../../maps.js';
import type { TopicPartition } from '../types.js';
import type { Apis } from './apis.js';
import { type Codec, codecFor, type Versions } from './kafkajs.js';

export const READ_UNCOMMITTED = 0;
export const READ_COMMITTED = 1;

export interface Message<T> {
  readonly apiKey: number;
  readonly apiVersion: number;
  /** In pieces, so that record batches reach the socket without being copied. */
  encode(): Promise<readonly Buffer[]>;
  decode(reply: Buffer): Promise<T>;
  readonly timeoutMs?: number;
  /** How long the broker asks the client to wait, because it is over its quota. */
  throttleOf?(reply: Buffer): number;
}

/** A request, in whichever version its broker turns out to speak. */
export type Request<T> = (versions: Versions) => Message<T>;

/** A request that rejects with the first error code in its reply. */
export function request<A extends keyof Apis>(
  api: A,
  fields: Apis[A]['fields'],
): Request<Apis[A]['reply']> {
  return (versions) => checkedMessage(codecFor(api, versions, fields));
}

/** A request whose caller reads the error codes, because each topic has its own. */
export function uncheckedRequest<A extends keyof Apis>(
  api: A,
  fields: Apis[A]['fields'],
): Request<Apis[A]['reply']> {
  return (versions) => messageFrom(codecFor(api, versions, fields));
}

export function messageFrom<T>({ request, response }: Codec<T>): Message<T> {
  return {
    apiKey: request.apiKey,
    apiVersion: request.apiVersion,
    encode: async () => [(await request.encode()).buffer],
    decode: response.decode,
  };
}

export function checkedMessage<T>(codec: Codec<T>): Message<T> {
  const { decode, parse } = codec.response;
  return { ...messageFrom(codec), decode: async (reply) => parse(await decode(reply)) };
}

/** Nests partitions under their topics, as most requests want them. */
export function byTopic<T extends TopicPartition, P>(
  items: readonly T[],
  fields: (item: T) => P,
): { topic: string; partitions: P[] }[] {
  const groups = groupBy(items, (item) => item.topic);
  return [...groups].map(([topic, group]) => ({ topic, partitions: group.map(fields) }));
}

export function partitionName({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}

/** Finds the answer for a partition. Event Hubs may give its topic's name in lower case. */
export function answerFinder<T extends TopicPartition>(
  answers: readonly T[],
  { isEventHubs }: { readonly isEventHubs: boolean },
): (asked: TopicPartition) => T | undefined {
  const nameOf = (at: TopicPartition): string =>
    isEventHubs ? partitionName(at).toLowerCase() : partitionName(at);
  const byName = new Map(answers.map((answer) => [nameOf(answer), answer]));
  return (asked) => byName.get(nameOf(asked));
}
