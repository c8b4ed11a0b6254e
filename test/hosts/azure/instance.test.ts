import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { app, dorisTable, pipeline, topic } from 'headrace';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { handleDeliveries } from '../../../shared/hosts/azure/deliveries.js';
import { Instance } from '../../../shared/hosts/azure/instance.js';
import { functionsFaults, hostFileFaults } from '../../../shared/hosts/azure/start-up.js';
import { hostJson, INVOCATION_LIMIT_MS } from '../../../shared/provision/host-json.js';
import { readSettings } from '../../../shared/settings/settings.js';

const table = dorisTable({ database: 'shop', table: 'orders' });
const { plan } = app('shop', [
  pipeline('load', (p) => p.stream(topic('path', z.any())).into(table)),
]);

describe('an invocation', () => {
  function invoke(work) {
    const instance = new Instance(plan);
    instance.engine = async () => ({ settle: async () => {} });
    const context = { error: vi.fn() };
    return { context, failure: instance.invoke(context, 'stage', work).catch((error) => error) };
  }

  it.each([undefined, 'card 4111', new Error('card 4111')])(
    'fails with an Error that quotes nothing when the work throws %s',
    async (thrown) => {
      const { context, failure } = invoke(() => Promise.reject(thrown));
      expect(await failure).toBeInstanceOf(Error);
      expect(context.error).toHaveBeenCalledOnce();
      expect((await failure).stack + context.error.mock.calls).not.toContain('4111');
    },
  );

  it('gives up on work that never ends', async () => {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const { failure } = invoke(() => new Promise(() => {}));
    await vi.advanceTimersByTimeAsync(INVOCATION_LIMIT_MS);
    expect((await failure).message).toContain('TIME_LIMIT');
  });

  it('runs partitions at once, and fails only when all have settled', async () => {
    const events = [];
    const engine = {
      async handle() {
        await new Promise(setImmediate);
      },
      async stay() {
        events.push('slow partition ends');
      },
      async handleUntil() {
        events.push('other fails');
        throw new Error('outage');
      },
    };
    const deliveries = [{ partition: 0, records: [] }, { partition: 1 }];
    await handleDeliveries(engine, 'stage', deliveries).catch(({ message }) =>
      events.push(message),
    );
    expect(events).toEqual(['other fails', 'slow partition ends', 'outage']);
  });
});

describe('the start-up check', () => {
  const doris = { HEADRACE_DORIS_URL: 'doris', HEADRACE_DORIS_USER: 'loader' };
  const kafka = { ...doris, HEADRACE_KAFKA_BROKERS: 'kafka:9092' };
  const hubs = { ...doris, HEADRACE_EVENT_HUBS_1__fullyQualifiedNamespace: 'a.example' };
  const rsa = '-----BEGIN RSA PRIVATE KEY-----';
  const faultsOf = (env) => functionsFaults(plan, readSettings(env), env);

  it.each([
    [{ ...kafka, PATH: '/bin' }, 'the setting PATH in place of "path"'],
    [{ ...kafka, HEADRACE_DORIS_URL: '' }, 'HEADRACE_DORIS_URL must be set'],
    [{ ...kafka, HEADRACE_KAFKA_CERT: rsa, HEADRACE_KAFKA_KEY: rsa }, 'openssl pkcs8'],
    [hubs, 'HEADRACE_EVENT_HUBS_1_CONNECTION_STRING must be set'],
  ])('finds what the trigger or a sink would trip on: %#', (env, fault) => {
    expect(faultsOf(env)).toEqual([expect.stringContaining(fault)]);
  });

  it('needs no secret for native triggers', () => {
    expect(faultsOf({ ...hubs, PATH: '/bin', HEADRACE_EVENT_HUBS_TRIGGER: 'native' })).toEqual([]);
  });

  it('reads host.json with comments and a byte order mark, and refuses to go without', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'headrace-host-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    expect(hostFileFaults(folder, {})).toEqual([expect.stringContaining('cannot be read')]);
    await writeFile(join(folder, 'host.json'), `\uFEFF// Ours\n${JSON.stringify(hostJson())}`);
    expect(hostFileFaults(folder, {})).toEqual([]);
  });
});
