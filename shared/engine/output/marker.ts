import { DAY } from '../../time/duration.js';
import { type Append, MARKER_LOST, type Marker, type OnRepair } from '../log.js';
import type { Head } from '../task/head.js';
import { isStop, stop } from '../task/signals.js';
import type { TaskState, Ticket } from '../task/state.js';
import { writerName } from './outbox-builder.js';
import { withLetterTopics } from './routes.js';

/** How long a broker is trusted to keep a marker that has not moved. Kafka's default is a week. */
export const MARKER_LIFE = DAY;

const UNCERTAIN = 'OUTPUT_UNCERTAIN';

export function markerOf(head: Head, commit: number): Marker {
  const { plan } = head.environment;
  return {
    writer: writerName(head),
    topic: plan.deadLetterTopic,
    spareTopic: head.stage.topic,
    outputs: withLetterTopics(plan, head.stage.publishes),
    commit,
  };
}

/**
 * Writes the records under the ticket's marker, or with none a void marker, and says whether the
 * commit's records are in the log. Stops the task if the log can no longer tell.
 */
export async function writeOnce(
  head: Head,
  ticket: Ticket,
  records: readonly Append[] | undefined,
): Promise<boolean> {
  const { environment, stage, partition } = head;
  const marker = { ...markerOf(head, ticket.commit), at: ticket.at, isVoid: !records };
  const onRepair: OnRepair = (repair) =>
    environment.observe({ type: 'repaired', stage: stage.name, partition, repair });
  if (await mayHaveExpired(head, marker, ticket)) throw uncertain(head, ticket);
  try {
    return await environment.log.appendOnce(marker, records ?? [], onRepair);
  } catch (error) {
    throw isStop(error) && error.code === MARKER_LOST ? uncertain(head, ticket) : error;
  }
}

/** Whether the marker is missing, and the ticket so old that it may have been forgotten. */
async function mayHaveExpired(head: Head, marker: Marker, { at }: Ticket): Promise<boolean> {
  const { log, runtime } = head.environment;
  if (runtime.now() < at + MARKER_LIFE) return false;
  const offsets = await log.groupOffsets(marker.writer, marker.topic);
  return offsets.length > 0 && offsets[0] === undefined;
}

function uncertain(head: Head, { at }: Ticket): Error {
  return stop(
    UNCERTAIN,
    `"${head.stage.name}" partition ${head.partition} was interrupted at ${new Date(at).toISOString()}, and Kafka no longer knows whether the output of its last batch was written. Look at the end of its output topics. If it is there, run "headrace resume --skip-lost"; to write it, run "headrace resume".`,
  );
}

/** Puts back the marker of a task that stopped for want of it, on an operator's word. */
export async function restoreMarker(
  head: Head,
  { halt, outbox, proposal }: Readonly<TaskState>,
  wasWritten: boolean,
): Promise<void> {
  if (halt?.kind !== 'stopped' || halt.code !== UNCERTAIN) return;
  const { commit } = (proposal ?? outbox)!;
  await head.environment.log.appendOnce(markerOf(head, wasWritten ? commit : commit - 1), []);
}
