import { z } from 'zod';
import type { KafkaConnection, KafkaSasl, KafkaTls } from '../adapters/kafka/types.js';
import { SETTING } from './names.js';
import { clientCredentialsToken } from './oauth.js';
import { flag, list, oneOf, type SettingsReader, text, webAddress, wholeNumber } from './reader.js';

const brokers = list.pipe(
  z
    .array(z.string().regex(/^[^/@]+:\d{1,5}$/, 'must list each broker as host:port'))
    .min(1, 'must list at least one broker'),
);

/** An app setting holds one line, so `\n` stands for a line break. */
const pem = z
  .string()
  .includes('-----BEGIN ', 'must be PEM text, not the path of a file')
  .transform((escaped) => escaped.replaceAll('\\n', '\n'));

export type KafkaWriting = Pick<KafkaConnection, 'transactions' | 'compression'>;

export function readKafka(reader: SettingsReader): KafkaConnection {
  const sasl = readSasl(reader);
  return {
    brokers: reader.optional(SETTING.kafkaBrokers, brokers) ?? [],
    tls: readTls(reader, sasl !== undefined),
    sasl,
    replicationFactor: reader.optional(SETTING.kafkaReplicationFactor, wholeNumber(100)),
    repairsTransactions: reader.optional(SETTING.kafkaRepairTransactions, flag),
    ...readKafkaWriting(reader),
  };
}

export function readKafkaWriting(reader: SettingsReader): KafkaWriting {
  return {
    transactions: reader.optional(SETTING.kafkaTransactions, flag),
    compression: reader.optional(SETTING.kafkaCompression, oneOf('none', 'gzip', 'snappy')),
  };
}

/** A password travels in the clear only where TLS is turned off by name. */
function readTls(reader: SettingsReader, hasSasl: boolean): KafkaTls | false {
  const { kafkaTls, kafkaCa, kafkaCert, kafkaKey } = SETTING;
  const hasPem = [kafkaCa, kafkaCert, kafkaKey].some((name) => reader.has(name));
  if (!(reader.optional(kafkaTls, flag) ?? (hasPem || hasSasl))) {
    if (hasPem)
      reader.fault(kafkaTls, 'is false, but certificates are given. Remove one or the other');
    return false;
  }
  const ca = reader.optional(kafkaCa, pem);
  if (!reader.has(kafkaCert) && !reader.has(kafkaKey)) return { ca };
  const reason = 'a client certificate and its key go together';
  return {
    ca,
    cert: reader.required(kafkaCert, reason, pem),
    key: reader.required(kafkaKey, reason, pem),
  };
}

function readSasl(reader: SettingsReader): KafkaSasl | undefined {
  const { kafkaSaslMechanism, kafkaUsername, kafkaPassword } = SETTING;
  if (![kafkaSaslMechanism, kafkaUsername, kafkaPassword].some((name) => reader.has(name)))
    return undefined;
  const mechanisms = oneOf('plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer');
  const mechanism = reader.optional(kafkaSaslMechanism, mechanisms) ?? 'plain';
  const reason = 'SASL needs a user name and a password';
  const username = reader.required(kafkaUsername, reason);
  const password = reader.required(kafkaPassword, reason);
  if (mechanism !== 'oauthbearer') return { mechanism, username, password };
  const token = clientCredentialsToken({
    url: reader.required(SETTING.kafkaTokenUrl, 'OAUTHBEARER gets its tokens there', webAddress),
    scope: reader.optional(SETTING.kafkaTokenScope, text),
    clientId: username,
    clientSecret: password,
  });
  return { mechanism, token };
}
