import type { Append } from '../../../engine/log.js';
import { splitAt } from '../../../engine/output/slices.js';
import type { RecordBatch } from '../../../formats/records.js';
import { groupBy } from '../../../maps.js';
import { settleAll } from '../../../promises.js';
import { outage } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import type { Pool } from '../network/pool.js';
import { frameBatch } from '../protocol/batch-frame.js';
import { brokerError, codecFor, Encoder } from '../protocol/kafkajs.js';
import {
  answerFinder,
  byTopic,
  messageFrom,
  partitionName,
  type Request,
} from '../protocol/requests.js';
import { withAcceptableTimes, withoutNegativeTimes } from '../timestamps.js';
import type { ProducerIdentity, TopicPartition } from '../types.js';
import { refusalOf } from './refusals.js';

/** Event Hubs closes the connection on a request just over a megabyte. */
const EVENT_HUBS_REQUEST_BYTES = 1_000_000;
const REQUEST_BYTES = 8_000_000;
/** A batch's header, and its topic and partition in a request. */
const FRAMING_BYTES = 350;
const ALL_REPLICAS = -1;
const REPLICATION_TIMEOUT_MS = 30_000;
const SEQUENCES = 2 ** 31;

/** What is still to be written to one partition. */
export interface Queue extends TopicPartition {
  readonly batches: RecordBatch[];
}

interface Framed extends TopicPartition {
  readonly pieces: readonly [Buffer, Buffer];
}

interface ProduceReply {
  topics: { topicName: string; partitions: { partition: number; errorCode: number }[] }[];
}

export function queuesOf(appends: readonly Append[]): Queue[] {
  return [...groupBy(appends, partitionName).values()]
    .map((group) => ({
      topic: group[0]!.topic,
      partition: group[0]!.partition,
      batches: group.flatMap(({ batches }) => batches.flatMap(withoutNegativeTimes)),
    }))
    .filter(({ batches }) => batches.length > 0);
}

/**
 * One producer id and epoch, used by one call at a time. A sequence number advances only when its
 * batch is acknowledged, so sending the same queues again cannot repeat or reorder records. A
 * producer whose queues are given up must be dropped: the broker may hold a batch that it did not
 * acknowledge, and would take the next one for a repeat.
 */
export class Producer {
  private readonly sequences = new Map<string, number>();

  constructor(
    private readonly cluster: Cluster,
    readonly identity: ProducerIdentity,
    private readonly transactionalId: string | null,
  ) {}

  /** Empties the queues, with one batch in flight for each. Nothing is in flight when it rejects. */
  async send(queues: readonly Queue[], signal?: AbortSignal): Promise<void> {
    const leaders = await this.cluster.byLeader(queues.filter(({ batches }) => batches.length > 0));
    await settleAll(
      leaders.map(async ([leader, led]) => {
        for (let round = this.nextRound(led); round.length > 0; round = this.nextRound(led)) {
          await this.sendRound(leader, round, signal);
        }
      }),
    );
  }

  /** The queues whose first batches go into the next request. */
  private nextRound(queues: readonly Queue[]): Queue[] {
    const round: Queue[] = [];
    let room = this.cluster.isEventHubs ? EVENT_HUBS_REQUEST_BYTES : REQUEST_BYTES;
    for (const queue of queues) {
      if (queue.batches.length === 0) continue;
      room -= queue.batches[0]!.bytes.length + FRAMING_BYTES;
      if (room < 0 && round.length > 0) break;
      round.push(queue);
    }
    return round;
  }

  private async sendRound(leader: Pool, round: Queue[], signal?: AbortSignal): Promise<void> {
    const framed = await Promise.all(round.map((queue) => this.frame(queue)));
    const reply = await leader.send(produceRequest(this.transactionalId, framed), 'write', signal);
    const answerFor = answerFinder(
      reply.topics.flatMap(({ topicName: topic, partitions }) =>
        partitions.map((answer) => ({ ...answer, topic })),
      ),
      this.cluster,
    );
    const failures = round.map((queue) => this.settle(queue, answerFor(queue)?.errorCode));
    const failure = failures.find((error) => error !== undefined);
    if (failure) throw failure;
  }

  private async frame(queue: Queue): Promise<Framed> {
    const origin = {
      producerId: BigInt(this.identity.producerId),
      producerEpoch: this.identity.producerEpoch,
      sequence: this.sequences.get(partitionName(queue)) ?? 0,
      transactional: this.transactionalId !== null,
    };
    const compression = this.cluster.settings.compression ?? 'none';
    const pieces = await frameBatch(queue.batches[0]!, origin, compression);
    return { topic: queue.topic, partition: queue.partition, pieces };
  }

  /** Takes a stored batch off its queue, and reshapes one that the topic will not have as it is. */
  private settle(queue: Queue, errorCode: number | undefined): Error | undefined {
    if (errorCode === undefined) return outage(`Kafka did not answer for "${queue.topic}".`);
    const batch = queue.batches[0]!;
    const error = errorCode === 0 ? undefined : brokerError(errorCode);
    if (!error || error.type === 'DUPLICATE_SEQUENCE_NUMBER') {
      const name = partitionName(queue);
      this.sequences.set(name, ((this.sequences.get(name) ?? 0) + batch.count) % SEQUENCES);
      queue.batches.shift();
      return undefined;
    }
    const reshaped = RESHAPES[error.type]?.(batch);
    const isCompressed = (this.cluster.settings.compression ?? 'none') !== 'none';
    if (!reshaped) return refusalOf(error, queue.topic, batch, isCompressed) ?? error;
    queue.batches.splice(0, 1, ...reshaped);
    return undefined;
  }
}

/** These refusals are certain: nothing was stored, and the sequence number is still free. */
const RESHAPES: Readonly<Record<string, (batch: RecordBatch) => RecordBatch[] | undefined>> = {
  MESSAGE_TOO_LARGE: halves,
  RECORD_LIST_TOO_LARGE: halves,
  INVALID_RECORD: halves,
  INVALID_TIMESTAMP: withAcceptableTimes,
};

function halves(batch: RecordBatch): RecordBatch[] | undefined {
  return batch.count === 1 ? undefined : splitAt(batch, batch.count >> 1);
}

/** Versions 3 to 7 share this layout. */
function produceRequest(
  transactionalId: string | null,
  batches: readonly Framed[],
): Request<ProduceReply> {
  const topics = byTopic(batches, (batch) => batch);
  const head = new Encoder().writeString(transactionalId).writeInt16(ALL_REPLICAS);
  const body = [head.writeInt32(REPLICATION_TIMEOUT_MS).writeInt32(topics.length).buffer];
  for (const { topic, partitions } of topics) {
    body.push(new Encoder().writeString(topic).writeInt32(partitions.length).buffer);
    for (const { partition, pieces } of partitions) {
      const size = pieces[0].length + pieces[1].length;
      body.push(new Encoder().writeInt32(partition).writeInt32(size).buffer, ...pieces);
    }
  }
  return (versions) => {
    const message = messageFrom(codecFor<ProduceReply>('Produce', versions, { topicData: [] }));
    return {
      ...message,
      encode: async () => body,
      // Before version 6, the broker has done the waiting.
      throttleOf: (reply) => (message.apiVersion >= 6 ? reply.readInt32BE(reply.length - 4) : 0),
    };
  };
}
