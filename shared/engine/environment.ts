import type { Reason } from '../errors.js';
import type { Plan } from '../plan/plan.js';
import type { Runtime } from '../runtime.js';
import type { BlockCache } from '../state/cache.js';
import type { Documents } from '../state/documents.js';
import type { Layout } from '../state/layout.js';
import type { Log, OnRepair, ReadLimit } from './log.js';
import type { Connections } from './sink.js';

const MEGABYTE = 1024 * 1024;

/** Durations are in milliseconds of the wall clock. */
export interface Tuning {
  /** The most that one commit reads from a user's topic. */
  readonly batch: ReadLimit;
  /** The same for an internal topic, whose messages are packed and compressed. */
  readonly shuffleBytes: number;
  /** The most entries that a step releases or expires in one commit. */
  readonly budget: number;
  /** About the most bytes that one commit holds in memory. A source stops reading at half. */
  readonly batchMemory: number;
  /** Past this size, output is not stored first if reading its input again would do as well. */
  readonly storedOutputBytes: number;
  /** How long such a batch is left to its writer, before another process voids it. */
  readonly proposalWait: number;
  readonly blockCacheBytes: number;
  readonly tableCacheBytes: number;
  /** The least time between marks that have no data to ride on. */
  readonly markInterval: number;
  /** How long a source must have had no record before it follows other clocks. */
  readonly idleAfter: number;
  /** How long the timer leaves a delivered outbox, or unread input, to the task's own trigger. */
  readonly quietAfter: number;
  readonly stalledAfter: number;
  /** Input that has waited this long when a process first meets it may have ended another process. */
  readonly overdueAfter: number;
  /** How long an enrichment waits for a table's own function before it runs the table itself. */
  readonly tableWait: number;
  /** How far ahead a delivery that cannot be fenced claims its deadline. */
  readonly lease: number;
  readonly sweepInterval: number;
  readonly layout: Partial<Layout> | undefined;
}

export const DEFAULT_TUNING: Tuning = {
  batch: { records: 50_000, bytes: 16 * MEGABYTE },
  shuffleBytes: MEGABYTE,
  budget: 20_000,
  batchMemory: 64 * MEGABYTE,
  storedOutputBytes: 64 * 1024,
  proposalWait: 1_500,
  blockCacheBytes: 128 * MEGABYTE,
  tableCacheBytes: 64 * MEGABYTE,
  markInterval: 10_000,
  idleAfter: 30_000,
  quietAfter: 30_000,
  stalledAfter: 120_000,
  overdueAfter: 60_000,
  tableWait: 250,
  lease: 20_000,
  sweepInterval: 24 * 3_600_000,
  layout: undefined,
};

export interface TaskName {
  readonly stage: string;
  readonly partition: number;
}

/** What hosts log and count. It holds nothing of a record's contents. */
export type EngineEvent = TaskName &
  (
    | {
        readonly type: 'committed';
        readonly position: number;
        readonly records: number;
        readonly deadLetters: readonly { readonly reason: Reason; readonly offset: number }[];
      }
    | { readonly type: 'fenced' }
    | { readonly type: 'repaired'; readonly repair: Parameters<OnRepair>[0] }
    | { readonly type: 'stopped'; readonly code: string; readonly position: number }
  );

/** Everything that the engine touches outside itself. */
export interface Environment {
  readonly plan: Plan;
  readonly log: Log;
  readonly documents: Documents;
  readonly connections: Connections;
  readonly runtime: Runtime;
  readonly tuning: Tuning;
  readonly cache: BlockCache;
  observe(event: EngineEvent): void;
}
