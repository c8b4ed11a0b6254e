import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { memoryContainers } from '../../../shared/adapters/embedded/containers.js';
import { MemoryDocuments } from '../../../shared/adapters/embedded/memory-documents.js';
import { app, pipeline, topic } from '../../../shared/index.js';
import { MAX_RECORD_BYTES } from '../../../shared/limits.js';
import { World } from '../../engine/world.js';
import { administer, openLog, usersTopic } from '../../support/kafka-admin.js';

/** An app that copies text to a topic with these settings, and that may not read any topic's. */
async function copying(transactions: boolean, configs, letterConfigs?) {
  const name = `refused-${randomUUID().slice(0, 8)}`;
  const log = openLog({ transactions });
  const [input, output] = [`${name}-in`, await usersTopic(log, configs)];
  const copy = app(name, [
    pipeline('copy', (p) => p.stream(topic(input, z.string())).to(topic(output, z.string()))),
  ]);
  if (letterConfigs) {
    const configEntries = Object.entries(letterConfigs).map(([name, value]) => ({ name, value }));
    const topics = [{ topic: copy.plan.deadLetterTopic, numPartitions: 1, configEntries }];
    await administer('CreateTopics', { topics });
    await expect.poll(() => log.bounds(copy.plan.deadLetterTopic)).toHaveLength(1);
  }
  const describeTopic = log.describe.bind(log);
  log.describe = async (each) => {
    const facts = await describeTopic(each);
    return facts && { ...facts, maxRecordBytes: MAX_RECORD_BYTES };
  };
  const folder = { log, documents: new MemoryDocuments(), containers: memoryContainers() };
  const world = await World.of(copy, { folder });
  world.now = Date.now();
  return { world, input, output };
}

describe.each([true, false])('with transactions %s', (transactions) => {
  it('makes dead letters of the keyless records for a compacted topic', async () => {
    const { world, input, output } = await copying(transactions, { 'cleanup.policy': 'compact' });
    const records = Array.from({ length: 3_000 }, (_, n) => ({
      ...(n % 100 !== 7 && { key: `k${n}` }),
      value: String(n).padEnd(40),
    }));
    await world.send(input, records);
    const keyed = records.filter(({ key }) => key);
    expect(await world.values(output)).toEqual(keyed.map(({ value }) => value));
    const letters = await world.letters();
    expect(letters).toHaveLength(30);
    expect(letters[0].reason).toBe('invalid');
    expect(letters[0].message).toContain('give every record a key');
  });

  it('keeps an oversized record whole, though its letter is refused too', async () => {
    const small = { 'max.message.bytes': '20000' };
    const { world, input, output } = await copying(transactions, small, small);
    const large = 'x'.repeat(50_000);
    await world.send(
      input,
      ['a', large, 'b'].map((value) => ({ value })),
    );
    expect(await world.values(output)).toEqual(['a', 'b']);
    const letters = await world.letters();
    expect(letters.map(({ reason, value }) => [reason, JSON.parse(value)])).toEqual([
      ['oversized', large],
    ]);
  });
});
