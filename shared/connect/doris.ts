import type { DorisConnection } from '../adapters/doris/connection.js';
import { dorisTable } from '../dsl/doris-table.js';
import { Refusal } from '../errors.js';
import { rowOfChange } from '../formats/debezium/index.js';
import { isRecord } from '../formats/debezium/readers.js';
import { Deleted } from '../formats/format.js';
import type { SinkInput, SinkTarget, SinkWrite } from '../plan/sink-target.js';
import { badConfig, type Config, type Properties } from './config.js';
import type { Converters } from './converters.js';
import { readNamedFile } from './files.js';
import type { SinkConnector } from './sink-connector.js';

const CA_PATH = 'doris.tls.ca-certificate-path';
const CA_TEXT = 'doris.tls.ca-certificate';
const JSON_FORMATS = ['json', 'connect-json'];
const TABLE_MAP = 'doris.topic2table.map';

/** The Doris Kafka connector. Every load is exactly-once, whatever `delivery.guarantee` says. */
export function dorisConnector(config: Config, { value: format }: Converters): SinkConnector {
  refuseUnsupported(config);
  const connection = connectionOf(config);
  const deletes = config.flag('enable.delete') ?? true;
  const failsOnNull = config.choice('behavior.on.null.values', 'ignore', 'fail') === 'fail';
  const keepsEnvelopes =
    config.choice('converter.mode', 'debezium_ingestion', 'normal') === 'normal' ||
    ['jsonpaths', 'json_root'].some((name) => config.text(`sink.properties.${name}`));
  const buffer = {
    records: config.count('buffer.count.records'),
    bytes: config.count('buffer.size.bytes') ?? 104_857_600,
    time: (config.count('buffer.flush.time') ?? 120) * 1000,
  };
  const rowOf = (value: unknown): unknown =>
    !isRecord(value) || (keepsEnvelopes && !('__deleted' in value)) ? value : rowOfChange(value);

  function areRows(fields: readonly string[]): boolean {
    const has = (field: string): boolean => fields.includes(field);
    const mayBeEnvelope = has('op') && ['before', 'after', 'source'].some(has);
    const mayBeWrapped = has('schema') && has('payload');
    return !has('__deleted') && !mayBeWrapped && (keepsEnvelopes || !mayBeEnvelope);
  }

  function targetOf(topic: string): SinkTarget {
    const table = dorisTable({ ...tableOf(config, topic), buffer });
    const toWrite = (input: SinkInput): SinkWrite => {
      const { value, origin } = input;
      if (value === null)
        throw new Refusal('invalid', 'The value is null, and "behavior.on.null.values" is fail.');
      const row = rowOf(value);
      const deleted = row instanceof Deleted;
      const own =
        row === value && isRecord(row) && !format.withSchemaIds ? ownText(input) : undefined;
      const body = own ?? table.toWrite({ ...input, value: deleted ? row.row : row }).body;
      // Only a replay goes by this. It must not put an old change over its row's later ones.
      const key = row !== value && deletes ? origin.record?.key?.toString('latin1') : undefined;
      return { identity: key ?? String(origin.offset), body, deleted };
    };
    return { ...table, connection, keepsEveryWrite: true, toWrite };
  }

  return {
    targetOf,
    keepsEnvelopes,
    skips: ({ value }) =>
      value === null ? !failsOnNull : !deletes && rowOf(value) instanceof Deleted,
    areRows: JSON_FORMATS.includes(format.name) ? areRows : undefined,
  };
}

/** A plain row is loaded as it was written, which keeps every digit of its numbers. */
function ownText({ origin }: SinkInput): string | undefined {
  const text = origin.record?.value?.toString().trim();
  if (!text?.startsWith('{') || (text.includes('"payload"') && text.includes('"schema"')))
    return undefined;
  return text.replaceAll('\n', ' ').replaceAll('\r', ' ');
}

function refuseUnsupported(config: Config): void {
  config.refuse(
    /^record\.tablename\.field$/,
    `Give each table a topic, and list them in "${TABLE_MAP}".`,
  );
  config.choice('debezium.schema.evolution', 'none');
  config.choice('database.time_zone', 'UTC');
  config.choice('sink.properties.format', 'json');
  config.choice('sink.properties.compress_type', 'gz');
  config.choice('sink.properties.strip_outer_array', 'false');
}

function tableOf(config: Config, topic: string): { database: string; table: string } {
  const mapped = config.pairs(TABLE_MAP, ':').get(topic);
  const [, database = config.text('doris.database'), table = mapped ?? topic] =
    /^([^.]+)\.([^.]+)$/.exec(mapped ?? '') ?? [];
  if (database) return { database, table };
  throw badConfig(`Set "doris.database", or map each topic to database.table in "${TABLE_MAP}".`);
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
    properties: config.under('sink.properties.'),
    connectTimeoutMs: config.count('request.connect.timeout.ms'),
    readTimeoutMs: config.count('request.read.timeout.ms'),
  };
}

/** The same configuration for a machine that lacks its files. */
export function withFilesInlined({ [CA_PATH]: path, ...config }: Properties): Properties {
  return path ? { ...config, [CA_TEXT]: String(readNamedFile(path, CA_PATH)) } : config;
}
