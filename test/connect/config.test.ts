import { inspect } from 'node:util';
import { expect, it } from 'vitest';
import { masked } from '../../shared/connect/secrets.js';
import { workerFileOf } from '../../shared/connect/worker-file.js';
import { readSettings } from '../../shared/settings/settings.js';
import { cosmosConfig, dorisConfig } from '../support/connectors.js';
import { compile } from './rig.js';

const doris = (more) =>
  dorisConfig({ connection: { port: 1, user: 'u', password: 'hunter2' } }, more);
const cosmos = (more) => cosmosConfig({ endpoint: 'http://127.0.0.1:1', key: 'hunter2' }, more);
const reference = (text) => `\${${text}}`;

it.each([
  [doris, 'topics.regex', 'r.*'],
  [doris, 'load.model', 'tvf'],
  [doris, 'sink.properties.format', 'parquet'],
  [doris, 'debezium.schema.evolution', 'advanced'],
  [doris, 'database.time_zone', 'Asia/Nowhere'],
  [doris, 'buffer.flush.time', 'soon'],
  [doris, 'value.converter', 'com.example.XmlConverter'],
  [doris, 'consumer.override.auto.offset.reset', 'latest'],
  [doris, 'errors.deadletterqueue.topic.name', 'rows'],
  [doris, 'connector.class', 'io.confluent.connect.jdbc.JdbcSinkConnector'],
  [doris, 'doris.password', reference('file:/secrets:password')],
  [doris, 'doris.password', reference('env:MISSING')],
  [cosmos, 'azure.cosmos.sink.write.strategy', 'ItemPatch'],
  [cosmos, 'azure.cosmos.auth.type', 'ServicePrincipal'],
  [cosmos, 'azure.cosmos.sink.id.strategy.jsonPath', '$..id'],
  [cosmos, 'azure.cosmos.sink.containers.topicMap', 'other#rows'],
])('refuses by name (%#)', (config, key, value) => {
  expect(() => compile(config({ [key]: value }))).toThrow(`"${key}"`);
});

it('tells a source connector to stay in Kafka Connect', () => {
  const source = {
    name: 'mysql',
    'connector.class': 'io.debezium.connector.mysql.MySqlConnector',
    transforms: 'x',
  };
  expect(() => compile(source)).toThrow(/MySqlConnector, a source connector/);
});

it('reads variables, and shows the reference instead of the secret', () => {
  const { plan } = compile(doris({ 'doris.password': reference('env:PW') }), { PW: 'hunter2' });
  expect(plan.sinks[0].target.connection.password).toBe('hunter2');
  expect(inspect(plan.connector)).not.toContain('hunter2');
});

it('masks secrets wherever they are, and nothing else', () => {
  const open = {
    'key.converter': 'x',
    'doris.urls': 'a:8030,b:8030',
    'doris.user': 'u@h',
    'transforms.maskPassword.fields': 'password',
  };
  const secret = {
    'connect.cosmos.master.key': 'k',
    'transforms.addToken.static.value': 't',
    'value.converter.basic.auth.user.info': 'u:p',
    'value.converter.schema.registry.url': 'https://u:p@registry.invalid',
    'sink.properties.Authorization': 'Basic x',
  };
  expect(masked(open)).toEqual(open);
  expect(new Set(Object.values(masked(secret)))).toEqual(new Set(['[hidden]']));
});

it('gives names that differ only in case or punctuation different state', () => {
  const names = ['a-b', 'A-b', 'a b', 'a.b', '同步', '导入'].map(
    (name) => compile(doris({ name })).name,
  );
  expect(new Set(names).size).toBe(6);
});

it("takes a worker's broker, with the consumer's keys first, and none of another's settings", () => {
  const file = {
    'bootstrap.servers': 'SASL_SSL://one:9093',
    'security.protocol': 'PLAINTEXT',
    'consumer.security.protocol': 'SASL_SSL',
    'sasl.mechanism': 'SCRAM-SHA-512',
    'sasl.jaas.config': 'x.ScramLoginModule required username="me" password="a \\"b\\" c=d;";',
    listeners: 'HTTP://localhost:9000',
  };
  const worker = workerFileOf(file, { HEADRACE_KAFKA_CA: 'for another broker' });
  expect(worker).toMatchObject({ host: 'localhost', port: 9000, providesEnv: false });
  expect(readSettings(worker.env).log.connection).toEqual({
    brokers: ['one:9093'],
    tls: {},
    sasl: { mechanism: 'scram-sha-512', username: 'me', password: 'a "b" c=d;' },
  });
  expect(workerFileOf({}, {})).toMatchObject({ host: undefined, port: 8083 });
});
