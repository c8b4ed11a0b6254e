import type { JsonLines } from '../formats/json-lines.js';
import type { LookupTarget, SinkTarget, SinkWrite } from '../plan/sink-target.js';

/** Names one outbox of one task. A later delivery to the same row has a higher (epoch, commit). */
export interface Delivery {
  /** App, stage and partition, in letters, digits, `-`, `_` and `.`. */
  readonly task: string;
  readonly epoch: number;
  readonly commit: number;
  /** When the outbox was committed, by the wall clock. No attempt is older. */
  readonly committedAt: number;
  /** False only if no attempt to deliver this outbox can have been made before. */
  readonly repeated: boolean;
  /**
   * Call before every request, and send it under the signal: it aborts at the task's deadline.
   * Rejects once another process has taken the task; let that rejection through.
   */
  guard(): Promise<AbortSignal>;
}

/** A row that the sink will never accept. */
export interface Rejection {
  /** Its place among the writes. */
  readonly index: number;
  readonly reason: 'invalid' | 'oversized';
  readonly message: string;
}

/** The connected half of a sink. */
export interface Sink {
  /**
   * Applies the writes, so that repeating a delivery changes nothing and returns the same
   * rejections. They have distinct identities, unless the target `keepsEveryWrite`: then order
   * counts. An outage rejects, and is retried. A `HeadraceError` of kind `stopped` stops the task.
   * No request is in flight when it settles.
   */
  write(writes: readonly SinkWrite[], delivery: Delivery): Promise<Rejection[]>;
  /**
   * Opens a first delivery that has no deletes, with its bodies joined. False if it wrote nothing, since
   * some need a closer look: then `write` follows. That may be given a write with an empty body,
   * which only holds the place of a record that its topic no longer has.
   */
  tryLines?(lines: JsonLines, delivery: Delivery): Promise<boolean>;
}

/** Connects targets to real or embedded services. */
export interface Connections {
  sink(target: SinkTarget): Promise<Sink>;
  /** The documents with these ids, in order, without system fields; undefined where absent. */
  lookup(target: LookupTarget, keys: readonly unknown[]): Promise<unknown[]>;
  /** What this process has loaded into the sinks that count it, by the sink's name in the plan. */
  counters?(): Readonly<Record<string, object>>;
}
