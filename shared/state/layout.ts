/** The sizes that shape a shard. Any layout reads what any other wrote. */
export interface Layout {
  /** The longest body of a block, unless a single entry needs more, or a backlog has just made it. */
  readonly blockBytes: number;
  /** The text in a page, before compression. */
  readonly pageBytes: number;
  /** Changes ride in the head while its body stays this small. */
  readonly inlineBytes: number;
  /** How many runs of similar size are merged into one. At least 2. */
  readonly tierWidth: number;
  /** What one commit may merge, beyond a share in proportion to what it writes. */
  readonly compactionBytes: number;
}

/** A document's id, partition key and system fields, which are billed with its body. */
const DOCUMENT_OVERHEAD = 400;

/** Cosmos DB bills by size, rounded up to a power of two, so documents stop just short of one. */
export const DEFAULT_LAYOUT: Layout = {
  blockBytes: 32 * 1024 - DOCUMENT_OVERHEAD,
  pageBytes: 16 * 1024,
  inlineBytes: 8 * 1024 - DOCUMENT_OVERHEAD,
  tierWidth: 4,
  compactionBytes: 1024 * 1024,
};
