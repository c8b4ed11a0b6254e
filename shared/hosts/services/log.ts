import type { EventHubsConnection } from '../../adapters/event-hubs/index.js';
import type { KafkaConnection, KafkaSasl } from '../../adapters/kafka/types.js';
import type { Log } from '../../engine/log.js';
import {
  type EventHubsSettings,
  kafkaEndpointOf,
  type Namespace,
  namespaceOf,
} from '../../settings/event-hubs.js';
import { READER_GROUP } from '../../settings/names.js';
import type { LogSettings } from '../../settings/settings.js';
import type { Credential } from './identity.js';
import { RoutedLog } from './routed-log.js';

/** Loads only the client that the settings call for. One cluster or namespace is a plain `KafkaLog`. */
export async function openLog(settings: LogSettings, credential: Credential): Promise<Log> {
  if (settings.kind === 'event-hubs' && settings.trigger === 'native') {
    const { EventHubsLog } = await import('../../adapters/event-hubs/event-hubs-log.js');
    return new EventHubsLog({
      connectionOf: (topic) => amqpConnection(namespaceOf(settings.namespaces, topic), credential),
      consumerGroup: READER_GROUP,
    });
  }
  const { KafkaLog } = await import('../../adapters/kafka/kafka-log.js');
  if (settings.kind === 'kafka') return new KafkaLog(settings.connection);
  const { namespaces } = settings;
  const logs = namespaces.map((each) => new KafkaLog(kafkaConnection(settings, each, credential)));
  if (logs.length === 1) return logs[0]!;
  return new RoutedLog(logs, (topic) => namespaceOf(namespaces, topic).number - 1);
}

function amqpConnection(namespace: Namespace, credential: Credential): EventHubsConnection {
  return namespace.usesIdentity
    ? { namespace: namespace.host, credential }
    : { connectionString: namespace.connectionString! };
}

export function kafkaConnection(
  { transactions = false, compression }: EventHubsSettings,
  namespace: Namespace,
  credential: Credential,
): KafkaConnection {
  const { host, usesIdentity, connectionString, isEmulator } = namespace;
  const token = async (): Promise<string> =>
    (await credential.getToken(`https://${host}/.default`))!.token;
  const sasl: KafkaSasl = usesIdentity
    ? { mechanism: 'oauthbearer', token }
    : { mechanism: 'plain', username: '$ConnectionString', password: connectionString! };
  return {
    brokers: [kafkaEndpointOf(namespace)],
    isEventHubs: true,
    tls: !isEmulator,
    sasl,
    transactions,
    compression,
  };
}
