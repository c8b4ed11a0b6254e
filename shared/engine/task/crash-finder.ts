import { nextOrigin } from '../input/portion.js';
import { firstOf, type Unread } from '../input/position.js';
import type { Head } from './head.js';
import { type Problem, pointOf, type Trial } from './notes.js';
import type { Reporter } from './reporter.js';
import type { TaskState } from './state.js';

/** Each crash leaves this many times fewer suspects. Four find one record among a million. */
const NARROWING = 32;
/** One may have been a deploy, or a rival that is still at work. */
const CRASHES_TO_REPORT = 2;
const WAIT = { each: 500, most: 10_000 };

/**
 * Finds the record that ends or hangs a process, which cannot report it. A process whose first
 * input for a task is overdue notes which records it is about to run. The next one finds that
 * note, and commits them in smaller batches, so that the position comes to rest at the record.
 */
export class CrashFinder {
  private hasLooked = false;
  private trial: Trial | undefined;

  constructor(
    private readonly head: Head,
    private readonly reporter: Reporter,
  ) {}

  /** Whether the note must outlast this commit, since suspects remain. */
  isNarrowing({ position, records }: Readonly<TaskState>): boolean {
    return this.trial !== undefined && covers(this.trial, position, records);
  }

  /** Behind a shuffle, where one message has many rows: the most of them for the admitted batch. */
  get maxRows(): number {
    return (this.head.stage.source ? undefined : this.trial?.size) ?? Number.POSITIVE_INFINITY;
  }

  /** The part of `unread` to run. It has at least one record. */
  async admit(state: Readonly<TaskState>, unread: Unread): Promise<Unread> {
    if (!this.hasLooked) await this.look(state, unread);
    // A process that lives to report a failure has not crashed.
    if (!this.isNarrowing(state) || this.reporter.isFailing) this.trial = undefined;
    const { records, next } = unread;
    return this.trial && this.head.stage.source
      ? firstOf({ records, next }, this.trial.size)
      : unread;
  }

  private async look(state: Readonly<TaskState>, unread: Unread): Promise<void> {
    const { head } = this;
    const { runtime, tuning } = head.environment;
    const now = runtime.now();
    const { offset, timestamp } = unread.records[0]!;
    this.hasLooked = true;
    if (Math.abs(now - timestamp) < tuning.overdueAfter) return;
    const point = pointOf(head, state);
    await this.reporter.edit((old) => {
      const noted = old?.trial?.epoch === head.epoch ? old.trial : undefined;
      const last = noted && covers(noted, offset, state.records) ? noted : undefined;
      if (!last && now < state.committedAt + tuning.overdueAfter) return undefined;
      const { count, ...span } = head.stage.source
        ? spanOf(unread, last?.size ?? tuning.batch.records)
        : rowSpanOf(unread, state, last, tuning.batch.records);
      const trial = last
        ? { ...last, ...span, size: Math.ceil(count / NARROWING), crashes: last.crashes + 1 }
        : { epoch: head.epoch, ...span, size: count, crashes: 0, since: now };
      if (last) this.trial = trial;
      if (trial.crashes >= CRASHES_TO_REPORT)
        return { point, trial, problem: this.problemOf(trial, state, unread, count === 1) };
      return { ...(old?.point === point && old), point, trial };
    });
    // The other tasks of the process die with it. Given a start, they get past their own notes.
    const crashes = this.trial?.crashes ?? 0;
    if (crashes >= CRASHES_TO_REPORT)
      await runtime.sleep(runtime.random() * Math.min(WAIT.each * crashes, WAIT.most));
  }

  private problemOf(
    { until, crashes, since }: Trial,
    state: Readonly<TaskState>,
    { records }: Unread,
    isFound: boolean,
  ): Problem {
    const { stage, partition } = this.head;
    const { offset } = records[0]!;
    const offsets = isFound ? `offset ${offset}` : `one of offsets ${offset} to ${until - 1}`;
    const origin = isFound && !stage.source ? nextOrigin(state, records) : undefined;
    const where = origin
      ? `the row that came from offset ${origin.offset} of "${origin.topic}" partition ${origin.partition}, or at the windows and timers that are due with it`
      : `${offsets} of "${stage.topic}" partition ${partition}`;
    const advice = isFound
      ? 'Look in the code for a loop, an exit or a great use of memory that this record causes, and deploy a fix.'
      : 'Each restart narrows them down.';
    return {
      code: 'CRASHING',
      message: `Its process has ended or hung ${crashes} times at ${where}. ${advice}`,
      since,
      offset: isFound ? offset : undefined,
    };
  }
}

function covers({ until, untilRow }: Trial, offset: number, rows: number): boolean {
  return offset < until && rows < (untilRow ?? Number.POSITIVE_INFINITY);
}

type Span = Pick<Trial, 'until' | 'untilRow'> & { readonly count: number };

/** How many rows the messages hold is not known, until a batch has been cut to a number. */
function rowSpanOf(
  unread: Unread,
  state: Readonly<TaskState>,
  last: Trial | undefined,
  most: number,
): Span {
  if (!last) return { until: spanOf(unread, most).until, count: most };
  const untilRow = last.crashes > 0 ? state.records + last.size : undefined;
  return { until: last.until, untilRow, count: last.size };
}

/** Where the first `size` records end, and how many there are. Pages yet to be read count as full. */
function spanOf({ records, next, more }: Unread, size: number): Span {
  if (records.length >= size) return { until: records[size]?.offset ?? next, count: size };
  return more
    ? { until: next + size - records.length, count: size }
    : { until: next, count: records.length };
}
