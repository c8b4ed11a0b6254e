/** How long a transaction should take at most. */
const TARGET_MS = 5_000;
const FIRST_BYTES = 2 * 1024 * 1024;
const LEAST_BYTES = 64 * 1024;
/** A quota lets ten seconds' worth through unthrottled. Four times that fits a full one's timeout. */
const GROWTH = 4;
/** How many allowances may be in open transactions at once. The shortest timeout outlasts them. */
const OPEN_ALLOWANCES = 2;
/** How long a writer that died in a small transaction can hold up the readers of its partitions. */
const SHORTEST_TIMEOUT_MS = 15_000;
/** Kafka's default for transaction.max.timeout.ms. */
const LONGEST_TIMEOUT_MS = 900_000;

/** Fits transactions and their timeouts to what the cluster takes, under a quota or over a slow link. */
export class Pace {
  /** The bytes that a transaction should keep to. */
  allowance = FIRST_BYTES;
  private longestMs = LONGEST_TIMEOUT_MS;
  private openBytes = 0;
  private readonly waiting: { readonly bytes: number; start(): void }[] = [];

  /**
   * Transactions share the pace, so too many at once would all time out. The rest wait their turn
   * here, before their timeouts run. One of any size may run alone.
   */
  async inTurn<T>(bytes: number, transaction: () => Promise<T>): Promise<T> {
    await new Promise<void>((start) => {
      this.waiting.push({ bytes, start });
      this.admit();
    });
    try {
      return await transaction();
    } finally {
      this.openBytes -= bytes;
      this.admit();
    }
  }

  /** A minute for one of the full allowance. It goes by doublings, since a change takes a new producer. */
  timeoutFor(bytes: number): number {
    const doublings = Math.max(Math.round(Math.log2((GROWTH * bytes) / this.allowance)), 0);
    return Math.min(SHORTEST_TIMEOUT_MS * 2 ** doublings, this.longestMs);
  }

  /** Returns whether there is a shorter timeout to try. */
  shortenFrom(refusedMs: number): boolean {
    if (refusedMs < 2_000) return false;
    this.longestMs = Math.min(this.longestMs, Math.floor(refusedMs / 2));
    return true;
  }

  /** `throttleMs` is the wait that the transaction has left behind. */
  wrote(bytes: number, tookMs: number, throttleMs: number): void {
    const inTarget = Math.ceil((bytes * TARGET_MS) / Math.max(tookMs + throttleMs, 1));
    if (inTarget >= bytes) {
      const growth = throttleMs > 0 ? 1 : GROWTH;
      this.allowance = Math.max(this.allowance, Math.min(inTarget, growth * bytes));
    } else if (throttleMs > 0 || GROWTH * bytes > this.allowance) {
      // Otherwise it was small, and something other than its size made it slow.
      this.allowance = Math.min(this.allowance, Math.max(inTarget, LEAST_BYTES));
    }
  }

  private admit(): void {
    for (let next = this.waiting[0]; next; next = this.waiting[0]) {
      const room = OPEN_ALLOWANCES * this.allowance - this.openBytes;
      if (this.openBytes > 0 && next.bytes > room) return;
      this.openBytes += next.bytes;
      this.waiting.shift()!.start();
    }
  }
}
