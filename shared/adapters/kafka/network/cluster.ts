import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { HeadraceError } from '../../../errors.js';
import { groupBy } from '../../../maps.js';
import { explain, isTransient, noTopic, outage } from '../failures.js';
import { API_KEYS, requireSuccess, type Versions } from '../protocol/kafkajs.js';
import {
  addressOf,
  type Leader,
  metadataRequest,
  type TopicView,
  type View,
} from '../protocol/metadata.js';
import { READ_COMMITTED, READ_UNCOMMITTED, type Request, request } from '../protocol/requests.js';
import type { KafkaConnection, TopicPartition } from '../types.js';
import { Brokers } from './brokers.js';
import { newestView } from './leaders.js';
import type { Pool } from './pool.js';

/** How long a call keeps trying after its first failure, before it reports an outage. */
const PATIENCE_MS = 8_000;
const MAX_BACKOFF_MS = 500;
const WATCH_INTERVAL_MS = 1_000;
const COORDINATOR_TYPES = { group: 0, transaction: 1 };
const EVENT_HUBS_HOST = /\.servicebus\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn):\d+$/i;

/** Knows which broker to ask. It doubts all of that at any failure, and asks again. */
export class Cluster {
  readonly isEventHubs: boolean;
  /** Other producers may write transactions to an Event Hubs namespace that is taken to have none. */
  hasShownTransaction = false;
  private readonly brokers: Brokers;
  /** These outlast a failure, so that no older leader is ever taken for a new one. */
  private readonly topics = new Map<string, TopicView>();
  private readonly leadersByTopic = new Map<string, readonly Leader[]>();
  private readonly coordinators = new LRUCache<string, string>({ max: 10_000 });
  private hasTransactionApi: boolean | undefined;
  private calls = 0;
  private isWatching = false;

  constructor(readonly settings: KafkaConnection) {
    this.brokers = new Brokers(settings, () => this.forget());
    this.isEventHubs =
      settings.isEventHubs ?? settings.brokers.some((address) => EVENT_HUBS_HOST.test(address));
  }

  /** The one place that retries. `action` completes "Kafka could not …". */
  async retry<T>(
    action: string,
    attempt: () => Promise<T>,
    signal?: AbortSignal,
    patienceMs = PATIENCE_MS,
  ): Promise<T> {
    let deadline: number | undefined;
    for (let backoff = 10; ; backoff = Math.min(backoff * 2, MAX_BACKOFF_MS)) {
      signal?.throwIfAborted();
      try {
        this.calls++;
        if (!this.isWatching) void this.watch();
        return await attempt();
      } catch (error) {
        signal?.throwIfAborted();
        this.forget();
        this.brokers.rotate();
        deadline ??= Date.now() + patienceMs;
        if (!isTransient(error) || Date.now() > deadline) throw explain(error, action);
      } finally {
        this.calls--;
      }
      await sleep(backoff * (0.5 + Math.random()));
    }
  }

  /** For a request that does no harm if several brokers get it. */
  askAny<T>(request: Request<T>): Promise<T> {
    return this.withAny((pool) => pool.send(request));
  }

  versions(): Promise<Versions> {
    return this.withAny((pool) => pool.use(async (connection) => connection.versions));
  }

  async usesTransactions(): Promise<boolean> {
    return this.settings.transactions ?? this.offersTransactions();
  }

  /**
   * Without transactions all is stable, whatever the broker says: Event Hubs has reported a last
   * stable offset one below the high watermark.
   */
  async isolationLevel(): Promise<number> {
    const hasAny = this.hasShownTransaction || (await this.offersTransactions());
    return hasAny ? READ_COMMITTED : READ_UNCOMMITTED;
  }

  /** Event Hubs is taken to offer none, unless the settings say so. */
  private async offersTransactions(): Promise<boolean> {
    if (this.isEventHubs) return this.settings.transactions ?? false;
    this.hasTransactionApi ??= API_KEYS.TxnOffsetCommit! in (await this.versions());
    return this.hasTransactionApi;
  }

  /** Asks afresh. Topics that do not exist are left out. */
  async lookUp(names: readonly string[]): Promise<Map<string, readonly Leader[]>> {
    const found = new Map<string, readonly Leader[]>();
    if (names.length === 0) return found;
    const survey = await this.brokers.survey(metadataRequest(names));
    for (const name of names) {
      this.leadersByTopic.delete(name);
      const topic = newestView(name, survey, this.topics.get(name));
      if (!topic) continue;
      requireSuccess(topic.errorCode);
      this.topics.set(name, topic);
      this.leadersByTopic.set(name, topic.leaders);
      found.set(name, topic.leaders);
    }
    return found;
  }

  /** The topic's leaders as last seen, or else as they are now. */
  async leaders(topic: string, when: 'last seen' | 'now'): Promise<readonly Leader[]> {
    const known = when === 'last seen' ? this.leadersByTopic.get(topic) : undefined;
    const leaders = known ?? (await this.lookUp([topic])).get(topic);
    if (!leaders) throw noTopic(topic);
    return leaders;
  }

  async leader({ topic, partition }: TopicPartition): Promise<Pool> {
    const known = this.leadersByTopic.get(topic)?.[partition]?.address;
    if (known) return this.brokers.pool(known);
    const leaders = await this.leaders(topic, 'now');
    if (!(partition in leaders)) {
      const message = `The topic "${topic}" has ${leaders.length} partitions, so no partition ${partition}. Add partitions, or declare the count that it has.`;
      throw new HeadraceError('usage', 'NO_PARTITION', message);
    }
    const { address } = leaders[partition]!;
    if (!address) throw outage(`Partition ${partition} of "${topic}" has no leader.`);
    return this.brokers.pool(address);
  }

  async byLeader<T extends TopicPartition>(items: readonly T[]): Promise<[Pool, T[]][]> {
    const leaders = new Map<T, Pool>();
    for (const item of items) leaders.set(item, await this.leader(item));
    return [...groupBy(items, (item) => leaders.get(item)!)];
  }

  /** As last seen, or else as any broker has it. An `informant` is asked afresh. */
  async coordinator(
    kind: keyof typeof COORDINATOR_TYPES,
    id: string,
    informant?: Pool,
  ): Promise<Pool> {
    const known = this.coordinators.get(`${kind} ${id}`);
    if (known && !informant) return this.brokers.pool(known);
    const fields = { groupId: id, coordinatorType: COORDINATOR_TYPES[kind] };
    const question = request('GroupCoordinator', fields);
    const { coordinator } = await (informant?.send(question) ?? this.askAny(question));
    this.coordinators.set(`${kind} ${id}`, addressOf(coordinator));
    return this.brokers.pool(addressOf(coordinator));
  }

  async controller(): Promise<Pool> {
    const { controller, brokers } = await this.view();
    return this.brokers.pool(controller ?? brokers[0]!);
  }

  close(): void {
    this.brokers.close();
  }

  /**
   * A frozen broker leaves requests unanswered, and one that is cut off says that no records have
   * come. Neither fails, so while calls are under way, the others are asked who has left.
   */
  private async watch(): Promise<void> {
    this.isWatching = true;
    while (this.calls > 0) {
      // A slow survey does not hold up the next, which may go to other brokers.
      if (this.brokers.hasSeveral) this.view().catch(() => {});
      await sleep(WATCH_INTERVAL_MS, undefined, { ref: false });
    }
    this.isWatching = false;
  }

  private async view(): Promise<View> {
    return (await this.brokers.survey(metadataRequest([]))).sound[0]!;
  }

  private async withAny<T>(work: (pool: Pool) => Promise<T>): Promise<T> {
    if (!this.brokers.areKnown) await this.view();
    return this.brokers.withAny(work);
  }

  private forget(): void {
    this.leadersByTopic.clear();
    this.coordinators.clear();
  }
}

export function partitionsOf(topic: string, leaders: readonly Leader[]): TopicPartition[] {
  return leaders.map((_, partition) => ({ topic, partition }));
}
