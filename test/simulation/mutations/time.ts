import type { Mutations } from '../bundle.js';

const SHUFFLE = 'engine/input/shuffle-intake.ts';
const SOURCE_CLOCK = 'engine/input/source-clock.ts';
const CLOCKS = 'engine/control/clocks.ts';
const DUE_WORK = 'engine/control/due-work.ts';

/** Rules of clocks and watermarks. */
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
  'Combine apart by open windows': {
    only: /hopping/,
    edits: [['operators/aggregation/combine.ts', 'closed < all.length &&', 'false &&']],
  },
  'Read clocks before the end offset': {
    only: /window|stream join/,
    edits: [
      [
        DUE_WORK,
        'records.length > 0 ? undefined : withoutInput(deployment, task, base, work, next)',
        'withoutInput(deployment, task, base, work, records.length > 0 ? undefined : next)',
      ],
    ],
  },
  'Idle sources follow the others': {
    edits: [[CLOCKS, 'Math.max(clock, state.mark)', 'state.mark']],
  },
  'No clock passes the wall clock': {
    only: /fast timestamp/,
    edits: [[SOURCE_CLOCK, 'return Math.min(timestamp, now);', 'return timestamp;']],
  },
  "A time ahead of its record's timestamp moves no clock": {
    only: /payload time ahead/,
    edits: [[SOURCE_CLOCK, 'isPlausible && isNear1970(written) ? now : written', 'now']],
  },
  'A wrong time moves no clock at all': {
    only: /fast timestamp/,
    edits: [[SOURCE_CLOCK, 'time > limit + MAX_SKEW', 'false']],
  },
  'A rebuild keeps the verdict on a fast timestamp': {
    only: /fast timestamp.*a day later/,
    edits: [[SOURCE_CLOCK, 'Math.min(timestamp - lead, now)', 'Math.min(timestamp, now)']],
  },
  'A wrong time is marked where it is passed on': {
    only: /(fast timestamp|time ahead).*chained/,
    edits: [['operators/outputs/topics.ts', 'row.assumedTime !== undefined', 'false']],
  },
  'A wrong time does not stay with its key': {
    only: /(fast timestamp|time ahead).*ttl/,
    edits: [['operators/row.ts', 'this.assumedTime ?? this.time', 'this.time']],
  },
  'A partition that gives no usable time is idle': {
    only: /junk/,
    edits: [[CLOCKS, '(timeAt ?? inputAt)', 'inputAt']],
  },
  'A time near 1970 is no usable time': {
    only: /junk: 1970/,
    edits: [[SOURCE_CLOCK, 'if (isPlausible) state.timeAt', 'state.timeAt']],
  },
  'A timeless partition is read before its clock is moved': {
    only: /window|stream join/,
    edits: [
      [DUE_WORK, 'await pull(deployment, task);', ''],
      [DUE_WORK, 'state.position >= end && state.timeAt === timeAt', 'true'],
    ],
  },
};
