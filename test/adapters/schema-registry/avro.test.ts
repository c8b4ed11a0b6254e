import { inspect } from 'node:util';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { avro } from '../../../shared/adapters/schema-registry/index.js';
import { Refusal } from '../../../shared/errors.js';
import { startSchemaRegistry } from '../../support/schema-registry.js';

const login = { username: 'reader', password: 's3cr3t' };
const order = (...fields) => ({
  type: 'record',
  name: 'Order',
  fields: [{ name: 'id', type: 'long' }, ...fields],
});
const framed = (id, hex) => Buffer.from(`00${id.toString(16).padStart(8, '0')}${hex}`, 'hex');

// What a real registry can show is in test/integration/formats.
let registry: Awaited<ReturnType<typeof startSchemaRegistry>>;
beforeEach(async () => {
  registry = await startSchemaRegistry(login);
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await registry.stop();
});
const open = (options = {}) => avro({ url: registry.url, ...login, ...options });

test('each record is read by its own schema, which is fetched once', async () => {
  const first = framed(registry.register('orders-value', order()), '02');
  const second = framed(
    registry.register('orders-value', order({ name: 'n', type: 'int' })),
    '0406',
  );
  const format = open();
  for (const _ of [1, 2]) await format.prepareToDecode([first, null, second, first]);
  expect([first, second].map(format.decode)).toEqual([{ id: 1 }, { id: 2, n: 3 }]);
  expect(registry.requests).toHaveLength(2);
  const keys = [first, Buffer.from('k1'), Buffer.from('{"id":2}')];
  expect(keys.map(format.decodeKey)).toEqual([{ id: 1 }, 'k1', { id: 2 }]);
});

test.each([500, 429, 404, 401])('HTTP %i is an outage, and the retry succeeds', async (status) => {
  const bytes = framed(registry.register('orders-value', order()), '02');
  const format = open();
  registry.failWith(status);
  await expect(format.prepareToDecode([bytes])).rejects.toMatchObject({ kind: 'outage' });
  registry.failWith();
  await format.prepareToDecode([bytes]);
  expect(format.decode(bytes)).toEqual({ id: 1 });
});

test('a registry that is down is passed over, and no error shows the password', async () => {
  const bytes = framed(registry.register('orders-value', order()), '02');
  const other = await startSchemaRegistry();
  other.failWith(503);
  const [down, up] = [other, registry].map(({ url }) => url.replace('//', '//reader:s3cr3t@'));
  await avro({ url: `${down},${up}` }).prepareToDecode([bytes]);
  const error = await avro({ url: down })
    .prepareToDecode([bytes])
    .catch((thrown) => thrown);
  await other.stop();
  expect(error.kind).toBe('outage');
  expect(inspect(error)).not.toContain('s3cr3t');
});

test('the environment is read at first use', async () => {
  const format = avro({ schema: 'string' });
  vi.stubEnv('SCHEMA_REGISTRY_URL', undefined);
  await expect(format.prepareToEncode('words')).rejects.toThrow('SCHEMA_REGISTRY_URL');
  vi.stubEnv('SCHEMA_REGISTRY_URL', registry.url);
  vi.stubEnv('SCHEMA_REGISTRY_USERNAME', login.username);
  vi.stubEnv('SCHEMA_REGISTRY_PASSWORD', login.password);
  await format.prepareToEncode('words');
  expect(format.encode('a', 'words')).toEqual(framed(1, '0261'));
});

test('bytes that only start like an id are refused, and hold up no batch', async () => {
  const format = open();
  const bytes = framed(0xffffffff, '02');
  await format.prepareToDecode([bytes]);
  expect(() => format.decode(bytes)).toThrow(Refusal);
});
