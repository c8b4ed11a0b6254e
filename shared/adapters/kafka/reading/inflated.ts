import { LRUCache } from 'lru-cache';
import type { Piece } from '../../../formats/batch-pieces.js';
import { Frame, HEADER_BYTES } from '../protocol/batch-frame.js';

const MEGABYTE = 1024 * 1024;

/** A smaller batch is quickly inflated again. */
const LARGE_BYTES = MEGABYTE / 2;

/** A task may commit less than it read, and then goes back by up to a commit's input. */
const KEPT_BYTES = 20 * MEGABYTE;

/** A compressed batch, inflated only as far as it has been read. It keeps the newest pieces. */
class Inflation {
  /** Nothing from this offset on has been dropped. */
  from = 0;
  bytes = 0;
  private readonly pieces: Piece[] = [];

  constructor(
    readonly frame: Frame,
    private readonly rest: AsyncIterator<Piece>,
  ) {}

  /** The first piece that goes on past `offset`. */
  async pieceAt(offset: number): Promise<Piece | undefined> {
    const { pieces } = this;
    while ((pieces.at(-1)?.endOffset ?? offset) <= offset) {
      const { done, value: piece } = await this.rest.next();
      if (done) return undefined;
      while (this.bytes - (pieces[0]?.bytes ?? 0) > KEPT_BYTES) {
        const dropped = pieces.shift()!;
        this.bytes -= dropped.bytes;
        this.from = dropped.endOffset;
      }
      pieces.push(piece);
      this.bytes += piece.bytes;
    }
    return pieces.find(({ endOffset }) => endOffset > offset);
  }
}

/** Large batches that were lately read, by their headers, so that the next page goes on from there. */
const recent = new LRUCache<string, Inflation>({
  maxSize: 128 * MEGABYTE,
  sizeCalculation: ({ bytes, frame }) => bytes + frame.bytes.length,
  ttl: 60_000,
  ttlAutopurge: true,
});

/** The pieces of a compressed batch that hold its records from `offset` on. */
export async function* inflatedFrom(frame: Frame, offset: number): AsyncGenerator<Piece> {
  const name = frame.bytes.toString('latin1', 0, HEADER_BYTES);
  let inflation = recent.get(name);
  // It serves one reader at a time, and is not put back if it fails.
  recent.delete(name);
  if (!inflation || inflation.from > offset || !inflation.frame.bytes.equals(frame.bytes)) {
    // A copy, which does not keep the whole fetch in memory.
    const own = new Frame(Buffer.from(frame.bytes));
    inflation = new Inflation(own, await own.inflate());
  }
  for (let piece = await inflation.pieceAt(offset); piece; ) {
    let goesOn = false;
    try {
      yield piece;
      goesOn = true;
    } finally {
      if (!goesOn) remember(name, inflation);
    }
    piece = await inflation.pieceAt(piece.endOffset);
  }
  remember(name, inflation);
}

function remember(name: string, inflation: Inflation): void {
  if (inflation.bytes > LARGE_BYTES) recent.set(name, inflation);
}
