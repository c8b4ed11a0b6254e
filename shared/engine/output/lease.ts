import type { Head, TaskVersion } from '../task/head.js';
import { Fenced } from '../task/signals.js';

/** Requests are given up this long before the deadline, for clocks that differ and packets in flight. */
const MARGIN = 0.25;
const POLL = 1_000;

/**
 * The sole right to deliver an outbox, until a deadline that is written in the head. It stands in
 * for a fence where the destination has none: a successor waits the deadline out.
 */
export class Lease {
  /** Gives up the requests in flight, unless the deadline is extended first. */
  private requests = new AbortController();
  /** The deadline for which the alarms are set. */
  private watched: number | undefined;
  private isKept = false;
  private renewal: Promise<void> | undefined;

  /** `version` must be a head whose deadline this process wrote, and has not used. */
  constructor(
    private readonly head: Head,
    public version: TaskVersion,
  ) {}

  /** Waits out the deadline in `base`, whoever's it is, and claims the next. */
  static async claim(head: Head, base: TaskVersion): Promise<Lease> {
    const { runtime } = head.environment;
    const lease = new Lease(head, base);
    while (runtime.now() < lease.deadline) {
      await runtime.sleep(Math.min(POLL, lease.deadline - runtime.now()));
      if ((await head.load()).commit > base.commit) throw new Fenced();
    }
    await lease.extend();
    return lease;
  }

  get deadline(): number {
    return this.head.stateOf(this.version).outbox!.deadline!;
  }

  /** A signal for the next request. Extends the deadline once half of it has passed. */
  async guard(): Promise<AbortSignal> {
    const { runtime, tuning } = this.head.environment;
    while (this.renewal || this.deadline - runtime.now() < tuning.lease / 2) await this.renew();
    this.watch();
    return this.requests.signal;
  }

  /** Extends the deadline for as long as `work` takes, whose requests must time out by themselves. */
  async keptDuring<T>(work: () => Promise<T>): Promise<T> {
    this.isKept = true;
    try {
      return await work();
    } finally {
      this.isKept = false;
      // The caller builds on `version`, so no swap may be left in flight.
      await this.renewal?.catch(() => {});
    }
  }

  private renew(): Promise<void> {
    // A renewal that failed stays, and fails every later request too.
    this.renewal ??= this.extend().then(() => {
      this.renewal = undefined;
      this.watch();
    });
    return this.renewal;
  }

  private watch(): void {
    const { deadline } = this;
    if (this.watched === deadline) return;
    this.watched = deadline;
    if (this.requests.signal.aborted) this.requests = new AbortController();
    this.whenLeft(0.5, () => void (this.isKept && this.renew().catch(() => {})));
    this.whenLeft(MARGIN, (reason) => this.requests.abort(reason));
  }

  /** Acts when this share of the lease is left, unless the deadline has moved by then. */
  private whenLeft(share: number, act: (reason: unknown) => void): void {
    const { runtime, tuning } = this.head.environment;
    const { deadline } = this;
    const ms = Math.ceil(deadline - runtime.now() - tuning.lease * share);
    const alarm = runtime.timeout(Math.max(ms, 0));
    alarm.addEventListener('abort', () => this.watched === deadline && act(alarm.reason));
  }

  private async extend(): Promise<void> {
    const { head } = this;
    const { runtime, tuning } = head.environment;
    const state = head.stateOf(this.version);
    const outbox = {
      ...state.outbox!,
      deadline: Math.max(this.deadline + 1, runtime.now() + tuning.lease),
    };
    this.version = await head.swap(this.version, { ...state, outbox }, 'keep');
  }
}
