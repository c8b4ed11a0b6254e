import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { KafkaLog } from '../../shared/adapters/kafka/kafka-log.js';
import { Cluster, partitionsOf } from '../../shared/adapters/kafka/network/cluster.js';
import { fetchRequest } from '../../shared/adapters/kafka/protocol/fetch.js';
import { codecFor, Encoder } from '../../shared/adapters/kafka/protocol/kafkajs.js';
import {
  checkedMessage,
  READ_COMMITTED,
  type Request,
} from '../../shared/adapters/kafka/protocol/requests.js';
import type { KafkaConnection } from '../../shared/adapters/kafka/types.js';
import { sharedBroker } from './kafka.js';

const ALTER_CLIENT_QUOTAS = { apiKey: 49, apiVersion: 0 };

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

async function ask<T>(request: Request<T>, { brokers } = sharedBroker()): Promise<T> {
  const cluster = new Cluster({ brokers });
  return cluster.askAny(request).finally(() => cluster.close());
}

/** Sends an operator's request, such as CreatePartitions, with kafkajs's fields. */
export function administer(api: string, fields: object, broker = sharedBroker()): Promise<unknown> {
  const given = Array.isArray(fields) ? fields : { timeout: 30_000, ...fields };
  return ask((versions) => checkedMessage(codecFor(api, versions, given)), broker);
}

export async function deleteTopic(log: KafkaLog, topic: string, broker = sharedBroker()) {
  await administer('DeleteTopics', { topics: [topic] }, broker);
  await expect.poll(() => log.describe(topic)).toBeUndefined();
}

/** Gives a new client id a quota on the shared broker, in bytes a second. */
export async function clientWithQuota(kind: 'producer' | 'consumer', rate: number) {
  const clientId = `slow-${randomUUID()}`;
  const value = Buffer.alloc(8);
  value.writeDoubleBE(rate);
  const entity = new Encoder().writeInt32(1).writeInt32(1).writeString('client-id');
  entity.writeString(clientId).writeInt32(1).writeString(`${kind}_byte_rate`);
  const errorCode = await ask(() => ({
    ...ALTER_CLIENT_QUOTAS,
    // It neither removes the quota nor only validates.
    encode: async () => [entity.buffer, value, Buffer.of(0, 0)],
    decode: async (reply) => reply.readInt16BE(8),
  }));
  expect(errorCode).toBe(0);
  return clientId;
}

/** How many transactions a topic holds that were aborted. */
export async function abortsIn(topic: string, broker = sharedBroker()): Promise<number> {
  const cluster = new Cluster(broker);
  onTestFinished(() => cluster.close());
  const options = { isolationLevel: READ_COMMITTED, maxBytes: 2 ** 26, maxWaitTime: 0 };
  let aborts = 0;
  for (const at of partitionsOf(topic, await cluster.leaders(topic, 'now'))) {
    const leader = await cluster.leader(at);
    const [{ errorCode, aborted }] = await leader.send(
      fetchRequest([{ ...at, offset: 0 }], options),
    );
    expect(errorCode).toBe(0);
    aborts += aborted.length;
  }
  return aborts;
}

/** A topic as its owner might make one: one partition, with the broker's defaults but these. */
export async function usersTopic(log: KafkaLog, configs: Record<string, string> = {}) {
  const topic = `t-${randomUUID()}`;
  const configEntries = Object.entries(configs).map(([name, value]) => ({ name, value }));
  await administer('CreateTopics', { topics: [{ topic, numPartitions: 1, configEntries }] });
  await expect.poll(() => log.bounds(topic), { timeout: 30_000 }).toHaveLength(1);
  return topic;
}
