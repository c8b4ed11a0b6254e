import { HeadraceError, messageOf } from '../../errors.js';
import type { BrokerError } from './protocol/kafkajs.js';

const ASK_DOCTOR = '"headrace doctor" lists the permissions that it lacks.';

/** Codes that no retry cures, with the way out. */
const REMEDIES: Readonly<Record<string, string>> = {
  TOPIC_AUTHORIZATION_FAILED: `Give this user access to the topic. ${ASK_DOCTOR}`,
  GROUP_AUTHORIZATION_FAILED: `Give this user access to the consumer group. ${ASK_DOCTOR}`,
  CLUSTER_AUTHORIZATION_FAILED: 'Give this user that permission on the cluster.',
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: `Give this user access to the transactional id, or turn transactions off. ${ASK_DOCTOR}`,
  INVALID_TOPIC_EXCEPTION: 'Name topics with at most 249 letters, digits, ".", "_" and "-".',
  INVALID_REPLICATION_FACTOR: 'Set a replication factor no higher than the number of brokers.',
  INVALID_PARTITIONS: 'Choose a partition count that the broker allows.',
  INVALID_RECORD: 'If the topic is compacted, give every record a key.',
  INVALID_TIMESTAMP: "Check this machine's clock against the broker's.",
  MESSAGE_TOO_LARGE: "Raise the topic's max.message.bytes.",
  RECORD_LIST_TOO_LARGE: "Raise the topic's segment.bytes.",
  UNSUPPORTED_COMPRESSION_TYPE: 'Turn compression off.',
  UNSUPPORTED_FOR_MESSAGE_FORMAT: 'Turn compression and transactions off for this broker.',
  UNSUPPORTED_VERSION: 'Use a broker that speaks the protocol of Kafka 1.0 or later.',
  INVALID_GROUP_ID: "Shorten the app's name, from which its groups are named.",
  INVALID_TRANSACTION_TIMEOUT: "Raise the broker's transaction.max.timeout.ms.",
  INCONSISTENT_GROUP_PROTOCOL: 'Another kind of consumer uses this group. Stop it first.',
  INVALID_SESSION_TIMEOUT: "Lower the broker's group.min.session.timeout.ms to 10000.",
};

const HINTS: Readonly<Record<string, string>> = {
  NOT_ENOUGH_REPLICAS:
    "If this lasts, check that the topic's min.insync.replicas is no higher than its live replicas.",
  POLICY_VIOLATION: 'If this lasts on Event Hubs, add throughput units.',
  GROUP_MAX_SIZE_REACHED: "Run fewer workers, or raise the broker's group.max.size.",
  GROUP_COORDINATOR_NOT_AVAILABLE:
    'If this lasts, check that offsets.topic.replication.factor and ' +
    'transaction.state.log.replication.factor are no higher than the number of brokers.',
};

/** The name of the broker's error code, if `error` is one. */
export function codeOf(error: unknown): string | undefined {
  return (error as Partial<BrokerError> | undefined)?.type;
}

export function isDenied(error: unknown): boolean {
  return codeOf(error)?.endsWith('AUTHORIZATION_FAILED') ?? false;
}

/** Whether a broker will not answer a kind of request that it lists, as a hosted one may not. */
export function isWithheld(error: unknown): boolean {
  const codes = ['UNSUPPORTED_VERSION', 'INVALID_REQUEST', 'POLICY_VIOLATION'];
  return isDenied(error) || codes.includes(codeOf(error) ?? '');
}

export function mustRejoin(error: unknown): boolean {
  return ['REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION', 'UNKNOWN_MEMBER_ID'].includes(
    codeOf(error) ?? '',
  );
}

export function isTransient(error: unknown): boolean {
  if (error instanceof HeadraceError) return error.kind === 'outage';
  const code = codeOf(error);
  return code !== undefined && !(code in REMEDIES);
}

export function outage(message: string): HeadraceError {
  return new HeadraceError('outage', 'KAFKA_UNAVAILABLE', message);
}

export function noTopic(topic: string): HeadraceError {
  const message = `Kafka has no topic "${topic}". Create it, or check its name.`;
  return new HeadraceError('usage', 'NO_TOPIC', message);
}

/** Only text is carried over, never a cause: a foreign error object might hold credentials. */
export function explain(error: unknown, action: string): HeadraceError {
  if (error instanceof HeadraceError) return error;
  const code = codeOf(error) ?? '';
  const problem = `Kafka could not ${action}: ${messageOf(error)}${code && ` (${code})`}.`;
  const remedy = REMEDIES[code];
  if (remedy) return new HeadraceError('usage', 'KAFKA_REFUSED', `${problem} ${remedy}`);
  return outage(`${problem} ${HINTS[code] ?? 'Try again.'}`);
}
