// The requests that kafkajs encodes, under its names for their fields. It checks none of them: a
// misspelt field would be sent as a default.

import type { ProducerIdentity } from '../types.js';

export type ByTopic<P> = readonly { readonly topic: string; readonly partitions: readonly P[] }[];

export interface BrokerAddress {
  readonly host: string;
  readonly port: number;
}

export interface GroupOffset {
  readonly partition: number;
  readonly offset: number;
  readonly metadata?: string;
}

export interface OffsetsReply {
  responses: {
    topic: string;
    partitions: { partition: number; offset: string; metadata?: string | null }[];
  }[];
}

export interface Member {
  readonly groupId: string;
  readonly memberId: string;
}

export interface CurrentMember extends Member {
  readonly groupGenerationId: number;
}

interface InTransaction extends ProducerIdentity {
  readonly transactionalId: string;
}

interface Api<Fields, Reply = unknown> {
  readonly fields: Fields;
  readonly reply: Reply;
}

/** What Headrace sends in each request, and the parts of its reply that it reads. */
export interface Apis {
  ApiVersions: Api<
    Record<string, never>,
    { apiVersions: { apiKey: number; maxVersion: number }[] }
  >;
  GroupCoordinator: Api<
    { groupId: string; coordinatorType: number },
    { coordinator: BrokerAddress }
  >;
  CreateTopics: Api<
    {
      topics: readonly {
        topic: string;
        numPartitions: number;
        replicationFactor: number;
        configEntries: readonly { name: string; value: string }[];
      }[];
      timeout: number;
    },
    { topicErrors: { topic: string; errorCode: number; errorMessage?: string }[] }
  >;
  DescribeConfigs: Api<
    { resources: readonly { type: number; name: string; configNames: readonly string[] }[] },
    { resources: { configEntries: { configName: string; configValue: string }[] }[] }
  >;
  ListOffsets: Api<
    { isolationLevel: number; topics: ByTopic<{ partition: number; timestamp: number }> },
    OffsetsReply
  >;
  OffsetFetch: Api<{ groupId: string; topics: ByTopic<{ partition: number }> }, OffsetsReply>;
  OffsetCommit: Api<CurrentMember & { topics: ByTopic<GroupOffset> }>;
  JoinGroup: Api<
    Member & {
      sessionTimeout: number;
      rebalanceTimeout: number;
      protocolType: string;
      groupProtocols: readonly { name: string; metadata: Buffer }[];
    },
    {
      generationId: number;
      leaderId: string;
      memberId: string;
      members: { memberId: string; memberMetadata: Buffer }[];
    }
  >;
  SyncGroup: Api<
    Member & {
      generationId: number;
      groupAssignment: readonly { memberId: string; memberAssignment: Buffer }[];
    },
    { memberAssignment: Buffer }
  >;
  Heartbeat: Api<CurrentMember>;
  LeaveGroup: Api<Member>;
  InitProducerId: Api<
    { transactionalId: string | null; transactionTimeout: number },
    ProducerIdentity
  >;
  AddPartitionsToTxn: Api<InTransaction & { topics: ByTopic<number> }>;
  AddOffsetsToTxn: Api<InTransaction & { groupId: string }, { errorCode: number }>;
  TxnOffsetCommit: Api<InTransaction & { groupId: string; topics: ByTopic<GroupOffset> }>;
  EndTxn: Api<InTransaction & { transactionResult: boolean }>;
}
