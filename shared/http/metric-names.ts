import type { TaskStatus } from '../query/status.js';
import { END_OF_TIME } from '../time/event-time.js';

export interface TaskMetric {
  readonly type: 'gauge' | 'counter';
  readonly help: string;
  /** Undefined where the task has no such value. */
  of(task: TaskStatus, now: number): number | undefined;
}

/**
 * Read from the tasks' heads, so every instance reports the same values: take their maximum, not
 * their sum. Each is labelled with `app`, `stage` and `partition`.
 */
export const TASK_METRICS = {
  headrace_lag: {
    type: 'gauge',
    help: 'Offsets that the task has yet to read, and rows that it has yet to deliver.',
    of: ({ lag }) => lag,
  },
  headrace_lag_seconds: {
    type: 'gauge',
    help: 'The age of the oldest record that the task has yet to read.',
    of: ({ oldestUnread }, now) => Math.max(0, now - (oldestUnread ?? now)) / 1000,
  },
  headrace_watermark_seconds: {
    type: 'gauge',
    help: "The task's event time, since 1970.",
    of: ({ watermark = END_OF_TIME }) => (watermark < END_OF_TIME ? watermark / 1000 : undefined),
  },
  headrace_stopped: {
    type: 'gauge',
    help: '1 if the task has stopped, or is blocked by a halted table.',
    of: ({ state }) => Number(state === 'stopped' || state === 'blocked'),
  },
  headrace_failing_seconds: {
    type: 'gauge',
    help: 'How long the task has been failing, or 0 if it is not.',
    of: ({ problem }, now) =>
      problem?.since === undefined ? 0 : Math.max(now - problem.since, 1) / 1000,
  },
  headrace_failing: {
    type: 'gauge',
    help: '1 if the task is not advancing, and is being retried.',
    of: ({ state }) => Number(state === 'failing'),
  },
  headrace_paused: {
    type: 'gauge',
    help: '1 if the task is paused.',
    of: ({ state }) => Number(state === 'paused'),
  },
  headrace_state_bytes: {
    type: 'gauge',
    help: "The stored size of the task's state.",
    of: ({ stateBytes }) => stateBytes,
  },
  headrace_dead_letters: {
    type: 'gauge',
    help: 'Dead letters that are neither replayed nor discarded.',
    of: ({ deadLetters }) => deadLetters,
  },
  headrace_records_total: {
    type: 'counter',
    help: 'Records that the task has taken in.',
    of: ({ records }) => records,
  },
  headrace_request_units_total: {
    type: 'counter',
    help: "Request units spent on the task's state.",
    of: ({ requestUnits }) => requestUnits,
  },
} as const satisfies Record<string, TaskMetric>;

/** Counted by each process for its own work, with the same labels. Sum them over instances. */
export const PROCESS_METRICS = {
  headrace_commits_total: 'Batches that this process has committed.',
  headrace_fenced_total: 'Attempts that this process lost to another, and ran again.',
  headrace_dead_letters_written_total: 'Dead letters that this process has made, by reason.',
} as const;
