import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, join } from 'node:path';
import { KAFKA_VERSION } from '../../test/support/kafka.js';
import { jars } from '../../test/support/maven.js';
import { CLI, pathOf } from '../harness/contenders.js';
import type { CosmosStandIn } from '../harness/cosmos.js';
import { RIVAL_HEAP_MB } from '../harness/kafka-streams.js';
import { Subject } from '../harness/process.js';
import { PARTITIONS } from '../harness/records.js';
import { type DorisStandIn, TABLE } from './stand-in.js';

/** On a backlog Headrace loads a whole batch at once, and this is a full one. */
export const BUFFER_ROWS = 100_000;

const CONNECTOR = 'org.apache.doris.kafka.connector.DorisSinkConnector';
const STRINGS = 'org.apache.kafka.connect.storage.StringConverter';

type Properties = Readonly<Record<string, string | number | boolean>>;

/** One run: a topic to load into an empty table, under a name that is new to the broker. */
export interface Job {
  readonly name: string;
  readonly brokers: string;
  readonly topic: string;
  readonly doris: DorisStandIn;
  readonly cosmos: CosmosStandIn;
  /** An empty folder. */
  readonly dir: string;
  readonly nodeFlags: readonly string[];
  /** More keys for the connector's file. */
  readonly overrides: Properties;
}

export type Loader = (job: Job) => Promise<Subject>;

/** Each side's own default differs in compression, so every file names it. */
const FILES = {
  usual: {
    'value.converter': 'org.apache.kafka.connect.json.JsonConverter',
    'value.converter.schemas.enable': false,
    'sink.properties.compress_type': 'gz',
  },
  fastest: { 'value.converter': STRINGS, 'sink.properties.compress_type': '' },
};

export const LOADERS: Readonly<Record<string, Loader>> = {
  'headrace-usual': headrace(FILES.usual),
  'rival-usual': rival(FILES.usual),
  'headrace-fastest': headrace(FILES.fastest),
  'rival-fastest': rival(FILES.fastest),
  'headrace-pipeline': pipeline,
};

function headrace(file: Properties): Loader {
  return async (job) => startHeadrace(job, ['connect', ...writeFiles(job, file)], {});
}

/** The same work by `into(dorisTable(…))`, which also checks a schema and writes each row anew. */
async function pipeline(job: Job): Promise<Subject> {
  const { name, brokers, topic, doris } = job;
  return startHeadrace(job, ['worker', pathOf('doris/app.ts')], {
    BENCH_JOB: JSON.stringify({ name, input: topic, table: TABLE }),
    HEADRACE_KAFKA_BROKERS: brokers,
    HEADRACE_DORIS_URL: `127.0.0.1:${doris.port}`,
    HEADRACE_DORIS_USER: doris.user,
    HEADRACE_DORIS_PASSWORD: doris.password,
  });
}

function startHeadrace(job: Job, args: readonly string[], env: Record<string, string>): Subject {
  return new Subject(process.execPath, [...job.nodeFlags, CLI, ...args, '--port', '0'], {
    ...env,
    HEADRACE_COSMOS_ENDPOINT: job.cosmos.endpoint,
    HEADRACE_COSMOS_KEY: job.cosmos.key,
  });
}

function rival(file: Properties): Loader {
  return async (job) => {
    const connect = await jars('connect', [
      `org.apache.kafka:connect-runtime:${KAFKA_VERSION}`,
      `org.apache.kafka:connect-json:${KAFKA_VERSION}`,
      'org.slf4j:slf4j-api:2.0.17',
      'org.slf4j:slf4j-simple:2.0.17',
    ]);
    // With this manifest, Connect starts without scanning every class for plugins.
    const services = join(job.dir, 'META-INF', 'services');
    mkdirSync(services, { recursive: true });
    writeFileSync(join(services, 'org.apache.kafka.connect.sink.SinkConnector'), CONNECTOR);
    return new Subject('java', [
      `-Xmx${RIVAL_HEAP_MB}m`,
      '-XX:+UseParallelGC',
      '-Dorg.slf4j.simpleLogger.defaultLogLevel=error',
      '-cp',
      [job.dir, connect, process.env.DORIS_CONNECTOR_CLASSPATH].join(delimiter),
      'org.apache.kafka.connect.cli.ConnectStandalone',
      ...writeFiles(job, file),
    ]);
  };
}

/** The worker's file and the connector's, which are the same for both sides. */
function writeFiles(
  { name, brokers, topic, doris, dir, overrides }: Job,
  file: Properties,
): string[] {
  const worker = {
    'bootstrap.servers': brokers,
    'key.converter': STRINGS,
    'value.converter': STRINGS,
    listeners: 'http://127.0.0.1:0',
    'plugin.discovery': 'service_load',
    'offset.storage.file.filename': join(dir, 'offsets'),
    'offset.flush.interval.ms': 2_000,
    'consumer.max.poll.records': 10_000,
    'consumer.max.partition.fetch.bytes': 4 * 1024 * 1024,
    'consumer.receive.buffer.bytes': -1,
  };
  const connector = {
    name,
    'connector.class': CONNECTOR,
    'tasks.max': Math.min(availableParallelism(), PARTITIONS),
    topics: topic,
    'doris.topic2table.map': `${topic}:${TABLE.table}`,
    'doris.database': TABLE.database,
    'doris.urls': '127.0.0.1',
    'doris.http.port': doris.port,
    'doris.query.port': doris.port,
    'doris.user': doris.user,
    'doris.password': doris.password,
    'buffer.count.records': BUFFER_ROWS,
    'buffer.flush.time': 10,
    // `delivery.guarantee=exactly_once` adds only a SQL query at the start, which the stand-in lacks.
    'enable.2pc': true,
    ...file,
    ...overrides,
  };
  return Object.entries({ worker, connector }).map(([kind, properties]) => {
    const path = join(dir, `${kind}.properties`);
    const lines = Object.entries(properties).map((pair) => pair.join('='));
    writeFileSync(path, lines.join('\n'));
    return path;
  });
}
