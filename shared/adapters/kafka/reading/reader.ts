import { once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bounds, Fetch, ReadLimit, ReadResult } from '../../../engine/log.js';
import { HeadraceError, messageOf } from '../../../errors.js';
import { outage } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import { boundsOf } from '../offsets.js';
import {
  endOf,
  type Fetched,
  fetchRequest,
  OFFSET_OUT_OF_RANGE,
  showsTransaction,
} from '../protocol/fetch.js';
import { requireSuccess } from '../protocol/kafkajs.js';
import { answerFinder, READ_COMMITTED } from '../protocol/requests.js';
import type { Position, TopicPartition } from '../types.js';
import { Page } from './page.js';

const FIRST_FETCH_BYTES = 1 << 20;
const MAX_FETCH_BYTES = 32 << 20;
/** Given to a broker that has records but sent none, as a throttled one does. */
const STALLED_WAIT_MS = 500;
const MAX_POLL_MS = 5_000;
/** A producer's full batches differ by about a record. */
const SPARE_BYTES = 1_024;

/** Reads ranges of offsets, with no consumer group and no position of its own. */
export class Reader {
  /** What each topic's last read looked like, so that the next fetches little more than it needs. */
  private readonly shapes = new Map<string, Page['wire']>();

  constructor(private readonly cluster: Cluster) {}

  async read(at: TopicPartition, from: number, limit: ReadLimit): Promise<ReadResult> {
    const page = new Page(from, limit);
    let bounds: Bounds;
    let end = Number.POSITIVE_INFINITY;
    do {
      let attempts = 0;
      bounds = await this.cluster.retry(`read "${at.topic}"`, async () => {
        const size = this.fetchSize(at.topic, page, limit);
        const waitMs = attempts++ === 0 ? 0 : STALLED_WAIT_MS;
        return this.fill(page, at, await this.fetch({ ...at, offset: page.next }, size, waitMs));
      });
      // Records that arrive meanwhile are not chased, unless there is nothing to show yet.
      end = page.records.length === 0 ? bounds.end : Math.min(end, bounds.end);
    } while (!page.isFull && page.next >= bounds.start && page.next < end);
    return { start: bounds.start, end: bounds.end, records: page.records, next: page.next };
  }

  /** One fetch, of whole batches, so that none is fetched or checked twice. */
  async readAhead(
    at: TopicPartition,
    from: number,
    about: ReadLimit,
    limit: ReadLimit,
  ): Promise<Fetch> {
    const shape = this.shapes.get(at.topic);
    if (!shape) return () => this.read(at, from, about);
    const wanted = Math.min(about.bytes, (about.records * shape.bytes) / shape.records);
    const batches = Math.max(Math.round(wanted / shape.largestBatch), 1);
    const size = batches * shape.largestBatch + SPARE_BYTES;
    const fetched = await this.fetch({ ...at, offset: from }, size, 0);
    return async () => {
      const page = new Page(from, limit);
      const { start, end } = await this.fill(page, at, fetched);
      return { start, end, records: page.records, next: page.next };
    };
  }

  /** The partitions in which a read would get further, as soon as there is one. */
  async wait(
    positions: readonly Position[],
    maxWaitMs: number,
    signal?: AbortSignal,
  ): Promise<TopicPartition[]> {
    const deadline = Date.now() + maxWaitMs;
    const over = new AbortController();
    setMaxListeners(0, over.signal);
    const stop = (): void => over.abort();
    if (signal?.aborted) return [];
    signal?.addEventListener('abort', stop);
    const stopped = once(over.signal, 'abort').then(() => []);
    const poll = (): Promise<TopicPartition[]> => this.poll(positions, deadline, over.signal);
    try {
      return await Promise.race([
        stopped,
        this.cluster.retry('wait for records', poll, over.signal),
      ]);
    } catch (error) {
      if (signal?.aborted) return [];
      throw error;
    } finally {
      signal?.removeEventListener('abort', stop);
      stop();
    }
  }

  private async poll(
    positions: readonly Position[],
    deadline: number,
    signal: AbortSignal,
  ): Promise<TopicPartition[]> {
    const left = (): number => Math.max(Math.ceil(deadline - Date.now()), 0);
    if (positions.length === 0) return sleep(Math.min(left(), 2 ** 31 - 1), [], { signal });
    const isolationLevel = await this.cluster.isolationLevel();
    const polls = (await this.cluster.byLeader(positions)).map(async ([leader, led]) => {
      do {
        const options = { isolationLevel, maxBytes: 1, maxWaitTime: Math.min(left(), MAX_POLL_MS) };
        const replies = await leader.hold(fetchRequest(led, options), 'read', signal);
        const replyFor = answerFinder(replies, this.cluster);
        const ready = led.filter((position) => {
          const reply = replyFor(position);
          if (!reply) return false;
          if (reply.errorCode === OFFSET_OUT_OF_RANGE) return true;
          requireSuccess(reply.errorCode);
          return reply.bytes.length > 0 || endOf(reply, position.offset) > position.offset;
        });
        if (ready.length > 0) return ready.map(({ topic, partition }) => ({ topic, partition }));
      } while (left() > 0);
      return [];
    });
    // The first broker with records answers for all; one with none leaves it to the others.
    const quiet = Promise.all(polls).then((lists) => lists.flat());
    return Promise.race(
      polls.map(async (poll) => ((await poll).length > 0 ? poll : quiet)).concat(quiet),
    );
  }

  private async fetch(position: Position, bytes: number, waitMs: number): Promise<Fetched> {
    const leader = await this.cluster.leader(position);
    const isolationLevel = await this.cluster.isolationLevel();
    const options = { isolationLevel, maxBytes: bytes, maxWaitTime: waitMs };
    const [fetched] = await leader.send(fetchRequest([position], options), 'read');
    // Over a quota, a broker answers with nothing but the time to wait.
    if (!fetched && leader.throttleMs('read') > 0) return this.fetch(position, bytes, waitMs);
    if (!fetched) throw outage(`Kafka is throttling reads of "${position.topic}".`);
    const { errorCode } = fetched;
    if (errorCode !== OFFSET_OUT_OF_RANGE) requireSuccess(errorCode);
    if (isolationLevel === READ_COMMITTED) return fetched;
    if (!(await readable(position, { next: position.offset }, () => showsTransaction(fetched))))
      return fetched;
    this.cluster.hasShownTransaction = true;
    return this.fetch(position, bytes, waitMs);
  }

  /** Adds one fetch to the page. */
  private async fill(page: Page, at: TopicPartition, fetched: Fetched): Promise<Bounds> {
    const offset = page.next;
    const { errorCode, start, highWatermark } = fetched;
    const isTold = errorCode === 0 && start >= 0 && highWatermark >= 0;
    const bounds = isTold
      ? { start, end: await readable(at, page, () => endOf(fetched, offset)) }
      : (await boundsOf(this.cluster, [at]))[0]!;
    if (offset < bounds.start || offset >= bounds.end) return bounds;

    await readable(at, page, () => page.add({ ...fetched, end: bounds.end }));
    if (page.wire.records > 0) this.shapes.set(at.topic, page.wire);
    if (page.next === offset && !page.isFull) {
      throw outage(`Kafka has records in "${at.topic}" but sends none. It may be throttling.`);
    }
    return bounds;
  }

  private fetchSize(topic: string, page: Page, limit: ReadLimit): number {
    const shape = this.shapes.get(topic);
    const room = Math.max(limit.bytes - page.bytes, 1);
    if (!shape) return Math.ceil(Math.min(room, FIRST_FETCH_BYTES));
    const likely = ((limit.records - page.records.length) * shape.bytes) / shape.records;
    // The first and last batches may each be needed only in part.
    const ample = 1.1 * Math.min(likely, room) + 2 * shape.largestBatch;
    return Math.ceil(Math.min(ample, MAX_FETCH_BYTES));
  }
}

/** Explains a failure of `decode`, at the offset that the page had then reached. */
async function readable<T>(
  at: TopicPartition,
  page: Pick<Page, 'next'>,
  decode: () => T,
): Promise<Awaited<T>> {
  try {
    return await decode();
  } catch (error) {
    const message = `The batch at offset ${page.next} of "${at.topic}", partition ${at.partition}, cannot be read: ${messageOf(error)}. If this lasts, repair the partition or delete its records up to there.`;
    throw new HeadraceError('outage', 'KAFKA_UNREADABLE', message);
  }
}
