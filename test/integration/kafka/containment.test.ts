import { randomUUID } from 'node:crypto';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { memoryContainers } from '../../../shared/adapters/embedded/containers.js';
import { MemoryDocuments } from '../../../shared/adapters/embedded/memory-documents.js';
import { Engine } from '../../../shared/engine/engine.js';
import { startWorker } from '../../../shared/hosts/worker/worker.js';
import { app, count, pipeline, topic } from '../../../shared/index.js';
import { topicSpecs } from '../../../shared/plan/find.js';
import { statusOf } from '../../../shared/query/status.js';
import { readStore } from '../../../shared/query/store-reader.js';
import { sendEvents } from '../../support/counting-app.js';
import { administer, openLog } from '../../support/kafka-admin.js';

const soon = (read) => expect.poll(read, { timeout: 120_000, interval: 250 });

/** An app that counts each of its inputs. Each worker has its own connections, and its own code. */
function deployment() {
  const name = `c${randomUUID().slice(0, 8)}`;
  const log = openLog();
  const shared = { documents: new MemoryDocuments(), connections: memoryContainers() };
  const counting = (input: string) =>
    pipeline(input, (p) => {
      p.stream(topic(`${name}-${input}-in`, z.any()))
        .groupBy(`by-${input}`, () => 'all')
        .aggregate(input, count());
    });
  async function start(inputs: string[]) {
    const { plan } = app(name, inputs.map(counting));
    await log.createTopics(topicSpecs(plan, 4));
    const engine = new Engine({ plan, log: openLog(), ...shared });
    await engine.use(async () => {});
    const seen = { share: 0, codes: new Set<string>() };
    const worker = startWorker({
      engine,
      tickInterval: 500,
      onAssigned: ({ length }) => Object.assign(seen, { share: length }),
      onError: ({ code }) => seen.codes.add(code),
    });
    onTestFinished(() => worker.stop());
    const total = async (store: string) =>
      (await engine.read((each) => readStore(each, store)))[0]?.value;
    return { engine, seen, total };
  }
  return { name, start, send: (input: string) => sendEvents(log, `${name}-${input}`, 100) };
}

it('counts every record in a rolling deploy, while the old worker is still up', async () => {
  const { start, send } = deployment();
  const old = await start(['a']);
  await soon(() => old.seen.share).toBe(8);
  const current = await start(['a', 'b']);
  await soon(() => old.seen.codes).toContain('PLAN_CHANGED');
  await soon(() => current.seen.share).toBe(16);
  await send('a');
  await soon(() => current.total('a')).toBe(400);
});

it('goes on with its other topics when one is deleted, and says which is', async () => {
  const { name, start, send } = deployment();
  const { engine, seen, total } = await start(['a', 'b']);
  await send('a');
  await soon(() => total('a')).toBe(400);
  await administer('DeleteTopics', { topics: [`${name}-a-in`] });
  await soon(() => seen.codes).toContain('NO_TOPIC');
  await send('b');
  await soon(() => total('b')).toBe(400);
  const failing = async () =>
    (await engine.use(statusOf)).stages.flatMap(({ name, tasks }) =>
      tasks.flatMap(({ state, problem }) =>
        state === 'running' ? [] : `${name} ${state} ${problem.code}`,
      ),
    );
  await soon(failing).toEqual(Array(4).fill(`a-from-${name}-a-in failing NO_TOPIC`));
});
