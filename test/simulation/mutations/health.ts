import type { Mutations } from '../bundle.js';

const REPORTER = 'engine/task/reporter.ts';
const FAILURE = 'query/failure.ts';

/** Rules by which trouble shows, and a healthy run wastes nothing. */
export const HEALTH: Mutations = {
  'A task notes why it failed': {
    only: /refuses\)/,
    edits: [[REPORTER, 'await this.note(problemOf(error));', '']],
  },
  'A task notes that it hangs': {
    only: /hangs\)/,
    edits: [[REPORTER, 'if (left <= 0) void this.note(slow(this.isDelivering), start);', '']],
  },
  'A note says that an outbox has not gone out': {
    only: /outage/,
    edits: [[FAILURE, '(hasInput || note.isUndelivered)', 'hasInput']],
  },
  'A task that waits without a note is failing too': {
    only: /outage \(the state store/,
    edits: [[FAILURE, 'now < since + STALLED_AFTER ?', 'true ?']],
  },
  'A note counts only while its task has work': {
    edits: [
      [FAILURE, 'hasInput || state.outbox || state.proposal ?', 'true ?'],
      [FAILURE, ' && note.point === pointOf(head, state) && (hasInput || note.isUndelivered)', ''],
    ],
  },
  'An outage of a lookup makes no dead letter': {
    only: /lookup.*outage \(sinks/,
    edits: [
      [
        'operators/streams/external-calls.ts',
        'failures.push({ items, error });',
        "failures.push({ items, error: new BadRecord('') });",
      ],
      [
        'operators/streams/external-calls.ts',
        'import { HeadraceError,',
        'import { BadRecord, HeadraceError,',
      ],
    ],
  },
  'A proposal is left to its writer for a while': {
    only: /healthy/,
    edits: [
      [
        'engine/output/proposer.ts',
        'if (!this.held) await this.waitForWriter(base, proposal);',
        '',
      ],
    ],
  },
  'A rival leaves a delivery to its claimant': {
    only: /healthy/,
    edits: [['engine/output/lease.ts', 'while (runtime.now() < lease.deadline)', 'while (false)']],
  },
};
