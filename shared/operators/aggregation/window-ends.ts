import { encodeTime } from '../../formats/keys.js';
import type { OperationOf } from '../../plan/nodes.js';
import { lastClosedEnd, type SessionWindows, type SlidingWindows } from '../../time/windows.js';
import { behind, expiryMark, release } from '../marks.js';
import type { Release, StepContext } from '../operator.js';
import type { Row } from '../row.js';
import { ClosedEnd } from '../storage/closed-end.js';
import { timedRow } from '../storage/expiry.js';
import { decodeStored, type Layout, timelineLayout } from '../storage/layout.js';
import { PackedIndex, type Waiting } from '../storage/packed-index.js';
import type { Accumulation } from './accumulate.js';
import type { Slot } from './timelines.js';

interface Lifetime {
  readonly store: string;
  readonly windows: SessionWindows | SlidingWindows;
  /** How long a closed window is kept. */
  readonly retain: number;
  /** If a window is emitted as it closes: what it gives. */
  readonly finalOf?: ((stored: unknown) => unknown) | undefined;
}

/**
 * Closes and expires windows that are stored by key. A window is indexed by its end once, when it
 * appears; if it has grown by then, it is put back for later.
 */
export class WindowEnds {
  readonly layout: Layout;
  private readonly closed: ClosedEnd;
  private readonly closing: PackedIndex;
  private readonly expiring: PackedIndex;
  private readonly made: Waiting[] = [];

  constructor(
    private readonly lifetime: Lifetime,
    private readonly context: StepContext,
  ) {
    const { store, windows } = lifetime;
    this.layout = timelineLayout(store, windows);
    this.closed = new ClosedEnd(context, store);
    this.closing = new PackedIndex(context, store, 'closing');
    this.expiring = new PackedIndex(context, store, 'expiring');
  }

  /** Windows that end here or before are closed to this row. */
  closedEndFor(row: Row): number {
    return Math.max(this.closed.value, lastClosedEnd(this.lifetime.windows, row.clock));
  }

  /** Notes which of the changed windows are new. */
  track(changed: readonly Slot[]): void {
    const { windows } = this.lifetime;
    for (const { id, start, loaded, value, time } of changed) {
      if (loaded !== undefined || value === undefined) continue;
      const end = windows.kind === 'sliding' ? start + windows.size : time;
      this.made.push({ time: end, name: id + encodeTime(start) });
    }
  }

  async finish(mark: number): Promise<Release> {
    const { context, layout, closing, expiring } = this;
    const { windows, retain, finalOf } = this.lifetime;
    (finalOf ? closing : expiring).add(this.made);
    const closedEnd = this.closed.raise(lastClosedEnd(windows, mark));
    const closed = await this.due(closing, closedEnd);
    const rows: Row[] = [];
    for (const { name, text } of closed.sort(oldestFirst)) {
      const { time, value } = decodeStored(text);
      const { id, window } = layout.addressOf(layout.prefix + name, time);
      const row = timedRow(context, id, finalOf!(value), time);
      row.window = window;
      row.isNew = true;
      if (row.value !== null) rows.push(row);
    }
    expiring.add(closed);
    // A new sliding window starts as a copy of an earlier one, which may have closed.
    const span = windows.kind === 'sliding' ? windows.size + 1 : 0;
    const expiredEnd = lastClosedEnd(windows, expiryMark(mark, Math.max(retain, span)));
    for (const { name } of await this.due(expiring, expiredEnd))
      context.store.delete(layout.prefix + name);
    if (expiring.isDue(expiredEnd)) context.dueAt(context.now);
    const passed = finalOf ? behind(closedEnd, span) : behind(mark, windows.grace);
    return release(context, rows, passed, !closing.isDue(closedEnd));
  }

  /** Takes windows that end by `through` out of an index, each with its stored text. */
  private async due(index: PackedIndex, through: number): Promise<(Waiting & { text: string })[]> {
    const names = await index.take(through);
    const keys = names.map((name) => this.layout.prefix + name);
    const texts = await this.context.store.getMany(keys);
    // With entries left over, a window that ends after them must wait its turn.
    const limit = Math.min(through, index.nextTime ?? through);
    const windows = keys.flatMap((key, place) => {
      const text = texts[place];
      if (text === undefined) return [];
      const { window } = this.layout.addressOf(key, decodeStored(text).time);
      return { time: window!.end, name: names[place]!, text };
    });
    index.add(windows.filter(({ time }) => time > limit));
    return windows.filter(({ time }) => time <= limit);
  }
}

/** Those of an aggregation's windows. */
export function endsOf(
  { store, retain, emit }: OperationOf<'aggregate'>,
  windows: SessionWindows | SlidingWindows,
  accumulation: Accumulation,
  context: StepContext,
): WindowEnds {
  const finalOf = emit === 'final' ? (stored: unknown) => accumulation.resultOf(stored) : undefined;
  return new WindowEnds({ store, windows, retain, finalOf }, context);
}

function oldestFirst(a: Waiting, b: Waiting): number {
  return a.time - b.time || (a.name < b.name ? -1 : 1);
}
