import type { CosmosConnection } from '../adapters/cosmos/sink.js';
import { cosmosTarget } from '../dsl/cosmos-container.js';
import { Refusal } from '../errors.js';
import { changeOf } from '../formats/change.js';
import { type Fields, isRecord } from '../formats/debezium/readers.js';
import { parseJson, parseJsonDigits } from '../formats/json.js';
import type { SinkInput, SinkWrite } from '../plan/sink-target.js';
import { badConfig, type Config } from './config.js';
import { type Identified, idStrategyOf } from './cosmos-ids.js';
import { DATE, type Data, DECIMAL, decimalOf, millisOf, written } from './data.js';
import { type RecordReader, rowIn } from './record-reader.js';
import type { SinkConnector, TopicSink } from './sink-connector.js';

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

interface Read extends Identified {
  readonly isDelete: boolean;
}

/** Longer text cannot be a partition key. */
const MAX_PARTITION_KEY = 2_048;

const WRITE_STRATEGIES = {
  ItemOverwrite: 'overwrite',
  ItemAppend: 'append',
  ItemDelete: 'delete',
} as const;

/** The Cosmos DB sink connectors. None names the partition key, so the sink asks the container. */
export function cosmosConnector(config: Config, reader: RecordReader): SinkConnector {
  const dialect = DIALECTS.find(({ endpoint }) => config.text(endpoint));
  if (!dialect)
    throw badConfig(
      `One of ${DIALECTS.map(({ endpoint }) => `"${endpoint}"`).join(', ')} must be set.`,
    );
  const connection = connectionOf(config, dialect);
  const strategy = idStrategyOf(config, dialect.idStrategy);
  const hasFallback = dialect.container !== undefined && !config.text(dialect.idStrategy);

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

  // If the row has not moved, the sink lets its new write replace the delete.
  const follows = !strategy.isPositional && connection.writeStrategy === 'overwrite';

  /** Undefined if a transform drops the record. */
  function read({ origin }: SinkInput, value: unknown): Read | undefined {
    const record = reader.read(origin, value);
    if (!record) return undefined;
    const { row, isDelete } = rowIn(record.value);
    return {
      origin: { ...origin, topic: record.topic },
      row: written(row, asDocument) ?? undefined,
      key: () => written(record.key(), asDocument),
      isDelete: isDelete || row.value === null,
    };
  }

  /** A row that could not be read wrote nothing, and must not fail the change that mends it. */
  function readEarlier(input: SinkInput, value: unknown): Read | undefined {
    try {
      return read(input, value);
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  function sinkFor(topic: string): TopicSink {
    const routed = reader.chain.route(topic);
    if (routed === undefined && dialect!.topicMap)
      throw badConfig(
        `The "transforms" route "${topic}" by what its records hold, but a topic has one container. Route by the topic's name alone.`,
      );
    const container = cosmosTarget({
      database: config.required(dialect!.database),
      container: containerOf(config, dialect!, routed ?? topic),
      partitionKey: undefined,
      connection,
    });

    /** The delete of what a change's row last wrote, since the new write may go elsewhere. */
    function vacated(input: SinkInput): SinkWrite[] {
      const { kind, previous, message } = changeOf(input.origin.record) ?? {};
      if (!follows || kind === 'delete' || !isRecord(previous)) return [];
      const record = readEarlier(input, message!(previous));
      const defaultId = record && strategy.idOf(record);
      if (defaultId === undefined || !isRecord(record!.row)) return [];
      const value = fieldsWhere(
        record!.row,
        (field) => typeof field !== 'string' || field.length <= MAX_PARTITION_KEY,
      );
      return [container.toDelete(container.toWrite({ ...input, value, defaultId }))];
    }

    function toWrites(input: SinkInput): SinkWrite[] {
      const record = read(input, input.value);
      if (!record) return [];
      const { row, isDelete } = record;
      if (row === undefined && (strategy.isPositional || strategy.idOf(record) === undefined))
        return [];
      const isWhole = !isDelete || changeOf(input.origin.record)?.previous !== undefined;
      const value = row !== undefined && isWhole ? row : trustedFields(record);
      const write = container.toWrite({ ...input, value, defaultId: idOf(record) });
      return [...vacated(input), isDelete ? container.toDelete(write) : write];
    }

    return { target: { ...container, hasOwnIds: !strategy.isPositional }, toWrites };
  }

  return { sinkFor };
}

/** The official connectors write a decimal as a number, and any time as the count that it came as. */
function asDocument(data: Data): unknown {
  if (data.schema.name === DATE) return millisOf(data);
  if (data.schema.name !== DECIMAL) return undefined;
  // Cosmos DB would round a longer one, so that stays text.
  const text = decimalOf(data);
  return parseJsonDigits(text) ?? parseJson(text);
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
