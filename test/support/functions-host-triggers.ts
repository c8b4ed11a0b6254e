import { setTimeout as sleep } from 'node:timers/promises';
import type { KafkaLog } from '../../shared/adapters/kafka/kafka-log.js';
import type { GroupMember } from '../../shared/adapters/kafka/types.js';
import { persist } from '../../shared/hosts/waiting.js';
import type { EventHubsServer } from './event-hubs-server.js';
import { eventHubsInvocation, kafkaInvocation } from './functions-host-payloads.js';

export interface Listening {
  readonly trigger: Record<string, string>;
  readonly batchSize: number;
  readonly signal: AbortSignal;
  /** Runs the function under its retry policy, and says whether it succeeded in the end. */
  run(request: object): Promise<boolean>;
  onError(error: Error): void;
}

/**
 * The Kafka trigger: one consumer of the group, one batch at a time with partitions mixed, and a
 * commit after the handler. A rebalance stops no batch, so two instances can run one partition.
 */
export async function listenToKafka(
  { trigger, batchSize, signal, run, onError }: Listening,
  log: KafkaLog,
  { commitOnFailure = true, maxRetries = 5 },
): Promise<void> {
  const { topic, consumerGroup: group } = trigger;
  let positions = new Map<number, number>();
  let member: GroupMember;
  // Like librdkafka, it outlasts any outage.
  const keepTrying = (attempt) => persist(attempt, onError, signal);
  const onAssigned = (share) =>
    keepTrying(async () => {
      const [committed, bounds] = await Promise.all([
        log.groupOffsets(group, topic),
        log.bounds(topic),
      ]);
      positions = new Map(
        share.map(({ partition }) => [partition, committed[partition] ?? bounds[partition].start]),
      );
    });
  await keepTrying(async () => {
    member = await log.joinGroup({ group, topics: [topic], onAssigned });
  });

  async function poll(owned: Map<number, number>) {
    const wanted = [...owned].map(([partition, offset]) => ({ topic, partition, offset }));
    if (wanted.length === 0) return sleep(100, []);
    const ready = await log.waitForRecords(wanted, 500, signal);
    const limit = { records: Math.ceil(batchSize / ready.length), bytes: 2 ** 23 };
    const pages = await Promise.all(
      ready.map(async ({ partition }) => {
        const from = owned.get(partition);
        const { records, next, start, end } = await log.read(topic, partition, from, limit);
        return { partition, records, next: from < start || from > end ? start : next };
      }),
    );
    for (const { partition, next } of pages) owned.set(partition, next);
    return pages.filter(({ records }) => records.length > 0);
  }

  while (!signal.aborted) {
    const pages = await poll(positions).catch(() => sleep(200, []));
    if (pages.length === 0) continue;
    const request = kafkaInvocation(trigger, interleave(pages));
    for (let retries = 0; !(await run(request)) && !signal.aborted; retries++)
      if (commitOnFailure || retries === maxRetries) break;
    if (signal.aborted) break;
    const offsets = pages
      .filter(({ partition }) => positions.has(partition))
      .map(({ partition, records }) => ({ topic, partition, offset: records.at(-1).offset + 1 }));
    // The trigger only logs a commit that fails.
    await member.commitOffsets(offsets).catch(() => {});
  }
}

function interleave(pages) {
  const events = [];
  for (let place = 0; pages.some(({ records }) => place < records.length); place++)
    for (const { partition, records } of pages)
      if (place < records.length) events.push({ ...records[place], partition });
  return events;
}

export interface Hubs {
  /** The stand-in that holds a hub, and how many partitions it has there. */
  locate(hub: string): { server: EventHubsServer; partitions: number };
  /** By `hub/group/partition`. Hosts that share the map overlap as owners of every partition. */
  readonly checkpoints: Map<string, number>;
}

/** The native trigger: partitions in parallel, and a checkpoint after the handler, failed or not. */
export async function listenToHub(
  { trigger, batchSize, signal, run }: Listening,
  { locate, checkpoints }: Hubs,
): Promise<void> {
  const { eventHubName: hub, consumerGroup } = trigger;
  const { server, partitions } = locate(hub);
  const listen = async (_: unknown, partition: number) => {
    const checkpoint = `${hub}/${consumerGroup}/${partition}`;
    for (let next = checkpoints.get(checkpoint) ?? 0; !signal.aborted; await sleep(20)) {
      const stored = server.events(hub, partition);
      if ((stored.at(-1)?.sequenceNumber ?? -1) < next) continue;
      const events = stored.filter((event) => event.sequenceNumber >= next).slice(0, batchSize);
      await run(eventHubsInvocation(trigger, partition, events));
      if (signal.aborted) break;
      next = events.at(-1).sequenceNumber + 1;
      checkpoints.set(checkpoint, next);
    }
  };
  await Promise.all(Array.from({ length: partitions }, listen));
}

export function isCheckpointed(
  { eventHubName: hub, consumerGroup },
  { locate, checkpoints }: Hubs,
) {
  const { server, partitions } = locate(hub);
  return Array.from({ length: partitions }).every(
    (_, partition) =>
      (checkpoints.get(`${hub}/${consumerGroup}/${partition}`) ?? 0) >
      (server.events(hub, partition).at(-1)?.sequenceNumber ?? -1),
  );
}

/** Returns once every Kafka trigger has committed all that its topic holds, twice over with no more written. */
export async function untilQuiet(log: KafkaLog, triggers: readonly Record<string, string>[]) {
  const endsIfRead = async ({ topic, consumerGroup }) => {
    const bounds = await log.bounds(topic);
    const committed = await log.groupOffsets(consumerGroup, topic);
    for (const [partition, { start, end }] of bounds.entries()) {
      const from = committed[partition] ?? start;
      if (from >= end) continue;
      const { records } = await log.read(topic, partition, from, { records: 1, bytes: 1 });
      if (records.length > 0) return undefined;
    }
    return bounds;
  };
  for (let before = '', now = 'unknown'; now !== before; ) {
    before = now;
    const ends = [];
    for (const trigger of triggers) {
      let bounds = await endsIfRead(trigger);
      while (!bounds) bounds = await sleep(50).then(() => endsIfRead(trigger));
      ends.push(bounds);
    }
    now = JSON.stringify(ends);
  }
}
