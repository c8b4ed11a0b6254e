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
import type { Row } from '../row.js';
import { checkSize } from '../row-codec.js';
import { LAST, prefixOf } from '../storage/layout.js';
import { perRow } from '../storage/row-store.js';
import { nextSerial } from '../storage/time-index.js';
import { orDeleted } from '../tables/views.js';
import { decodeWrites, encodeWrites, rowOfWrite } from './write-codec.js';

/** Keeps an outbox, which is held in memory, of a size that a small instance can afford. */
const MAX_BUFFER_BYTES = 16 * 1024 * 1024;
const SHORT_ID = MAX_KEY_LENGTH / 8;
/** Waiting writes are stored in entries of about this length. */
const ENTRY_LENGTH = 24 * 1024;

function rowOf(write: SinkWrite, cause: Row): Row {
  const row = rowOfWrite(write, cause.time, cause.clock, cause.origin);
  row.lineage = cause.lineage;
  return row;
}

/** Makes a write of each row. A stored table's writes stay under its keys, for `sinkRows`. */
export function project({ target, from }: OperationOf<'project'>, context: StepContext): Operator {
  // A number this large is slow to write, and neighbours mostly share it.
  let [lastTime, lastTimeText] = [0, '0'];
  const timeText = (time: number): string => {
    if (time !== lastTime) [lastTime, lastTimeText] = [time, time.toString(36)];
    return lastTimeText;
  };
  const defaultIdOf = (row: Row): string => {
    if (from.kind !== 'stream' && row.key !== null) {
      return row.window ? windowedKeyText(row.key as Key, row.window) : keyText(row.key as Key);
    }
    const { topic, partition, offset, record } = row.origin;
    // The same after a rebuild, and different if the topic is created anew.
    return record && from.kind === 'stream'
      ? `${from.idPrefix}-${topic}-${partition}-${offset}${row.lineage}-${timeText(record.timestamp)}`
      : context.outputs.nextId();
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
    const skips = from.kind === 'changes' ? from.skips : undefined;
    return eachRow(context, (row, out) => {
      const input = inputOf(row);
      if (skips?.(input)) return;
      const write = target.toWrite(input);
      checkSize(write.body, MAX_RECORD_BYTES, 'record');
      // Only a long one can be past the limit on keys.
      const written = rowOf(write, row);
      if (write.identity.length > SHORT_ID) written.requireId();
      out.push(written);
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
  return perRow<readonly [identity: string, body: string]>(context, {
    store,
    windows,
    update(row, cell, cells, { rows }) {
      const write = row.value as SinkWrite | null;
      if (cell.value && cell.value[0] !== write?.identity) {
        rows.push(rowOf({ identity: cell.value[0], body: cell.value[1], deleted: true }, row));
      }
      if (write) rows.push(rowOf(write, row));
      const undo = write && target.toDelete(write);
      cells.set(cell, undo ? [undo.identity, undo.body] : undefined, 0, row);
    },
  });
}

export function fillsLoad({ buffer }: SinkTarget, count: number, bytes: number): boolean {
  return count >= buffer!.records || bytes >= Math.min(buffer!.bytes, MAX_BUFFER_BYTES);
}

export function holdsWrites(
  { store }: OperationOf<'sinkBuffer'>,
  memos: BatchContext['memos'],
): boolean {
  return `${store} rows` in memos;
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
  const fresh: Row[] = [];
  return {
    process(rows) {
      for (const row of rows) fresh.push(row);
      return NO_ROWS;
    },
    async finish(mark) {
      const count = stored(countMemo) + fresh.length;
      const bytes = fresh.reduce(
        (sum, row) => sum + (row.value as string).length,
        stored(bytesMemo),
      );
      const since = (memos[sinceMemo] as number | undefined) ?? now;
      if (count === 0) return { rows: NO_ROWS, mark };
      if (!fillsLoad(target, count, bytes) && !context.flush && now < since + limits.ms) {
        for (const rows of entriesOf(fresh))
          context.store.put(prefix + encodeTime(nextSerial(context, store)), encodeWrites(rows));
        Object.assign(memos, { [countMemo]: count, [bytesMemo]: bytes, [sinceMemo]: since });
        context.dueAt(since + limits.ms);
        return { rows: NO_ROWS, mark };
      }
      const [entries = []] = await context.store.scanMany([{ from: prefix, to: prefix + LAST }]);
      if (entries.length > 0)
        context.store.dropRange(prefix, prefix + encodeTime(nextSerial(context, store)));
      for (const memo of [countMemo, bytesMemo, sinceMemo]) delete memos[memo];
      return { rows: entries.flatMap(([, text]) => decodeWrites(text)).concat(fresh), mark };
    },
  };
}

function* entriesOf(rows: readonly Row[]): Generator<Row[]> {
  for (let [from, to] = [0, 0]; from < rows.length; from = to) {
    for (let length = 0; to < rows.length && length < ENTRY_LENGTH; to++)
      length += (rows[to]!.key as string).length + (rows[to]!.value as string).length;
    yield rows.slice(from, to);
  }
}

export function sink(operation: OperationOf<'sink'>, context: StepContext): Operator {
  return eachRow(context, (row) => context.outputs.write(operation.sink, row));
}
