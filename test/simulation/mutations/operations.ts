import type { Mutations } from '../bundle.js';

const SHUFFLE = 'engine/input/shuffle-intake.ts';
const REBUILD = 'engine/control/rebuild.ts';
const PAST = 'engine/control/rebuild/past.ts';
const RENEWAL = 'engine/control/rebuild/renewal.ts';
const REPLAY = 'engine/control/replay.ts';

/** Rules of replays, rebuilds and deployments. */
export const OPERATIONS: Mutations = {
  'A replay commits the numbers of its letters': {
    only: /replays/,
    edits: [[REPLAY, 'closed.map(({ number }) => number)', '[]']],
  },
  'A replay looks again at each head for closed letters': {
    only: /replays/,
    edits: [
      [
        REPLAY,
        'open = letters.filter(({ number }) => !isReplayed(head.stateOf(base), number));',
        '',
      ],
    ],
  },
  'A replay takes only the path to its step': {
    only: /(flatMap|branch).*throws.*replays/,
    edits: [
      ['engine/control/replay/paths.ts', 'if (after.has(from)) return rows;', 'return rows;'],
    ],
  },
  'A replayed row yields to a later one': {
    only: /^facts.*deploy; replays/,
    edits: [
      ['engine/control/replay/later-writes.ts', 'if (!isLast) verdicts', 'if (false) verdicts'],
    ],
  },
  'A rebuild retires the old heads': {
    only: /rebuild at once/,
    edits: [
      [PAST, "{ ...head.stateOf(base), halt: RETIRED }, 'keep'", "head.stateOf(base), 'keep'"],
    ],
  },
  'A rebuild delivers the old outboxes first': {
    only: /rebuild at once/,
    edits: [[PAST, 'await new Courier(head).deliver(await new Proposer(head).settle(base));', '']],
  },
  'A receiver drops the messages of an ended epoch': {
    only: /rebuild at once/,
    edits: [[SHUFFLE, 'envelope.epoch < epoch || ', '']],
  },
  'A rebuild skips what the app wrote to its own topic': {
    only: /chained.*rebuild/,
    edits: [[RENEWAL, 'floor > end ? 0 : floor', '0']],
  },
  'A rebuild accepts no manifest older than its own': {
    only: /rebuild/,
    edits: [[REBUILD, '!current || current.version < known.version', '!current']],
  },
  'A rebuild sweeps by the head that it wrote': {
    only: /rebuild/,
    edits: [[PAST, 'sweep(purged)', 'sweep()']],
  },
  "Refuse another deployment's claim": {
    only: /intruder/,
    edits: [['engine/control/ownership.ts', 'throw claimedByOther(plan, site, claim);', ';']],
  },
  'Of the claims made on one view, only the first counts': {
    only: /intruder at the start/,
    edits: [['engine/control/claim-log.ts', 'if (!claim || next.after > claim.offset) ', '']],
  },
  'Claim the names before the manifest is written': {
    only: /intruder at the start/,
    edits: [['engine/control/manifest.ts', 'await holdClaim(environment, found?.manifest);', '']],
  },
};
