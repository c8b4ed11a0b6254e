import { Refusal } from '../../errors.js';
import { encodeTime, TIME_LENGTH } from '../../formats/keys.js';
import { decodeValue, encodeValue } from '../../formats/values.js';
import type { OperationOf, Sides } from '../../plan/nodes.js';
import { behind, expiryMark, release } from '../marks.js';
import type { Operator, Release, StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { ClosedEnd } from '../storage/closed-end.js';
import { timedRow } from '../storage/expiry.js';
import { type Alarm, nextSerial, TimeIndex } from '../storage/time-index.js';
import { JoinStore, type Reach } from './join-store.js';
import type { Kept } from './kept.js';

const LEFT = 0;

/** Pairs the records of two streams, each pair when the second of its records arrives. */
export class StreamJoin implements Operator {
  private readonly records: JoinStore;
  private readonly closed: ClosedEnd;
  /** Records that must be reported if nothing has matched them, by when that is certain. */
  private readonly unmatched: TimeIndex;
  private readonly reaches: readonly Reach[];

  constructor(
    private readonly operation: OperationOf<'streamJoin'>,
    private readonly context: StepContext,
  ) {
    const { store, before, after } = operation;
    this.closed = new ClosedEnd(context, store);
    this.unmatched = new TimeIndex(context, store, 'unmatched');
    this.reaches = [
      [before, after],
      [after, before],
    ];
    this.records = new JoinStore(context, store, this.reaches);
  }

  async process(rows: readonly Row[]): Promise<Row[]> {
    const { context, operation, records } = this;
    const closed = this.closed.value;
    const onTime = rows.filter((row) => {
      if (row.time >= Math.max(behind(row.clock, operation.grace), closed)) return true;
      const message = `The record's time is ${new Date(row.time).toISOString()}, which is further out of order than the join "${operation.store}" waits. Lengthen "grace" to keep such records.`;
      context.refuse(row, new Refusal('late', message));
      return false;
    });
    await records.load(onTime);
    const pairs: Row[] = [];
    const firstSerial = nextSerial(context, operation.store, onTime.length);
    const added = onTime.map((row, place) => this.pair(row, firstSerial + place, pairs));
    records.save(added);
    for (const record of added)
      if (record.waits) this.unmatched.add(this.deadlineOf(record), nameOf(record), record.text);
    return pairs;
  }

  async finish(mark: number): Promise<Release> {
    const { context, operation, unmatched, records } = this;
    const oldestOnTime = this.closed.raise(behind(mark, operation.grace));
    const through = behind(oldestOnTime, 1);
    const rows = (await unmatched.take(through)).map((alarm) => this.report(alarm));
    const isDone = !unmatched.isDue(through);
    const longest = Math.max(operation.before, operation.after);
    if (isDone) records.expireBefore(expiryMark(oldestOnTime, longest));
    const held = { inner: 0, left: operation.after, outer: longest }[operation.type];
    return release(context, rows, behind(oldestOnTime, held), isDone);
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
    const value = decodeValue(text);
    const sides: Sides = side === LEFT ? [value, null] : [null, value];
    const id = name.slice(1, -TIME_LENGTH);
    return timedRow(this.context, id, sides, time - this.reaches[side]![1]);
  }

  private pair(row: Row, serial: number, pairs: Row[]): Kept {
    const { tag: side, time, value } = row;
    const text = row.valueText ?? encodeValue(value);
    const record = { side, id: row.id!, time, serial, text, value, waits: this.reports(side) };
    for (const other of this.records.matchesOf(record)) {
      // Only a record of an earlier batch has no value yet, and only such a one is indexed.
      if (other.value === undefined) {
        other.value = decodeValue(other.text);
        if (other.waits) this.unmatched.cancel(this.deadlineOf(other), nameOf(other));
      }
      const sides: Sides = side === LEFT ? [value, other.value] : [other.value, value];
      const pair = row.result(sides, Math.max(time, other.time), this.context.previousMark);
      pair.headers = row.headers;
      pairs.push(pair);
      record.waits = other.waits = false;
    }
    this.records.add(record);
    return record;
  }
}

function nameOf({ side, id, serial }: Kept): string {
  return side + id + encodeTime(serial);
}
