import { app, pipeline, topic } from 'headrace';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { memoryContainers } from '../../shared/adapters/embedded/containers.js';
import { MemoryDocuments } from '../../shared/adapters/embedded/memory-documents.js';
import { MemoryLog } from '../../shared/adapters/embedded/memory-log.js';
import { Engine } from '../../shared/engine/engine.js';
import { MAX_PULLS } from '../../shared/engine/input/consume.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import { topicSpecs } from '../../shared/plan/find.js';

const PARTITIONS = 12;

const { plan } = app('a', [
  pipeline('p', (p) => {
    p.stream(topic('events', z.number(), { partitions: 1 }))
      .enrich(p.table(topic('rows', z.number())), { with: (a, b) => a + b })
      .to(topic('sums', z.number()));
  }),
]);

describe.each([
  ['the timer', ['rows'], (engine) => engine.tick()],
  [
    'an enrichment',
    ['rows', 'events'],
    (engine) => engine.pull(plan.stages.find(({ topic }) => topic === 'events').name, 0),
  ],
])('%s', (_, topics, run) => {
  it('holds only a few batches at once, however many partitions are behind', async () => {
    const log = new MemoryLog();
    await log.createTopics(topicSpecs(plan, PARTITIONS));
    for (const topic of topics)
      for (const partition of (await log.bounds(topic)).keys()) {
        const writer = new BatchWriter();
        writer.add(`k${partition}`, '1', 0);
        await log.append([{ topic, partition, batches: writer.finish() }]);
      }
    const held = new Set();
    const counts = new Map();
    const read = log.read.bind(log);
    log.read = (topic, partition, from, limit) => {
      if (topic === 'rows' && limit.records > 2 && !counts.has(partition))
        counts.set(partition, held.add(partition).size);
      return read(topic, partition, from, limit);
    };
    const source = plan.stages.find(({ topic }) => topic === 'rows').name;
    const engine = new Engine({
      plan,
      log,
      documents: new MemoryDocuments(),
      connections: memoryContainers(),
      tuning: { stalledAfter: 0, tableWait: 0 },
      observe: ({ stage, partition }) => stage === source && held.delete(partition),
    });
    await run(engine);
    expect(counts.size).toBe(PARTITIONS);
    expect(Math.max(...counts.values())).toBe(MAX_PULLS);
  });
});
