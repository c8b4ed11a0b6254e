import { decodeTime, encodeTime, TIME_LENGTH } from '../../formats/keys.js';
import { END_OF_TIME } from '../../time/event-time.js';
import type { BatchContext } from '../operator.js';
import { LAST, prefixOf } from './layout.js';

export interface Alarm {
  readonly time: number;
  readonly name: string;
  readonly value: string;
}

/**
 * Stored entries that wait for a time. A memo holds where the earliest lies, so a batch with
 * nothing due reads nothing, and no scan passes over entries that were taken.
 */
export class TimeIndex {
  private readonly prefix: string;
  private readonly memo: string;

  constructor(
    private readonly context: BatchContext,
    store: string,
    part: string,
  ) {
    this.prefix = prefixOf(store, part);
    this.memo = `${store} ${part}`;
  }

  private get first(): string | undefined {
    return this.context.memos[this.memo] as string | undefined;
  }

  get isEmpty(): boolean {
    return this.first === undefined;
  }

  /** Nothing is due before this. Undefined if nothing waits. */
  get nextTime(): number | undefined {
    return this.first === undefined ? undefined : decodeTime(this.first);
  }

  /** An entry with the same time and name is replaced. */
  add(time: number, name: string, value = '1'): void {
    const when = encodeTime(time);
    this.context.store.put(this.prefix + when + name, value);
    if (this.first === undefined || when < this.first) this.context.memos[this.memo] = when;
  }

  /** Removes an entry, if it is there. */
  cancel(time: number, name: string): void {
    this.context.store.delete(this.prefix + encodeTime(time) + name);
  }

  isDue(through: number): boolean {
    return (this.nextTime ?? Number.POSITIVE_INFINITY) <= through;
  }

  /** Removes and returns what is due, oldest first, up to `limit`. `isDue` tells if more is. */
  async take(through: number, limit = this.context.budget): Promise<Alarm[]> {
    if (!this.isDue(through)) return [];
    const { prefix } = this;
    const { store, memos } = this.context;
    const bound = through >= END_OF_TIME ? prefix + LAST : prefix + encodeTime(through + 1);
    const [due = [], later = []] = await store.scanMany([
      { from: prefix + this.first, to: bound, limit: limit + 1 },
      { from: bound, to: prefix + LAST, limit: 1 },
    ]);
    if (due.length > limit) memos[this.memo] = due.pop()![0].slice(prefix.length);
    else if (later[0])
      memos[this.memo] = later[0][0].slice(prefix.length, prefix.length + TIME_LENGTH);
    else delete memos[this.memo];
    return due.map(([key, value]) => {
      store.delete(key);
      return {
        time: decodeTime(key, prefix.length),
        name: key.slice(prefix.length + TIME_LENGTH),
        value,
      };
    });
  }
}

/** The first of a step's next `count` serial numbers, which keep entries of one time apart and in order. */
export function nextSerial(context: BatchContext, store: string, count = 1): number {
  const memo = `${store} serial`;
  const serial = ((context.memos[memo] as number | undefined) ?? 0) + 1;
  context.memos[memo] = serial + count - 1;
  return serial;
}
