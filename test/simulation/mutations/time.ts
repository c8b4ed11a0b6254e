import type { Mutations } from '../bundle.js';

const SHUFFLE = 'engine/input/shuffle-intake.ts';
const DUE_WORK = 'engine/control/due-work.ts';

/** Rules of clocks, watermarks and order. */
export const TIME: Mutations = {
  'The watermark is the minimum mark': {
    edits: [[SHUFFLE, 'Math.min(...marks)', 'Math.max(...marks)']],
  },
  'A record is late by its own clock': {
    only: /hopping/,
    edits: [
      [
        'operators/aggregation/fixed-windows.ts',
        'Math.max(closedBefore, lastClosedEnd(windows, row.clock))',
        'closedBefore',
      ],
    ],
  },
  'Pass on no mark later than what is held': {
    edits: [['operators/flow.ts', 'released?.mark ?? markIn', 'markIn']],
  },
  'Hold the mark while work is left over': {
    only: /(final|stream join|enrich|throttle).*(window|join)/,
    edits: [['operators/marks.ts', 'isDone ? mark : context.previousMark', 'mark']],
  },
  'A timer waits for slower records in its batch': {
    only: /timers/,
    edits: [
      [
        'operators/streams/process.ts',
        'reachedAt.get(row) ?? slowest',
        'Math.min(row.clock, this.context.watermark)',
      ],
    ],
  },
  'Combine apart by open windows': {
    only: /hopping/,
    edits: [['operators/aggregation/combine.ts', 'closed < all.length &&', 'false &&']],
  },
  'Read clocks before the end offset': {
    only: /window|stream join/,
    edits: [
      [DUE_WORK, 'if (records.length > 0) return undefined;', ''],
      [
        DUE_WORK,
        'batch.state.position = next;',
        'if (records.length === 0) batch.state.position = next;',
      ],
    ],
  },
  'Idle sources follow the others': {
    edits: [['engine/control/clocks.ts', 'Math.max(clock, state.mark)', 'state.mark']],
  },
};
