import { decodeTime, encodeTime, TIME_LENGTH } from '../../formats/keys.js';
import { groupBy } from '../../maps.js';
import type { BatchContext } from '../operator.js';
import { nextSerial, TimeIndex } from './time-index.js';

/** A pack that is only partly released is written again, so it is kept small. */
const ROWS_PER_PACK = 256;
const PACK_LENGTH = 32 * 1024;
const MIN_PACKS = 4;

/** A place in the order of a merge. Senders break ties, by name. */
export interface Rank {
  readonly at: number;
  readonly sender: string;
  /** Rises with each row of a sender that has the same `at`. */
  readonly serial: number;
}

export interface HeldRow extends Rank {
  /** The row, as it came through the shuffle. */
  readonly line: string;
}

export function byRank(a: Rank, b: Rank): number {
  if (a.at !== b.at) return a.at < b.at ? -1 : 1;
  if (a.sender !== b.sender) return a.sender < b.sender ? -1 : 1;
  return a.serial - b.serial;
}

/** How many rows of a channel wait for their turn. */
export function heldCount(memos: Readonly<BatchContext['memos']>, channel: string): number {
  return (memos[`${channel} rows held`] as number | undefined) ?? 0;
}

/** The rows of a channel that wait for their turn, stored in sorted packs of one sender's each. */
export class HeldRows {
  private readonly packs: TimeIndex;

  constructor(
    private readonly context: BatchContext,
    private readonly channel: string,
  ) {
    this.packs = new TimeIndex(context, channel, 'merge');
  }

  /** No row that is held has an earlier `at`. */
  get earliest(): number | undefined {
    return this.packs.nextTime;
  }

  /**
   * Returns, in order, up to `limit` of the rows that rank no later than `bound`, and holds the
   * rest. The serials of `arrivals` need only put them in order among themselves.
   */
  async release(
    arrivals: readonly HeldRow[],
    bound: Rank,
    limit: number,
  ): Promise<{ rows: HeldRow[]; isDone: boolean }> {
    const packCount = Math.max(Math.ceil(limit / ROWS_PER_PACK), MIN_PACKS);
    const packs = (await this.packs.take(bound.at, packCount)).map(unpack);
    const stored = packs.flat();
    // The packs that were not taken all begin after the last one that was.
    const known = this.packs.isDue(bound.at) ? packs.at(-1)![0]! : bound;
    const through = byRank(known, bound) < 0 ? known : bound;
    const all = stored.concat(arrivals).sort(byRank);
    const ready = all.findLastIndex((row) => byRank(row, through) <= 0) + 1;
    const rest = all.splice(Math.min(ready, limit));
    this.hold(rest);
    this.count(rest.length - stored.length);
    return { rows: all, isDone: through === bound && ready <= limit };
  }

  /** Serials that follow those of every row that is held. Returns the first. */
  reserveSerials(count: number): number {
    return nextSerial(this.context, `${this.channel}/merge`, count);
  }

  private hold(rows: readonly HeldRow[]): void {
    for (const [sender, own] of groupBy(rows, (row) => row.sender)) {
      for (let next = 0; next < own.length; ) {
        const first = own[next]!;
        let pack = '';
        for (const end = next + ROWS_PER_PACK; next < end && pack.length < PACK_LENGTH; next++) {
          const row = own[next];
          if (row) pack += `${encodeTime(row.at)}${encodeTime(row.serial)}${row.line}\n`;
        }
        this.packs.add(first.at, `${sender} ${encodeTime(first.serial)}`, pack);
      }
    }
  }

  private count(change: number): void {
    const { memos } = this.context;
    const memo = `${this.channel} rows held`;
    memos[memo] = heldCount(memos, this.channel) + change;
    if (memos[memo] === 0) delete memos[memo];
  }
}

function unpack({ name, value }: { name: string; value: string }): HeldRow[] {
  const sender = name.slice(0, -TIME_LENGTH - 1);
  return value
    .slice(0, -1)
    .split('\n')
    .map((text) => ({
      at: decodeTime(text),
      sender,
      serial: decodeTime(text, TIME_LENGTH),
      line: text.slice(2 * TIME_LENGTH),
    }));
}
