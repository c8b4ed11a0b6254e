import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { avro, debezium } from 'headrace';
import { expect, it, onTestFinished } from 'vitest';
import { hasMicromamba } from '../../support/conda.js';
import { startPostgres } from '../../support/databases.js';
import { startDebezium } from '../../support/debezium.js';
import { openLog } from '../../support/kafka-admin.js';
import { jars, runJava } from '../../support/maven.js';
import { startSchemaRegistry } from '../../support/schema-registry.js';
import { COLUMNS, CREATE_TYPES } from './postgres-types.js';

const ROWS = Math.max(...COLUMNS.map(({ values }) => values.length));
const DECLARED = Object.fromEntries(
  COLUMNS.map(({ name, type }) => [name, type.replace('mood', 'enum')]),
);

const isTime = (type) => /^time(stamp)?\b/.test(type);
const isDecimal = (type) => /^(numeric|money)/.test(type);
const each = (value, change) => (Array.isArray(value) ? value.map(change) : change(value));
const double = (text) => (Number.isFinite(Number(text)) ? Number(text) : String(Number(text)));

/** The handling modes, and what each makes of a value that the defaults would leave exact. */
const MODES = [
  { time: 'adaptive', decimal: 'precise' },
  { time: 'microseconds', decimal: 'precise' },
  {
    time: 'nanoseconds',
    decimal: 'precise',
    sent: (type, value) => (type === 'timestamp' && !/^(2024|-?inf)/.test(value) ? null : value),
  },
  {
    time: 'connect',
    decimal: 'string',
    config: {
      'binary.handling.mode': 'hex',
      'hstore.handling.mode': 'map',
      'interval.handling.mode': 'string',
    },
    sent(type, value) {
      if (isTime(type)) return each(value, (text) => text.replace(/(\.\d{3})\d+$/, '$1'));
      if (type === 'bytea') return Buffer.from(value, 'base64').toString('hex');
      if (type === 'interval') return value > 0 ? 'P0Y0M1DT0H0M1.5S' : 'P0Y0M0DT-1H0M0S';
      return type === 'hstore' ? JSON.parse(value) : value;
    },
  },
  {
    time: 'isostring',
    decimal: 'double',
    sent: (_, value) => (value === '24:00:00' ? '00:00:00' : value),
  },
];

/** A mode decides how many zeros end a fraction, and whether a decimal is a number. */
function comparable(row, { time, decimal }) {
  const plain = (type, value) => {
    if (value === null || time === 'adaptive') return value;
    if (isDecimal(type) && decimal === 'double') return each(value, double);
    if (!isDecimal(type) && !isTime(type)) return value;
    return each(value, (text) => text.replace(/\.0*$|(\.\d*[1-9])0+$/, '$1'));
  };
  return Object.fromEntries(COLUMNS.map(({ name, type }) => [name, plain(type, row[name])]));
}

function expectedRow(place, { sent = (_, value) => value }) {
  return Object.fromEntries(
    COLUMNS.map(({ name, type, values }) => [
      name,
      values[place] ? sent(type, values[place].value) : null,
    ]),
  );
}

async function asAvro(messages: string[], registry): Promise<Buffer[]> {
  const classpath = await jars('avro-converter', [
    'org.apache.kafka:connect-api:4.3.0',
    'org.apache.kafka:connect-json:4.3.0',
    'io.apicurio:apicurio-registry-utils-converter:2.6.13.Final',
  ]);
  const source = fileURLToPath(new URL('ToAvro.java', import.meta.url));
  const lines = (await runJava(source, classpath, [], messages.join('\n'))).trim().split('\n');
  return lines.map((line) => {
    const [schema, body] = line.split('\t');
    const frame = Buffer.alloc(5);
    frame.writeInt32BE(registry.register('things-value', schema), 1);
    return Buffer.concat([frame, Buffer.from(body, 'base64')]);
  });
}

it("reads PostgreSQL's types in each handling mode: by schema, by declared type, and in Avro", async ({
  skip,
}) => {
  skip(!hasMicromamba(), 'needs micromamba');
  const [postgres, registry] = await Promise.all([startPostgres(), startSchemaRegistry()]);
  onTestFinished(() => registry.stop());
  const insertAll = (first) => {
    const row = (place) => COLUMNS.map(({ values }) => values[place]?.sql ?? 'NULL');
    const rows = Array.from({ length: ROWS }, (_, place) => `(${first + place}, ${row(place)})`);
    return postgres.sql(`INSERT INTO things VALUES ${rows}`);
  };
  const columns = COLUMNS.map(({ name, type }) => `${name} ${type}`);
  await postgres.sql(`${CREATE_TYPES} CREATE TABLE things (id int PRIMARY KEY, ${columns})`);
  await insertAll(0);

  const log = openLog();
  const prefixes = MODES.map(() => `types-${randomUUID().slice(0, 8)}`);
  const topics = prefixes.map((prefix) => `${prefix}.public.things`);
  await log.createTopics(topics.map((name) => ({ name, partitions: 1, compacted: false })));
  const source = await startDebezium(
    postgres,
    MODES.map(({ time, decimal, config }, place) => ({
      'topic.prefix': prefixes[place],
      'time.precision.mode': time,
      'decimal.handling.mode': decimal,
      ...config,
    })),
  );
  // The snapshot and the log are read by different code.
  await source.hasWritten(log, topics, ROWS);
  await insertAll(ROWS);
  await source.hasWritten(log, topics, 2 * ROWS);

  const pages = topics.map((topic) => log.read(topic, 0, 0, { records: 100, bytes: 1e8 }));
  const messages = (await Promise.all(pages)).flatMap(({ records }) =>
    records.map(({ value }) => String(value)),
  );
  expect(messages).toHaveLength(MODES.length * 2 * ROWS);
  const inAvro = await asAvro(messages, registry);
  const fromAvro = debezium({ format: avro({ url: registry.url }) });
  await fromAvro.prepareToDecode(inAvro);

  for (const [place, message] of messages.entries()) {
    const mode = MODES[Math.floor(place / (2 * ROWS))];
    const expected = comparable(expectedRow(place % ROWS, mode), mode);
    const row = debezium().decode(Buffer.from(message));
    expect(comparable(row, mode), mode.time).toEqual(expected);
    expect(fromAvro.decode(inAvro[place]), `${mode.time} in Avro`).toEqual(row);

    const declared = debezium({
      columns: DECLARED,
      timePrecisionMode: mode.time,
      decimalHandlingMode: mode.decimal,
    });
    const payload = Buffer.from(message.slice(message.indexOf('"payload":') + 10, -1));
    expect(comparable(declared.decode(payload), mode), `${mode.time} declared`).toEqual(expected);
  }
});
