import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Log } from '../../shared/engine/log.js';
import { propertiesText } from './connectors.js';
import { sharedBroker } from './kafka.js';
import { jars, QUICK_JVM } from './maven.js';
import { startServer } from './server.js';

export function debeziumJars(): Promise<string> {
  return jars('debezium', [
    'org.apache.kafka:connect-runtime:4.3.0',
    'org.apache.kafka:connect-json:4.3.0',
    'io.debezium:debezium-connector-mysql:3.6.1.Final',
    'io.debezium:debezium-connector-postgres:3.6.1.Final',
    'io.debezium:debezium-connector-mongodb:3.6.1.Final',
    'org.slf4j:slf4j-api:2.0.17',
    'org.slf4j:slf4j-simple:2.0.17',
  ]);
}

/** Real Kafka Connect, standalone, with one Debezium connector to the database for each config. */
export async function startDebezium(
  database: { connector(index: number): object },
  configs: readonly object[],
) {
  const classpath = await debeziumJars();
  const converter = 'org.apache.kafka.connect.json.JsonConverter';
  const worker = {
    'bootstrap.servers': sharedBroker().brokers.join(),
    'key.converter': converter,
    'value.converter': converter,
    'value.converter.replace.null.with.default': false,
    'offset.storage.file.filename': 'offsets',
    listeners: 'http://127.0.0.1:0',
    'plugin.discovery': 'service_load',
  };
  const connectors = configs.map((config, index) => ({
    name: `source-${index}`,
    'poll.interval.ms': 50,
    ...database.connector(index),
    ...config,
  }));
  const server = await startServer(async (dir) => {
    const files = [worker, ...connectors].map(async (config, index) => {
      await writeFile(join(dir, `${index}.properties`), propertiesText(config));
      return `${index}.properties`;
    });
    return [
      ...[
        'java',
        ...QUICK_JVM,
        '-Xmx500m',
        '-Duser.timezone=GMT',
        '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
      ],
      ...['-cp', classpath, 'org.apache.kafka.connect.cli.ConnectStandalone'],
      ...(await Promise.all(files)),
    ];
  });
  return {
    /** Waits until each topic has this many records. If they do not come, shows Debezium's log. */
    async hasWritten(log: Log, topics: readonly string[], count: number) {
      const countOf = async (topic) =>
        (await log.bounds(topic)).reduce((sum, { end }) => sum + end, 0);
      const isThere = async () =>
        (await Promise.all(topics.map(countOf))).every((each) => each >= count) || server.output;
      await expect.poll(isThere, { timeout: 180_000, interval: 300 }).toBe(true);
    },
  };
}
