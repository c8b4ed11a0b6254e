import { type Sources, topic } from '../../../shared/index.js';
import type { Chance } from '../chance.js';
import { type Outage, SERVICES } from '../world/network.js';
import { GRACE, type WrongClock } from './input.js';
import type { Oracle } from './oracle.js';
import { Anything, rowSchema, valueSchema } from './schemas.js';

const HOUR = 3_600_000;

/** One step twice over: in the product's language, and as a plain function of all its input. */
export interface Step {
  /** `isNew` asks for the code as it is after the run's deploy. */
  build(input, p: Sources, isNew: boolean): unknown;
  model(input, oracle: Oracle): unknown;
}

export type Steps = Record<string, (draft: Draft) => Step | undefined>;

/** What happens to the app while it runs, apart from passing faults. */
export interface Chores {
  deploys: boolean;
  replays: boolean;
  /** While input still arrives, or a day after the work was done. */
  rebuilds?: 'at once' | 'a day later';
  /** When another deployment of the app tries to use the same broker. */
  intruder?: 'at the start' | 'later';
  outage?: Outage;
  /** No call fails, and no process dies. */
  isHealthy?: boolean;
}

export function choresOf(chance: Chance, oddsOfRebuild = 0.1): Chores {
  if (chance.odds(0.04)) return { deploys: false, replays: false, isHealthy: true };
  if (chance.odds(0.05)) {
    const service = chance.pick(Object.keys(SERVICES)) as Outage['service'];
    const outage = { service, manner: chance.pick(['refuses', 'hangs'] as const) };
    // New code may have to write its manifest and its claim before it can say anything.
    return { deploys: chance.odds(0.3) && service === 'sinks and lookups', replays: false, outage };
  }
  const replays = chance.odds(0.12);
  const rebuilds = chance.odds(oddsOfRebuild)
    ? chance.pick(['at once', 'a day later'] as const)
    : undefined;
  const intruder = chance.odds(0.06) ? chance.pick(['at the start', 'later'] as const) : undefined;
  return { deploys: chance.odds(replays ? 0.7 : 0.15), replays, rebuilds, intruder };
}

/** A pipeline while its steps are chosen: what the next may assume, and what the run must provide. */
export class Draft {
  readonly steps: Step[] = [];
  readonly words: string[] = [];
  /** The partitions of each topic that the run writes. */
  readonly topics = new Map<string, number>();
  /** Topics with records that only the new code's schema takes. */
  readonly mendedTopics = new Set<string>();
  readonly chores: Chores;
  /** What the app's own lookup functions call. */
  readonly userService = { isDown: false };
  /** The new code takes what the old code refused, so a replay must bring it in. */
  readonly mends: boolean;
  /** One record of the first stream is dated ahead. It counts, and must move no clock. */
  readonly wrongClock: WrongClock | undefined;
  /** All input is there before the app starts, and is in time order in each partition. */
  readonly isSortedBacklog: boolean;
  /** So far, the stream's records have kept that order. */
  isInTimeOrder: boolean;
  /** A key has records at one instant. No order is promised between those, once they have parted. */
  hasTies = false;
  /** A table's last changes wait for time to end, so an epoch can end before it has sent them. */
  holdsChanges = false;
  /** The least grace under which the stream's records are on time, unless made to be late. */
  grace = GRACE;
  isOrdered = true;
  hasOwnClocks = true;
  /** Past a shuffle or a topic of its own, a row's default id is new in each rebuild. */
  hasSourceIds = true;
  isWindowed = false;
  isTimed = false;
  /** Nothing but the end of time closes its windows. */
  mustFinish: boolean;
  allowsLateRecords = true;
  /** A wrong time must not be the first that its partition gives. */
  needsClockFirst = false;
  /** A callback may answer otherwise in a rebuild. */
  answersChange = false;
  /** All input is written before any source is idle, so a record's clock is its partition's own. */
  isBurst: boolean;
  private readonly declared = new Map();
  private readonly used = new Set<unknown>();
  private serial = 0;

  constructor(readonly chance: Chance) {
    this.isSortedBacklog = chance.odds(0.12);
    this.isInTimeOrder = this.isSortedBacklog;
    if (!this.isSortedBacklog && chance.odds(0.08))
      this.wrongClock = chance.pick(['a fast timestamp', 'a payload time ahead'] as const);
    this.mustFinish = this.wrongClock !== undefined;
    this.isBurst = chance.odds(0.5);
    this.chores = choresOf(chance, this.wrongClock && 0.4);
    this.mends = this.chores.deploys && this.chores.replays && !this.isSortedBacklog;
  }

  /** Adds one of these that fits, and that the pipeline does not have yet. */
  add(makers: Steps): void {
    for (;;) {
      const [name, make] = this.chance.pick(Object.entries(makers));
      if (this.used.has(make)) continue;
      this.words.push(name);
      const step = make(this);
      if (step) {
        this.used.add(make);
        this.steps.push(step);
        return;
      }
      this.words.pop();
    }
  }

  describe(detail: string): void {
    this.words.push(`${this.words.pop()} (${detail})`);
  }

  /** From here on, records are results that time has released. None of them may ever be late. */
  reorder(): void {
    Object.assign(this, { isTimed: true, isOrdered: false, hasOwnClocks: false, grace: 0 });
    Object.assign(this, { hasSourceIds: false, isInTimeOrder: false });
  }

  /** From here on, clocks promise nothing, so windows wait for the end of time. */
  loseClocks(): void {
    Object.assign(this, {
      grace: HOUR,
      hasOwnClocks: false,
      mustFinish: true,
      isInTimeOrder: false,
    });
  }

  /** For a step that refuses records: whether the new code mends it. They then come at any time. */
  mend(): boolean {
    if (!this.mends) return false;
    this.loseClocks();
    this.isOrdered = false;
    return true;
  }

  name(prefix: string): string {
    return `${prefix}-${++this.serial}`;
  }

  stream(name: string) {
    const isMended = name === 'a' && this.chance.odds(0.4) && this.mend();
    const hasOwnTimes = name === 'a' && this.wrongClock === 'a payload time ahead';
    return this.input(name, valueSchema, isMended, hasOwnTimes ? { time: ({ at }) => at } : {});
  }

  /** Where its key comes from the value, a table has to trace each tombstone. */
  table(name: string) {
    const key = this.chance.odds(0.3) ? (row) => row.k : undefined;
    return this.input(name, rowSchema, this.mends && name !== 'rates', { key });
  }

  chained() {
    return topic('chained', valueSchema(false), { partitions: this.chance.between(1, 2) });
  }

  output() {
    return topic(this.name('output'), Anything, { partitions: this.chance.between(1, 2) });
  }

  /** The topic as the old or the new code declares it. */
  private input(name: string, schemaOf, isMended: boolean, options): (isNew: boolean) => unknown {
    if (!this.declared.has(name)) {
      const partitions = this.chance.pick(name === 'a' ? [1, 1, 2, 2, 2, 2, 3] : [1, 1, 2]);
      this.topics.set(name, partitions);
      if (isMended) this.mendedTopics.add(name);
      const [old, edited] = [false, true].map((isNew) =>
        topic(name, schemaOf(isNew), { partitions, ...options }),
      );
      this.declared.set(name, (isNew: boolean) => (isNew ? edited : old));
    }
    return this.declared.get(name);
  }
}
