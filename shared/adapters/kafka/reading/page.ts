import type { ReadLimit } from '../../../engine/log.js';
import { readBatch } from '../../../formats/batch-reader.js';
import { changed, type LogRecord, sizeOf } from '../../../formats/records.js';
import { type Frame, framesOf } from '../protocol/batch-frame.js';
import type { AbortedTransaction, Fetched } from '../protocol/fetch.js';
import { restoreTime } from '../timestamps.js';
import { inflatedFrom } from './inflated.js';

const ABORT_MARKER = 0;

/** Gathers the committed records of one read from its fetches, up to its limit. */
export class Page {
  readonly records: LogRecord[] = [];
  /** Past everything that was taken or skipped. */
  next: number;
  isFull = false;
  bytes = 0;
  /** What was gone through, as it came over the wire. */
  readonly wire = { bytes: 0, records: 0, largestBatch: 0 };

  constructor(
    from: number,
    private readonly limit: ReadLimit,
  ) {
    this.next = from;
  }

  async add({
    bytes,
    aborted,
    end,
  }: Pick<Fetched, 'bytes' | 'aborted'> & { end: number }): Promise<void> {
    const aborts = new Aborts(aborted);
    for (const frame of framesOf(bytes)) {
      if (frame.baseOffset >= end) return;
      if (frame.isControl) await aborts.pass(frame);
      else if (frame.count > 0 && !aborts.cover(frame) && !(await this.take(frame))) return;
      this.next = Math.max(this.next, frame.endOffset);
      this.wire.bytes += frame.bytes.length;
      this.wire.largestBatch = Math.max(this.wire.largestBatch, frame.bytes.length);
      if (!frame.isControl) this.wire.records += frame.count;
    }
  }

  /** Returns whether the whole batch fitted. */
  private async take(frame: Frame): Promise<boolean> {
    if (this.isFull) return false;
    const { records, limit } = this;
    const { appendTime, baseOffset } = frame;
    // One more than there is room for shows whether the batch goes on.
    const wanted = (): number => limit.records - records.length + 1;
    if (frame.isCompressed) {
      for await (const piece of inflatedFrom(frame, this.next))
        if (!this.takeAll(piece.read(this.next, wanted()), appendTime)) return false;
    } else {
      const all = readBatch(await frame.open(), baseOffset, this.next, wanted());
      if (!this.takeAll(all, appendTime)) return false;
    }
    this.isFull = records.length >= limit.records || this.bytes >= limit.bytes;
    return true;
  }

  private takeAll(all: readonly LogRecord[], appendTime: number | undefined): boolean {
    const { records, limit } = this;
    for (const stored of all) {
      const stamped =
        appendTime === undefined ? stored : changed(stored, { timestamp: appendTime });
      const record = restoreTime(stamped);
      this.bytes += sizeOf(record);
      if (records.length > 0 && (records.length >= limit.records || this.bytes > limit.bytes)) {
        this.isFull = true;
        return false;
      }
      records.push(record);
      this.next = record.offset + 1;
    }
    return true;
  }
}

/**
 * Follows which producers are inside an aborted transaction. Any number of them may have begun
 * before the fetch did, and only a control batch ends one: a record may look just like a marker.
 */
class Aborts {
  /** Latest first. */
  private readonly ahead: AbortedTransaction[];
  private readonly open = new Set<bigint>();

  constructor(aborted: readonly AbortedTransaction[]) {
    this.ahead = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  }

  cover(frame: Frame): boolean {
    while (this.ahead.length > 0 && this.ahead.at(-1)!.firstOffset < frame.endOffset) {
      this.open.add(this.ahead.pop()!.producerId);
    }
    const producer = this.open.size > 0 ? frame.transaction : undefined;
    return producer !== undefined && this.open.has(producer);
  }

  async pass(control: Frame): Promise<void> {
    if (!this.cover(control)) return;
    const [marker] = readBatch(await control.open(), control.baseOffset);
    if (marker?.key?.readInt16BE(2) === ABORT_MARKER) this.open.delete(control.transaction!);
  }
}
