import type { ChangesReading, SinkTarget } from '../plan/sink-target.js';

/** What one kind of connector makes of its configuration. */
export interface SinkConnector extends ChangesReading {
  targetOf(topic: string): SinkTarget;
}
