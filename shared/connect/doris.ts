import type { DorisConnection } from '../adapters/doris/connection.js';
import { dorisTable } from '../dsl/doris-table.js';
import type { Config, Properties } from './config.js';
import { withSchemasInlined } from './doris-avro.js';
import { withoutCsv } from './doris-csv.js';
import { TABLE_FIELD, TopicTables } from './doris-tables.js';
import { DorisWrites } from './doris-writes.js';
import { readNamedFile } from './files.js';
import type { RecordReader } from './record-reader.js';
import type { SinkConnector, TopicSink } from './sink-connector.js';

const CA_PATH = 'doris.tls.ca-certificate-path';
const CA_TEXT = 'doris.tls.ca-certificate';

/** The Doris Kafka connector. Every load is exactly-once, whatever `delivery.guarantee` says. */
export function dorisConnector(config: Config, reader: RecordReader): SinkConnector {
  config.choice('sink.properties.compress_type', 'gz');
  const connection = connectionOf(config);
  const writes = new DorisWrites(config, reader, connection);
  const buffer = {
    records: config.count('buffer.count.records'),
    bytes: config.count('buffer.size.bytes') ?? 104_857_600,
    time: (config.count('buffer.flush.time') ?? 120) * 1000,
  };

  function sinkFor(topic: string): TopicSink {
    const tables = new TopicTables(config, reader.chain.route(topic) ?? topic);
    const { database, name: table } = tables.own;
    return {
      target: { ...dorisTable({ database, table, buffer }), connection, keepsEveryWrite: true },
      toWrites: (input) => writes.of(input, tables),
      areRows: writes.isVerbatim ? (fields) => writes.areRows(fields) : undefined,
    };
  }

  return { sinkFor, keepsEnvelopes: writes.keepsEnvelopes };
}

function connectionOf(config: Config): DorisConnection {
  config.required('doris.urls');
  const caPath = config.text(CA_PATH);
  return {
    urls: config.list('doris.urls'),
    port: config.count('doris.http.port'),
    user: config.required('doris.user'),
    password: config.text('doris.password'),
    tls: config.flag('doris.enable.tls')
      ? {
          ca: caPath ? String(readNamedFile(caPath, CA_PATH)) : config.text(CA_TEXT),
          skipHostnameVerification: config.flag('doris.tls.skip-hostname-verification'),
        }
      : undefined,
    loadModel: config.choice('load.model', 'stream_load', 'copy_into'),
    labelPrefix: config.text('label.prefix'),
    autoRedirect: config.flag('auto.redirect'),
    properties: withoutCsv(config.under('sink.properties.')),
    readsNotes: true,
    optionalField: config.text(TABLE_FIELD),
    connectTimeoutMs: config.count('request.connect.timeout.ms'),
    readTimeoutMs: config.count('request.read.timeout.ms'),
  };
}

/** The same configuration for a machine that lacks its files. */
export function withFilesInlined({ [CA_PATH]: path, ...config }: Properties): Properties {
  return withSchemasInlined(
    path ? { ...config, [CA_TEXT]: String(readNamedFile(path, CA_PATH)) } : config,
  );
}
