import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isOutage } from '../errors.js';
import { persist } from '../hosts/waiting.js';
import { note } from './output.js';

/** Under the 30 s that container platforms allow. Whatever is cut short is done by the next worker. */
export const MAX_DRAIN_MS = 25_000;

export const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

/** Runs `work`, whose signal aborts at SIGTERM or Ctrl-C. An outage at its start is waited out. */
export async function runUntilSignal(
  app: string,
  failed: (error: unknown) => void,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  // Once only, so that a second signal ends the process at once.
  for (const name of SIGNALS) process.once(name, () => stopping.abort());
  const overdue = once(signal, 'abort').then(() => sleep(MAX_DRAIN_MS));
  // Only the start can fail: once it is under way, a worker retries everything itself.
  const waitOutOutage = (error: unknown): void => {
    if (!isOutage(error)) throw error;
    failed(error);
  };
  await Promise.race([
    persist(() => work(signal), waitOutOutage, signal),
    overdue.then(() => announce(app, 'drain_cut_short')),
  ]);
}

export function announce(app: string, event: string, fields: object = {}): void {
  const time = new Date().toISOString();
  note(JSON.stringify({ time, level: 'info', event: `headrace.${event}`, app, ...fields }));
}
