import { Violation } from '../world/scheduler.js';
import { type Input, LAST_REF, type Value } from './input.js';

/** A record of a stream, as the batch model sees it. It uses nothing of the product. */
export interface Event {
  value: Value;
  time: number;
  /** The highest time in its source partition up to it. Results are never late, and have none. */
  clock: number;
}

/** A row of a table. */
export interface TableRow {
  key: string;
  window?: { start: number; end: number };
  value: { n: number };
  /** The place among the inputs of the record that last wrote it, where there is just one. */
  place?: number;
}

/** What a finished run left behind. After a rebuild, only what the new epoch wrote counts. */
export interface Results {
  /** `records` has no repeats of a `headrace-id`; `raw` is all that the topic holds. */
  topic(name: string): Record<'records' | 'raw', { key: string; value: unknown; time: number }[]>;
  store(name: string): Promise<unknown[]>;
  /** `left` are the rows from before a rebuild that it did not touch. */
  sink(name: string): Record<'written' | 'left', unknown[]>;
  /** The place of the first input that the old code cannot have had a say in. */
  firstNewInput: number;
  /** Those that are open. */
  letters: { reason: string; value: unknown }[];
}

export const NO_CLOCK = Number.NEGATIVE_INFINITY;

export class Oracle {
  private readonly letters: string[] = [];
  private choicesMade = 0;

  private constructor(
    readonly inputs: readonly Input[],
    readonly results: Results,
    /** A bit for each call of `either`. */
    private readonly choices: number,
  ) {}

  /** Throws unless one way of making the model's choices explains all the results at once. */
  static async check(
    inputs: readonly Input[],
    results: Results,
    model: (oracle: Oracle) => Promise<void>,
  ): Promise<void> {
    let first: Violation | undefined;
    for (let choices = 0, ways = 1; choices < ways; choices++) {
      const oracle = new Oracle(inputs, results, choices);
      try {
        await model(oracle);
        return oracle.checkLetters();
      } catch (error) {
        if (!(error instanceof Violation)) throw error;
        first ??= error;
        ways = Math.max(ways, 2 ** oracle.choicesMade);
      }
    }
    throw first;
  }

  /** For what the product may rightly do in two ways. */
  either<T>(one: T, other: T): T {
    return (this.choices >> this.choicesMade++) & 1 ? other : one;
  }

  stream(topic: string): Event[] {
    const clocks = new Map<number, number>();
    return this.inputs.flatMap((input) => {
      const { partition, value, time, flaw, isAhead } = input;
      if (input.topic !== topic || value === null) return [];
      if (flaw) return this.refuse(flaw, value);
      const clock = Math.max(clocks.get(partition) ?? NO_CLOCK, isAhead ? NO_CLOCK : time);
      clocks.set(partition, clock);
      return value.ref === LAST_REF ? [] : [{ value, time, clock }];
    });
  }

  table(topic: string): TableRow[] {
    const own = this.inputs.filter((input) => input.topic === topic);
    return lastOfEach(own, ({ key }) => key)
      .filter(({ value }) => value !== null)
      .map((row) => ({ key: row.key, value: row.value, place: this.inputs.indexOf(row) }));
  }

  hasOnlyMetNewCode({ place = 0 }: TableRow): boolean {
    return place >= this.results.firstNewInput;
  }

  /** The events that pass. The others must become dead letters. */
  without(
    events: Event[],
    reason: string | (() => string),
    fails: (event: Event) => boolean,
  ): Event[] {
    const reasonOf = typeof reason === 'string' ? () => reason : reason;
    return events.flatMap((event) =>
      fails(event) ? this.refuse(reasonOf(), event.value) : [event],
    );
  }

  async checkStore(name: string, rows: readonly TableRow[]): Promise<void> {
    const expected = rows.map(({ key, window, value }) => ({ key, window, value }));
    expectSame('The store', await this.results.store(name), expected);
  }

  checkSink(name: string, rows: unknown[], mayLeaveRows: boolean): void {
    const { written, left } = this.results.sink(name);
    expectSame('The sink', written, rows);
    if (!mayLeaveRows) expectSame('The rows from before the rebuild', left, []);
  }

  private checkLetters(): void {
    const names = this.results.letters.map(({ reason, value }) =>
      letterName(reason, String(value)),
    );
    expectSame('The dead letters', names, this.letters);
  }

  private refuse(reason: string, value: unknown): [] {
    this.letters.push(letterName(reason, JSON.stringify(value)));
    return [];
  }
}

function letterName(reason: string, text: string): string {
  return `${reason} ${/#\d+/.exec(text) ?? 'result'}`;
}

export function groupsOf<T>(items: readonly T[], nameOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(nameOf(item), [...(groups.get(nameOf(item)) ?? []), item]);
  return [...groups.values()];
}

export function lastOfEach<T>(items: readonly T[], nameOf: (item: T) => string): T[] {
  return groupsOf(items, nameOf).map((group) => group.at(-1));
}

export function total(items: readonly { value: { n: number } }[]): number {
  return items.reduce((sum, { value }) => sum + value.n, 0);
}

/** The same items, as often each, in any order. */
export function expectSame(what: string, found: unknown[], expected: unknown[]): void {
  const missing = expected.map(canonical);
  const extra = found.map(canonical).filter((item) => {
    const place = missing.indexOf(item);
    return place < 0 || !missing.splice(place, 1);
  });
  if (missing.length + extra.length === 0) return;
  const kind = extra.length === 0 ? 'missing' : missing.length === 0 ? 'extra' : 'wrong';
  throw new Violation(`${what}: ${kind} items\n  missing: ${missing}\n  extra:   ${extra}`);
}

function canonical(item: unknown): string {
  if (typeof item !== 'object' || item === null) return String(item);
  const fields = Object.keys(item).filter((field) => item[field] !== undefined);
  if (!Array.isArray(item)) fields.sort();
  return `{${fields.map((field) => `${field}:${canonical(item[field])}`).join(' ')}}`;
}
