import type { TopicSpec } from '../../engine/log.js';
import { HeadraceError } from '../../errors.js';
import { MAX_RECORD_BYTES } from '../../limits.js';
import { isWithheld, outage } from './failures.js';
import type { Cluster } from './network/cluster.js';
import { topicBounds } from './offsets.js';
import { HEADER_BYTES } from './protocol/batch-frame.js';
import { type BrokerError, brokerError } from './protocol/kafkajs.js';
import { request, uncheckedRequest } from './protocol/requests.js';

const TOPIC_RESOURCE = 2;
/** Hosted clusters give any of these for a setting that they do not allow. */
const AGAINST_POLICY = ['POLICY_VIOLATION', 'INVALID_CONFIG', 'INVALID_REQUEST'];
const BROKER_DEFAULT = -1;
/** A busy cluster can take long to open a topic's partitions, and a worker's start depends on it. */
const NEW_TOPIC_PATIENCE_MS = 60_000;
/** Room for a record's lengths, time and offset, and for the header that may carry its time. */
const RECORD_OVERHEAD_BYTES = 256;

/**
 * Records carry event time, and Kafka expires them by it: a replay of last year would be deleted
 * within minutes. So these topics are bounded by size instead, at 10 GiB a partition.
 */
const KEEP_BY_SIZE = { 'retention.ms': '-1', 'retention.bytes': String(10 * 2 ** 30) };
const ACCEPT_FUTURE = { 'message.timestamp.after.max.ms': String(2n ** 63n - 1n) };

export async function describeTopic(
  cluster: Cluster,
  topic: string,
): Promise<{ partitions: number; maxRecordBytes: number } | undefined> {
  const leaders = (await cluster.lookUp([topic])).get(topic);
  if (!leaders) return undefined;
  const room = (await maxBatchBytes(cluster, topic)) - HEADER_BYTES - RECORD_OVERHEAD_BYTES;
  return { partitions: leaders.length, maxRecordBytes: Math.min(MAX_RECORD_BYTES, room) };
}

/** Returns once the new topics can be used. */
export async function createTopics(cluster: Cluster, specs: readonly TopicSpec[]): Promise<void> {
  const unique = new Map(specs.map((spec) => [spec.name, spec]));
  const existing = await cluster.retry('list topics', () => cluster.lookUp([...unique.keys()]));
  const missing = [...unique.values()].filter(({ name }) => !existing.has(name));
  await Promise.all(
    missing.map(async (spec) => {
      const action = `create the topic "${spec.name}"`;
      await cluster.retry(action, () => create(cluster, spec));
      const probe = (): Promise<unknown> => topicBounds(cluster, spec.name).catch(asNotYetKnown);
      await cluster.retry(action, probe, undefined, NEW_TOPIC_PATIENCE_MS);
    }),
  );
}

async function create(cluster: Cluster, spec: TopicSpec): Promise<void> {
  const controller = await cluster.controller();
  const createWith = async (configs: Record<string, string>): Promise<void> => {
    const topic = {
      topic: spec.name,
      numPartitions: spec.partitions,
      replicationFactor: cluster.settings.replicationFactor ?? BROKER_DEFAULT,
      configEntries: Object.entries(configs).map(([name, value]) => ({ name, value })),
    };
    const fields = { topics: [topic], timeout: 30_000 };
    const { topicErrors } = await controller.send(uncheckedRequest('CreateTopics', fields));
    const { errorCode, errorMessage } = topicErrors[0]!;
    if (errorCode === 0) return;
    const error = brokerError(errorCode);
    if (errorMessage) error.message = errorMessage;
    if (AGAINST_POLICY.includes(error.type)) throw againstPolicy(spec, configs, error);
    if (error.type !== 'TOPIC_ALREADY_EXISTS') throw error;
  };
  const policy = { 'cleanup.policy': spec.compacted ? 'compact' : 'delete' };
  // Event Hubs stamps and expires records by their arrival.
  if (cluster.isEventHubs) return createWith(policy);
  const configs = spec.compacted ? policy : { ...policy, ...KEEP_BY_SIZE };
  await createWith({ ...configs, ...ACCEPT_FUTURE }).catch((error: unknown) => {
    // Kafka before 3.6 has no such setting, and a policy may forbid it. A header then has the time.
    if (error instanceof HeadraceError && error.code === 'TOPIC_POLICY') return createWith(configs);
    throw error;
  });
}

/** The broker's default retention is no stand-in: it would silently delete records with old times. */
function againstPolicy(
  { name, partitions }: TopicSpec,
  configs: Record<string, string>,
  { message, type }: BrokerError,
): HeadraceError {
  const settings = Object.entries(configs).map((setting) => setting.join('='));
  const advice =
    'retention.ms' in configs
      ? ' Kafka expires records by their event time, so let retention.ms reach back to your oldest events.'
      : '';
  return new HeadraceError(
    'usage',
    'TOPIC_POLICY',
    `The cluster's policy refuses the topic "${name}" with ${settings.join(', ')}: ${message} (${type}). Create it yourself, with a partition count of ${partitions} and settings that the policy allows.${advice} "headrace doctor" lists the topics that are missing.`,
  );
}

function asNotYetKnown(error: unknown): never {
  const isUnknown = error instanceof HeadraceError && error.code === 'NO_TOPIC';
  throw isUnknown ? outage('Kafka has not finished creating a topic.') : error;
}

async function maxBatchBytes(cluster: Cluster, topic: string): Promise<number> {
  if (cluster.isEventHubs) return Number.POSITIVE_INFINITY;
  const name = 'max.message.bytes';
  const resources = [{ type: TOPIC_RESOURCE, name: topic, configNames: [name] }];
  try {
    const reply = await cluster.askAny(request('DescribeConfigs', { resources }));
    const entry = reply.resources[0]?.configEntries.find(({ configName }) => configName === name);
    return Number(entry?.configValue ?? Number.POSITIVE_INFINITY);
  } catch (error) {
    // Reading and writing a topic does not take the right to see its settings.
    if (isWithheld(error)) return Number.POSITIVE_INFINITY;
    throw error;
  }
}
