/** A document as it was read. `body` is the text that was written, unchanged. */
export interface StoredDocument {
  readonly body: string;
  readonly etag: string;
}

/**
 * A store of text documents, grouped in partitions, with compare-and-swap.
 *
 * Reads and lists may be stale, absence included. The outcome of a write is never stale. A call
 * that rejects has an unknown outcome: its write may have landed, or may land later.
 * Ids use only letters, digits, `-`, `_` and `.`; bodies are ASCII or JSON, under 1.9 MB.
 */
export interface Documents {
  read(partition: string, id: string): Promise<StoredDocument | undefined>;
  create(partition: string, id: string, body: string): Promise<{ etag: string } | 'exists'>;
  replace(
    partition: string,
    id: string,
    body: string,
    etag: string,
  ): Promise<{ etag: string } | 'changed' | 'missing'>;
  /** Succeeds whether or not the document exists. */
  delete(partition: string, id: string): Promise<void>;
  /** The ids in a partition, in any order. */
  list(partition: string): Promise<string[]>;
  /** Where they are kept, in words for a person. It tells one deployment's store from another's. */
  location?(): string;
  /** The same at every address of this store, and another for a copy of it. */
  identity?(): Promise<string>;
  /** Request units that calls on this partition have cost this process so far. */
  requestUnits(partition: string): number;
}
