import type { BrokerAddress } from './apis.js';
import { flexibleMessage, readStructs, writeStructs } from './flexible.js';
import { API_KEYS, codecFor, type Decoder, Encoder, type Versions } from './kafkajs.js';
import { type Message, messageFrom, type Request } from './requests.js';

/** The first version with topic ids, from Kafka 2.8. */
const WITH_IDS = { apiKey: API_KEYS.Metadata!, apiVersion: 10 };
const ID_BYTES = 16;
const NO_EPOCH = -1;
/** A broker answers from memory. */
const TIMEOUT_MS = 10_000;

export interface Leader {
  /** Undefined while the partition has none. */
  readonly address: string | undefined;
  /** Rises with each election, for as long as the topic keeps its id. */
  readonly epoch: number;
}

export interface TopicView {
  readonly name: string;
  readonly errorCode: number;
  readonly id: string | undefined;
  /** By partition. */
  readonly leaders: readonly Leader[];
  /** A bit for each operation that this user is allowed, if that was asked and the broker tells. */
  readonly operations: number | undefined;
}

/** The cluster as one broker knows it, which may be as it was long ago. */
export interface View {
  /** The addresses of those that the controller counts as alive. */
  readonly brokers: readonly string[];
  readonly controller: string | undefined;
  readonly topics: readonly TopicView[];
  /** As for a topic. */
  readonly operations: number | undefined;
}

interface Node extends BrokerAddress {
  readonly nodeId: number;
}

interface Reply {
  brokers: Node[];
  controllerId: number;
  operations?: number;
  topicMetadata: {
    topic: string;
    topicErrorCode: number;
    id?: string;
    operations?: number;
    partitionMetadata: { partitionId: number; leader: number; epoch?: number }[];
  }[];
}

/** It never creates a topic. With none named, it asks only about the brokers. */
export function metadataRequest(topics: readonly string[], withOperations = false): Request<View> {
  return (versions) => {
    const hasIds = (versions[WITH_IDS.apiKey]?.maxVersion ?? 0) >= WITH_IDS.apiVersion;
    const message = hasIds ? withIds(topics, withOperations) : withoutIds(topics, versions);
    const decode = async (reply: Buffer): Promise<View> => viewOf(await message.decode(reply));
    return { ...message, decode, timeoutMs: TIMEOUT_MS };
  };
}

export function addressOf({ host, port }: BrokerAddress): string {
  return `${host}:${port}`;
}

function viewOf({ brokers, controllerId, topicMetadata, operations }: Reply): View {
  const addresses = new Map(brokers.map((broker) => [broker.nodeId, addressOf(broker)]));
  return {
    brokers: [...addresses.values()],
    controller: addresses.get(controllerId),
    operations: ifTold(operations),
    topics: topicMetadata.map(({ topic, topicErrorCode, id, operations, partitionMetadata }) => ({
      name: topic,
      errorCode: topicErrorCode,
      id,
      operations: ifTold(operations),
      leaders: partitionMetadata
        .sort((a, b) => a.partitionId - b.partitionId)
        .map(({ leader, epoch = NO_EPOCH }) => ({ address: addresses.get(leader), epoch })),
    })),
  };
}

function ifTold(operations = -1): number | undefined {
  return operations < 0 ? undefined : operations;
}

/** Versions 4 to 6. kafkajs would take an empty list for all topics. */
function withoutIds(topics: readonly string[], versions: Versions): Message<Reply> {
  const body = new Encoder().writeInt32(topics.length);
  for (const topic of topics) body.writeString(topic);
  return {
    ...messageFrom(codecFor<Reply>('Metadata', versions, { topics })),
    encode: async () => [body.writeBoolean(false).buffer],
  };
}

function withIds(topics: readonly string[], withOperations: boolean): Message<Reply> {
  return flexibleMessage(
    WITH_IDS,
    (body) => {
      // An id of zero has the broker go by the name.
      writeStructs(body, topics, (name) =>
        body.writeInt64('0').writeInt64('0').writeUVarIntString(name),
      );
      body.writeBoolean(false); // whether to create them
      body.writeBoolean(withOperations).writeBoolean(withOperations); // the cluster's, the topics'
    },
    (reply) => {
      reply.forward(4); // throttle time
      const brokers = readStructs(reply, () => readNode(reply));
      reply.readUVarIntString(); // cluster id
      const controllerId = reply.readInt32();
      const topicMetadata = readStructs(reply, () => readTopic(reply));
      return { brokers, controllerId, topicMetadata, operations: reply.readInt32() };
    },
  );
}

function readNode(reply: Decoder): Node {
  const nodeId = reply.readInt32();
  const [host, port] = [reply.readUVarIntString()!, reply.readInt32()];
  reply.readUVarIntString(); // rack
  return { nodeId, host, port };
}

function readTopic(reply: Decoder): Reply['topicMetadata'][number] {
  const topicErrorCode = reply.readInt16();
  const topic = reply.readUVarIntString()!;
  const id = reply.readBytes(ID_BYTES)!.toString('hex');
  reply.forward(1); // whether it is internal
  const passBrokers = (): void => reply.forward(4 * (reply.readUVarInt() - 1));
  const partitionMetadata = readStructs(reply, () => {
    reply.forward(2); // an error code, which says no more than a missing leader does
    const [partitionId, leader, epoch] = [reply.readInt32(), reply.readInt32(), reply.readInt32()];
    passBrokers(); // replicas
    passBrokers(); // those in sync
    passBrokers(); // those offline
    return { partitionId, leader, epoch };
  });
  return { topic, topicErrorCode, id, partitionMetadata, operations: reply.readInt32() };
}
