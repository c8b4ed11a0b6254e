import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { KafkaLog } from '../../shared/adapters/kafka/kafka-log.js';
import { Cluster } from '../../shared/adapters/kafka/network/cluster.js';
import { codecFor } from '../../shared/adapters/kafka/protocol/kafkajs.js';
import { checkedMessage } from '../../shared/adapters/kafka/protocol/requests.js';
import type { KafkaConnection } from '../../shared/adapters/kafka/types.js';
import { sharedBroker } from './kafka.js';

/** A log that is closed when the test ends. */
export function openLog(connection: Partial<KafkaConnection> = {}): KafkaLog {
  const log = new KafkaLog({ ...sharedBroker(), ...connection });
  onTestFinished(() => log.close());
  return log;
}

/** A topic as Headrace makes one. */
export async function newTopic(log: KafkaLog, partitions = 1): Promise<string> {
  const name = `t-${randomUUID()}`;
  await log.createTopics([{ name, partitions, compacted: false }]);
  return name;
}

/** Sends the shared broker an operator's request, such as CreatePartitions, with kafkajs's fields. */
export async function administer(api: string, fields: object): Promise<unknown> {
  const cluster = new Cluster(sharedBroker());
  const given = Array.isArray(fields) ? fields : { timeout: 30_000, ...fields };
  return cluster
    .askAny((versions) => checkedMessage(codecFor(api, versions, given)))
    .finally(() => cluster.close());
}

/** A topic as its owner might make one: one partition, with the broker's defaults but these. */
export async function usersTopic(log: KafkaLog, configs: Record<string, string> = {}) {
  const topic = `t-${randomUUID()}`;
  const configEntries = Object.entries(configs).map(([name, value]) => ({ name, value }));
  await administer('CreateTopics', { topics: [{ topic, numPartitions: 1, configEntries }] });
  await expect.poll(() => log.bounds(topic), { timeout: 30_000 }).toHaveLength(1);
  return topic;
}
