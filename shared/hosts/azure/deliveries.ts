import { recordsOfEventHubsTrigger } from '../../adapters/event-hubs/trigger.js';
import type { Engine } from '../../engine/engine.js';
import type { LogRecord } from '../../formats/records.js';
import { settleAll } from '../../promises.js';

/** What one invocation was given of one partition. */
export interface Delivery {
  readonly partition: number;
  /** One past the highest offset. */
  readonly end: number;
  /** Undefined if the trigger may have changed one, so that they must be read from the log. */
  readonly records: readonly LogRecord[] | undefined;
}

export function eventHubsDeliveries(bodies: unknown, metadata: unknown): Delivery[] {
  const { partition, records, isExact } = recordsOfEventHubsTrigger(bodies, metadata);
  const last = records.at(-1);
  return last ? [{ partition, end: last.offset + 1, records: isExact ? records : undefined }] : [];
}

/** Runs the partitions at once. All have settled before a failure sends the batch round again. */
export async function handleDeliveries(
  engine: Engine,
  stage: string,
  deliveries: readonly Delivery[],
): Promise<void> {
  const runs = deliveries.map(async ({ partition, end, records }) => {
    await (records
      ? engine.handle(stage, partition, records)
      : engine.handleUntil(stage, partition, end));
    await engine.stay(stage, partition);
  });
  await settleAll(runs);
}
