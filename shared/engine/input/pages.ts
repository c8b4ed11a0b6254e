import { sizeOf } from '../../formats/records.js';
import type { ReadLimit } from '../log.js';
import type { Head } from '../task/head.js';
import { type Unread, upTo } from './position.js';

/** Few enough to be garbage before the collector next looks. */
const PAGE_RECORDS = 4_096;
const PAGE_BYTES = 1024 * 1024;

const nothing = (): undefined => undefined;

/** One batch's input. A source holds a page of it at a time, while the log fetches the next. */
export class Pages {
  /** The share of the limit that has been read. */
  filled = 0;
  private readonly isPaged: boolean;

  constructor(
    private readonly head: Head,
    private readonly limit: ReadLimit,
  ) {
    this.isPaged = head.stage.source !== undefined && head.environment.log.readAhead !== undefined;
  }

  async open(read: (limit: ReadLimit) => Promise<Unread & { end: number }>): Promise<Unread> {
    const first = await read(this.isPaged ? pageOf(this.limit) : this.limit);
    return this.linked(first, this.limit, first.end);
  }

  /** An enrichment catches its table up once a batch, so no page goes past the first one's `end`. */
  private linked({ records, next }: Unread, room: ReadLimit, end: number): Unread {
    const { limit } = this;
    const { environment, stage, partition } = this.head;
    let { bytes } = room;
    for (const record of records) bytes -= sizeOf(record);
    const left = { records: room.records - records.length, bytes };
    const used = 1 - bytes / limit.bytes || 0;
    this.filled = Math.max(1 - left.records / limit.records, used);
    if (!this.isPaged || this.filled >= 1 || next >= end || records.length === 0)
      return { records, next };

    // If this fails, so will the read that begins the next batch, which reports it.
    const fetching = environment.log.readAhead!(
      stage.topic,
      partition,
      next,
      pageOf(left),
      left,
    ).catch(nothing);
    const more = async (): Promise<Unread | undefined> => {
      const page = await (await fetching)?.().catch(nothing);
      return page?.records.length ? this.linked(upTo(page, end), left, end) : undefined;
    };
    return { records, next, more };
  }
}

function pageOf({ records, bytes }: ReadLimit): ReadLimit {
  return { records: Math.min(records, PAGE_RECORDS), bytes: Math.min(bytes, PAGE_BYTES) };
}
