import { encodeTime } from '../../formats/keys.js';
import type { StepContext } from '../operator.js';
import { nextSerial, TimeIndex } from './time-index.js';

/** A pack that is only partly due is written again, so it is kept small. */
const NAMES_PER_PACK = 64;

export interface Waiting {
  readonly time: number;
  readonly name: string;
}

/**
 * Names that wait for a time, stored many to an entry. Each entry waits for the earliest of its
 * names, and lists them in order, each after the time since the one before.
 */
export class PackedIndex {
  private readonly packs: TimeIndex;

  constructor(
    private readonly context: StepContext,
    private readonly store: string,
    part: string,
  ) {
    this.packs = new TimeIndex(context, store, part);
  }

  /** Nothing is due before this. Undefined if nothing waits. */
  get nextTime(): number | undefined {
    return this.packs.nextTime;
  }

  isDue(through: number): boolean {
    return this.packs.isDue(through);
  }

  /** Sorts `all`. A name holds no tab. */
  add(all: Waiting[]): void {
    all.sort((a, b) => a.time - b.time);
    for (let from = 0; from < all.length; from += NAMES_PER_PACK) {
      const pack = all.slice(from, from + NAMES_PER_PACK);
      const fields = pack.map(
        ({ time, name }, i) => `${time - (pack[i - 1]?.time ?? time)}\t${name}`,
      );
      const serial = encodeTime(nextSerial(this.context, this.store));
      this.packs.add(pack[0]!.time, serial, fields.join('\t'));
    }
  }

  /** Removes and returns names that are due, about as many as the budget. `isDue` tells if more are. */
  async take(through: number): Promise<string[]> {
    const names: string[] = [];
    const later: Waiting[] = [];
    for (let room = this.context.budget; room > 0 && this.isDue(through); ) {
      for (const pack of await this.packs.take(through, Math.ceil(room / NAMES_PER_PACK))) {
        const fields = pack.value.split('\t');
        room -= fields.length / 2;
        for (let i = 0, { time } = pack; i < fields.length; i += 2) {
          time += Number(fields[i]);
          if (time <= through) names.push(fields[i + 1]!);
          else later.push({ time, name: fields[i + 1]! });
        }
      }
    }
    this.add(later);
    return names;
  }
}
