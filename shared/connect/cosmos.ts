import type { CosmosConnection } from '../adapters/cosmos/sink.js';
import { cosmosTarget } from '../dsl/cosmos-container.js';
import { Refusal } from '../errors.js';
import { changeOf } from '../formats/change.js';
import { rowOfChange } from '../formats/debezium/index.js';
import { type Fields, isRecord } from '../formats/debezium/readers.js';
import { Deleted, type Format } from '../formats/format.js';
import type { LogRecord } from '../formats/records.js';
import type { SinkInput, SinkTarget, SinkWrite } from '../plan/sink-target.js';
import { badConfig, type Config } from './config.js';
import { type Converters, keyFormatOf } from './converters.js';
import { type Identified, idStrategyOf } from './cosmos-ids.js';
import type { SinkConnector } from './sink-connector.js';

/** The names that one family of connectors gives its keys. */
interface Dialect {
  readonly endpoint: string;
  readonly key: string;
  readonly database: string;
  readonly idStrategy: string;
  /** Lists `topic#container`. */
  readonly topicMap?: string;
  /** Names one container for all topics. There, a value with no id gets one from its position. */
  readonly container?: string;
}

const DIALECTS: readonly Dialect[] = [
  {
    endpoint: 'azure.cosmos.account.endpoint',
    key: 'azure.cosmos.account.key',
    database: 'azure.cosmos.sink.database.name',
    idStrategy: 'azure.cosmos.sink.id.strategy',
    topicMap: 'azure.cosmos.sink.containers.topicMap',
  },
  {
    endpoint: 'connect.cosmos.connection.endpoint',
    key: 'connect.cosmos.master.key',
    database: 'connect.cosmos.databasename',
    idStrategy: 'id.strategy',
    topicMap: 'connect.cosmos.containers.topicmap',
  },
  {
    endpoint: 'cosmos.account.endpoint',
    key: 'cosmos.account.key',
    database: 'cosmos.database.name',
    idStrategy: 'id.strategy',
    container: 'cosmos.container.name',
  },
];

/** Longer text cannot be a partition key. */
const MAX_PARTITION_KEY = 2_048;

const WRITE_STRATEGIES = {
  ItemOverwrite: 'overwrite',
  ItemAppend: 'append',
  ItemDelete: 'delete',
} as const;

/** The Cosmos DB sink connectors. None names the partition key, so the sink asks the container. */
export function cosmosConnector(config: Config, converters: Converters): SinkConnector {
  const dialect = DIALECTS.find(({ endpoint }) => config.text(endpoint));
  if (!dialect)
    throw badConfig(
      `One of ${DIALECTS.map(({ endpoint }) => `"${endpoint}"`).join(', ')} must be set.`,
    );
  const connection = connectionOf(config, dialect);
  const strategy = idStrategyOf(config, dialect.idStrategy);
  const hasFallback = dialect.container !== undefined && !config.text(dialect.idStrategy);

  const identified = ({ origin }: SinkInput, row: unknown): Identified => ({
    origin,
    row,
    key: () => keyOf(keyFormatOf(converters, origin.topic), origin.record),
  });
  const idOf = (record: Identified): string => {
    const { topic, partition, offset } = record.origin;
    const id =
      strategy.idOf(record) ?? (hasFallback ? `${topic}-${partition}-${offset}` : undefined);
    if (id !== undefined) return id;
    throw new Refusal(
      'invalid',
      `The record has no id where "${dialect.idStrategy}" looks for it.`,
    );
  };

  function targetOf(topic: string): SinkTarget {
    const container = cosmosTarget({
      database: config.required(dialect!.database),
      container: containerOf(config, dialect!, topic),
      partitionKey: undefined,
      connection,
    });
    const toWrite = (input: SinkInput): SinkWrite => {
      const change = isRecord(input.value) ? rowOfChange(input.value) : input.value;
      const row = change instanceof Deleted ? change.row : (change ?? undefined);
      const record = identified(input, row);
      const isWhole = row === change || changeOf(input.origin.record)?.previous !== undefined;
      const value = row !== undefined && isWhole ? row : trustedFields(record);
      const write = container.toWrite({ ...input, value, defaultId: idOf(record) });
      return row === change ? write : container.toDelete(write);
    };
    const toVacate = (input: SinkInput): SinkWrite | undefined => {
      const { kind, previous } = changeOf(input.origin.record) ?? {};
      if (kind === 'delete' || !isRecord(previous)) return undefined;
      const defaultId = strategy.idOf(identified(input, previous));
      if (defaultId === undefined) return undefined;
      const value = fieldsWhere(
        previous,
        (field) => typeof field !== 'string' || field.length <= MAX_PARTITION_KEY,
      );
      return container.toDelete(container.toWrite({ ...input, value, defaultId }));
    };
    // If the row has not moved, the sink lets its new write replace the delete.
    const follows = !strategy.isPositional && connection.writeStrategy === 'overwrite';
    return {
      ...container,
      hasOwnIds: !strategy.isPositional,
      toWrite,
      ...(follows && { toVacate }),
    };
  }

  return {
    targetOf,
    skips: (input) =>
      input.value === null &&
      (strategy.isPositional || strategy.idOf(identified(input, undefined)) === undefined),
  };
}

/**
 * What locates the document of a tombstone, or of a delete whose other fields may be stand-ins. If
 * these lack the partition key, the sink looks for the document.
 */
function trustedFields({ row, key }: Identified): Fields {
  const own = key();
  if (isRecord(own)) return own;
  return isRecord(row) ? fieldsWhere(row, Boolean) : {};
}

function fieldsWhere(row: Fields, test: (value: unknown) => boolean): Fields {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => test(value)));
}

/** Keys are often plain text, though the worker's default converter is JSON. */
function keyOf(format: Format, record: LogRecord | undefined): unknown {
  const bytes = record && (format.withSchemaIds?.(record) ?? record).key;
  if (!bytes) return undefined;
  const isJson = format.name.endsWith('json');
  return isJson && !/^\s*["[{]/.test(String(bytes)) ? String(bytes) : format.decode(bytes);
}

function connectionOf(config: Config, { endpoint, key }: Dialect): CosmosConnection {
  config.choice('azure.cosmos.auth.type', 'MasterKey');
  const strategy = config.choice(
    'azure.cosmos.sink.write.strategy',
    'ItemOverwrite',
    'ItemAppend',
    'ItemDelete',
  );
  return {
    endpoint: config.required(endpoint),
    key: config.required(key),
    writeStrategy: WRITE_STRATEGIES[strategy],
  };
}

function containerOf(config: Config, { container, topicMap }: Dialect, topic: string): string {
  const name = container ? config.required(container) : config.pairs(topicMap!, '#').get(topic);
  if (name) return name;
  throw badConfig(`"${topicMap}" names no container for the topic "${topic}". Add ${topic}#NAME.`);
}
