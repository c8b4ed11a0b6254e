import pLimit from 'p-limit';
import { HeadraceError, isBadRecord, messageOf, Refusal } from '../../errors.js';
import { within } from '../../promises.js';
import { redacted } from '../../redact.js';
import type { Runtime } from '../../runtime.js';

export const DEFAULT_CALL_TIMEOUT = 30_000;
/** How long an item must keep failing alone, while others succeed, before it is refused. */
export const PATIENCE = 30_000;
/** More failing items than this in one call, or than this share of a batch, are an outage. */
const MANY = { items: 10, share: 0.25 };
const PIECES = 4;
/** A split makes a score of calls, which a service that is down can do without. */
const SPLIT_INTERVAL = 15_000;
const MAX_SUSPECTS = 1_000;

/** What a process remembers of one step's failures in one task, from one attempt to the next. */
export class CallHistory {
  /** The items that last failed alone, and since when they have done so while others succeeded. */
  readonly suspects = new Map<string, number | undefined>();
  /** When a call that fails is next worth splitting. A first failure is only retried. */
  splitAt: number | undefined;
  /** Nothing in the last batch succeeded. Only later records can show whether that is an outage. */
  needsLaterRecords = false;
}

export interface Callee<T> {
  /** Names the error, as in `LOOKUP_FAILED`, and the function, as in "A lookup function". */
  readonly code: string;
  readonly name: string;
  readonly timeout: number;
  /** The same for an item in every attempt. */
  idOf(item: T): string;
  /** Keeps the results, unless the signal has aborted. It may be given an item more than once. */
  call(items: readonly T[], signal: AbortSignal): Promise<void>;
}

interface Failure<T> {
  readonly items: readonly T[];
  readonly error: unknown;
}

/**
 * One attempt's calls to a user's function that reaches outside. It tells a bad record from an
 * outage: a call that fails is split, until the items that fail stand alone or prove to be many.
 */
export class ExternalCalls<T> {
  private readonly refusals = new Map<string, Refusal>();
  /** What has failed alone in this attempt, other than with `BadRecord`. */
  private readonly failed = new Map<string, unknown>();
  private succeeded = 0;

  constructor(
    private readonly callee: Callee<T>,
    private readonly history: CallHistory,
    private readonly runtime: Runtime,
  ) {}

  /** Throws in an outage. Afterwards, each item has its result or an entry in `verdictOn`. */
  async run(all: readonly T[]): Promise<void> {
    const { suspects } = this.history;
    const { idOf } = this.callee;
    const items = all.filter((item) => !this.verdictOn(item));
    const isSuspect = (item: T): boolean => suspects.has(idOf(item));
    // The others go first. Else an outage that ended between the two would condemn a suspect.
    await this.isolate(items.filter((item) => !isSuspect(item)));
    const again = items.filter(isSuspect).map((item) => [item]);
    for (let from = 0; from < again.length; from += MANY.items)
      for (const failure of await this.tryEach(again.slice(from, from + MANY.items)))
        this.blame(failure);
  }

  /** `undecided`: leave its rows out. `finish` will then throw, so they are not lost. */
  verdictOn(item: T): Refusal | 'undecided' | undefined {
    if (this.failed.size === 0 && this.refusals.size === 0) return undefined;
    const id = this.callee.idOf(item);
    return this.refusals.get(id) ?? (this.failed.has(id) ? 'undecided' : undefined);
  }

  /** Call it at the end of the batch, when all that could succeed has. Throws unless it may commit. */
  finish(): void {
    const { failed, succeeded, history } = this;
    const isMany = failed.size > 1 && failed.size > MANY.share * (failed.size + succeeded);
    history.needsLaterRecords = failed.size > 0 && (succeeded === 0 || isMany);
    if (failed.size === 0) {
      if (succeeded > 0) history.splitAt = undefined;
      return;
    }
    const [error] = failed.values();
    if (history.needsLaterRecords) {
      // Time that may have been spent in an outage counts against no item.
      for (const [id, since] of history.suspects)
        if (since === undefined) history.suspects.delete(id);
      if (failed.size > 1) history.splitAt = this.runtime.now() + SPLIT_INTERVAL;
      throw this.outage(error);
    }
    const undecided = [...failed.keys()].filter((id) => !this.refusals.has(id));
    for (const id of undecided)
      history.suspects.set(id, history.suspects.get(id) ?? this.runtime.now());
    if (undecided.length === 0) return;
    throw this.failure(
      failed.get(undecided[0]!),
      `It works for other records. Those that still fail after ${PATIENCE / 1000} s become dead letters.`,
    );
  }

  private async isolate(items: readonly T[]): Promise<void> {
    const { history, runtime } = this;
    if (items.length === 0) return;
    const alone: Failure<T>[] = [];
    for (let failures = await this.tryEach([items]); failures.length > 0; ) {
      const unexplained = [...alone, ...failures].filter(({ error }) => !isBadRecord(error));
      const [first] = unexplained;
      if (first && unexplained.length > MANY.items) {
        history.splitAt = runtime.now() + SPLIT_INTERVAL;
        history.suspects.clear();
        throw this.outage(first.error);
      }
      if (first && runtime.now() < (history.splitAt ?? Number.POSITIVE_INFINITY)) {
        history.splitAt ??= runtime.now();
        throw this.outage(first.error);
      }
      alone.push(...failures.filter((failure) => failure.items.length === 1));
      const pieces = failures.flatMap((each) => (each.items.length > 1 ? split(each.items) : []));
      failures = await this.tryEach(pieces);
    }
    for (const failure of alone) this.blame(failure);
  }

  private async tryEach(pieces: readonly (readonly T[])[]): Promise<Failure<T>[]> {
    const failures: Failure<T>[] = [];
    await pLimit(MANY.items * PIECES).map(pieces, async (items) => {
      try {
        await this.call(items);
      } catch (error) {
        if (error instanceof HeadraceError && error.kind === 'plan') throw error;
        failures.push({ items, error });
      }
    });
    return failures;
  }

  private async call(items: readonly T[]): Promise<void> {
    const { callee, history } = this;
    const signal = this.runtime.timeout(callee.timeout);
    const overdue = (): Error => new Error(`It gave no answer in ${callee.timeout / 1000} s.`);
    await within(signal, callee.call(items, signal), overdue);
    this.succeeded += items.length;
    if (history.suspects.size > 0)
      for (const item of items) history.suspects.delete(callee.idOf(item));
  }

  private blame({ items: [item], error }: Failure<T>): void {
    const { suspects } = this.history;
    const id = this.callee.idOf(item!);
    const refuse = (reason: 'invalid' | 'threw'): void =>
      void this.refusals.set(id, new Refusal(reason, redacted(messageOf(error))));
    const since = suspects.get(id);
    suspects.delete(id);
    if (isBadRecord(error)) {
      refuse('invalid');
      return;
    }
    this.failed.set(id, error);
    suspects.set(id, since);
    if (suspects.size > MAX_SUSPECTS) suspects.delete(suspects.keys().next().value!);
    if (since !== undefined && this.runtime.now() >= since + PATIENCE) refuse('threw');
  }

  private outage(error: unknown): HeadraceError {
    return this.failure(
      error,
      'Check the service that it calls. If a record can never work, throw BadRecord for it.',
    );
  }

  private failure(error: unknown, advice: string): HeadraceError {
    const { code, name } = this.callee;
    const cause = redacted(messageOf(error)).replace(/[^.]$/, '$&.');
    const message = `${name} failed, and will be retried: ${cause} ${advice}`;
    return new HeadraceError('outage', code, message, { cause: error });
  }
}

function split<T>(items: readonly T[]): T[][] {
  const size = Math.ceil(items.length / PIECES);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, piece) =>
    items.slice(piece * size, (piece + 1) * size),
  );
}
