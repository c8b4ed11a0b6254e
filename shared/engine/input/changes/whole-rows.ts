import type { ChangeRecord, Move } from '../../../formats/change.js';
import type { LogRecord } from '../../../formats/records.js';
import { idOfKeyless } from '../../../plan/change-codec.js';
import type { Topic } from '../../../plan/topic.js';
import { changeRecordOf } from '../../../plan/topic-codec.js';
import type { Batch } from '../../task/batch.js';
import { findMovedRows } from './moved-rows.js';
import { RowMemory } from './row-memory.js';

/**
 * Reads change data, and completes each change from its row's earlier ones: an update may leave out
 * what it did not change, and a delete may hold only the key. This comes before the schema's check,
 * so that a change which becomes a dead letter still counts towards the next.
 */
export async function withWholeRows(
  batch: Batch,
  logged: readonly LogRecord[],
): Promise<readonly LogRecord[]> {
  const { records, names, memory, movedRow } = await readChanges(batch, logged);
  for (const [place, record] of records.entries()) {
    const name = names[place];
    record.complete(memory.row(name)?.[1], movedRow(record));
    if (name !== undefined) memory.remember(name, record);
  }
  memory.save(batch.draft, batch.state.memos);
  return records;
}

/**
 * The same for dead letters. Later changes may have altered what one left out, so its row serves
 * only while the letter is that row's last change.
 */
export async function replayedWithWholeRows(
  batch: Batch,
  letters: readonly LogRecord[],
): Promise<readonly LogRecord[]> {
  const { topic, changes: areLatest } = batch.stage.source!;
  if (!topic.format.changes) return letters;
  const { records, names, memory, movedRow } = await readChanges(batch, letters);
  for (const [place, record] of records.entries()) {
    const name = names[place];
    const [offset, row] = memory.row(name) ?? [];
    if (offset === record.offset && record.change) {
      record.change = { ...record.change, row, complete: undefined };
    } else {
      record.complete(areLatest ? row : undefined, movedRow(record));
      if (areLatest && name !== undefined) memory.remember(name, record);
    }
  }
  memory.save(batch.draft, batch.state.memos);
  return records;
}

interface Changes {
  readonly records: readonly ChangeRecord[];
  readonly names: readonly (string | undefined)[];
  readonly memory: RowMemory;
  /** What an insert's row was under its old primary key. */
  movedRow(record: ChangeRecord): unknown;
}

async function readChanges(batch: Batch, logged: readonly LogRecord[]): Promise<Changes> {
  const { topic } = batch.stage.source!;
  const records = logged.map((record) => changeRecordOf(topic, record).read());
  const names = records.map((record) => nameToRemember(topic, record));
  const inserts = records.filter(({ change }) => change?.move);
  const moveOf = ({ change }: ChangeRecord): Move => change!.move!;
  const known = names.filter((name) => name !== undefined);
  const memory = await RowMemory.load(batch.draft, known, inserts.map(moveOf), batch.now);
  // Without its position, a move cannot be told from a later one in another partition.
  const fromElsewhere = inserts.filter((insert) => {
    const move = moveOf(insert);
    return move.position && memory.movedRow(move) === undefined && !names.includes(move.from);
  });
  const found = fromElsewhere.length > 0 ? await findMovedRows(batch, fromElsewhere) : undefined;
  const movedRow = ({ change }: ChangeRecord): unknown =>
    change?.move && (memory.movedRow(change.move) ?? found?.(change.move));
  return { records, names, memory, movedRow };
}

/** Undefined if the record's row need not be remembered, or cannot be. */
function nameToRemember(topic: Topic, record: ChangeRecord): string | undefined {
  const { change } = record;
  if (change?.isSelfContained) return undefined;
  return record.name ?? (change ? idOfKeyless(topic, change.row) : undefined);
}
