import { Refusal } from '../../errors.js';
import { mergeHeaders } from '../../formats/headers.js';
import { encodeTime, TIME_LENGTH } from '../../formats/keys.js';
import type { OperationOf, Sides } from '../../plan/nodes.js';
import { behind, expiryMark, release } from '../marks.js';
import type { Operator, Release, StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { decodeRow, encodeRow } from '../row-codec.js';
import { ClosedEnd } from '../storage/closed-end.js';
import { timedRow } from '../storage/expiry.js';
import { type Alarm, nextSerial, TimeIndex } from '../storage/time-index.js';
import { Allowance } from './allowance.js';
import { JoinStore, type Reach } from './join-store.js';
import { contentOf, type Kept, textOf } from './kept.js';

const LEFT = 0;
/** How many postponed records are taken up together, and about how much of their text. */
const RESUMED_AT_ONCE = { records: 512, length: 4 * 1024 * 1024 };

/** Pairs the records of two streams, each pair when the second of its records arrives. */
export class StreamJoin implements Operator {
  readonly takesParts = true;
  private readonly reaches: readonly Reach[];
  private readonly records: JoinStore;
  private readonly closed: ClosedEnd;
  /** Records that must be reported if nothing has matched them, by when that is certain. */
  private readonly unmatched: TimeIndex;
  /** This batch's, by ticket. Those that it matches too are never indexed. */
  private readonly newlyUnmatched = new Map<number, Kept>();
  private readonly allowance: Allowance;
  /** Records that came when a commit had pairs enough, in order of arrival. */
  private readonly postponed: TimeIndex;

  constructor(
    private readonly operation: OperationOf<'streamJoin'>,
    private readonly context: StepContext,
  ) {
    const { store, before, after } = operation;
    this.reaches = [
      [before, after],
      [after, before],
    ];
    this.records = new JoinStore(context, store, this.reaches);
    this.closed = new ClosedEnd(context, store);
    this.unmatched = new TimeIndex(context, store, 'unmatched');
    this.allowance = new Allowance(context);
    this.postponed = new TimeIndex(context, store, 'postponed');
  }

  async process(rows: readonly Row[]): Promise<Row[]> {
    const { context, operation, postponed } = this;
    const closed = this.closed.value;
    const onTime = rows.filter((row) => {
      if (row.time >= Math.max(behind(row.clock, operation.grace), closed)) return true;
      const message = `The record's time is ${new Date(row.time).toISOString()}, which is further out of order than the join "${operation.store}" waits. Lengthen "grace" to keep such records.`;
      context.refuse(row, new Refusal('late', message));
      return false;
    });
    const pairs: Row[] = [];
    const paired = postponed.isEmpty ? await this.pairSome(onTime, pairs) : 0;
    for (const row of onTime.slice(paired)) {
      const line = encodeRow(row, undefined, Number.POSITIVE_INFINITY);
      postponed.add(nextSerial(context, operation.store), '', line);
    }
    return pairs;
  }

  async finish(mark: number): Promise<Release> {
    const { context, operation, unmatched, records } = this;
    const rows = await this.resume();
    records.save();
    for (const record of this.newlyUnmatched.values())
      unmatched.add(this.deadlineOf(record), nameOf(record), record.text);
    // Time stands still for the records that wait, so that their matches are not reported or dropped.
    if (!this.postponed.isEmpty) return release(context, rows, mark, false);

    const oldestOnTime = this.closed.raise(behind(mark, operation.grace));
    const through = behind(oldestOnTime, 1);
    for (const alarm of await unmatched.take(through)) rows.push(this.report(alarm));
    const isDone = !unmatched.isDue(through);
    const longest = Math.max(operation.before, operation.after);
    if (isDone) records.expireBefore(expiryMark(oldestOnTime, longest));
    const held = { inner: 0, left: operation.after, outer: longest }[operation.type];
    return release(context, rows, behind(oldestOnTime, held), isDone);
  }

  private async resume(): Promise<Row[]> {
    const { context, postponed, allowance } = this;
    const pairs: Row[] = [];
    for (let count = 1; !postponed.isEmpty && !allowance.isSpent; ) {
      const entries = await postponed.take(Number.POSITIVE_INFINITY, count);
      const longest = Math.max(1, ...entries.map(({ value }) => value.length));
      count = Math.min(
        2 * count,
        RESUMED_AT_ONCE.records,
        Math.ceil(RESUMED_AT_ONCE.length / longest),
      );
      const rows = entries.map(({ value }) => decodeRow(value, context.timeOrigin.order));
      const paired = await this.pairSome(rows, pairs);
      for (const { value } of entries.slice(0, paired)) allowance.spend(value.length);
      for (const { time, name, value } of entries.slice(paired)) postponed.add(time, name, value);
    }
    return pairs;
  }

  /** Returns how many of the rows it took before the allowance was spent. */
  private async pairSome(rows: readonly Row[], pairs: Row[]): Promise<number> {
    await this.records.load(rows);
    let paired = 0;
    while (paired < rows.length && !this.allowance.isSpent) this.pair(rows[paired++]!, pairs);
    return paired;
  }

  private pair(row: Row, pairs: Row[]): void {
    const { context, records } = this;
    const { tag: side, time } = row;
    const text = textOf(row);
    const matches = records.matchesOf(row);
    for (const other of matches) {
      // Each pair has values of its own, which `with` may change.
      const mine = other === matches[0] ? row : contentOf(text);
      const theirs = contentOf(other.text);
      const left = side === LEFT ? mine : theirs;
      const right = side === LEFT ? theirs : mine;
      const sides: Sides = [left.value, right.value];
      const pair = row.result(sides, Math.max(time, other.time), context.previousMark);
      pair.headers = mergeHeaders(left.headers, right.headers);
      pairs.push(pair);
      this.allowance.spend(text.length + other.text.length);
      if (other.ticket !== undefined && !this.newlyUnmatched.delete(other.ticket))
        this.unmatched.cancel(this.deadlineOf(other), nameOf(other));
      other.ticket = undefined;
    }
    const record: Kept = { side, id: row.id!, time, text, ticket: undefined };
    if (matches.length === 0 && this.reports(side)) {
      record.ticket = nextSerial(context, this.operation.store);
      this.newlyUnmatched.set(record.ticket, record);
    }
    records.add(record);
  }

  private reports(side: number): boolean {
    return this.operation.type === 'outer' || (this.operation.type === 'left' && side === LEFT);
  }

  /** When no match can come any more. */
  private deadlineOf({ side, time }: Kept): number {
    return time + this.reaches[side]![1];
  }

  private report({ time, name, value: text }: Alarm): Row {
    const side = Number(name[0]);
    const { value, headers } = contentOf(text);
    const sides: Sides = side === LEFT ? [value, null] : [null, value];
    const id = name.slice(1, -TIME_LENGTH);
    const row = timedRow(this.context, id, sides, time - this.reaches[side]![1]);
    row.headers = headers;
    return row;
  }
}

function nameOf({ side, id, ticket }: Kept): string {
  return side + id + encodeTime(ticket!);
}
