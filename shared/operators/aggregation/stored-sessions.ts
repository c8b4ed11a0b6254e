import type { Span } from '../storage/spans.js';
import { type Slot, Timelines } from './timelines.js';

/** Timelines whose windows never overlap. Each is stored under its start, and its time is its end. */
export class StoredSessions extends Timelines {
  /**
   * Takes in the sessions that lie within `reach` of each span. It reads backwards, since a session
   * that reaches a span may start any time before.
   */
  async load(spans: readonly Span[], reach: number): Promise<void> {
    let wanted = spans.map((span) => ({ span, to: this.keyAt(span.id, span.last + reach + 1) }));
    for (let limit = 2; wanted.length > 0; limit *= 4) {
      const pages = await this.context.store.scanMany(
        wanted.map(({ span, to }) => ({ from: this.prefix + span.id, to, limit, reverse: true })),
      );
      wanted = wanted.filter((each, place) => {
        const { id, first } = each.span;
        const page = pages[place]!;
        this.takeIn(id, page);
        if (page.length < limit) return false;
        each.to = page[limit - 1]![0];
        return each.to > this.keyAt(id, first - reach);
      });
    }
  }

  /** The key's sessions that hold any moment from `first` to `last`, oldest first. */
  overlapping(id: string, first: number, last: number): Slot[] {
    const slots = this.slotsOf(id);
    const found: Slot[] = [];
    for (let place = this.countThrough(slots, last) - 1; place >= 0; place--) {
      const slot = slots[place]!;
      if (slot.value === undefined) continue;
      if (slot.time < first) break;
      found.push(slot);
    }
    return found.reverse();
  }
}
