import { HeadraceError, isOutage, messageOf } from '../../../errors.js';
import { getOrCreate } from '../../../maps.js';
import { outage } from '../failures.js';
import type { View } from '../protocol/metadata.js';
import type { Request } from '../protocol/requests.js';
import type { KafkaConnection } from '../types.js';
import { closedLog, Pool } from './pool.js';

/** After this long with too few answers, one more broker is asked. */
const SILENCE_MS = 1_000;

interface Answer<T> {
  readonly address: string;
  readonly value: T;
}

export interface Survey {
  /** From brokers that the others count as alive. There is at least one. */
  readonly sound: readonly View[];
  readonly all: readonly View[];
}

/**
 * Knows which brokers belong to the cluster. One that is cut off from the controller goes on
 * answering, as leader and coordinator, from what it last knew, and nothing in its replies shows
 * it. Only the others can tell, by leaving it out. So no view is taken on one broker's word.
 */
export class Brokers {
  /** Whether the cluster has ever had a second broker. */
  hasSeveral = false;
  private readonly pools = new Map<string, Pool>();
  /** The addresses from the settings, which may be other names for the same brokers. */
  private readonly seeds: string[];
  /** In the order in which they are asked. */
  private members: string[] = [];
  private needsSeeds = true;
  private isClosed = false;

  constructor(
    private readonly settings: KafkaConnection,
    private readonly onDeparture: () => void,
  ) {
    this.seeds = [...new Set(settings.brokers)];
    if (this.seeds.length === 0 || !this.seeds.every(isAddress)) {
      const message = 'Give each Kafka broker as host:port, such as localhost:9092.';
      throw new HeadraceError('usage', 'KAFKA_BROKERS', message);
    }
  }

  get areKnown(): boolean {
    return !this.needsSeeds;
  }

  pool(address: string): Pool {
    if (this.isClosed) throw closedLog();
    return getOrCreate(this.pools, address, () => new Pool(address, this.settings));
  }

  /** Asks two brokers, or the only one, and drops the connections to any that has left. */
  async survey(request: Request<View>): Promise<Survey> {
    const ask = async (pool: Pool): Promise<View> => {
      const view = await pool.send(request);
      if (view.brokers.length === 0) throw outage('Kafka is still starting.');
      return view;
    };
    if (this.needsSeeds) {
      const { value: view } = (await this.gather(this.seeds, ask, 1, () => true))[0]!;
      if (view.brokers.length === 1 || this.needsSeeds) this.adopt([view]);
      if (view.brokers.length === 1) return { sound: [view], all: [view] };
    }
    for (;;) {
      const asked = this.members;
      const answers = await this.gather(asked, ask, 2, isConfirmed).catch((error: unknown) => {
        this.needsSeeds = true;
        throw error;
      });
      const all = answers.map(({ value }) => value);
      const vouched = answers.filter(({ address }) =>
        all.every((v) => v.brokers.includes(address)),
      );
      const sound = vouched.length > 0 ? vouched.map(({ value }) => value) : all;
      this.adopt(sound);
      if (isConfirmed(answers)) return { sound, all };
    }
  }

  /** `work` may be done on several members at once. */
  async withAny<T>(work: (pool: Pool) => Promise<T>): Promise<T> {
    return (await this.gather(this.members, work, 1, () => true))[0]!.value;
  }

  /** Has the next question go to another broker first. */
  rotate(): void {
    if (this.members[0]) this.demote(this.members[0]);
  }

  close(): void {
    this.isClosed = true;
    for (const pool of this.pools.values()) pool.close(closedLog());
  }

  private adopt(views: readonly View[]): void {
    const alive = new Set(views.flatMap(({ brokers }) => brokers));
    for (const address of this.members.filter((member) => !alive.has(member))) {
      this.pools.get(address)?.close(outage(`Kafka at ${address} has left its cluster.`));
      this.pools.delete(address);
      this.onDeparture();
    }
    this.members = [...new Set([...this.members.filter((member) => alive.has(member)), ...alive])];
    this.hasSeveral ||= alive.size > 1;
    this.needsSeeds = false;
  }

  /**
   * Asks `atOnce` brokers, and another for each that fails or is slow, until the answers are enough
   * or all have answered.
   */
  private gather<T>(
    addresses: readonly string[],
    work: (pool: Pool) => Promise<T>,
    atOnce: number,
    isEnough: (answers: readonly Answer<T>[]) => boolean,
  ): Promise<Answer<T>[]> {
    const unasked = [...addresses];
    const awaited = new Set<string>();
    const answers: Answer<T>[] = [];
    const failures: unknown[] = [];
    let timer: NodeJS.Timeout;
    return new Promise<Answer<T>[]>((resolve, reject) => {
      const askNext = async (): Promise<void> => {
        const address = unasked.shift();
        if (address === undefined) return;
        awaited.add(address);
        try {
          const value = await work(this.pool(address));
          answers.push({ address, value });
          if (isEnough(answers)) return resolve([...answers]);
        } catch (error) {
          if (!isOutage(error)) return reject(error);
          failures.push(error);
          this.demote(address);
          void askNext();
        } finally {
          awaited.delete(address);
        }
        if (awaited.size > 0 || unasked.length > 0) return;
        if (failures.length === 0) resolve(answers);
        else reject(answers[0] ? unconfirmed(answers[0].address, failures[0]) : failures[0]);
      };
      timer = setInterval(() => {
        for (const address of awaited) this.demote(address);
        void askNext();
      }, SILENCE_MS);
      for (let asked = 0; asked < atOnce; asked++) void askNext();
    }).finally(() => {
      clearInterval(timer);
      unasked.length = 0;
    });
  }

  private demote(address: string): void {
    for (const list of [this.seeds, this.members])
      if (list.includes(address)) list.push(...list.splice(list.indexOf(address), 1));
  }
}

function isConfirmed(answers: readonly Answer<View>[]): boolean {
  return answers.length > 1 || answers[0]!.value.brokers.length === 1;
}

function unconfirmed(address: string, failure: unknown): HeadraceError {
  return outage(
    `Of Kafka's brokers only ${address} answers, and it may be cut off from the rest. ${messageOf(failure)}`,
  );
}

function isAddress(text: string): boolean {
  const port = Number(/^[^\s/@]+:(\d+)$/.exec(text)?.[1]);
  return port > 0 && port < 65_536;
}
