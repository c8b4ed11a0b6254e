import { isDeepStrictEqual } from 'node:util';
import type { Bounds } from '../../engine/log.js';
import { mustRejoin } from './failures.js';
import { type Cluster, partitionsOf } from './network/cluster.js';
import type { CurrentMember, OffsetsReply } from './protocol/apis.js';
import { byTopic, request } from './protocol/requests.js';
import type { Position, TopicPartition } from './types.js';

const LATEST = -1;
const EARLIEST = -2;
const NOT_A_MEMBER = { memberId: '', groupGenerationId: -1 };

/**
 * A deposed leader would give an old end, so the leaders are checked. That is done while the offsets
 * are fetched, to take one round trip.
 */
export async function topicBounds(cluster: Cluster, topic: string): Promise<Bounds[]> {
  const known = await cluster.leaders(topic, 'last seen');
  const [bounds, current] = await Promise.all([
    boundsOf(cluster, partitionsOf(topic, known)),
    cluster.leaders(topic, 'now'),
  ]);
  return isDeepStrictEqual(current, known)
    ? bounds
    : boundsOf(cluster, partitionsOf(topic, current));
}

/** For partitions of one topic. */
export async function boundsOf(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
): Promise<Bounds[]> {
  const [starts, ends] = await Promise.all([
    listOffsets(cluster, partitions, EARLIEST),
    listOffsets(cluster, partitions, LATEST),
  ]);
  return starts.map((start, i) => ({ start, end: Math.max(start, ends[i]!) }));
}

export async function offsetAt(
  cluster: Cluster,
  at: TopicPartition,
  time: number,
): Promise<number> {
  await cluster.leaders(at.topic, 'now');
  // The end comes first, or a record that arrived between the two requests would be passed over.
  const [end] = await listOffsets(cluster, [at], LATEST);
  const timestamp = time > 0 ? Math.min(Math.ceil(time), Number.MAX_SAFE_INTEGER) : EARLIEST;
  const [offset] = await listOffsets(cluster, [at], timestamp);
  return offset! < 0 ? end! : offset!;
}

export async function committedOffsets(
  cluster: Cluster,
  groupId: string,
  partitions: readonly TopicPartition[],
): Promise<(number | undefined)[]> {
  const coordinator = await cluster.coordinator('group', groupId);
  const topics = byTopic(partitions, ({ partition }) => ({ partition }));
  const reply = await coordinator.send(request('OffsetFetch', { groupId, topics }));
  return inOrder(partitions, [reply]).map((offset) => (offset < 0 ? undefined : offset));
}

/** Does nothing if the group has moved on without this member, or has members and this is none. */
export async function commitOffsets(
  cluster: Cluster,
  groupId: string,
  positions: readonly Position[],
  member: Omit<CurrentMember, 'groupId'> = NOT_A_MEMBER,
): Promise<void> {
  const coordinator = await cluster.coordinator('group', groupId);
  const topics = byTopic(positions, ({ partition, offset }) => ({ partition, offset }));
  try {
    await coordinator.send(request('OffsetCommit', { groupId, ...member, topics }));
  } catch (error) {
    if (!mustRejoin(error)) throw error;
  }
}

async function listOffsets(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  timestamp: number,
): Promise<number[]> {
  const isolationLevel = await cluster.isolationLevel();
  const replies = (await cluster.byLeader(partitions)).map(([leader, led]) => {
    const topics = byTopic(led, ({ partition }) => ({ partition, timestamp }));
    return leader.send(request('ListOffsets', { isolationLevel, topics }));
  });
  return inOrder(partitions, await Promise.all(replies));
}

function inOrder(
  partitions: readonly TopicPartition[],
  replies: readonly OffsetsReply[],
): number[] {
  const answers = replies.flatMap(({ responses }) => responses.flatMap((r) => r.partitions));
  const offsets = new Map(answers.map(({ partition, offset }) => [partition, Number(offset)]));
  return partitions.map(({ partition }) => offsets.get(partition) ?? -1);
}
