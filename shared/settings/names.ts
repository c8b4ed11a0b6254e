/** The environment variables that Headrace reads. On Azure they are app settings. */
export const SETTING = {
  kafkaBrokers: 'HEADRACE_KAFKA_BROKERS',
  kafkaTls: 'HEADRACE_KAFKA_TLS',
  kafkaSaslMechanism: 'HEADRACE_KAFKA_SASL_MECHANISM',
  kafkaUsername: 'HEADRACE_KAFKA_USERNAME',
  kafkaPassword: 'HEADRACE_KAFKA_PASSWORD',
  kafkaTokenUrl: 'HEADRACE_KAFKA_TOKEN_URL',
  kafkaTokenScope: 'HEADRACE_KAFKA_TOKEN_SCOPE',
  kafkaCa: 'HEADRACE_KAFKA_CA',
  kafkaCert: 'HEADRACE_KAFKA_CERT',
  kafkaKey: 'HEADRACE_KAFKA_KEY',
  kafkaTransactions: 'HEADRACE_KAFKA_TRANSACTIONS',
  kafkaRepairTransactions: 'HEADRACE_KAFKA_REPAIR_TRANSACTIONS',
  kafkaCompression: 'HEADRACE_KAFKA_COMPRESSION',
  kafkaReplicationFactor: 'HEADRACE_KAFKA_REPLICATION_FACTOR',
  /** `kafka` or `native`. */
  eventHubsTrigger: 'HEADRACE_EVENT_HUBS_TRIGGER',
  cosmosEndpoint: 'HEADRACE_COSMOS_ENDPOINT',
  cosmosKey: 'HEADRACE_COSMOS_KEY',
  cosmosDatabase: 'HEADRACE_COSMOS_DATABASE',
  cosmosContainer: 'HEADRACE_COSMOS_CONTAINER',
  dorisUrl: 'HEADRACE_DORIS_URL',
  dorisUser: 'HEADRACE_DORIS_USER',
  dorisPassword: 'HEADRACE_DORIS_PASSWORD',
  partitions: 'HEADRACE_PARTITIONS',
} as const;

export interface NamespaceSettingNames {
  /** The native trigger's `connection`, under which the host finds `host`, `__credential` and `__clientId`. */
  readonly prefix: string;
  /** `NAME.servicebus.windows.net`. Where it is set, whatever can use the app's identity does. */
  readonly host: string;
  /** The Kafka trigger always needs it, because it cannot use an identity. */
  readonly connectionString: string;
  /** The namespace's hubs, with commas between. A hub that no namespace lists is in the first. */
  readonly hubs: string;
}

/** The settings of an Event Hubs namespace. Namespaces are numbered from 1, without gaps. */
export function namespaceSettings(number: number): NamespaceSettingNames {
  const prefix = `HEADRACE_EVENT_HUBS_${number}`;
  return {
    prefix,
    host: `${prefix}__fullyQualifiedNamespace`,
    connectionString: `${prefix}_CONNECTION_STRING`,
    hubs: `${prefix}_HUBS`,
  };
}

export const DEFAULT_STATE_DATABASE = 'headrace';
export const DEFAULT_STATE_CONTAINER = 'state';
/** For a broker's topics, where neither the topic, the app nor the settings give a number. */
export const DEFAULT_PARTITIONS = 4;

/** The consumer group of each hub that Headrace's own AMQP reads use. Native triggers get their own. */
export const READER_GROUP = '$Default';
