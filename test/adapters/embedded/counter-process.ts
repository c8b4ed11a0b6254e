// Counts up to a goal in a data folder, as a task would: swap the head, then deliver its outbox.
// Prints each number once it is delivered, and the code of each error. Usage: DIR GOAL [PADDING]
import { setTimeout as sleep } from 'node:timers/promises';
import { openEmbedded } from '../../../shared/adapters/embedded/lmdb.js';
import { BatchWriter } from '../../../shared/formats/batch-writer.js';

const [dir, goal, padding = '3000'] = process.argv.slice(2);

async function untilItWorks<T>(work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (error.code !== 'DISK_FULL') throw error;
      console.log(error.code);
      await sleep(20);
    }
  }
}

const { log, documents, close } = await untilItWorks(() => openEmbedded(dir));

function deliver(commit: number): Promise<void> {
  const appends = [0, 1].map((partition) => {
    const writer = new BatchWriter();
    writer.add(String(commit), String(commit % 10).repeat(Number(padding)), 0);
    return { topic: 'counts', partition, batches: writer.finish() };
  });
  return log.appendOnce({ writer: 'counter', topic: 'counts', commit }, appends);
}

await untilItWorks(async () => {
  await log.createTopics([{ name: 'counts', partitions: 2, compacted: false }]);
  await documents.create('task', 'head', '1');
  for (;;) {
    const { body, etag } = await documents.read('task', 'head');
    await deliver(Number(body));
    console.log(body);
    if (Number(body) >= Number(goal)) return;
    await documents.replace('task', 'head', String(Number(body) + 1), etag);
  }
});
await close();
