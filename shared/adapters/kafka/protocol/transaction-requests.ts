import { isWithheld } from '../failures.js';
import type { ProducerIdentity, TopicPartition } from '../types.js';
import type { OffsetsReply } from './apis.js';
import {
  flexibleMessage,
  readPartitions,
  readStructs,
  writeLength,
  writeStructs,
  writeTopics,
} from './flexible.js';
import { API_KEYS, brokerError, type Decoder, requireSuccess, type Versions } from './kafkajs.js';
import { byTopic, type Request, request } from './requests.js';

const STABLE_OFFSET_FETCH = { apiKey: API_KEYS.OffsetFetch!, apiVersion: 7 };
const DESCRIBE_TRANSACTIONS = { apiKey: 65, apiVersion: 0 };
const DESCRIBE_PRODUCERS = { apiKey: 61, apiVersion: 0 };
const WRITE_TXN_MARKERS = { apiKey: API_KEYS.WriteTxnMarkers!, apiVersion: 1 };
const DESCRIBE_SHARE_GROUP_OFFSETS = { apiKey: 90 };
const TRANSACTIONAL_ID_NOT_FOUND = 105;
const THROTTLE_BYTES = 4;
/** A producer's fields, up to the first offset of its open transaction, which is negative if it has none. */
const OPEN_SINCE_AT = 28;

/** What a coordinator knows of a writer's newest transaction. */
export interface LastTransaction extends ProducerIdentity {
  /** Such as `Ongoing`, `PrepareCommit` or `CompleteAbort`. A new producer makes it `Empty`. */
  readonly state: string;
  readonly startedAt: bigint;
}

/** Records in a partition that no marker has committed or aborted yet. */
export interface OpenTransaction extends TopicPartition, ProducerIdentity {
  readonly coordinatorEpoch: number;
}

export function describesTransactions(versions: Versions): boolean {
  return DESCRIBE_TRANSACTIONS.apiKey in versions;
}

/** A broker does not tell its release, but the first of these came with Apache Kafka 4.1. */
export function mayHang(versions: Versions): boolean {
  const apis = [DESCRIBE_SHARE_GROUP_OFFSETS, DESCRIBE_TRANSACTIONS, DESCRIBE_PRODUCERS];
  return apis.every(({ apiKey }) => apiKey in versions);
}

/** A group's offsets in the topics' first partitions. Stable ones are refused during a transaction. */
export function firstOffsetsRequest(
  groupId: string,
  names: readonly string[],
  requireStable: boolean,
): Request<OffsetsReply> {
  return (versions) => {
    if ((versions[STABLE_OFFSET_FETCH.apiKey]?.maxVersion ?? 0) < STABLE_OFFSET_FETCH.apiVersion) {
      const topics = names.map((topic) => ({ topic, partitions: [{ partition: 0 }] }));
      return request('OffsetFetch', { groupId, topics })(versions);
    }
    return flexibleMessage(
      STABLE_OFFSET_FETCH,
      (body) => {
        const topics = names.map((topic) => ({ topic, partitions: [0] }));
        writeTopics(body.writeUVarIntString(groupId), topics);
        body.writeBoolean(requireStable);
      },
      (reply) => {
        reply.forward(THROTTLE_BYTES);
        const responses = readPartitions(reply, (topic, partition) => {
          const offset = String(reply.readInt64());
          reply.forward(4); // leader epoch
          const metadata = reply.readUVarIntString();
          requireSuccess(reply.readInt16());
          return { topic, partitions: [{ partition, offset, metadata }] };
        });
        requireSuccess(reply.readInt16());
        return { responses };
      },
    );
  };
}

export function lastTransactionRequest(writer: string): Request<LastTransaction | undefined> {
  return () =>
    flexibleMessage(
      DESCRIBE_TRANSACTIONS,
      (body) => writeLength(body, 1).writeUVarIntString(writer),
      (reply) => {
        reply.forward(THROTTLE_BYTES + 1); // and the length of a list of one
        const errorCode = reply.readInt16();
        if (errorCode === TRANSACTIONAL_ID_NOT_FOUND) return undefined;
        requireSuccess(errorCode);
        reply.readUVarIntString(); // the writer
        const state = reply.readUVarIntString()!;
        reply.forward(4); // timeout
        const startedAt = reply.readInt64();
        const producerId = String(reply.readInt64());
        return { state, startedAt, producerId, producerEpoch: reply.readInt16() };
      },
    );
}

/** It takes permission to read their topics. */
export function openTransactionsRequest(
  partitions: readonly TopicPartition[],
  access: 'if allowed' | 'or fail',
): Request<OpenTransaction[]> {
  return () =>
    flexibleMessage(
      DESCRIBE_PRODUCERS,
      (body) => writeTopics(body, numbersByTopic(partitions)),
      (reply) => {
        reply.forward(THROTTLE_BYTES);
        return readPartitions(reply, (topic, partition) => {
          const errorCode = reply.readInt16();
          const error = errorCode === 0 ? undefined : brokerError(errorCode);
          if (error && (access === 'or fail' || !isWithheld(error))) throw error;
          reply.readUVarIntString(); // error message
          return readStructs(reply, () => openOf({ topic, partition }, reply));
        }).flat(2);
      },
    );
}

/** Every task of a stage may be among a partition's producers, so the idle ones are not decoded. */
function openOf(at: TopicPartition, reply: Decoder): OpenTransaction[] {
  const fields = reply.readBytes(OPEN_SINCE_AT + 8)!;
  if (fields.readInt8(OPEN_SINCE_AT) < 0) return [];
  const producerId = String(fields.readBigInt64BE(0));
  const [producerEpoch, coordinatorEpoch] = [fields.readInt32BE(8), fields.readInt32BE(24)];
  return [{ ...at, producerId, producerEpoch, coordinatorEpoch }];
}

/** Writes the marker that a coordinator would. */
export function endMarkerRequest(open: OpenTransaction, commits: boolean): Request<unknown> {
  return () =>
    flexibleMessage(
      WRITE_TXN_MARKERS,
      (body) =>
        writeStructs(body, [open], ({ producerId, producerEpoch, coordinatorEpoch }) => {
          body.writeInt64(producerId).writeInt16(producerEpoch).writeBoolean(commits);
          writeTopics(body, numbersByTopic([open]));
          body.writeInt32(Math.max(coordinatorEpoch, 0));
        }),
      (reply) =>
        readStructs(reply, () => {
          reply.forward(8); // producer id
          readPartitions(reply, () => requireSuccess(reply.readInt16()));
        }),
    );
}

function numbersByTopic(partitions: readonly TopicPartition[]) {
  return byTopic(partitions, ({ partition }) => partition);
}
