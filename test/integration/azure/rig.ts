import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { scanLetters } from '../../../shared/engine/control/letter-log.js';
import { Engine } from '../../../shared/engine/engine.js';
import { changed } from '../../../shared/formats/records.js';
import { connectServices } from '../../../shared/hosts/services/connect.js';
import { topicNamed } from '../../../shared/plan/find.js';
import { stateClient } from '../../../shared/query/client.js';
import { decodeForReader, pagesOf } from '../../../shared/query/topic-reader.js';
import { readSettings } from '../../../shared/settings/settings.js';
import { TestProducer } from '../../../shared/testing/records.js';
import { startCosmos } from '../../support/cosmos.js';
import { buildApp, localSettings, startFunctionsHost } from '../../support/functions-host.js';
import { sharedBroker } from '../../support/kafka.js';
import { APPS } from './apps/index.js';

export const linesAsRecords = (lines) => lines.map((line) => ({ value: Buffer.from(line) }));

async function all(items) {
  const gathered = [];
  for await (const item of items) gathered.push(item);
  return gathered;
}

/** Builds an entry file once for a test file. The result gives the bundle. */
export function useBundle(entry = 'apps/entry.ts') {
  let bundle: string;
  beforeAll(async () => {
    bundle = await buildApp(fileURLToPath(new URL(entry, import.meta.url)));
  });
  afterAll(() => rm(dirname(bundle), { recursive: true }));
  return () => bundle;
}

/** One of the test apps under a new name, on the shared broker unless `settings` say otherwise. */
export async function deploy(bundle, kind, settings = {}) {
  const name = settings.TEST_NAME ?? `t${randomUUID().slice(0, 8)}`;
  const rig = await deployApp(bundle, APPS[kind](name), sharedBroker().brokers, {
    TEST_APP: kind,
    TEST_NAME: name,
    ...settings,
  });
  const own = (topic) => `${name}.${topic}`;
  return {
    ...rig,
    name,
    own,
    send: (topic, records) => rig.send(own(topic), records),
    read: (topic) => rig.read(own(topic)),
    sink: (container) => rig.cosmos.items(name, container),
    /** The function that reads a topic. */
    reader: (topic) => rig.app.plan.stages.find((stage) => stage.topic === own(topic)).name,
  };
}

/** An app's services, its hosts, and views of its results from outside the bundle. */
export async function deployApp(bundle, app, brokers, settings) {
  const { plan } = app;
  const cosmos = await startCosmos();
  const env = { ...localSettings(brokers, cosmos), HEADRACE_PARTITIONS: '1', ...settings };
  const services = await connectServices(plan, readSettings(env));
  const { log, documents, connections } = services;
  const state = stateClient(new Engine({ plan, log, documents, connections }));
  const hosts = [];
  onTestFinished(async () => {
    await Promise.all(hosts.map((host) => host.kill()));
    await services.close();
    await cosmos.stop();
  });
  const records = async (topic, partition = 0) =>
    (await all(pagesOf(log, topic, partition, 0)))
      .flat()
      .map((each) => ({ ...changed(each), partition }));

  return {
    app,
    cosmos,
    services,
    records,
    async start(options = {}) {
      const host = await startFunctionsHost({
        bundle,
        ...options,
        env: { ...env, ...options.env },
      });
      hosts.push(host);
      return host;
    },
    async send(topic, given) {
      const { length } = await log.bounds(topic);
      const producer = new TestProducer(topicNamed(plan, topic).declaration, length);
      await log.append(await producer.appendsOf(given, Date.now()));
    },
    async read(topic) {
      const bounds = await log.bounds(topic);
      const partitions = await Promise.all(bounds.map((_, partition) => records(topic, partition)));
      return partitions.flat().map((record) => decodeForReader(topicNamed(plan, topic), record));
    },
    rows: (store) => all(state.store(store).rows()),
    deadLetters: async () => (await all(scanLetters({ log, plan }))).map(({ letter }) => letter),
  };
}
