import { sortedSpans } from '../../formats/text-order.js';
import type { Row } from '../../operators/row.js';
import { decodeRow, idEnd } from '../../operators/row-codec.js';
import type { Envelope, Lines } from '../output/messages.js';

export interface Parcel extends Lines {
  readonly sender: Envelope;
  /** The first row's place in the batch. */
  readonly order: number;
}

/** What a batch's messages hold for one step. A line is cut out only when its row's turn comes. */
export class Inbox {
  readonly parcels: Parcel[] = [];
  private count = 0;

  add(lines: Lines, sender: Envelope, order: number): void {
    this.parcels.push({ ...lines, sender, order });
    this.count += lines.count;
  }

  *inOrder(size: number): Generator<Row[]> {
    let rows: Row[] = [];
    for (const { text, count, sender, order } of this.parcels) {
      for (let i = 0, start = 0; i < count; i++) {
        const end = text.indexOf('\n', start);
        rows.push(decodeRow(text.slice(start, end), order + i, sender));
        start = end + 1;
        if (rows.length < size) continue;
        yield rows;
        rows = [];
      }
    }
    yield rows;
  }

  /** Sorted, so that each part reads and writes one stretch of the store. No key is in two parts. */
  *byKey(size: number): Generator<Row[]> {
    const text = this.parcels.map((parcel) => parcel.text).join('');
    const starts = new Int32Array(this.count + 1);
    const idEnds = new Int32Array(this.count);
    const senders = new Int32Array(this.count);
    let line = 0;
    this.parcels.forEach(({ count }, parcel) => {
      for (const end = line + count; line < end; line++) {
        idEnds[line] = idEnd(text, starts[line]!);
        starts[line + 1] = text.indexOf('\n', idEnds[line]) + 1;
        senders[line] = parcel;
      }
    });
    const places = sortedSpans(text, starts, idEnds);

    let rows: Row[] = [];
    for (let order = 0; order < places.length; order++) {
      const place = places[order]!;
      const { sender } = this.parcels[senders[place]!]!;
      const row = decodeRow(text.slice(starts[place], starts[place + 1]! - 1), order, sender);
      if (rows.length >= size && row.id !== rows.at(-1)!.id) {
        yield rows;
        rows = [];
      }
      rows.push(row);
    }
    yield rows;
  }
}
