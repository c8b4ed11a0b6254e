// Kafka keeps a marker as an offset of the writer's group, and deletes a topic's offsets with the
// topic. So there is a copy on a second topic. That one may be a user's, where an offset would show
// as lag, so the copy has none and is all in the offset's metadata.

import { type Marker, markerNumber } from '../../../engine/log.js';
import type { Pool } from '../network/pool.js';
import type { ByTopic, GroupOffset } from '../protocol/apis.js';
import { firstOffsetsRequest } from '../protocol/transaction-requests.js';

export const NO_MARKER = -1;

export interface KeptMarker {
  readonly number: number;
  /** Who wrote it, if the copy says. */
  readonly producerId: string | undefined;
}

export function offsetsOf(marker: Marker, producerId: string): ByTopic<GroupOffset> {
  const number = markerNumber.of(marker);
  const metadata = `${number} ${producerId}`;
  return topicsOf(marker).map((topic) => ({
    topic,
    partitions: [{ partition: 0, offset: topic === marker.topic ? number : NO_MARKER, metadata }],
  }));
}

/** A `stable` read is refused while a transaction on the marker is open. */
export async function readMarker(
  group: Pool,
  marker: Marker,
  kind: 'stable' | 'last committed',
): Promise<KeptMarker> {
  const { responses } = await group.send(
    firstOffsetsRequest(marker.writer, topicsOf(marker), kind === 'stable'),
  );
  const copies = responses.flatMap(({ partitions }) =>
    partitions.map(({ offset, metadata }): KeptMarker => {
      const [number, producerId] = (metadata || offset).split(' ');
      return { number: Number(number), producerId };
    }),
  );
  return copies.reduce((newest, copy) => (copy.number > newest.number ? copy : newest));
}

function topicsOf({ topic, spareTopic = topic }: Marker): string[] {
  return [...new Set([topic, spareTopic])];
}
