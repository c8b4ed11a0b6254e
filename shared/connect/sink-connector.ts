import type { ChangesReading, SinkTarget } from '../plan/sink-target.js';

/** Where one topic's records go, and what they write there. */
export interface TopicSink extends ChangesReading {
  readonly target: SinkTarget;
}

/** What one kind of connector makes of its configuration. */
export interface SinkConnector {
  /** True if Debezium's envelopes are written as they are. */
  readonly keepsEnvelopes?: boolean | undefined;
  sinkFor(topic: string): TopicSink;
}
