import type { LogRecord, RecordBatch } from '../formats/records.js';

export interface TopicSpec {
  readonly name: string;
  readonly partitions: number;
  readonly compacted: boolean;
}

/** Offsets from `start` up to but excluding `end` can be read. Open transactions lie past `end`. */
export interface Bounds {
  readonly start: number;
  readonly end: number;
}

export interface ReadLimit {
  readonly records: number;
  /** A soft limit: the first record is returned whatever its size. */
  readonly bytes: number;
}

export interface ReadResult extends Bounds {
  /** Committed records in offset order. Empty only if none lies between `from` and `end`. */
  readonly records: readonly LogRecord[];
  /** Where to read next: past the records, and past any markers and gaps that were seen. */
  readonly next: number;
}

/** Makes the records that were fetched, anew at each call. Until then they take no room in the heap. */
export type Fetch = () => Promise<ReadResult>;

/** Batches for one partition, to be written in order. */
export interface Append {
  readonly topic: string;
  readonly partition: number;
  readonly batches: readonly RecordBatch[];
}

/** Names one outbox of one task. */
export interface Marker {
  /** The transactional id and marker group: one for each task and epoch. */
  readonly writer: string;
  /** A topic on whose first partition the marker may be kept as an offset. */
  readonly topic: string;
  /** Another that the app reads, for a copy that outlasts the deletion of the first. */
  readonly spareTopic?: string | undefined;
  /** The other topics that any of the writer's outboxes can write. */
  readonly outputs?: readonly string[] | undefined;
  /** Rises with each outbox of the writer. */
  readonly commit: number;
  /** When the outbox was made. With it, a log may notice that the marker has been deleted since. */
  readonly at?: number | undefined;
  /** Takes the commit's place with no records, so that they can never be written. */
  readonly isVoid?: boolean | undefined;
}

/** The code with which `appendOnce` rejects if the commit may be written, but its marker is gone. */
export const MARKER_LOST = 'MARKER_LOST';

/** Hears that the log has ended a transaction which the broker had left open in this partition. */
export type OnRepair = (repair: { topic: string; partition: number; commits: boolean }) => void;

/** The one number that a log keeps of a writer's newest marker. */
export const markerNumber = {
  of: ({ commit, isVoid }: Marker): number => 2 * commit + (isVoid ? 0 : 1),
  hasReached: (kept: number, { commit }: Marker): boolean => kept >= 2 * commit,
  showsWritten: (kept: number, { commit }: Marker): boolean => kept === 2 * commit + 1,
};

/**
 * Partitioned topics. A call that rejects has an unknown outcome, and may be repeated.
 * Using a topic that does not exist rejects with the code `NO_TOPIC`; nothing creates one by use.
 */
export interface Log {
  /** Whether `appendOnce` can be called. */
  hasTransactions(): Promise<boolean>;
  /** Asks the broker afresh. Undefined if there is no such topic. */
  describe(topic: string): Promise<{ partitions: number; maxRecordBytes: number } | undefined>;
  /** Creates those that are missing, and leaves the rest as they are. */
  createTopics(topics: readonly TopicSpec[]): Promise<void>;
  /** One entry for each partition that the topic has now. */
  bounds(topic: string): Promise<Bounds[]>;
  /** Never waits for records. With `from` outside the bounds it returns none, and `next` is `from`. */
  read(topic: string, partition: number, from: number, limit: ReadLimit): Promise<ReadResult>;
  /**
   * Fetches about `page`, ending where it suits the log, and within `limit`. It may find nothing
   * where `read` would look further.
   */
  readAhead?(
    topic: string,
    partition: number,
    from: number,
    page: ReadLimit,
    limit: ReadLimit,
  ): Promise<Fetch>;
  /** The first offset whose timestamp is at least `time`, or else the end. */
  offsetAt(topic: string, partition: number, time: number): Promise<number>;
  /** What a consumer group has committed for each partition; empty where the log cannot tell. */
  groupOffsets(group: string, topic: string): Promise<(number | undefined)[]>;
  /**
   * Writes with one request in flight for each partition, so a failure leaves a prefix of each
   * partition's batches. Once `signal` aborts, no further request or retry is sent.
   */
  append(appends: readonly Append[], signal?: AbortSignal): Promise<void>;
  /**
   * Writes everything and the marker atomically, unless the writer's marker has already reached
   * `marker.commit`. Safe when several processes call it for one writer at once. Resolves to true
   * if the marker then stands at this commit and is not void, whichever call put it there.
   */
  appendOnce(marker: Marker, appends: readonly Append[], onRepair?: OnRepair): Promise<boolean>;
  /** About how many bytes one `appendOnce` can be given, at the pace that the broker now allows. */
  readonly transactionBytes?: number;
  close(): Promise<void>;
}
