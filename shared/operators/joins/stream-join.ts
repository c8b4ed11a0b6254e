import { Refusal } from '../../errors.js';
import { decodeValue } from '../../formats/values.js';
import type { OperationOf, Sides } from '../../plan/nodes.js';
import { behind, expiryMark, release } from '../marks.js';
import type { Operator, Release, StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { ClosedEnd } from '../storage/closed-end.js';
import { timedRow } from '../storage/expiry.js';
import { TimeIndex } from '../storage/time-index.js';
import { JoinStore, type Kept, type Reach } from './join-store.js';

const LEFT = 0;
const RIGHT = 1;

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
    this.records = new JoinStore(context, store, before + after);
    this.closed = new ClosedEnd(context, store);
    this.unmatched = new TimeIndex(context, store, 'unmatched');
    this.reaches = [
      [before, after],
      [after, before],
    ];
  }

  async process(rows: readonly Row[]): Promise<Row[]> {
    const { context, operation, records, reaches } = this;
    const closed = this.closed.value;
    const onTime = rows.filter((row) => {
      if (row.time >= Math.max(behind(row.clock, operation.grace), closed)) return true;
      const message = `The record's time is ${new Date(row.time).toISOString()}, which is further out of order than the join "${operation.store}" waits. Lengthen "grace" to keep such records.`;
      context.refuse(row, new Refusal('late', message));
      return false;
    });
    for (const side of [LEFT, RIGHT]) {
      await records.load(
        1 - side,
        onTime.filter((row) => row.tag === side),
        reaches[side]!,
      );
    }
    const pairs: Row[] = [];
    const added = onTime.map((row) => this.pair(row, pairs));
    added.forEach((record, place) => {
      const side = onTime[place]!.tag;
      records.save(record);
      if (!record.isMatched && this.reports(side))
        this.unmatched.add(record.time + reaches[side]![1], record.name);
    });
    return pairs;
  }

  async finish(mark: number): Promise<Release> {
    const { context, operation, unmatched, records } = this;
    const oldestOnTime = this.closed.raise(behind(mark, operation.grace));
    const through = behind(oldestOnTime, 1);
    const names = (await unmatched.take(through)).map(({ name }) => name);
    const rows = (await records.unmatched(names)).map(({ side, id, time, value }) =>
      timedRow(context, id, (side === LEFT ? [value, null] : [null, value]) satisfies Sides, time),
    );
    const isDone = !unmatched.isDue(through);
    const longest = Math.max(operation.before, operation.after);
    if (isDone) records.expireBefore(expiryMark(oldestOnTime, longest));
    const held = { inner: 0, left: operation.after, outer: longest }[operation.type];
    return release(context, rows, behind(oldestOnTime, held), isDone);
  }

  private reports(side: number): boolean {
    return this.operation.type === 'outer' || (this.operation.type === 'left' && side === LEFT);
  }

  private pair(row: Row, pairs: Row[]): Kept {
    const { records } = this;
    const { tag: side, time, value } = row;
    const [back, ahead] = this.reaches[side]!;
    const record = records.add(row);
    for (const other of records.between(1 - side, row.id!, time - back, time + ahead)) {
      other.value ??= decodeValue(other.text);
      const sides: Sides = side === LEFT ? [value, other.value] : [other.value, value];
      const pair = row.result(sides, Math.max(time, other.time), this.context.previousMark);
      pair.headers = row.headers;
      pairs.push(pair);
      const isNews = !other.isMatched && this.reports(1 - side);
      record.isMatched = other.isMatched = true;
      if (isNews) records.save(other);
    }
    return record;
  }
}
