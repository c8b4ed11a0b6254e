import { groupBy } from '../../../maps.js';
import type { ProducerIdentity, TopicPartition } from '../types.js';
import { type Codec, codecFor, type Versions } from './kafkajs.js';

export const READ_COMMITTED = 1;

export interface Message<T> {
  readonly apiKey: number;
  readonly apiVersion: number;
  /** In pieces, so that record batches reach the socket without being copied. */
  encode(): Promise<readonly Buffer[]>;
  decode(reply: Buffer): Promise<T>;
}

/** A request, in whichever version its broker turns out to speak. */
export type Request<T> = (versions: Versions) => Message<T>;

export interface BrokerAddress {
  readonly host: string;
  readonly port: number;
}

export interface OffsetsReply {
  responses: { partitions: { partition: number; offset: string }[] }[];
}

/** The parts of each reply that Headrace reads. */
interface Replies {
  ApiVersions: { apiVersions: { apiKey: number; maxVersion: number }[] };
  Metadata: {
    brokers: (BrokerAddress & { nodeId: number })[];
    controllerId: number;
    topicMetadata: {
      topic: string;
      topicErrorCode: number;
      partitionMetadata: { partitionId: number; leader: number }[];
    }[];
  };
  GroupCoordinator: { coordinator: BrokerAddress };
  CreateTopics: { topicErrors: { topic: string; errorCode: number; errorMessage?: string }[] };
  DescribeConfigs: {
    resources: { configEntries: { configName: string; configValue: string }[] }[];
  };
  ListOffsets: OffsetsReply;
  OffsetFetch: OffsetsReply;
  InitProducerId: ProducerIdentity;
  JoinGroup: {
    generationId: number;
    leaderId: string;
    memberId: string;
    members: { memberId: string; memberMetadata: Buffer }[];
  };
  SyncGroup: { memberAssignment: Buffer };
  Heartbeat: unknown;
  LeaveGroup: unknown;
  OffsetCommit: unknown;
  AddPartitionsToTxn: unknown;
  AddOffsetsToTxn: unknown;
  TxnOffsetCommit: unknown;
  EndTxn: unknown;
}

/** A request that rejects with the first error code in its reply. */
export function request<A extends keyof Replies>(api: A, fields: object): Request<Replies[A]> {
  return (versions) => checkedMessage(codecFor(api, versions, fields));
}

/** A request whose caller reads the error codes, because each topic has its own. */
export function uncheckedRequest<A extends keyof Replies>(
  api: A,
  fields: object,
): Request<Replies[A]> {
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
