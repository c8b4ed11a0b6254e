import { app, count, pipeline, topic } from 'headrace';
import { z } from 'zod';
import type { Log } from '../../shared/engine/log.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';

const Event = z.object({ n: z.number(), padding: z.string() });

export const KEYS = 10;

/** Copies `NAME-in` to `NAME-out`, and counts its records by `n` modulo `KEYS` in `counts`. */
export function countingApp(name: string) {
  const counting = pipeline('counting', (p) => {
    const events = p.stream(topic(`${name}-in`, Event));
    events.to(topic(`${name}-out`, Event));
    events.groupBy('by-digit', ({ n }) => n % KEYS).aggregate('counts', count());
  });
  return app(name, [counting]);
}

/** Writes `each` events to every partition of the app's input. */
export async function sendEvents(log: Log, name: string, each: number, padding = '') {
  const topic = `${name}-in`;
  for (const partition of (await log.bounds(topic)).keys()) {
    const writer = new BatchWriter();
    for (let n = 0; n < each; n++) writer.add(null, JSON.stringify({ n, padding }), Date.now());
    await log.append([{ topic, partition, batches: writer.finish() }]);
  }
}

export default countingApp(process.env.APP_NAME ?? 'counting');
