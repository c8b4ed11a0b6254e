import { Refusal } from '../../errors.js';
import { detach } from '../../formats/detach.js';
import { cloneValue } from '../../formats/values.js';
import type { OperationOf, ProcessResult } from '../../plan/nodes.js';
import { toMs } from '../../time/duration.js';
import { END_OF_TIME } from '../../time/event-time.js';
import { behind, release } from '../marks.js';
import { NO_ROWS, type Operator, type Release, type StepContext } from '../operator.js';
import { type Row, Tag } from '../row.js';
import { type Cell, Cells, type Effects } from '../storage/cells.js';
import { Expiry, timedRow } from '../storage/expiry.js';
import { decodeStored, type Layout, rowLayout } from '../storage/layout.js';
import { TimeIndex } from '../storage/time-index.js';
import { returned } from './stateless.js';

/** A key's state, its timer in event time, and its timer on the wall clock. */
type Slot = readonly [state: unknown, event: number | null, wall: number | null];

const EVENT = 1;
const WALL = 2;
type Timer = typeof EVENT | typeof WALL;

/** Marks the dead letter of a timer that threw, so that a replay calls `onTimer`. */
const FAILED_TIMER = -1;
const EMPTY: Slot = [null, null, null];

/** A record cannot wait for the next commit, so past this many turns of a timer it goes first. */
const MAX_TURNS_BEFORE_RECORD = 100_000;

/** The end of time would fire a repeating timer for ever. */
const MAX_TURNS_AT_END = 1_000;

/** The user's own logic, with state and two timers for each key. */
export class Processor implements Operator {
  private readonly layout: Layout;
  private readonly indexes: Record<Timer, TimeIndex>;
  private readonly expiry: Expiry | undefined;
  /** Results that wait for those of other keys' timers, which are found only as the batch ends. */
  private results: readonly Row[] = NO_ROWS;

  constructor(
    private readonly operation: OperationOf<'process'>,
    private readonly context: StepContext,
  ) {
    const { store, ttl } = operation;
    this.layout = rowLayout(store);
    this.indexes = {
      [EVENT]: new TimeIndex(context, store, 'event'),
      [WALL]: new TimeIndex(context, store, 'wall'),
    };
    this.expiry = ttl === undefined ? undefined : new Expiry(context, store, ttl);
  }

  async process(rows: readonly Row[]): Promise<readonly Row[]> {
    const results = await this.handleRecords(rows);
    if (!this.operation.onTimer) return results;
    this.results = this.results.concat(results);
    return NO_ROWS;
  }

  private handleRecords(rows: readonly Row[]): Promise<Row[]> {
    const { grace, store } = this.operation;
    return this.run(rows, (row, cell, cells, effects) => {
      if (row.tag === FAILED_TIMER) return this.callTimer(row, cell, cells, effects);
      if (grace !== undefined && row.time < behind(row.clock, grace)) {
        effects.refusals.push([row, late(row, store)]);
        return;
      }
      // A timer that the record's clock has passed goes first, or the record could replace it.
      const turns = row.clock >= END_OF_TIME ? MAX_TURNS_AT_END : MAX_TURNS_BEFORE_RECORD;
      for (let turn = 0; turn < turns && isDue(cell, EVENT, row.clock); turn++)
        this.fire(EVENT, row, cell, cells, effects);
      if (this.expiry?.hasLapsed(cell, row.clock)) cells.set(cell, undefined, row.time, row);
      cells.touch(cell);
      const state = cell.value?.[0] ?? this.operation.initial();
      const result = this.operation.onRecord(state, row.value, row.meta());
      this.take(result, row, Math.max(cell.time, row.trustedTime), cell, cells, effects);
    });
  }

  async finish(mark: number): Promise<Release> {
    const { context, indexes } = this;
    const timed = inClockOrder(this.results.concat(await this.fireDue(EVENT, mark)));
    const rows = timed.concat(await this.fireDue(WALL, context.now));
    const isDone = !indexes[EVENT].isDue(mark);
    if (isDone) await this.expiry?.sweep(mark);
    const wakeAt = indexes[WALL].nextTime;
    if (wakeAt !== undefined) context.dueAt(wakeAt);
    return release(context, rows, mark, isDone);
  }

  private async fireDue(timer: Timer, through: number): Promise<Row[]> {
    const alarms = await this.indexes[timer].take(through);
    const rows = alarms.map(({ name, time }) => timedRow(this.context, name, null, time));
    // A wall-clock timer that sets itself again is due next run.
    let repeats = timer === EVENT ? this.context.budget : 0;
    return this.run(rows, (row, cell, cells, effects) => {
      // An entry outlives a timer that was moved or cancelled.
      if (cell.value?.[timer] !== row.time) return;
      if (through < END_OF_TIME) {
        do this.fire(timer, row, cell, cells, effects);
        while (isDue(cell, timer, through) && repeats-- > 0);
      } else if (repeats > 0 || row === rows[0]) {
        repeats -= this.fireToTheEnd(row, cell, cells, effects);
      } else {
        // A key's turns are counted within one commit, so this one waits for the next.
        this.indexes[timer].add(row.time, row.id!);
      }
    });
  }

  /** Returns how many times the timer fired. */
  private fireToTheEnd(row: Row, cell: Cell<Slot>, cells: Cells<Slot>, effects: Effects): number {
    let turns = 0;
    for (; turns < MAX_TURNS_AT_END && isDue(cell, EVENT, END_OF_TIME); turns++)
      this.fire(EVENT, row, cell, cells, effects);
    if (isDue(cell, EVENT, END_OF_TIME))
      effects.refusals.push([this.takeTimer(EVENT, row, cell, cells), endless()]);
    return turns;
  }

  private async run(
    rows: readonly Row[],
    handle: (row: Row, cell: Cell<Slot>, cells: Cells<Slot>, effects: Effects) => void,
  ): Promise<Row[]> {
    const cells = new Cells<Slot>(this.context);
    const jobs = rows.map((row) => ({
      row,
      cell: cells.at(this.layout.keyOf(row.id!, undefined)),
    }));
    await cells.load();
    const emitted = cells.apply(jobs, ({ row, cell }, effects) =>
      handle(row, cell, cells, effects),
    );
    const changed = cells.changed();
    this.expiry?.track(changed);
    for (const cell of changed) this.indexTimers(cell);
    return emitted;
  }

  private indexTimers({ value, loaded, changedBy }: Cell<Slot>): void {
    if (!value || (value[EVENT] === null && value[WALL] === null)) return;
    const before = loaded === undefined ? EMPTY : (decodeStored(loaded).value as Slot);
    for (const timer of [EVENT, WALL] as const) {
      const time = value[timer];
      const wasTaken = time !== null && changedBy!.origin === this.context.timeOrigin;
      if (time !== null && (time !== before[timer] || wasTaken))
        this.indexes[timer].add(time, changedBy!.id!);
    }
  }

  private fire(
    timer: Timer,
    cause: Row,
    cell: Cell<Slot>,
    cells: Cells<Slot>,
    effects: Effects,
  ): void {
    const firedAt = timer === EVENT ? cell.value![EVENT]! : undefined;
    // A timer goes with its state, whether or not the sweep has come yet.
    if (firedAt !== undefined && this.expiry?.hasLapsed(cell, firedAt - 1)) {
      cells.set(cell, undefined, cell.time, cause);
      return;
    }
    const row = this.takeTimer(timer, cause, cell, cells);
    try {
      this.callTimer(row, cell, cells, effects, firedAt);
    } catch (error) {
      effects.refusals.push([row, error]);
    }
  }

  /** Clears a timer, and returns the row that stands for its firing. */
  private takeTimer(timer: Timer, cause: Row, cell: Cell<Slot>, cells: Cells<Slot>): Row {
    const { previousMark } = this.context;
    const time = timer === EVENT ? cell.value![EVENT]! : cell.time;
    const row = cause.result(
      null,
      time,
      timer === EVENT ? Math.max(time, previousMark) : previousMark,
    );
    row.tag = FAILED_TIMER;
    cells.set(cell, slotOf(cell.value!.with(timer, null) as unknown as Slot), cell.time, cause);
    return row;
  }

  private callTimer(
    row: Row,
    cell: Cell<Slot>,
    cells: Cells<Slot>,
    effects: Effects,
    firedAt?: number,
  ): void {
    const { onTimer, initial } = this.operation;
    if (!onTimer) return;
    // A copy, so that a throw costs only this timer and not the record that brought it on.
    const result = onTimer(cloneValue(cell.value?.[0] ?? initial()), row.meta());
    if (firedAt !== undefined && (result?.wakeAt ?? Number.POSITIVE_INFINITY) <= firedAt) {
      throw new Refusal(
        'invalid',
        'onTimer set wakeAt to a time that is not after its own, so it would fire for ever.',
      );
    }
    this.take(result, row, cell.value ? cell.time : row.time, cell, cells, effects);
  }

  private take(
    result: ProcessResult<unknown, unknown>,
    row: Row,
    time: number,
    cell: Cell<Slot>,
    cells: Cells<Slot>,
    effects: Effects,
  ): void {
    returned(result, 'process');
    if (typeof result !== 'object' || result === null || !('state' in result)) {
      throw new Refusal(
        'invalid',
        'A "process" handler must return { state }, with null to delete it.',
      );
    }
    const { state = null, emit = [], wakeAt, wakeIn } = result;
    if (!this.operation.onTimer && (wakeAt ?? wakeIn ?? null) !== null) {
      throw new Refusal(
        'invalid',
        'A "process" handler set a timer, but there is no onTimer to call.',
      );
    }
    if (wakeAt !== undefined && wakeAt !== null && !Number.isSafeInteger(Math.ceil(wakeAt))) {
      throw new Refusal('invalid', '"wakeAt" must be a time in epoch milliseconds.');
    }
    const [, event, wall] = cell.value ?? EMPTY;
    const slot: Slot = [
      detach(state),
      wakeAt === undefined ? event : wakeAt && Math.ceil(wakeAt),
      wakeIn === undefined
        ? wall
        : wakeIn === null
          ? null
          : this.context.now + toMs(wakeIn, 'wakeIn'),
    ];
    // Copies, since a later record may change a state that these are part of.
    const values = emit.filter((value) => returned(value, 'process') !== null).map(cloneValue);
    cells.set(cell, slotOf(slot), time, row);
    for (const value of values) {
      const out = row.result(value, row.time, row.clock);
      out.headers = row.headers;
      out.tag = Tag.value;
      effects.rows.push(out);
    }
  }
}

/** No result overtakes an earlier one of its own key. */
function inClockOrder(rows: readonly Row[]): Row[] {
  const reached = new Map<string | undefined, number>();
  return rows
    .map((row) => {
      const clock = Math.max(reached.get(row.id) ?? row.clock, row.clock);
      reached.set(row.id, clock);
      return { row, clock };
    })
    .sort((a, b) => a.clock - b.clock)
    .map(({ row }) => row);
}

function late({ time }: Row, store: string): Refusal {
  return new Refusal(
    'late',
    `The record's time is ${new Date(time).toISOString()}, which is further out of order than "${store}" waits for. Lengthen "grace" to keep such records.`,
  );
}

function endless(): Refusal {
  return new Refusal(
    'invalid',
    `The timer fired ${MAX_TURNS_AT_END} times as time ended, and set itself again, so it was cancelled. Its key's state is kept. Have onTimer set wakeAt only while it has work left.`,
  );
}

function isDue({ value }: Cell<Slot>, timer: Timer, through: number): boolean {
  return (value?.[timer] ?? Number.POSITIVE_INFINITY) <= through;
}

function slotOf(slot: Slot): Slot | undefined {
  return slot.every((part) => part === null) ? undefined : slot;
}
