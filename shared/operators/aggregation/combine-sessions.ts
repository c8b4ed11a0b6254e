import { cloneValue } from '../../formats/values.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Operator, StepContext } from '../operator.js';
import { type Row, Tag } from '../row.js';
import { accumulate } from './accumulate.js';
import { isSmall, keepInPart, type Part, partialOf, partOf } from './combine.js';

/**
 * Records of one key that came one after another, and lie in one session from `start` to `time`.
 * Its origin is that of the first.
 */
interface Burst extends Part {
  start: number;
}

/**
 * Adds up each key's bursts before the shuffle. A key has one open burst, which is sent before any
 * later record that it does not take, so the receiver meets the key's records in their order.
 */
export function combineSessions(
  { aggregator, windows: { gap, grace } }: OperationOf<'combineSessions'>,
  context: StepContext,
): Operator {
  const bursts = new Map<string, Burst>();

  const send = (id: string, burst: Burst, out: Row[]): void => {
    if (burst.rows && !isSmall(burst.accumulator)) {
      for (const row of burst.rows) out.push(row);
      return;
    }
    const row = partialOf(id, burst);
    if (burst.start < burst.time) row.window = { start: burst.start, end: burst.time };
    out.push(row);
  };

  const add = (row: Row, burst: Burst | undefined): void => {
    const { time, clock } = row;
    const accumulator = accumulate(
      aggregator,
      burst ? burst.accumulator : aggregator.initial(),
      Tag.value,
      aggregator.mutates ? cloneValue(row.value) : row.value,
    );
    if (aggregator.mutates) keepInPart(context, row.value);
    if (!burst) keepInPart(context, accumulator);
    if (!burst) {
      const part = partOf(row, accumulator, aggregator.mutates);
      bursts.set(row.id!, Object.assign(part, { start: time }));
      return;
    }
    burst.accumulator = accumulator;
    burst.rows?.push(row);
    if (time < burst.start) burst.start = time;
    if (time > burst.time) burst.time = time;
    // By the lowest clock, the burst is no later than its earliest record was.
    if (clock < burst.clock) burst.clock = clock;
  };

  return {
    process(rows) {
      const out: Row[] = [];
      for (const row of rows) {
        // Past grace, lateness depends on the stored sessions, so only the receiver can judge.
        const isOnTime = row.time >= row.clock - grace;
        let burst = bursts.get(row.id!);
        if (burst && !(isOnTime && row.time >= burst.start - gap && row.time <= burst.time + gap)) {
          send(row.id!, burst, out);
          bursts.delete(row.id!);
          burst = undefined;
        }
        try {
          if (isOnTime) add(row, burst);
          else out.push(row);
        } catch (error) {
          if (burst?.rows) {
            for (const earlier of burst.rows) out.push(earlier);
            bursts.delete(row.id!);
          }
          context.refuse(row, error);
        }
      }
      return out;
    },
    finish(mark) {
      const rows: Row[] = [];
      for (const [id, burst] of bursts) send(id, burst, rows);
      return { rows, mark };
    },
  };
}
