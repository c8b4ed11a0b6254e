import type { Append } from '../../../engine/log.js';
import { RecordRefused } from '../../../engine/record-refused.js';
import { codeOf } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import { request } from '../protocol/requests.js';
import { Producer, type Queue, queuesOf } from './producer.js';

const MAX_IDLE_PRODUCERS = 64;
/**
 * The broker has lost a producer or its sequence, as when a topic is made anew or Event Hubs has
 * restarted. It stored nothing, and will have lost the idle producers too.
 */
const FORGOTTEN = new Set([
  'OUT_OF_ORDER_SEQUENCE_NUMBER',
  'UNKNOWN_PRODUCER_ID',
  'INVALID_PRODUCER_ID_MAPPING',
  'INVALID_PRODUCER_EPOCH',
]);

/** Writes outside transactions. Each call borrows an idempotent producer, and returns it only clean. */
export class Appender {
  private readonly idle: Producer[] = [];

  constructor(private readonly cluster: Cluster) {}

  async append(appends: readonly Append[], signal?: AbortSignal): Promise<void> {
    const queues = queuesOf(appends);
    if (queues.length === 0) return;
    let producer = this.idle.pop();
    const attempt = async (): Promise<void> => {
      producer ??= await this.newProducer();
      await producer.send(queues, signal).catch((error: unknown) => {
        if (FORGOTTEN.has(codeOf(error) ?? '')) {
          producer = undefined;
          this.idle.length = 0;
        }
        if (error instanceof RecordRefused) error.unsent = queues;
        throw error;
      });
    };
    await this.cluster.retry(writing(queues), attempt, signal);
    if (producer && this.idle.length < MAX_IDLE_PRODUCERS) this.idle.push(producer);
  }

  private async newProducer(): Promise<Producer> {
    const fields = { transactionalId: null, transactionTimeout: 60_000 };
    const identity = await this.cluster.askAny(request('InitProducerId', fields));
    return new Producer(this.cluster, identity, null);
  }
}

export function writing(queues: readonly Pick<Queue, 'topic'>[]): string {
  return `write to ${[...new Set(queues.map(({ topic }) => `"${topic}"`))].join(', ')}`;
}
