import type { LogRecord } from '../../formats/records.js';
import type { Origin } from '../../operators/row.js';
import { decodeRow } from '../../operators/row-codec.js';
import { type Lines, openMessage } from '../output/messages.js';
import type { Batch } from '../task/batch.js';
import { numberFor, type TaskState } from '../task/state.js';

/**
 * As much of its messages as one commit takes. They are compressed, so their size in the log says
 * little. It may end inside a message, and the state's `partial` then says where to go on.
 */
export class Portion {
  private rows: number;
  private length: number;

  constructor(private readonly batch: Batch) {
    this.rows = batch.maxRows;
    this.length = batch.deployment.environment.tuning.batchMemory / 4;
  }

  get isFull(): boolean {
    return this.rows <= 0 || this.length <= 0;
  }

  /** The rows of the next message that are still to be taken, and that there is room for. */
  take(channels: ReadonlyMap<string, Lines>): Map<string, Lines> {
    const { state } = this.batch;
    const from = state.partial ?? 0;
    const to = from + this.rows;
    const taken = new Map<string, Lines>();
    let total = 0;
    for (const [channel, all] of channels) {
      const lines = slice(all, Math.max(from - total, 0), Math.min(to - total, all.count));
      total += all.count;
      if (!lines) continue;
      taken.set(channel, lines);
      this.rows -= lines.count;
      this.length -= lines.text.length;
    }
    if (to < total) state.partial = to;
    else delete state.partial;
    return taken;
  }
}

/** The source record of the first row that a task has yet to take from these messages. */
export function nextOrigin(
  state: Readonly<TaskState>,
  records: readonly LogRecord[],
): Origin | undefined {
  for (const { value } of records) {
    const message = openMessage(value);
    if (!message) continue;
    const { envelope } = message;
    if (envelope.number <= (numberFor(state.received, envelope.stage, envelope.partition) ?? 0))
      continue;
    const text = [...message.channels().values()].map((lines) => lines.text).join('');
    const line = text.split('\n')[state.partial ?? 0];
    if (line) return decodeRow(line, 0, envelope).origin;
  }
  return undefined;
}

function slice(lines: Lines, from: number, to: number): Lines | undefined {
  if (from >= to) return undefined;
  if (to - from === lines.count) return lines;
  const { text } = lines;
  const skip = (start: number, count: number): number => {
    let at = start;
    for (let left = count; left > 0; left--) at = text.indexOf('\n', at) + 1;
    return at;
  };
  const start = skip(0, from);
  return { text: text.slice(start, skip(start, to - from)), count: to - from };
}
