import { START_OF_TIME } from '../../time/event-time.js';
import type { StepContext } from '../operator.js';

/** The end of the newest window that a step has closed. It never falls, even if grace grows. */
export class ClosedEnd {
  private readonly memo: string;

  constructor(
    private readonly context: StepContext,
    store: string,
  ) {
    this.memo = `${store} closed`;
  }

  get value(): number {
    return (this.context.memos[this.memo] as number | undefined) ?? START_OF_TIME;
  }

  raise(end: number): number {
    if (end > this.value) this.context.memos[this.memo] = end;
    return this.value;
  }
}
