import { randomUUID } from 'node:crypto';
import { type Admin, Kafka, logLevel } from 'kafkajs';
import { KafkaLog } from '../../shared/adapters/kafka/kafka-log.js';
import { type KafkaBroker, startKafka } from '../../test/support/kafka.js';
import type { Names, Workload } from '../apps/workloads.js';
import type { Shape } from '../inputs/events.js';
import { INPUTS, tableRows, tagOf } from '../inputs/inputs.js';
import { keyless, PARTITIONS, type Records, writeRecords } from './records.js';

export function startBroker(): Promise<KafkaBroker> {
  return startKafka({
    optimised: true,
    heapMb: 1_024,
    properties: {
      // Events carry old times, which must not expire during a run.
      'log.retention.ms': -1,
      'log.segment.delete.delay.ms': 0,
      // Kafka Streams' threads then join together, and no task moves once it has begun.
      'group.initial.rebalance.delay.ms': 300,
    },
  });
}

/** Does `work` on a broker of its own, or on the one that BENCH_BROKER names. */
export async function onStand(work: (stand: Stand) => Promise<void>): Promise<void> {
  const named = process.env.BENCH_BROKER;
  const own = named ? undefined : await startBroker();
  const stand = new Stand(own?.brokers ?? [named!]);
  try {
    await work(stand);
  } finally {
    await stand.close();
    await own?.stop();
  }
}

/** The broker that both sides run on, with the inputs that have been written to it. */
export class Stand {
  readonly log: KafkaLog;
  private readonly admin: Admin;

  constructor(readonly brokers: string[]) {
    this.log = new KafkaLog({ brokers });
    this.admin = new Kafka({ brokers, logLevel: logLevel.NOTHING }).admin();
  }

  /** A fresh app and output topic, over the input of this shape. With no shape, the input is empty. */
  async prepare(
    workload: Workload,
    shape?: Shape,
    app = `bench-${randomUUID().slice(0, 8)}`,
  ): Promise<Names> {
    const { kind, values } = INPUTS[workload];
    const input = shape ? `${kind}-${tagOf(shape)}` : `${app}-in`;
    const names = { app, input, table: `${input}-table`, output: `${app}-out` };
    await this.create(input, names.output, ...(workload === 'enrich' ? [names.table] : []));
    if (shape && (await this.size(input)) === 0) {
      if (workload === 'enrich') await this.write(names.table, tableRows(shape));
      await this.write(input, keyless(values(shape)));
    }
    if (shape && (await this.size(input)) !== shape.events)
      throw new Error(`"${input}" was left half written. Choose another seed.`);
    return names;
  }

  create(...topics: string[]): Promise<void> {
    return this.log.createTopics(
      topics.map((name) => ({ name, partitions: PARTITIONS, compacted: false })),
    );
  }

  write(topic: string, records: Records): Promise<void> {
    return writeRecords(this.log, topic, records);
  }

  /** Committed records and transaction markers. */
  async size(topic: string): Promise<number> {
    return (await this.log.bounds(topic)).reduce((sum, { end }) => sum + end, 0);
  }

  /** Deletes an app's output and its internal topics. */
  async clear({ app }: Names): Promise<void> {
    await this.admin.connect();
    const topics = (await this.admin.listTopics()).filter((topic) => topic.startsWith(app));
    await this.admin.deleteTopics({ topics, timeout: 30_000 });
  }

  async close(): Promise<void> {
    await Promise.all([this.log.close(), this.admin.disconnect()]);
  }
}
