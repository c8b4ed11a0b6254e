import type { ChangeRecord, Move } from '../../../formats/change.js';
import { encodeTime } from '../../../formats/keys.js';
import { decodeValue, encodeValue } from '../../../formats/values.js';
import { MAX_STATE_VALUE_BYTES } from '../../../limits.js';
import { prefixOf } from '../../../operators/storage/layout.js';
import type { Snapshot, Store } from '../../../state/store.js';

const ROWS = prefixOf('', 'source-rows');
const MOVES = prefixOf('', 'moved-rows');

/** The old row of a move is kept for the rest of its week and the next, for the task that needs it. */
const WEEK = 7 * 86_400_000;
const MOVES_MEMO = ' moved-rows since';

type Remembered = readonly [offset: number, row: unknown];

/**
 * Part of what a source's task remembers: each row as it last was, and the rows that have lately
 * moved to another primary key. It changes in memory, until `save`.
 */
export class RowMemory {
  private readonly changed = new Set<string>();

  private constructor(
    private readonly texts: Map<string, string | undefined>,
    private readonly week: number,
  ) {}

  static async load(
    snapshot: Snapshot,
    names: readonly string[],
    moves: readonly Move[],
    now: number,
  ): Promise<RowMemory> {
    const week = Math.floor(now / WEEK);
    const keys = [
      ...new Set([...names.map(rowKey), ...moves.flatMap((move) => moveKeys(move, week))]),
    ];
    const texts = keys.length > 0 ? await snapshot.getMany(keys) : [];
    return new RowMemory(new Map(keys.map((key, at) => [key, texts[at]])), week);
  }

  /** The row, and the offset of the change that made it so. */
  row(name: string | undefined): Remembered | undefined {
    return name === undefined ? undefined : this.get(rowKey(name));
  }

  /** The row as it was before it moved, if its old key is this task's. Null if it was not known. */
  movedRow(move: Move): unknown {
    const [latest] = moveKeys(move, this.week).filter((key) => this.texts.get(key));
    return this.get(latest)?.[1];
  }

  /** Takes a completed change. After one that failed, the row is no longer known. */
  remember(name: string, { change, offset, movesOut }: ChangeRecord): void {
    const old = this.row(name);
    // A tombstone after the delete says that it moves out too.
    if (movesOut && (old || change)) {
      const [key] = moveKeys({ from: name, position: change?.position }, this.week);
      this.set(key!, old ?? [offset, null]);
    }
    this.set(rowKey(name), change && change.kind !== 'delete' ? [offset, change.row] : undefined);
  }

  save(store: Store, memos: Record<string, number | string>): void {
    for (const key of this.changed) {
      const text = this.texts.get(key);
      if (text === undefined) store.delete(key);
      else store.put(key, text);
      if (key.startsWith(MOVES)) memos[MOVES_MEMO] ??= this.week;
    }
    // An instance whose clock is a little behind may still be in the week before.
    const oldest = this.week - 2;
    if (!((memos[MOVES_MEMO] as number) < oldest)) return;
    store.dropRange(MOVES, MOVES + encodeTime(oldest));
    memos[MOVES_MEMO] = oldest;
  }

  private get(key: string | undefined): Remembered | undefined {
    const text = key === undefined ? undefined : this.texts.get(key);
    return text === undefined ? undefined : (decodeValue(text) as Remembered);
  }

  private set(key: string, value: Remembered | undefined): void {
    const encoded = value && encodeValue(value);
    const text =
      encoded && Buffer.byteLength(encoded) <= MAX_STATE_VALUE_BYTES ? encoded : undefined;
    if (text !== this.texts.get(key)) this.changed.add(key);
    this.texts.set(key, text);
  }
}

function rowKey(name: string): string {
  return ROWS + name;
}

/** The key under which a move is written now, and the one of the week before. */
function moveKeys(move: Move, week: number): string[] {
  return [week, week - 1].map((each) => MOVES + encodeTime(each) + idOfMove(move));
}

export function idOfMove({ from, position = '' }: Move): string {
  return `${position} ${from}`;
}
