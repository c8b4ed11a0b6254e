import { createHash } from 'node:crypto';
import { app, scopedPipeline } from '../dsl/app.js';
import { addChangesSink } from '../dsl/outputs.js';
import type { App } from '../plan/plan.js';
import type { Env } from '../settings/reader.js';
import { badConfig, Config, type Properties, propertiesOf } from './config.js';
import { convertersOf, sourceTopic } from './converters.js';
import { cosmosConnector } from './cosmos.js';
import { deadLetterQueueOf, queueTopic } from './dead-letter-queue.js';
import { dorisConnector } from './doris.js';
import { RecordReader } from './record-reader.js';
import { masked, resolved } from './secrets.js';
import type { SinkConnector } from './sink-connector.js';
import { chainOf } from './transforms/chain.js';

export const CONNECTOR_CLASSES = [
  'org.apache.doris.kafka.connector.DorisSinkConnector',
  'com.azure.cosmos.kafka.connect.CosmosSinkConnector',
  'com.azure.cosmos.kafka.connect.sink.CosmosDBSinkConnector',
];

export interface CompileOptions {
  readonly env: Env;
  /** False for an app that is only described or built, whose secrets may be missing. */
  readonly connects?: boolean | undefined;
  /** A worker's configuration, whose converters serve the connectors that name none. */
  readonly worker?: Properties | undefined;
  /** How often its offsets have been reset. Each reset starts new state, at the oldest records. */
  readonly resets?: number | undefined;
}

/**
 * The app that does what a Kafka Connect sink connector does. `${env:NAME}` reads the environment.
 *
 * @example
 * export default connectorApp({ name: 'staff', 'connector.class': 'DorisSinkConnector', … });
 */
export function connectorApp(config: object): App {
  return compileConnector(propertiesOf(config), { env: process.env });
}

export function compileConnector(
  properties: Properties,
  { env, connects, worker = {}, resets = 0 }: CompileOptions,
): App {
  const sinkOf = kindOf(new Config(properties));
  const config = new Config({
    ...inheritedConverters(worker, properties),
    ...resolved(properties, env, connects),
  });
  refuseUnsupported(config);
  const name = config.required('name');
  const topics = [...new Set(config.list('topics'))];
  if (topics.length === 0) throw badConfig('"topics" must be set.');
  const converters = convertersOf(config);
  const chain = chainOf(config);
  const { sinkFor, keepsEnvelopes } = sinkOf(config, new RecordReader(converters, chain));
  const group = config.text('consumer.override.group.id') ?? `connect-${name}`;
  const takeOverFrom = resets === 0 ? group : undefined;
  const tolerates = ['errors.tolerance', 'azure.cosmos.sink.errors.tolerance.level']
    .map((key) => config.choice(key, 'none', 'all'))
    .includes('all');

  const pipeline = scopedPipeline(
    'sink',
    (scope) => {
      for (const topic of topics) {
        const { target, ...reading } = sinkFor(topic);
        const source = sourceTopic(topic, converters, keepsEnvelopes && chain.isEmpty);
        addChangesSink(scope, source, target, { ...reading, takeOverFrom });
      }
    },
    { onError: tolerates ? 'dead-letter' : 'stop' },
  );
  const { plan } = app(appName(name, resets), [pipeline]);
  const deadLetterQueue = deadLetterQueueOf(config, converters);
  return {
    name: plan.app,
    plan: {
      ...plan,
      topics: plan.topics.concat(deadLetterQueue ? queueTopic(deadLetterQueue.topic) : []),
      connector: { name, config: masked(properties), deadLetterQueue },
    },
  };
}

function kindOf(config: Config): (config: Config, reader: RecordReader) => SinkConnector {
  if (!config.text('connector.class') && config.text('bootstrap.servers'))
    throw badConfig(
      'This is a worker\'s file. Give it to "headrace connect", before the connectors.',
    );
  const name = config.required('connector.class');
  if (/(^|\.)DorisSink(Connector)?$/.test(name)) return dorisConnector;
  if (/(^|\.)Cosmos(DB)?Sink(Connector)?$/.test(name)) return cosmosConnector;
  throw badConfig(
    /debezium\.connector\.(?!jdbc)|Source/.test(name)
      ? `"connector.class" is ${name}, a source connector. Keep it in Kafka Connect: Headrace reads the topics that it writes.`
      : `Headrace does not support the "connector.class" ${name}. It has sinks for Doris and Cosmos DB.`,
  );
}

function refuseUnsupported(config: Config): void {
  config.refuse(
    /^topics\.regex$/,
    'Each topic is a function, fixed at the start, so a new topic would be missed. List them in "topics".',
  );
  config.refuse(
    /^consumer\.override\.(bootstrap\.servers|interceptor\.classes|security\.protocol|ssl\.|sasl\.)/,
    "All connectors share one connection. Put it in the worker's file or the settings.",
  );
  config.choice('consumer.override.auto.offset.reset', 'earliest');
}

/** A connector that names a converter takes none of the worker's options for it. */
function inheritedConverters(worker: Properties, own: Properties): Properties {
  const missing = ['key.converter', 'value.converter'].filter((key) => !own[key]);
  return Object.fromEntries(
    Object.entries(worker).filter(([key]) => missing.some((prefix) => key.startsWith(prefix))),
  );
}

/** A connector's name is any text, but an app's becomes topics, whose case may not count. */
function appName(name: string, resets: number): string {
  if (resets === 0 && /^[a-z\d][a-z\d_-]{0,38}[a-z\d]$/.test(name)) return `connect-${name}`;
  const hash = createHash('sha256').update(`${resets} ${name}`).digest('hex').slice(0, 8);
  return `connect-${name
    .toLowerCase()
    .replace(/[^a-z\d_-]/g, '-')
    .slice(0, 30)}-${hash}`;
}
