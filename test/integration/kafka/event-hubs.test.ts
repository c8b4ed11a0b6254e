import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { memoryContainers } from '../../../shared/adapters/embedded/containers.js';
import { MemoryDocuments } from '../../../shared/adapters/embedded/memory-documents.js';
import { Engine } from '../../../shared/engine/engine.js';
import { defaultCredential } from '../../../shared/hosts/services/identity.js';
import { openLog } from '../../../shared/hosts/services/log.js';
import { startWorker, WORKER_TUNING } from '../../../shared/hosts/worker/worker.js';
import { topicSpecs } from '../../../shared/plan/find.js';
import { readStore } from '../../../shared/query/store-reader.js';
import { readSettings } from '../../../shared/settings/settings.js';
import { countingApp, sendEvents } from '../../support/counting-app.js';
import { startEventHubsProxy } from '../../support/event-hubs-kafka/proxy.js';
import { sharedBroker } from '../../support/kafka.js';
import { openLog as openBroker } from '../../support/kafka-admin.js';
import { appendOf, describeLog, readAll, textsOf } from '../../support/log-conformance.js';

const startProxy = () => startEventHubsProxy(sharedBroker().brokers[0]);
const logOf = ({ env }) => openLog(readSettings(env).log, defaultCredential());
const sumOf = (numbers: number[]) => numbers.reduce((sum, number) => sum + number, 0);

const shared = await startProxy();
afterAll(() => shared.stop());
describeLog("Event Hubs' Kafka endpoint", () => logOf(shared), {
  groupOffsets: true,
  keepsTimestamps: false,
});

async function namespace() {
  const proxy = await startProxy();
  const log = await logOf(proxy);
  onTestFinished(() => log.close().finally(proxy.stop));
  return { proxy, log };
}

/** A worker behind the proxy. The test itself reads and writes the broker, and uses no allowance. */
async function counting(partitions: number) {
  const { proxy, log } = await namespace();
  const broker = openBroker();
  const name = `hubs-${randomUUID().slice(0, 8)}`;
  const { plan } = countingApp(name);
  await log.createTopics(topicSpecs(plan, partitions));
  const storage = { documents: new MemoryDocuments(), connections: memoryContainers() };
  const engine = new Engine({ plan, log, ...storage, tuning: WORKER_TUNING });
  const errors: string[] = [];
  return {
    proxy,
    errors,
    start() {
      const worker = startWorker({ engine, onError: (error) => errors.push(String(error)) });
      onTestFinished(() => worker.stop());
    },
    send: (each: number) => sendEvents(broker, name, each),
    counted: () =>
      engine.use(async (d) => sumOf((await readStore(d, 'counts')).map(({ value }) => value))),
    copied: async () => sumOf((await broker.bounds(`${name}-out`)).map(({ end }) => end)),
  };
}

describe('a last stable offset one below the high watermark', () => {
  it("holds back no partition's last record, and leaves an idle worker quiet", async () => {
    const { proxy, errors, start, send, counted, copied } = await counting(2);
    start();
    for (const total of [2, 4]) {
      await send(1);
      await expect.poll(() => Promise.all([counted(), copied()])).toEqual([total, total]);
    }
    const [before, since] = [proxy.seen.fetches, Date.now()];
    await sleep(2_000);
    expect((proxy.seen.fetches - before) / ((Date.now() - since) / 1_000)).toBeLessThan(15);
    expect(errors).toEqual([]);
  });
});

describe('a service restart, after which earlier producers are refused for good', () => {
  it('costs one refusal, however many producers were pooled', async () => {
    const { proxy, log } = await namespace();
    const topic = `t-${randomUUID()}`;
    await log.createTopics([{ name: topic, partitions: 1, compacted: false }]);
    const write = (value: string) => log.append([appendOf(topic, 0, [value])]);
    const writeMany = (value: string) =>
      Promise.all(Array.from({ length: 40 }, () => write(value)));
    await writeMany('before');
    expect(proxy.seen.producers).toBe(40);

    proxy.restart();
    await write('first');
    await writeMany('after');
    expect(proxy.seen.lostProducerWrites).toBe(1);
    const expected = [...Array(40).fill('before'), 'first', ...Array(40).fill('after')];
    expect(textsOf(await readAll(log, topic))).toEqual(expected);
  });
});

describe('one throughput unit, which takes 1,000 events a second', () => {
  it('gets each record of a backlog once, from as many tasks as a hub can have', async () => {
    const [partitions, each] = [32, 600];
    const { errors, start, send, counted, copied } = await counting(partitions);
    await send(each);
    start();
    const slowly = { timeout: 120_000, interval: 500 };
    await expect.poll(copied, slowly).toBeGreaterThanOrEqual(partitions * each);
    await expect.poll(counted, slowly).toBe(partitions * each);
    expect(errors).toEqual([]);
    expect(await copied()).toBe(partitions * each);
  });
});
