import type { Change, ChangeRecord } from '../../formats/change.js';
import { encodeKey } from '../../formats/keys.js';
import type { LogRecord } from '../../formats/records.js';
import { decodeValue, encodeValue } from '../../formats/values.js';
import { MAX_STATE_VALUE_BYTES } from '../../limits.js';
import { prefixOf } from '../../operators/storage/layout.js';
import { idOfKeyless, readChange } from '../../plan/change-codec.js';
import type { Topic } from '../../plan/topic.js';
import { withSchemaIds } from '../../plan/topic-codec.js';
import type { Store } from '../../state/store.js';
import type { Batch } from '../task/batch.js';

/** Under these, each row of the source as it last was, and the last row whose primary key changed. */
const ROWS = prefixOf('', 'source-rows');
const MOVED = prefixOf('', 'moved-row');

type Remembered = [offset: number, row: unknown, name?: string];

/**
 * Reads change data, and completes each change from its row's earlier ones: an update may leave out
 * what it did not change, and a delete may hold only the key. This comes before the schema's check,
 * so that a change which becomes a dead letter still counts towards the next.
 */
export async function withWholeRows(
  { stage, draft }: Batch,
  records: readonly LogRecord[],
): Promise<readonly LogRecord[]> {
  const { topic } = stage.source!;
  const read = records.map((record) => readChange(topic, record, withSchemaIds(topic, record)));
  const memory = await RowMemory.load(draft, topic, read);
  for (const record of read) memory.apply(record);
  return read;
}

/**
 * The same for dead letters. Later changes may have altered what one left out, so it is completed
 * only while it is its row's last.
 */
export async function replayedWithWholeRows(
  batch: Batch,
  letters: readonly LogRecord[],
): Promise<readonly LogRecord[]> {
  const { topic, changes: areLatest } = batch.stage.source!;
  if (!topic.format.changes) return letters;
  const read = letters.map((letter) => readChange(topic, letter, withSchemaIds(topic, letter)));
  const memory = await RowMemory.load(batch.draft, topic, read);
  for (const record of read) memory.applyAgain(record, areLatest);
  return read;
}

class RowMemory {
  private constructor(
    private readonly store: Store,
    private readonly keys: ReadonlyMap<ChangeRecord, string>,
    private readonly texts: Map<string, string | undefined>,
  ) {}

  static async load(store: Store, topic: Topic, records: ChangeRecord[]): Promise<RowMemory> {
    const keys = new Map<ChangeRecord, string>();
    for (const record of records) {
      const key = keyOf(topic, record);
      if (key !== undefined) keys.set(record, key);
    }
    const wanted = keys.size > 0 ? [...new Set(keys.values()), MOVED] : [];
    const texts = await store.getMany(wanted);
    return new RowMemory(store, keys, new Map(wanted.map((key, at) => [key, texts[at]])));
  }

  apply(record: ChangeRecord): void {
    const key = this.keys.get(record);
    const [, remembered] = this.get(key) ?? [];
    if (key === undefined && record.change && !record.change.complete) return;
    this.complete(record, remembered);
    if (key === undefined) return;
    const { change, offset, name } = record;
    // After a change that could not be read, what was remembered may be out of date.
    const isThere = change && change.kind !== 'delete';
    this.set(key, isThere ? [offset, change.row] : undefined);
    if (change?.movesOut) this.set(MOVED, [offset, remembered ?? null, name!]);
  }

  /** `isLatest`: its row is known to have had no later change. */
  applyAgain(record: ChangeRecord, isLatest: boolean): void {
    const [offset, row] = this.get(this.keys.get(record)) ?? [];
    if (offset === record.offset && record.change)
      record.change = { ...record.change, row, complete: undefined };
    else if (isLatest) this.apply(record);
    else this.complete(record, undefined);
  }

  private complete(record: ChangeRecord, remembered: unknown): void {
    const change = record.change;
    if (!change) return;
    try {
      // With no record key, what is remembered serves only for what the change leaves out.
      const previous = (record.key && remembered) ?? change.previous;
      const row =
        change.kind === 'delete'
          ? (previous ?? change.row)
          : (change.complete?.(this.movedRow(change) ?? remembered) ?? change.row);
      record.change = { ...change, row, previous, complete: undefined };
    } catch (error) {
      record.fail(error);
    }
  }

  /** The two halves of a change of primary key follow each other, if they share a partition. */
  private movedRow({ movedFrom }: Change): unknown {
    const [, row, name] = (movedFrom !== undefined && this.get(MOVED)) || [];
    if (name === undefined || name !== movedFrom) return undefined;
    this.set(MOVED, undefined);
    return row;
  }

  private get(key: string | undefined): Remembered | undefined {
    const text = key === undefined ? undefined : this.texts.get(key);
    return text === undefined ? undefined : (decodeValue(text) as Remembered);
  }

  private set(key: string, value: Remembered | undefined): void {
    const encoded = value && encodeValue(value);
    const text =
      encoded && Buffer.byteLength(encoded) <= MAX_STATE_VALUE_BYTES ? encoded : undefined;
    if (text !== undefined) this.store.put(key, text);
    else if (this.texts.get(key) !== undefined) this.store.delete(key);
    this.texts.set(key, text);
  }
}

/** Where a record's row is remembered. Undefined if it need not be, or cannot be. */
function keyOf(topic: Topic, record: ChangeRecord): string | undefined {
  const { change } = record;
  if (change?.isSelfContained) return undefined;
  const { name } = record;
  if (name === undefined) {
    const id = change ? idOfKeyless(topic, change.row) : undefined;
    return id && `${ROWS}=${id}`;
  }
  return ROWS + encodeKey(name);
}
