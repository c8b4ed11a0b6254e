import { HeadraceError } from '../../../errors.js';
import type { ChangeRecord, Move } from '../../../formats/change.js';
import { changeRecordOf, prepareToDecode } from '../../../plan/topic-codec.js';
import { readCommitted } from '../../committed.js';
import type { ReadLimit } from '../../log.js';
import type { Batch } from '../../task/batch.js';
import type { Head } from '../../task/head.js';
import { idOfMove, RowMemory } from './row-memory.js';

/*
 * An update to a primary key arrives as a delete and an insert, and the insert may lack values that
 * only the old key's partition has seen:
 *
 *     partition 0:  insert 1 {body}    delete 1
 *     partition 1:                                insert 2 {no body}, from 1
 *
 * Partition 0's task may be past the delete, and then it has kept the row. Otherwise its input is
 * read ahead from its last commit. Nothing waits for that task, so tasks cannot block each other.
 */

const PAGE: ReadLimit = { records: 5_000, bytes: 4 * 1024 * 1024 };

/** The delete is sent first, but may reach its partition this much later. */
const MAX_DELAY = 10_000;
const PAUSE = 200;

/** Gives the row that each of these inserts had under its old key, where that can be found. */
export async function findMovedRows(
  batch: Batch,
  inserts: readonly ChangeRecord[],
): Promise<(move: Move) => unknown> {
  const { runtime } = batch.deployment.environment;
  const moves = inserts.map(({ change }) => change!.move!);
  const until = Math.max(...inserts.map(({ timestamp }) => timestamp)) + MAX_DELAY;
  const search = new Search(moves, until);
  let pauses = MAX_DELAY / PAUSE;
  while (!search.isDone) {
    const before = search.progress;
    search.overtaken = undefined;
    for (const { head } of batch.deployment.tasksOf(batch.stage.name))
      if (!search.isDone) await search.lookIn(head, batch.now);
    if (search.progress > before) continue;
    if (search.overtaken !== undefined) throw overtaken(batch.stage.name, search.overtaken);
    if (runtime.now() > until || pauses-- === 0) break;
    await runtime.sleep(PAUSE);
  }
  return (move) => search.found.get(idOfMove(move));
}

function overtaken(stage: string, partition: number): Error {
  return new HeadraceError(
    'outage',
    'MOVED_ROW_UNREAD',
    `A row of "${stage}" has changed its primary key, and may need input that partition ${partition} has lost. It will be tried again. If this lasts, see why that partition has stopped.`,
  );
}

class Search {
  /** By move. Undefined where the delete was found, but its row was not known. */
  readonly found = new Map<string, unknown>();
  /** A partition that could not be searched. */
  overtaken: number | undefined;
  /** Those asked for, and any earlier moves that their rows came by. */
  private readonly wanted = new Map<string, Move>();

  constructor(
    private readonly asked: readonly Move[],
    private readonly until: number,
  ) {
    for (const move of asked) this.wanted.set(idOfMove(move), move);
  }

  get isDone(): boolean {
    return this.asked.every((move) => this.found.has(idOfMove(move)));
  }

  get progress(): number {
    return this.wanted.size + this.found.size;
  }

  async lookIn(head: Head, now: number): Promise<void> {
    const open = [...this.wanted].filter(([id]) => !this.found.has(id));
    const moves = open.map(([, move]) => move);
    const names = moves.map(({ from }) => from);
    // The log may no longer hold what an old head has yet to read.
    await head.load();
    const [position, memory] = await readCommitted(
      head,
      async (version) =>
        [
          head.stateOf(version).position,
          await RowMemory.load(version.snapshot, names, moves, now),
        ] as const,
    );
    for (const [id, move] of open) {
      const row = memory.movedRow(move);
      if (row !== undefined) this.found.set(id, row);
    }
    /** The rows that wait for an earlier move to be found. */
    const waiting = new Map<string, Move>();
    for await (const record of this.changesTo(new Set(names), head, position)) {
      const { name = '', change } = record;
      const [, row] = memory.row(name) ?? [];
      const id = idOfMove({ from: name, position: change?.position });
      if (record.movesOut && this.wanted.has(id)) {
        const earlier = waiting.get(name);
        if (earlier) this.wanted.set(idOfMove(earlier), earlier);
        else this.found.set(id, row);
      }
      const { move, complete } = change ?? {};
      if (move && !this.found.has(idOfMove(move))) waiting.set(name, move);
      else if (!complete) waiting.delete(name);
      record.complete(row, move && this.found.get(idOfMove(move)));
      memory.remember(name, record);
    }
  }

  private async *changesTo(
    names: ReadonlySet<string>,
    { environment: { log }, stage, partition }: Head,
    position: number,
  ): AsyncGenerator<ChangeRecord> {
    const { topic } = stage.source!;
    for (let offset = position; !this.isDone; ) {
      const { records, next, start } = await log.read(stage.topic, partition, offset, PAGE);
      // Retention has overtaken the head that was read, so changes to these rows may be missing.
      if (start > offset) {
        this.overtaken = partition;
        return;
      }
      if (records.length === 0 || records[0]!.timestamp > this.until) return;
      await prepareToDecode(topic, records);
      for (const logged of records) {
        const record = changeRecordOf(topic, logged);
        if (names.has(record.name!)) yield record.read();
      }
      offset = next;
    }
  }
}
