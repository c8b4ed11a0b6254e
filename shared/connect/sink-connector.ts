import type { ChangesReading, SinkTarget } from '../plan/sink-target.js';

/** What one kind of connector makes of its configuration. */
export interface SinkConnector extends ChangesReading {
  /** True if Debezium's envelopes are written as they are. */
  readonly keepsEnvelopes?: boolean | undefined;
  targetOf(topic: string): SinkTarget;
}
