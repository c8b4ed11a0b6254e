/** The keys in `[from, to)`, ascending unless `reverse`. */
export interface Range {
  readonly from: string;
  readonly to: string;
  readonly limit?: number;
  readonly reverse?: boolean;
}

export type Entry = readonly [key: string, value: string];

/**
 * Sorted text keys and their text values. Keys sort with `<`. Both are well-formed UTF-16, and a
 * value is never empty. The blocks that one call needs are fetched together.
 */
export interface Snapshot {
  getMany(keys: readonly string[]): Promise<(string | undefined)[]>;
  scanMany(ranges: readonly Range[]): Promise<Entry[][]>;
}

/** A snapshot that can be changed. Reads see its own writes. */
export interface Store extends Snapshot {
  put(key: string, value: string): void;
  delete(key: string): void;
  /**
   * Expires `[from, to)` for good, without reading it: nothing may be written there again. The
   * head lists dropped ranges, so keep `from` fixed and raise `to`.
   */
  dropRange(from: string, to: string): void;
}

/** Hears how much text a draft reads and writes, and can stop it by throwing. */
export interface Meter {
  /** Does not throw, since other reads may be in flight. They keep no more once `isOver`. */
  read(length: number): void;
  readonly isOver: boolean;
  /** Throws if `isOver`. */
  check(): void;
  /** `length` is what the write added, and may be negative. */
  wrote(length: number, isNew: boolean): void;
}
