import { randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { app, cosmosContainer, count, pipeline, topic } from 'headrace';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { examine } from '../../../shared/cli/doctor/examine.js';
import { Engine } from '../../../shared/engine/engine.js';
import { BatchWriter } from '../../../shared/formats/batch-writer.js';
import { connectServices } from '../../../shared/hosts/services/connect.js';
import { hostJson } from '../../../shared/provision/host-json.js';
import { readProject } from '../../../shared/provision/project.js';
import { readSettings } from '../../../shared/settings/settings.js';
import { startCosmos } from '../../support/cosmos.js';
import { sharedBroker } from '../../support/kafka.js';

const credential = { getToken: () => Promise.reject(new Error('No test signs in.')) };

async function clinic() {
  const name = `doctor-${randomUUID().slice(0, 8)}`;
  const [cosmos, folder] = await Promise.all([
    startCosmos(),
    mkdtemp(join(tmpdir(), 'headrace-doctor-')),
  ]);
  onTestFinished(() => Promise.all([cosmos.stop(), rm(folder, { recursive: true })]));
  const writeHost = (host) => writeFile(join(folder, 'host.json'), JSON.stringify(host));
  await writeHost(hostJson({ batchSeconds: 5 }));
  const env = {
    HEADRACE_KAFKA_BROKERS: sharedBroker().brokers.join(','),
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
  };
  const planOf = ({ store = 'counts', partitionKey = '/id', partitions = 2 } = {}) => {
    const counting = pipeline('counting', (p) => {
      p.stream(topic(`${name}-in`, z.string()))
        .groupBy('by-word', (word) => word)
        .aggregate(store, { seen: count() })
        .into(cosmosContainer({ database: 'db', container: 'counts', partitionKey }));
    });
    return app(name, [counting], { partitions }).plan;
  };
  const messages = async (level, { fix = false, settings = {}, ...changes } = {}) => {
    const findings = await examine(planOf(changes), readProject(folder), {
      env: { ...env, ...settings },
      fix,
      credential,
    });
    return findings.filter((finding) => finding.level === level).map(({ message }) => message);
  };
  const runOnce = async () => {
    const plan = planOf();
    const services = await connectServices(plan, readSettings(env), { credential });
    const writer = new BatchWriter();
    writer.add(null, Buffer.from('"word"'), Date.now());
    await services.log.append([{ topic: `${name}-in`, partition: 0, batches: writer.finish() }]);
    await new Engine({ plan, ...services }).pull(plan.stages[0].name, 0);
    await services.close();
  };
  return { cosmos, messages, runOnce, writeHost, topics: planOf().topics.length };
}

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

describe('doctor', () => {
  it('names what is missing, creates it only with --fix, and then finds nothing wrong', async () => {
    const { messages, topics } = await clinic();
    const missing = matching(...Array(topics + 2).fill(/does not exist.*--fix/));
    expect(await messages('fault')).toEqual(missing);
    expect(await messages('fault')).toEqual(missing);
    expect(await messages('fixed', { fix: true })).toHaveLength(topics + 2);
    expect([...(await messages('fault')), ...(await messages('warning'))]).toEqual([]);
    expect(await messages('ok')).toContain('The app has not run here yet.');
  });

  it('finds code that does not fit the topics, containers or state', async () => {
    const { messages, runOnce } = await clinic();
    await messages('fixed', { fix: true });
    await runOnce();
    expect(await messages('ok')).toContain('The code fits the stored state.');
    expect(await messages('fault', { store: 'renamed' })).toContainEqual(
      expect.stringMatching(/"counts" is gone.*rebuild/),
    );
    expect(await messages('fault', { partitionKey: '/seen' })).toEqual(
      matching(/by \/id, and the app needs \/seen/),
    );
    expect(await messages('fault', { partitions: 3 })).toContainEqual(
      expect.stringMatching(/2 partitions, and the code asks for 3/),
    );
    const elsewhere = { fix: true, settings: { HEADRACE_COSMOS_CONTAINER: 'other' } };
    expect(await messages('fault', elsewhere)).toEqual(
      matching(/belong to another deployment.*headrace\/state.*headrace\/other/),
    );
  });

  it('finds several write regions, a wrong key, and an identity that may not create containers', async () => {
    const { cosmos, messages } = await clinic();
    cosmos.faults.set({ multipleWriteRegions: true });
    expect(await messages('fault', { fix: true })).toEqual(matching(/multi-region writes/));
    cosmos.faults.set({ multipleWriteRegions: false, forbidManagement: true });
    expect(await messages('fault', { fix: true })).toEqual(
      matching(/state.*Bicep/, /counts.*Bicep/),
    );
    const key = Buffer.from('wrong').toString('base64');
    const faults = await messages('fault', { settings: { HEADRACE_COSMOS_KEY: key } });
    expect(faults).toEqual(matching(/key/i));
    expect(faults.join()).not.toContain(key);
  });

  it('finds faulty settings and a host.json that could lose events', async () => {
    const { messages, writeHost } = await clinic();
    const settings = { HEADRACE_PARTITIONS: 'many' };
    await writeHost(hostJson({ batchSeconds: 1 }));
    expect(await messages('warning', { settings })).toEqual(matching(/batchSeconds/));
    const host = hostJson();
    host.extensions.kafka.commitOnFailure = true;
    await writeHost(host);
    expect(await messages('fault', { settings })).toEqual(
      matching(/HEADRACE_PARTITIONS must be a whole number/, /commitOnFailure.*to false/),
    );
  });
});
