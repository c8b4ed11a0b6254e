// From 4.3 on, Kafka's coordinator skips the end marker of a partition that has no leader, and calls
// the transaction complete (KAFKA-20734). The records then hang until their producer's next marker,
// which may commit what was aborted, or abort what was committed. So a writer begins nothing while
// a transaction of its own hangs, and ends it as the coordinator decided.

import { isDeepStrictEqual } from 'node:util';
import type { Marker } from '../../../engine/log.js';
import { HeadraceError } from '../../../errors.js';
import { codeOf, outage } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import { brokerError } from '../protocol/kafkajs.js';
import {
  endMarkerRequest,
  type LastTransaction,
  lastTransactionRequest,
  type OpenTransaction,
  openTransactionsRequest,
  stableOffsetRequest,
} from '../protocol/transaction-requests.js';
import type { TopicPartition } from '../types.js';

/** DescribeShareGroupOffsets. A broker does not tell its release, but 4.1 brought this request. */
const SIGN_OF_THE_FAULT = 90;
const CONCURRENT_TRANSACTIONS = 51;
const OFFSETS_TOPIC = '__consumer_offsets';

interface Unfinished {
  readonly records: readonly OpenTransaction[];
  readonly hasOffset: boolean;
}

/** Ends what hangs of the writer's last transaction. A new producer would erase how it was decided. */
export async function endHanging(cluster: Cluster, marker: Marker): Promise<void> {
  if (!(await canHang(cluster))) return;
  const coordinator = await cluster.coordinator('transaction', marker.writer);
  const describe = lastTransactionRequest(marker.writer);
  const last = await coordinator.send(describe);
  if (!last || last.state === 'Ongoing') return;
  if (last.state.startsWith('Prepare')) throw brokerError(CONCURRENT_TRANSACTIONS);
  const unfinished = await findUnfinished(cluster, marker, last.producerId);
  if (!unfinished) return;
  // If the coordinator has moved on, they may belong to a transaction that is under way.
  const isHanging = isDeepStrictEqual(await coordinator.send(describe), last);
  if (!isHanging) throw brokerError(CONCURRENT_TRANSACTIONS);
  await end(cluster, last, unfinished).catch((error: unknown) => {
    throw codeOf(error)?.endsWith('AUTHORIZATION_FAILED') ? mayNotEnd(marker) : error;
  });
}

/** For a producer between transactions. By default it looks at all that the writer can write. */
export async function requireNoneHanging(
  cluster: Cluster,
  marker: Marker,
  producerId: string,
  partitions?: readonly TopicPartition[],
): Promise<void> {
  if ((await canHang(cluster)) && (await findUnfinished(cluster, marker, producerId, partitions)))
    throw outage(`A transaction of "${marker.writer}" is still open.`);
}

async function canHang(cluster: Cluster): Promise<boolean> {
  return SIGN_OF_THE_FAULT in (await cluster.versions());
}

/** It needs no permission that writing does not, and passes over what it may not see. */
async function findUnfinished(
  cluster: Cluster,
  { writer, topic, outputs = [] }: Marker,
  producerId: string,
  partitions?: readonly TopicPartition[],
): Promise<Unfinished | undefined> {
  const group = await cluster.coordinator('group', writer);
  const scope = partitions ?? (await partitionsOf(cluster, [topic, ...outputs]));
  const [records, hasOffset] = await Promise.all([
    openIn(cluster, scope, producerId, 'if allowed'),
    group.send(stableOffsetRequest(writer, topic)).then(
      () => false,
      (error: unknown) => codeOf(error) === 'UNSTABLE_OFFSET_COMMIT' || Promise.reject(error),
    ),
  ]);
  return records.length > 0 || hasOffset ? { records, hasOffset } : undefined;
}

async function end(
  cluster: Cluster,
  { state, producerId, producerEpoch }: LastTransaction,
  { records, hasOffset }: Unfinished,
): Promise<void> {
  const offsetPartitions = hasOffset ? await partitionsOf(cluster, [OFFSETS_TOPIC]) : [];
  const offsets = await openIn(cluster, offsetPartitions, producerId, 'or fail');
  // A rival that has done this first goes on in a later epoch.
  for (const open of [...records, ...offsets].filter((each) => each.producerEpoch <= producerEpoch))
    await (await cluster.leader(open)).send(endMarkerRequest(open, state === 'CompleteCommit'));
}

async function openIn(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  producerId: string,
  access: 'if allowed' | 'or fail',
): Promise<OpenTransaction[]> {
  const replies = (await cluster.byLeader(partitions)).map(([leader, led]) =>
    leader.send(openTransactionsRequest(led, access)),
  );
  return (await Promise.all(replies)).flat().filter((open) => open.producerId === producerId);
}

async function partitionsOf(cluster: Cluster, topics: string[]): Promise<TopicPartition[]> {
  const found = await cluster.lookUp([...new Set(topics)]);
  return [...found].flatMap(([topic, leaders]) =>
    leaders.map((_, partition) => ({ topic, partition })),
  );
}

function mayNotEnd({ writer }: Marker): HeadraceError {
  return new HeadraceError(
    'usage',
    'KAFKA_HANGING',
    `Kafka left a transaction of "${writer}" hanging (KAFKA-20734), and this user may not end it. Give it Alter on the cluster and Read on "${OFFSETS_TOPIC}", until it has. Nothing was lost.`,
  );
}
