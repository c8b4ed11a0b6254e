import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { memoryContainers } from '../../../shared/adapters/embedded/containers.js';
import { MemoryDocuments } from '../../../shared/adapters/embedded/memory-documents.js';
import { MemoryLog } from '../../../shared/adapters/embedded/memory-log.js';
import { pause, resume } from '../../../shared/engine/control/pause.js';
import { rebuild } from '../../../shared/engine/control/rebuild.js';
import { Engine } from '../../../shared/engine/engine.js';
import { HeadraceError } from '../../../shared/errors.js';
import { EMBEDDED_TUNING } from '../../../shared/hosts/embedded/tuning.js';
import { startWorker } from '../../../shared/hosts/worker/worker.js';
import { app, pipeline, topic } from '../../../shared/index.js';
import { topicSpecs } from '../../../shared/plan/find.js';
import { statusOf } from '../../../shared/query/status.js';
import { readStore } from '../../../shared/query/store-reader.js';
import { crashAfter, World } from '../../engine/world.js';
import { countingApp, sendEvents } from '../../support/counting-app.js';

const soon = (read) => expect.poll(read, { timeout: 30_000, interval: 20 });

async function setUp({ partitions = 2, batch = undefined } = {}) {
  const { plan } = countingApp('a');
  const log = new MemoryLog();
  const documents = new MemoryDocuments();
  await log.createTopics(topicSpecs(plan, partitions));
  const commits = [];
  const errors = [];
  const engineWith = (observe) =>
    new Engine({
      ...{ plan, log, documents, observe },
      connections: memoryContainers(),
      tuning: { ...EMBEDDED_TUNING, ...(batch && { batch }) },
    });
  const operator = engineWith();
  return {
    ...{ log, documents, commits, errors, operator },
    send: (each) => sendEvents(log, 'a', each),
    async total() {
      const rows = await operator.use((deployment) => readStore(deployment, 'counts'));
      return rows.reduce((sum, { value }) => sum + value, 0);
    },
    start(options = {}) {
      const engine = engineWith((event) => event.type === 'committed' && commits.push(event));
      const onError = (error) => errors.push(error.code);
      const worker = startWorker({ engine, onError, batchInterval: 10, ...options });
      onTestFinished(() => worker.stop());
      return worker;
    },
  };
}

function copying() {
  const [input, output] = ['input', 'output'].map((name) => topic(name, z.number()));
  return World.of(app('copying', [pipeline('copy', (p) => p.stream(input).to(output))]));
}

describe('a worker on a log with no groups', () => {
  it('repeats no output after it was stopped for so long that its markers expired', async () => {
    const world = await copying();
    await world.write('input', [{ value: 1 }]);
    const worker = startWorker({ engine: world.engine });
    await soon(() => world.values('output')).toEqual([1]);
    await worker.stop();
    await world.recreate(world.app.plan.deadLetterTopic);
    await world.drain(world.start());
    expect(await world.values('output')).toEqual([1]);
  });

  it('delivers what a dead process committed, though it finds no input left', async () => {
    const world = await copying();
    await world.write('input', [{ value: 1 }]);
    let wake: () => void;
    const worker = startWorker({
      engine: world.engine,
      batchInterval: 2 ** 30,
      tickInterval: 2 ** 30,
      async joinGroup({ onAssigned }) {
        wake = () => onAssigned([{ topic: 'input', partition: 0 }]);
        return { async leave() {} };
      },
    });
    onTestFinished(() => worker.stop());
    await soon(() => world.values('output')).toEqual([1]);
    await world.write('input', [{ value: 2 }]);
    // It delivers the last outbox again, commits, and dies.
    await expect(world.drain(world.start(crashAfter(2)))).rejects.toThrow('down');
    // Now the worker knows the new head, and its swap cannot fail and tell it so.
    await world.engine.use(statusOf);
    expect(await world.values('output')).toEqual([1]);
    wake();
    await soon(() => world.values('output')).toEqual([1, 2]);
  });

  it('takes the backlog and what comes after, and nothing once it is stopped', async () => {
    const t = await setUp();
    await t.send(5_000);
    const worker = t.start();
    await soon(t.total).toBe(10_000);
    await t.send(1);
    await soon(t.total).toBe(10_002);
    await worker.stop();
    await t.send(1);
    await sleep(100);
    expect(await t.total()).toBe(10_002);
    expect(t.errors).toEqual([]);
  });

  it('does not wait for the batch interval while there is a backlog', async () => {
    const t = await setUp({ batch: { records: 160, bytes: 1 << 20 } });
    await t.send(10 + 5 * 160);
    t.start({ batchInterval: 3_600_000 });
    const sizes = () =>
      t.commits.filter((c) => c.stage.includes('a-in') && c.partition === 0).map((c) => c.records);
    await soon(sizes).toEqual([10, 160, 160, 160, 160, 160]);
  });

  it('reads no more at once than its budget, however many partitions have a backlog', async () => {
    const t = await setUp({ partitions: 24, batch: { records: 100, bytes: 10_000 } });
    await t.send(300);
    let read = 0;
    let mostInFlight = 0;
    const readFromLog = t.log.read.bind(t.log);
    t.log.read = async (topic, ...rest) => {
      const result = await readFromLog(topic, ...rest);
      if (topic === 'a-in') read += result.records.length;
      const done = t.commits.filter((c) => c.stage.includes('a-in'));
      mostInFlight = Math.max(mostInFlight, read - done.reduce((sum, c) => sum + c.records, 0));
      return result;
    };
    t.start({ bytesInFlight: 70_000 });
    await soon(t.total).toBe(24 * 300);
    expect(mostInFlight).toBeLessThan(400);
  });

  it('outlasts an outage, and reports it once for all tasks', async () => {
    const t = await setUp();
    t.start();
    await t.send(1);
    await soon(t.total).toBe(2);
    const outage = new HeadraceError('outage', 'DOWN', 'The store is down.');
    const replace = vi.spyOn(t.documents, 'replace').mockRejectedValue(outage);
    await t.send(1);
    await soon(() => replace.mock.calls.length).toBeGreaterThan(5);
    replace.mockRestore();
    await soon(t.total).toBe(4);
    expect(t.errors).toEqual(['DOWN']);
  });

  it('halts for a pause, and goes on when another process resumes', async () => {
    const t = await setUp();
    t.start({ tickInterval: 3_600_000 });
    await t.operator.use(pause);
    await t.send(3);
    await sleep(300);
    expect(await t.total()).toBe(0);
    await t.operator.use(resume);
    await soon(t.total).toBe(6);
  });

  it('moves to the new state after a rebuild', async () => {
    const t = await setUp();
    t.start({ tickInterval: 50 });
    await t.send(3);
    await soon(t.total).toBe(6);
    await rebuild(t.operator.environment);
    await t.send(1);
    await soon(t.total).toBe(8);
  });

  it('works on before its group has answered, and then keeps to its share', async () => {
    const t = await setUp();
    let assign = () => {};
    t.log.joinGroup = ({ onAssigned, topics }) => {
      assign = () => onAssigned(topics.map((topic) => ({ topic, partition: 1 })));
      return new Promise(() => {});
    };
    const worker = t.start();
    await t.send(10);
    await soon(t.total).toBe(20);
    assign();
    t.commits.length = 0;
    await t.send(10);
    await soon(() => new Set(t.commits.map(({ stage }) => stage)).size).toBe(2);
    await sleep(100);
    expect(new Set(t.commits.map(({ partition }) => partition))).toEqual(new Set([1]));
    expect(worker.hasTimer).toBe(false);
  });
});
