import { setMaxListeners } from 'node:events';
import { HeadraceError } from '../../../shared/errors.js';
import type { Runtime } from '../../../shared/runtime.js';
import type { Chance } from '../chance.js';
import type { Scheduler } from './scheduler.js';

export const LEASE = 4_000;
/** Twice the lease, so that a slow writer can outlast its successor's wait. */
const LONGEST_DELAY = 8_000;
/** A request that was given up lands within this, and clocks differ by less: the stated limit. */
const IN_FLIGHT = 600;
const MAX_SKEW = 150;

const CALL_FAULTS = ['crash', 'refusal', 'lost reply', 'late write', 'retry', 'stall'] as const;
export const FAULTS = [...CALL_FAULTS, 'stale read', 'throttle'] as const;
type Fault = (typeof FAULTS)[number];

const OUTAGE = new HeadraceError('outage', 'SIMULATED', 'The service did not answer.');

/** The calls that an outage of each service hits. */
export const SERVICES = {
  'sinks and lookups': /^(item|doris|lookup)/,
  'the broker': /^(append|transact|void)/,
  'the state store': /^(create|replace|delete)/,
};

/** For minutes on end, a service takes no write. */
export interface Outage {
  service: keyof typeof SERVICES;
  manner: 'refuses' | 'hangs';
}

/** Decides which faults happen. Each run has its own mix, so that rare pairs meet. */
export class Weather {
  readonly counts: Partial<Record<Fault, number>> = {};
  isCalm = false;
  outage: (Outage & { ended: Promise<void> }) | undefined;
  private readonly rates: Record<string, number>;

  constructor(
    private readonly chance: Chance,
    isHealthy: boolean,
  ) {
    const rates = (fault: Fault) =>
      fault === 'stale read' ? [0, 0.1, 0.3] : [0, 0, 0.005, 0.015, 0.04];
    this.rates = Object.fromEntries(
      FAULTS.map((fault) => [fault, isHealthy ? 0 : chance.pick(rates(fault))]),
    );
  }

  brings(fault: Fault, weight = 1): boolean {
    if (this.isCalm || !this.chance.odds(this.rates[fault] * weight)) return false;
    this.counts[fault] = (this.counts[fault] ?? 0) + 1;
    return true;
  }
}

export interface Surroundings {
  readonly scheduler: Scheduler;
  readonly chance: Chance;
  readonly weather: Weather;
}

/** How likely a call is to meet a fault. Those that leave the system are few, and matter most. */
const WEIGHTS = { read: 0.3, write: 1, output: 3 };
const DELAYS: Fault[] = ['late write', 'stall'];

/** One life of one process: its clock, and its link to every service. */
export class Link {
  readonly runtime: Runtime;
  /** Resolves if the process crashes. Nothing that it was waiting for settles after that. */
  readonly death: Promise<void>;
  isAlive = true;
  private mourn: () => void;

  constructor(
    private readonly name: string,
    private readonly surroundings: Surroundings,
  ) {
    const { scheduler, chance } = surroundings;
    const skew = chance.between(-MAX_SKEW, MAX_SKEW);
    this.death = new Promise((resolve) => {
      this.mourn = resolve;
    });
    this.runtime = {
      now: () => scheduler.now + skew,
      random: chance.random,
      sleep: (ms) => new Promise((resolve) => scheduler.after(ms, () => this.isAlive && resolve())),
      timeout: (ms) => {
        const controller = new AbortController();
        // An alarm that sets itself again would outlive its process for ever.
        if (this.isAlive) scheduler.after(ms, () => controller.abort(OUTAGE));
        return controller.signal;
      },
    };
  }

  die(): void {
    this.isAlive = false;
    this.mourn();
  }

  /** Sends a request. `perform` is what the service does if and when the request reaches it. */
  call<T>(
    kind: keyof typeof WEIGHTS,
    what: string,
    perform: () => T | Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const { scheduler, chance, weather } = this.surroundings;
    if (!this.isAlive) return new Promise(() => {});
    if (signal?.aborted) return Promise.reject(OUTAGE);
    const fault = CALL_FAULTS.find((each) =>
      weather.brings(each, WEIGHTS[kind] * (kind === 'output' && DELAYS.includes(each) ? 3 : 1)),
    );
    const quick = chance.between(1, 20);
    const slow = () => chance.between(50, chance.pick([500, LONGEST_DELAY]));

    return new Promise((resolve, reject) => {
      const fail = (ms: number) => scheduler.after(ms, () => this.isAlive && reject(OUTAGE));
      const whenGivenUp = (act: () => void) => {
        if (!signal) return;
        setMaxListeners(0, signal);
        signal.addEventListener('abort', act);
      };
      const arrive = (ms: number, then?: (result: T) => void) => {
        let hasArrived = false;
        const land = () => {
          if (hasArrived) return;
          hasArrived = true;
          scheduler.note(`${this.name} ${what}${fault ? ` (${fault})` : ''}`);
          Promise.resolve(perform()).then(then, scheduler.fail);
        };
        scheduler.after(ms, land);
        whenGivenUp(() => hasArrived || scheduler.after(IN_FLIGHT, land));
      };
      const answer = (result: T) => this.isAlive && resolve(result);
      const exchange = (there: number, back = 0) => {
        whenGivenUp(() => this.isAlive && reject(OUTAGE));
        if (back > 0) arrive(there, (result) => scheduler.after(back, () => answer(result)));
        else arrive(there, answer);
      };

      const { outage } = weather;
      if (outage && SERVICES[outage.service].test(what)) {
        if (outage.manner === 'refuses') return fail(quick);
        whenGivenUp(() => this.isAlive && reject(OUTAGE));
        return outage.ended.then(() => fail(quick));
      }
      switch (fault) {
        case 'crash':
          scheduler.note(`${this.name} crashes at ${what}`);
          this.die();
          return chance.odds(0.5) && arrive(chance.pick([quick, slow()]));
        case 'refusal':
          return fail(quick);
        case 'lost reply':
          arrive(quick);
          return fail(quick + chance.pick([1, 100]));
        case 'late write':
          arrive(slow());
          return fail(quick);
        case 'retry':
          // A client library sends the request again, and hears only the second answer.
          arrive(quick);
          return exchange(quick + chance.between(1, 100));
        case 'stall':
          return chance.odds(0.6) ? exchange(slow()) : exchange(quick, slow());
        default:
          return exchange(quick);
      }
    });
  }
}
