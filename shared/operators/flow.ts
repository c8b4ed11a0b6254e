import type { Step } from '../plan/plan.js';
import { isStateful } from '../plan/stores.js';
import { START_OF_TIME } from '../time/event-time.js';
import { type BatchContext, NO_ROWS, type Operator } from './operator.js';
import { operatorFor } from './operators.js';
import type { Row } from './row.js';

/** Rows that enter the flow, by the place of the step that takes them. */
export type Entries = ReadonlyMap<number, readonly Row[]>;

/** Which of the rows that step `from` gives may go on to step `to`. A replay narrows this. */
export type Gate = (from: number, to: number, rows: readonly Row[]) => readonly Row[];

export type Refuse = (step: Step, row: Row, error: unknown) => void;

const NO_ENTRIES: Entries = new Map();

/** One attempt at one batch: carries rows, and then marks, through a stage's steps in order. */
export class Flow {
  private readonly operators: (Operator | undefined)[] = [];

  constructor(
    private readonly steps: readonly Step[],
    readonly context: BatchContext,
    private readonly refuse: Refuse,
  ) {}

  /** Runs rows through the steps. `given` stands in for what those steps would have emitted. */
  async push(entries: Entries, gate?: Gate, given = NO_ENTRIES): Promise<void> {
    const outputs: (readonly Row[])[] = [];
    for (let place = 0; place < this.steps.length; place++) {
      const rows = entries.get(place) ?? this.gather(place, outputs, gate);
      outputs.push(
        given.get(place) ??
          (rows.length > 0 ? await this.operatorAt(place).process(rows) : NO_ROWS),
      );
    }
    this.context.footprint.letGo();
  }

  /** Whether the rows that enter at `place` may be pushed in parts, in that way. */
  allows(way: 'takesKeysApart' | 'takesParts', place: number): boolean {
    return this.steps.every(
      ({ inputs }, next) => !inputs.includes(place) || this.operatorAt(next)[way],
    );
  }

  /** Lets every step release what the stage's watermark, or the end of the batch, lets go. */
  async finish(watermark: number): Promise<void> {
    const { memos } = this.context;
    const outputs: (readonly Row[])[] = [];
    const marks: number[] = [];
    for (const [place, step] of this.steps.entries()) {
      const operator = this.operatorAt(place);
      const rows = this.gather(place, outputs);
      const processed = rows.length > 0 ? await operator.process(rows) : NO_ROWS;
      const markIn = Math.min(watermark, ...step.inputs.map((input) => marks[input]!));
      const released = await operator.finish?.(markIn);
      const mark = Math.max(released?.mark ?? markIn, this.previousMark(step));
      if (isStateful(step.operation) && mark > START_OF_TIME)
        memos[markMemo(step.operation.store)] = mark;
      outputs.push(released?.rows.length ? processed.concat(released.rows) : processed);
      marks.push(mark);
    }
  }

  private gather(place: number, outputs: readonly (readonly Row[])[], gate?: Gate): readonly Row[] {
    const parts = this.steps[place]!.inputs.map((input) =>
      gate ? gate(input, place, outputs[input]!) : outputs[input]!,
    ).filter((rows) => rows.length > 0);
    if (parts.length <= 1) return parts[0] ?? NO_ROWS;
    return parts.reduce(interleave);
  }

  private operatorAt(place: number): Operator {
    const step = this.steps[place]!;
    this.operators[place] ??= operatorFor(step.operation, {
      ...this.context,
      previousMark: this.previousMark(step),
      refuse: (row, error) => this.refuse(step, row, error),
    });
    return this.operators[place];
  }

  private previousMark({ operation }: Step): number {
    const stored = isStateful(operation)
      ? this.context.memos[markMemo(operation.store)]
      : undefined;
    return (stored as number | undefined) ?? START_OF_TIME;
  }
}

function markMemo(store: string): string {
  return `${store} mark`;
}

/** Puts two paths' rows back in the order of their records, and keeps each path's own order. */
function interleave(first: readonly Row[], second: readonly Row[]): readonly Row[] {
  const rows: Row[] = [];
  let a = 0;
  let b = 0;
  while (a < first.length && b < second.length) {
    rows.push(precedes(second[b]!, first[a]!) ? second[b++]! : first[a++]!);
  }
  return rows.concat(first.slice(a), second.slice(b));
}

/** The rows that one record gave rise to go by their lineage. */
function precedes(row: Row, other: Row): boolean {
  if (row.origin.order !== other.origin.order) return row.origin.order < other.origin.order;
  if (row.lineage === other.lineage) return false;
  const [mine, theirs] = [row.lineage.split('.'), other.lineage.split('.')];
  const place = mine.findIndex((step, index) => step !== theirs[index]);
  return Number(mine[place]) < Number(theirs[place]);
}
