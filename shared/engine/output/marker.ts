import { DAY } from '../../time/duration.js';
import type { Marker } from '../log.js';
import type { Head } from '../task/head.js';
import { stop } from '../task/signals.js';
import type { TaskState, Ticket } from '../task/state.js';
import { writerName } from './outbox-builder.js';
import { withLetterTopics } from './routes.js';

/** How long a broker is trusted to keep a marker that has not moved. Kafka's default is a week. */
export const MARKER_LIFE = DAY;

const UNCERTAIN = 'OUTPUT_UNCERTAIN';

export function markerOf(head: Head, commit: number): Marker {
  const { plan } = head.environment;
  const outputs = withLetterTopics(plan, head.stage.publishes);
  return { writer: writerName(head), topic: plan.deadLetterTopic, outputs, commit };
}

/** Stops the task if the ticket is so old that a missing marker may be a forgotten one. */
export async function requireMarker(head: Head, { commit, at }: Ticket): Promise<void> {
  const { log, runtime } = head.environment;
  if (runtime.now() < at + MARKER_LIFE) return;
  const { writer, topic } = markerOf(head, commit);
  const offsets = await log.groupOffsets(writer, topic);
  if (offsets.length === 0 || offsets[0] !== undefined) return;
  throw stop(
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
