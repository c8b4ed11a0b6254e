import { behind } from '../../operators/marks.js';
import type { BatchContext } from '../../operators/operator.js';
import type { Row } from '../../operators/row.js';
import { decodeRow, timesOf } from '../../operators/row-codec.js';
import {
  byRank,
  type HeldRow,
  HeldRows,
  heldCount,
  type Rank,
} from '../../operators/storage/held-rows.js';
import type { OperationOf } from '../../plan/nodes.js';
import { END_OF_TIME, START_OF_TIME } from '../../time/event-time.js';
import type { Batch } from '../task/batch.js';
import type { Head } from '../task/head.js';
import { numberFor } from '../task/state.js';
import type { Task } from '../task/task.js';
import type { Parcel } from './inbox.js';
import { Upstream } from './upstream.js';

const LAST_SERIAL = Number.MAX_SAFE_INTEGER;

const throughTime = (at: number): Rank => ({ at, sender: '\uffff', serial: LAST_SERIAL });
const EVERYTHING = throughTime(END_OF_TIME);

/** An earlier look upstream, and the latest row that was held when it was taken. */
interface Wait {
  readonly upstream: Upstream;
  readonly through: number;
}

/** By channel. A process that has lost one starts its wait again. */
const waits = new WeakMap<Head, Map<string, Wait>>();

/**
 * Puts the rows of one channel in order, whichever sender ran first. A row goes on once no sender
 * can still send an earlier one: each has either come as far, or has nothing unread upstream.
 * With `grace`, only the watermark counts.
 */
export class Merge {
  private readonly held: HeldRows;
  private readonly senders: readonly Task[];
  /** Starts the memos of how far each sender's rows have come. They last while any row is held. */
  private readonly memoPrefix: string;

  constructor(
    private readonly batch: Batch,
    private readonly context: BatchContext,
    private readonly receive: OperationOf<'receive'>,
  ) {
    this.held = new HeldRows(context, receive.channel);
    this.senders = batch.stage.senders.flatMap((name) => batch.deployment.tasksOf(name));
    this.memoPrefix = `${receive.channel} last from `;
  }

  /** One sender's rows are in its own order already. Rows may be left from code that merged them. */
  get isNeeded(): boolean {
    const { channel, order } = this.receive;
    if (heldCount(this.context.memos, channel) > 0) return true;
    return order !== undefined && (order.by === 'time' || this.senders.length > 1);
  }

  /** Takes in what has arrived, and returns the rows whose turn has come, numbered from `first`. */
  async run(parcels: readonly Parcel[], first: number): Promise<Row[]> {
    const { batch, context, held } = this;
    const arrivals = this.rank(parcels);
    if (arrivals.length === 0 && held.earliest === undefined) return [];
    const limit = Math.min(batch.maxRows, context.budget + arrivals.length);
    const { rows, isDone } = await held.release(arrivals, await this.bound(), limit);
    if (!isDone) context.dueAt(context.now);
    if (held.earliest === undefined) {
      for (const memo of this.memos()) delete context.memos[memo];
      waits.get(batch.head)?.delete(this.receive.channel);
    }
    return this.decode(rows, first);
  }

  private rank(parcels: readonly Parcel[]): HeldRow[] {
    const { memos } = this.context;
    const isByTime = this.receive.order?.by === 'time';
    const rows: HeldRow[] = [];
    for (const { text, count, sender: from } of parcels) {
      const sender = nameOf(from.stage, from.partition);
      let last = this.lastFrom(sender);
      let serial = this.held.reserveSerials(count);
      for (const line of text.split('\n', count)) {
        const { time, clock } = timesOf(line);
        last = Math.max(last, isByTime ? time : clock);
        rows.push({ at: isByTime ? time : last, sender, serial: serial++, line });
      }
      memos[this.memoPrefix + sender] = last;
    }
    return rows;
  }

  private async bound(): Promise<Rank> {
    const { batch, receive } = this;
    const { order } = receive;
    if (order?.grace !== undefined) return throughTime(behind(batch.state.mark, order.grace));
    if (!order || batch.options.endsWait) return EVERYTHING;

    const newest = Math.max(...this.memos().map((memo) => this.context.memos[memo] as number));
    const upstream = new Upstream(batch.deployment);
    const bound = await this.slowest(upstream, newest);
    if (bound === EVERYTHING) return bound;

    // A sender that is busy is seldom caught up. Rows wait only for what it had when they came.
    const own = waits.get(batch.head) ?? new Map<string, Wait>();
    waits.set(batch.head, own);
    const earlier = own.get(receive.channel);
    const isWaiting = earlier && earlier.through >= (this.held.earliest ?? END_OF_TIME);
    if (!isWaiting) {
      own.set(receive.channel, { upstream, through: newest });
      return bound;
    }
    await earlier.upstream.forgetStragglers();
    if ((await this.slowest(earlier.upstream, earlier.through)) !== EVERYTHING) return bound;
    return [bound, throughTime(earlier.through)].sort(byRank)[1]!;
  }

  /** The earliest rank that a sender can still send. One that is past `newest` needs no look. */
  private async slowest(upstream: Upstream, newest: number): Promise<Rank> {
    const { head, state } = this.batch;
    const isByClock = this.receive.order!.by === 'clock';
    const ranks = await Promise.all(
      this.senders.map(async (task) => {
        const { stage, partition } = task.head;
        const sender = nameOf(stage.name, partition);
        const mark = numberFor(state.receivedMarks, stage.name, partition) ?? START_OF_TIME;
        const at = isByClock ? Math.max(mark, this.lastFrom(sender)) : mark;
        if (at > newest) return [];
        const next = await upstream.nextClock(task, head, state);
        if (next === 'caught up') return [];
        return { at: isByClock ? Math.max(at, next ?? at) : at, sender, serial: LAST_SERIAL };
      }),
    );
    return ranks.flat().sort(byRank)[0] ?? EVERYTHING;
  }

  private decode(rows: readonly HeldRow[], first: number): Row[] {
    const { now } = this.context;
    const places = new Map(
      this.senders.map(({ head: { stage, partition } }) => [
        nameOf(stage.name, partition),
        { topic: stage.topic, partition },
      ]),
    );
    const { order } = this.receive;
    return rows.map(({ line, sender }, place) => {
      const row = decodeRow(line, first + place, places.get(sender));
      // Rows in time order are their own clock. A late one keeps the clock that makes it so.
      if (order?.grace !== undefined && row.time >= behind(row.clock, order.grace))
        row.clock = row.time;
      else if (order?.by === 'time' && row.time <= now) row.clock = Math.max(row.clock, row.time);
      return row;
    });
  }

  private lastFrom(sender: string): number {
    return (this.context.memos[this.memoPrefix + sender] as number | undefined) ?? START_OF_TIME;
  }

  private memos(): string[] {
    return Object.keys(this.context.memos).filter((memo) => memo.startsWith(this.memoPrefix));
  }
}

function nameOf(stage: string, partition: number): string {
  return `${stage}/${partition}`;
}
