import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { Config } from '../../../../shared/connect/config.js';
import { convertersOf } from '../../../../shared/connect/converters.js';
import {
  DECIMAL,
  decimalOf,
  fieldsOf,
  inferred,
  millisOf,
} from '../../../../shared/connect/data.js';
import { RecordReader } from '../../../../shared/connect/record-reader.js';
import { chainOf } from '../../../../shared/connect/transforms/chain.js';
import { Refusal } from '../../../../shared/errors.js';
import { debeziumJars } from '../../../support/debezium.js';
import { runJava } from '../../../support/maven.js';
import { CASES } from './cases.js';

const numRuns = Number(process.env.HEADRACE_TRANSFORM_RUNS ?? 600);
const samples = Object.entries(CASES).map(
  ([name, cases]) => [name, fc.sample(fc.noBias(cases), { seed: 15, numRuns })] as const,
);
const expected = new Map();

beforeAll(async () => {
  const all = samples.flatMap(([, cases]) => cases);
  const source = fileURLToPath(new URL('Transforms.java', import.meta.url));
  const input = all.map((each) => JSON.stringify(each)).join('\n');
  const lines = (await runJava(source, await debeziumJars(), [], input)).split('\n');
  for (const [at, each] of all.entries()) expected.set(each, JSON.parse(lines[at]));
});

test.each(samples)("%s agrees with Kafka Connect's own class", (_, cases) => {
  for (const each of cases)
    expect(transformed(each), JSON.stringify(each)).toEqual(expected.get(each));
  const succeeded = cases.filter((each) => typeof expected.get(each) === 'object');
  expect(succeeded.length).toBeGreaterThan(cases.length / 5);
});

function transformed({ config: properties, record: { topic, partition, offset, ...given } }) {
  const config = new Config(properties);
  const converters = convertersOf(config);
  const [key, value] = [given.key, given.value].map((text) => text && Buffer.from(text));
  const record = {
    offset,
    timestamp: given.timestamp,
    key,
    value,
    headers: given.headers.map((name) => [name, null]),
  };
  const reader = new RecordReader(converters, chainOf(config));
  try {
    const result = reader.read(
      { topic, partition, offset, record },
      value && converters.value.decode(value),
    );
    return result
      ? { topic: result.topic, key: describe(result.key()), value: describe(result.value) }
      : 'dropped';
  } catch (error) {
    if (error instanceof Refusal) return 'failed';
    throw error;
  }
}

/** The same form as `describe` in Transforms.java gives. */
function describe(data) {
  const { schema, value } = data;
  const member = (of, each) => describe(of ? { schema: of, value: each } : inferred(each));
  const described = (fields) => Object.fromEntries(fields);
  if (value === null) return 'null';
  if (schema.type === 'struct')
    return described(fieldsOf(data).map(([name, field]) => [name, describe(field)]));
  if (schema.type === 'map')
    return described(
      Object.entries(value).map(([key, each]) => [key, member(schema.values, each)]),
    );
  if (schema.type === 'array') return value.map((item) => member(schema.items, item));
  if (schema.name === DECIMAL)
    return [DECIMAL, decimalOf(data).replace(/(\.\d*[1-9])0+$|\.0+$/, '$1')];
  if (/^org\.apache/.test(schema.name))
    return [schema.name, String(typeof value === 'bigint' ? value : millisOf(data))];
  const float = { float: 'float32', double: 'float64' }[schema.type];
  if (!float) return [schema.type + (schema.name ?? ''), String(value)];
  const number = (float === 'float32' ? Math.fround(value) : Number(value)) + 0;
  return [float, String(new BigInt64Array(Float64Array.of(number).buffer)[0])];
}
