import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { memoryContainers } from '../../../shared/adapters/embedded/containers.js';
import { MemoryDocuments } from '../../../shared/adapters/embedded/memory-documents.js';
import { app, pipeline, topic } from '../../../shared/index.js';
import { World } from '../../engine/world.js';
import { sharedBroker } from '../../support/kafka.js';
import { abortsIn, clientWithQuota, newTopic, openLog } from '../../support/kafka-admin.js';
import { kafkaProxy } from '../../support/kafka-proxy.js';
import { appendOf, readAll, textsOf } from '../../support/log-conformance.js';

const RATE = 200_000;
/** A broker lets ten seconds' worth through before it throttles. */
const KILOBYTES = 4_500;
const kilobytes = (length: number) => Array.from({ length }, (_, n) => `${n}`.padEnd(1_000, '.'));

describe('under a quota of 200 KB a second', () => {
  it('a backlog is written once, in smaller transactions, of which none is aborted', async () => {
    const name = `quota-${randomUUID().slice(0, 8)}`;
    const [input, output] = ['in', 'out'].map((end) =>
      topic(`${name}-${end}`, z.string(), { format: 'text' }),
    );
    const folder = {
      log: openLog(),
      documents: new MemoryDocuments(),
      containers: memoryContainers(),
    };
    const copy = pipeline('copy', (p) => p.stream(input).to(output));
    const world = await World.of(app(name, [copy]), { folder });
    const values = kilobytes(KILOBYTES);
    await world.log.append([appendOf(input.name, 0, values)]);

    const log = openLog({ clientId: await clientWithQuota('producer', RATE) });
    const unthrottled = log.transactionBytes;
    await world.drain(Object.assign(world, { log }).start());
    expect(log.transactionBytes).toBeLessThan(unthrottled);
    expect(await abortsIn(output.name)).toBe(0);
    expect(textsOf(await readAll(log, output.name))).toEqual(values);
  });

  it('a reader waits as it is told, and does not ask meanwhile', async () => {
    const writer = openLog();
    const [name, values] = [await newTopic(writer), kilobytes(3_000)];
    await writer.append([appendOf(name, 0, values)]);
    const proxy = await kafkaProxy(sharedBroker().brokers[0]);
    let throttles = 0;
    proxy.rewrite('Fetch', (body) => {
      if (body.readInt32BE() > 0) throttles++;
    });
    const clientId = await clientWithQuota('consumer', RATE);
    const log = openLog({ brokers: proxy.brokers, clientId });
    expect(textsOf(await readAll(log, name))).toEqual(values);
    expect(throttles).toBeGreaterThan(0);
    expect(proxy.count('Fetch')).toBeLessThan(30);
  });
});
