import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileJava, jars, QUICK_JVM } from './maven.js';

export const KAFKA_VERSION = '4.4.0';

export interface KafkaOptions {
  /** Of Apache Kafka. Default: `KAFKA_VERSION`. */
  readonly version?: string;
  readonly heapMb?: number;
  /** Lets the JIT optimise fully: slower to start, and right for benchmarks. */
  readonly optimised?: boolean;
  /** Broker properties, over the defaults. */
  readonly properties?: Record<string, string | number | boolean>;
  /** Further listeners, as name and security protocol. */
  readonly listeners?: Record<string, 'SSL' | 'SASL_SSL' | 'SASL_PLAINTEXT'>;
  /** Further arguments for formatting storage, such as `--add-scram`. */
  readonly format?: readonly string[];
}

export interface KafkaBroker {
  readonly brokers: string[];
  /** The `host:port` of each further listener. */
  readonly listeners: Record<string, string>;
  /** Kills the broker, and starts it again with the same data and ports. */
  restart(): Promise<void>;
  /** Kills the broker and deletes its data. */
  stop(): Promise<void>;
}

/** The broker's jars, which include the Java clients. */
export function kafkaJars(version = KAFKA_VERSION): Promise<string> {
  return jars('kafka', [
    `org.apache.kafka:kafka_2.13:${version}`,
    'org.slf4j:slf4j-api:2.0.17',
    'org.slf4j:slf4j-simple:2.0.17',
  ]);
}

/** The broker that integration tests share. Give topics and groups names of your own. */
export function sharedBroker(): { brokers: string[] } {
  const address = process.env.HEADRACE_TEST_BROKER;
  if (!address) throw new Error('No shared broker: run this in the integration project.');
  return { brokers: address.split(',') };
}

/** Starts a one-node Apache Kafka cluster on loopback. It dies with this process at the latest. */
export async function startKafka(options: KafkaOptions = {}): Promise<KafkaBroker> {
  const protocols = { PLAINTEXT: 'PLAINTEXT', CONTROLLER: 'PLAINTEXT', ...options.listeners };
  const addresses = await freeAddresses(Object.keys(protocols));
  const properties = {
    'controller.quorum.voters': `1@${addresses.CONTROLLER}`,
    listeners: pairs(addresses, '://', ','),
    'listener.security.protocol.map': pairs(protocols, ':', ','),
    ...options.properties,
  };
  const node = await prepareNode({ ...options, properties });
  await node.start();
  return {
    brokers: [addresses.PLAINTEXT!],
    listeners: addresses,
    restart: () => node.kill().then(node.start),
    stop: node.remove,
  };
}

/** One Kafka process and its data, which outlast a kill. */
export async function prepareNode(options: Omit<KafkaOptions, 'listeners'>) {
  const sources = ['Broker', 'FiniteRetention'].map((name) =>
    fileURLToPath(new URL(`java/${name}.java`, import.meta.url)),
  );
  const classpath = await compileJava(sources, await kafkaJars(options.version));
  const dir = await mkdtemp(join(tmpdir(), 'headrace-kafka-'));
  const file = join(dir, 'server.properties');
  const properties = { ...SMALL_BROKER, 'log.dirs': join(dir, 'data'), ...options.properties };
  await writeFile(file, pairs(properties, '=', '\n'));
  const command = [
    `-Xmx${options.heapMb ?? 512}m`,
    ...(options.optimised ? [] : QUICK_JVM),
    `-Djava.io.tmpdir=${dir}`,
    '-Dorg.slf4j.simpleLogger.defaultLogLevel=error',
    '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
    ...['-cp', classpath, 'Broker', file],
    ...['format', '--ignore-formatted', '-t', 'aGVhZHJhY2UtdGVzdGluZw', '-c', file],
    ...(options.format ?? []),
  ];
  let child: ChildProcess | undefined;
  async function kill(): Promise<void> {
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }
  return {
    start(): Promise<void> {
      child = spawn('java', command, { stdio: ['pipe', 'ignore', 'pipe'] });
      return untilStarted(child);
    },
    kill,
    signal: (name: NodeJS.Signals) => void child?.kill(name),
    async remove(): Promise<void> {
      await kill();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

const SMALL_BROKER = {
  'process.roles': 'broker,controller',
  'node.id': 1,
  'controller.listener.names': 'CONTROLLER',
  'inter.broker.listener.name': 'PLAINTEXT',
  'auto.create.topics.enable': false,
  'offsets.topic.replication.factor': 1,
  'offsets.topic.num.partitions': 2,
  'transaction.state.log.replication.factor': 1,
  'transaction.state.log.min.isr': 1,
  'transaction.state.log.num.partitions': 2,
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 1000,
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 1000,
  'log.cleaner.dedupe.buffer.size': 8_000_000,
  'log.index.size.max.bytes': 1_000_000,
  // A killed broker cannot register again until its old session has expired.
  'broker.heartbeat.interval.ms': 500,
  'broker.session.timeout.ms': 4000,
};

function pairs(object: object, within: string, between: string): string {
  return Object.entries(object)
    .map((pair) => pair.join(within))
    .join(between);
}

export async function freeAddresses(names: string[]): Promise<Record<string, string>> {
  const servers = names.map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return Object.fromEntries(names.map((name, i) => [name, `127.0.0.1:${ports[i]}`]));
}

function untilStarted(broker: ChildProcess): Promise<void> {
  let output = '';
  return new Promise((resolve, reject) => {
    broker.stderr!.on('data', (chunk) => {
      output = output.slice(-8000) + chunk;
      if (output.includes('Kafka Server started')) resolve();
    });
    broker.on('error', reject);
    broker.on('close', () => reject(new Error(`Kafka did not start:\n${output}`)));
  });
}
