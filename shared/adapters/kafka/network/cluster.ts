import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { HeadraceError, isOutage } from '../../../errors.js';
import { getOrCreate, groupBy } from '../../../maps.js';
import { explain, isTransient, noTopic, outage } from '../failures.js';
import { requireSuccess, type Versions } from '../protocol/kafkajs.js';
import {
  type BrokerAddress,
  type Request,
  request,
  uncheckedRequest,
} from '../protocol/requests.js';
import type { KafkaConnection, TopicPartition } from '../types.js';
import { closedLog, Pool } from './pool.js';

/** How long a call keeps trying after its first failure, before it reports an outage. */
const PATIENCE_MS = 8_000;
const MAX_BACKOFF_MS = 500;
const UNKNOWN_TOPIC = 3;
const COORDINATOR_TYPES = { group: 0, transaction: 1 };
const EVENT_HUBS_HOST = /\.servicebus\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn):\d+$/i;

/** By partition; undefined while one has no leader. */
type Leaders = readonly (Pool | undefined)[];

/** Knows which broker to ask. It forgets all of that at any failure, and asks again. */
export class Cluster {
  readonly isEventHubs: boolean;
  private readonly pools = new Map<string, Pool>();
  private readonly leadersByTopic = new Map<string, Leaders>();
  private readonly coordinators = new LRUCache<string, Pool>({ max: 10_000 });
  private contacts: string[];
  private isClosed = false;

  constructor(readonly settings: KafkaConnection) {
    this.contacts = [...settings.brokers];
    if (this.contacts.length === 0 || !this.contacts.every(isAddress)) {
      const message = 'Give each Kafka broker as host:port, such as localhost:9092.';
      throw new HeadraceError('usage', 'KAFKA_BROKERS', message);
    }
    this.isEventHubs = this.contacts.some((address) => EVENT_HUBS_HOST.test(address));
  }

  /** The one place that retries. `action` completes "Kafka could not …". */
  async retry<T>(action: string, attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    let deadline: number | undefined;
    for (let backoff = 10; ; backoff = Math.min(backoff * 2, MAX_BACKOFF_MS)) {
      signal?.throwIfAborted();
      try {
        return await attempt();
      } catch (error) {
        signal?.throwIfAborted();
        this.leadersByTopic.clear();
        this.coordinators.clear();
        deadline ??= Date.now() + PATIENCE_MS;
        if (!isTransient(error) || Date.now() > deadline) throw explain(error, action);
      }
      await sleep(backoff * (0.5 + Math.random()));
    }
  }

  askAny<T>(request: Request<T>): Promise<T> {
    return this.withAny((pool) => pool.send(request));
  }

  versions(): Promise<Versions> {
    return this.withAny((pool) => pool.use(async (connection) => connection.versions));
  }

  /** Asks afresh. Topics that do not exist are left out. */
  async lookUp(topics: readonly string[]): Promise<Map<string, Leaders>> {
    const found = new Map<string, Leaders>();
    if (topics.length === 0) return found;
    const { brokers, topicMetadata } = await this.metadata(topics);
    const pools = new Map(brokers.map((broker) => [broker.nodeId, this.pool(addressOf(broker))]));
    // Event Hubs may answer with a name in lower case.
    const asked = (name: string): string =>
      topics.includes(name) ? name : (topics.find((topic) => topic.toLowerCase() === name) ?? name);
    for (const topic of topics) this.leadersByTopic.delete(topic);
    for (const { topic, topicErrorCode, partitionMetadata } of topicMetadata) {
      if (topicErrorCode === UNKNOWN_TOPIC) continue;
      requireSuccess(topicErrorCode);
      const leaders = partitionMetadata
        .sort((a, b) => a.partitionId - b.partitionId)
        .map(({ leader }) => pools.get(leader));
      found.set(asked(topic), leaders);
      this.leadersByTopic.set(asked(topic), leaders);
    }
    return found;
  }

  /** The topic's partitions as last seen, or else as they are now. */
  async partitions(topic: string, when: 'last seen' | 'now'): Promise<TopicPartition[]> {
    const known = when === 'last seen' ? this.leadersByTopic.get(topic) : undefined;
    const leaders = known ?? (await this.currentLeaders(topic));
    return leaders.map((_, partition) => ({ topic, partition }));
  }

  async leader({ topic, partition }: TopicPartition): Promise<Pool> {
    const known = this.leadersByTopic.get(topic)?.[partition];
    if (known) return known;
    const leaders = await this.currentLeaders(topic);
    if (!(partition in leaders)) {
      const message = `The topic "${topic}" has ${leaders.length} partitions, so no partition ${partition}. Add partitions, or declare the count that it has.`;
      throw new HeadraceError('usage', 'NO_PARTITION', message);
    }
    const leader = leaders[partition];
    if (!leader) throw outage(`Partition ${partition} of "${topic}" has no leader.`);
    return leader;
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
    if (known && !informant) return known;
    const fields = { groupId: id, coordinatorType: COORDINATOR_TYPES[kind] };
    const question = request('GroupCoordinator', fields);
    const { coordinator } = await (informant?.send(question) ?? this.askAny(question));
    const pool = this.pool(addressOf(coordinator));
    this.coordinators.set(`${kind} ${id}`, pool);
    return pool;
  }

  /** `topics` only keeps the reply small: an empty list would mean all of them. */
  async controller(topics: readonly string[]): Promise<Pool> {
    const { brokers, controllerId } = await this.metadata(topics);
    const broker = brokers.find(({ nodeId }) => nodeId === controllerId);
    return this.pool(broker ? addressOf(broker) : this.contacts[0]!);
  }

  close(): void {
    this.isClosed = true;
    for (const pool of this.pools.values()) pool.close();
  }

  private async currentLeaders(topic: string): Promise<Leaders> {
    const leaders = (await this.lookUp([topic])).get(topic);
    if (!leaders) throw noTopic(topic);
    return leaders;
  }

  private async metadata(topics: readonly string[]) {
    const fields = { topics, allowAutoTopicCreation: false };
    const reply = await this.askAny(uncheckedRequest('Metadata', fields));
    // A broker that is still starting knows neither brokers nor topics.
    if (reply.brokers.length === 0) throw outage('Kafka is still starting.');
    const current = new Set([...this.settings.brokers, ...reply.brokers.map(addressOf)]);
    this.contacts = [...new Set([...this.contacts.filter((c) => current.has(c)), ...current])];
    return reply;
  }

  /** Tries each known broker. One that cannot be reached goes to the back. */
  private async withAny<T>(work: (pool: Pool) => Promise<T>): Promise<T> {
    let failure: unknown;
    for (const address of this.contacts) {
      try {
        return await work(this.pool(address));
      } catch (error) {
        if (!isOutage(error)) throw error;
        failure ??= error;
        this.contacts = [...this.contacts.filter((other) => other !== address), address];
      }
    }
    throw failure;
  }

  private pool(address: string): Pool {
    if (this.isClosed) throw closedLog();
    return getOrCreate(this.pools, address, () => new Pool(address, this.settings));
  }
}

function addressOf({ host, port }: BrokerAddress): string {
  return `${host}:${port}`;
}

function isAddress(text: string): boolean {
  const port = Number(/^[^\s/@]+:(\d+)$/.exec(text)?.[1]);
  return port > 0 && port < 65_536;
}
