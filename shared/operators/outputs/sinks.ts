import { encodeTime, type Key, keyText, windowedKeyText } from '../../formats/keys.js';
import { MAX_KEY_LENGTH, MAX_RECORD_BYTES } from '../../limits.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { SinkInput, SinkTarget, SinkWrite } from '../../plan/sink-target.js';
import {
  type BatchContext,
  eachRow,
  NO_ROWS,
  type Operator,
  type StepContext,
} from '../operator.js';
import { Row } from '../row.js';
import { checkSize } from '../row-codec.js';
import { LAST, prefixOf } from '../storage/layout.js';
import { perRow } from '../storage/row-store.js';
import { nextSerial } from '../storage/time-index.js';
import { orDeleted } from '../tables/views.js';
import { packWrites, rowOfWrite } from './write-codec.js';

/** Keeps an outbox, which is held in memory, of a size that a small instance can afford. */
const MAX_BUFFER_BYTES = 16 * 1024 * 1024;
const SHORT_ID = MAX_KEY_LENGTH / 8;
/** Tags a row whose value is a pack of writes. */
const PACK = 2;

function rowOf(write: SinkWrite, cause: Row): Row {
  const row = rowOfWrite(write, cause.time, cause.clock, cause.origin);
  row.lineage = cause.lineage;
  return row;
}

/** Names a row by its record: the same after a rebuild, and different if the topic is created anew. */
function recordIds(idPrefix: string): (row: Row) => string {
  // A batch's records are of one partition, and neighbours mostly share their time.
  let start: string | undefined;
  let [time, end] = [0, '-0'];
  return ({ origin: { topic, partition, offset, record }, lineage }) => {
    start ??= `${idPrefix}-${topic}-${partition}-`;
    if (record!.timestamp !== time) {
      time = record!.timestamp;
      end = `-${time.toString(36)}`;
    }
    return start + offset + lineage + end;
  };
}

/** Makes a write of each row. A stored table's writes stay under its keys, for `sinkRows`. */
export function project({ target, from }: OperationOf<'project'>, context: StepContext): Operator {
  const recordIdOf = from.kind === 'stream' && recordIds(from.idPrefix);
  const defaultIdOf = (row: Row): string => {
    if (from.kind !== 'stream' && row.key !== null) {
      return row.window ? windowedKeyText(row.key as Key, row.window) : keyText(row.key as Key);
    }
    return row.origin.record && recordIdOf ? recordIdOf(row) : context.outputs.nextId();
  };
  const inputOf = (row: Row): SinkInput => {
    // A spread here would cost more than parsing the record.
    const { key, time, window, headers } = row.meta();
    const input = {
      key,
      time,
      headers,
      value: row.value,
      defaultId: defaultIdOf(row),
      origin: row.origin,
    };
    return window ? { ...input, window } : input;
  };
  const toWrite = (row: Row): SinkWrite => target.toWrite(inputOf(row));

  if (from.kind !== 'table') {
    const toWrites = from.kind === 'changes' ? from.toWrites : undefined;
    const checked = (write: SinkWrite, cause: Row): Row => {
      checkSize(write.body, MAX_RECORD_BYTES, 'record');
      const written = rowOf(write, cause);
      // Only a long one can be past the limit on keys.
      if (write.identity.length > SHORT_ID) written.requireId();
      return written;
    };
    return eachRow(context, (row, out) => {
      if (!toWrites) out.push(checked(toWrite(row), row));
      else
        for (const each of toWrites(inputOf(row)).map((write) => checked(write, row)))
          out.push(each);
    });
  }
  return {
    process: (rows) =>
      rows.map((row) =>
        row.with(row.value === null ? null : orDeleted(context, row, () => toWrite(row))),
      ),
  };
}

/** Remembers how to delete what each row of a table wrote, for when it goes or moves. */
export function sinkRows(
  { store, windows, target }: OperationOf<'sinkRows'>,
  context: StepContext,
): Operator {
  // How many changes one record has made so far.
  let [order, changes] = [-1, 0];
  // Of a table's views in one sink, one may now write the row that another deletes. Where their
  // paths meet, this lineage puts each change's deletes before its writes.
  const ordered = (write: SinkWrite, cause: Row): Row => {
    const row = rowOf(write, cause);
    row.lineage += `.${2 * changes + (write.deleted ? 0 : 1)}`;
    return row;
  };
  return perRow<readonly [identity: string, body: string]>(context, {
    store,
    windows,
    update(row, cell, cells, { rows }) {
      const write = row.value as SinkWrite | null;
      if (row.origin.order !== order) [order, changes] = [row.origin.order, 0];
      if (cell.value && cell.value[0] !== write?.identity) {
        rows.push(ordered({ identity: cell.value[0], body: cell.value[1], deleted: true }, row));
      }
      if (write) rows.push(ordered(write, row));
      changes++;
      const undo = write && target.toDelete(write);
      cells.set(cell, undo ? [undo.identity, undo.body] : undefined, 0, row);
    },
  });
}

export function fillsLoad({ buffer }: SinkTarget, count: number, bytes: number): boolean {
  return count >= buffer!.records || bytes >= Math.min(buffer!.bytes, MAX_BUFFER_BYTES);
}

export function holdsWrites(
  buffer: OperationOf<'sinkBuffer'>,
  memos: BatchContext['memos'],
): boolean {
  return heldWrites(buffer, memos) > 0;
}

export function heldWrites(
  { store }: OperationOf<'sinkBuffer'>,
  memos: Readonly<BatchContext['memos']>,
): number {
  return (memos[`${store} rows`] as number | undefined) ?? 0;
}

/** Keeps writes in state until there are enough for one load, or the oldest has waited long enough. */
export function sinkBuffer(
  { store, target }: OperationOf<'sinkBuffer'>,
  context: StepContext,
): Operator {
  const { memos, now } = context;
  const limits = target.buffer!;
  const prefix = prefixOf(store);
  const [countMemo, bytesMemo, sinceMemo] = [`${store} rows`, `${store} bytes`, `${store} since`];
  const stored = (memo: string): number => (memos[memo] as number | undefined) ?? 0;
  const fresh: string[] = [];
  let [count, bytes] = [stored(countMemo), stored(bytesMemo)];
  const rowOfPack = (pack: string): Row => {
    const row = new Row(null, pack, now, now, context.timeOrigin);
    row.tag = PACK;
    return row;
  };
  return {
    process(rows) {
      count += rows.length;
      for (const { value } of rows) bytes += (value as string).length;
      for (const pack of packWrites(rows)) fresh.push(pack);
      return NO_ROWS;
    },
    async finish(mark) {
      const since = (memos[sinceMemo] as number | undefined) ?? now;
      if (count === 0) return { rows: NO_ROWS, mark };
      if (!fillsLoad(target, count, bytes) && !context.flush && now < since + limits.ms) {
        for (const pack of fresh)
          context.store.put(prefix + encodeTime(nextSerial(context, store)), pack);
        Object.assign(memos, { [countMemo]: count, [bytesMemo]: bytes, [sinceMemo]: since });
        context.dueAt(since + limits.ms);
        return { rows: NO_ROWS, mark };
      }
      const [entries = []] = await context.store.scanMany([{ from: prefix, to: prefix + LAST }]);
      if (entries.length > 0)
        context.store.dropRange(prefix, prefix + encodeTime(nextSerial(context, store)));
      for (const memo of [countMemo, bytesMemo, sinceMemo]) delete memos[memo];
      return { rows: [...entries.map(([, pack]) => pack), ...fresh].map(rowOfPack), mark };
    },
  };
}

export function sink(operation: OperationOf<'sink'>, context: StepContext): Operator {
  return {
    process(rows) {
      const packs =
        rows[0]?.tag === PACK ? rows.map(({ value }) => value as string) : packWrites(rows);
      for (const pack of packs) context.outputs.write(operation.sink, pack);
      return NO_ROWS;
    },
  };
}
