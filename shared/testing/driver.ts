import { memoryContainers } from '../adapters/embedded/containers.js';
import { MemoryDocuments } from '../adapters/embedded/memory-documents.js';
import { MemoryLog } from '../adapters/embedded/memory-log.js';
import { drain, finish, flushSinks } from '../engine/control/drain.js';
import { scanLetters } from '../engine/control/letter-log.js';
import type { Deployment } from '../engine/deployment.js';
import { Engine } from '../engine/engine.js';
import { DEFAULT_TUNING } from '../engine/environment.js';
import { HeadraceError, isOutage, type Reason } from '../errors.js';
import { textHeaders, usersHeaders } from '../formats/headers.js';
import type { Key } from '../formats/keys.js';
import { checkOptions, checkPartitions } from '../options.js';
import { containerNamed, storeNamed, topicNamed, topicSpecs } from '../plan/find.js';
import type { App, Plan } from '../plan/plan.js';
import type { Topic } from '../plan/topic.js';
import { prepareToDecode } from '../plan/topic-codec.js';
import { readStore, type StoreRow } from '../query/store-reader.js';
import { decodeForReader, pagesOf, type TopicRecord } from '../query/topic-reader.js';
import type { Runtime } from '../runtime.js';
import { type Duration, toMs } from '../time/duration.js';
import { TestProducer, type TestRecord } from './records.js';

/** A lookup function may fail this often in a row before the call that waits on it does. */
const MAX_OUTAGES = 100;

/** The second argument of `testDriver`. */
export interface TestDriverOptions {
  /** For topics that do not declare their own. Default: the app's, or 1. */
  readonly partitions?: number | undefined;
  /** The most records in one commit. */
  readonly batchSize?: number | undefined;
  /** Where the wall clock starts. Default: the real time. */
  readonly now?: number | string | Date | undefined;
}

/** Reads one store's committed rows. */
export interface TestStore<V = unknown> {
  /** The key's value, or undefined. In a windowed store, that of its newest window. */
  get(key: Key): Promise<V | undefined>;
  /** The rows from one key to another, both included, by key and then by window. */
  range(from: Key, to: Key): Promise<StoreRow<Key, V>[]>;
  all(): Promise<StoreRow<Key, V>[]>;
}

/** A record that was refused, with why and where it came from. */
export interface DeadLetter {
  readonly reason: Reason;
  readonly message: string;
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
}

/**
 * Runs an app on the real engine, with its topics, state and sinks in memory.
 *
 * @example
 * const t = await testDriver(shop, { partitions: 3 });
 * await t.send('orders', [{ value: order }]);
 * expect(await t.store('stats').get('c1')).toEqual({ orders: 1 });
 */
export async function testDriver(app: App, options: TestDriverOptions = {}): Promise<TestDriver> {
  checkDriverOptions(options);
  const plan = { ...app.plan, partitions: options.partitions ?? app.plan.partitions };
  const log = new MemoryLog();
  await log.createTopics(topicSpecs(plan, 1));
  const driver = new TestDriver(plan, log, options);
  await driver.restart();
  return driver;
}

function checkDriverOptions(options: TestDriverOptions): void {
  checkOptions('testDriver', options, { partitions: 'any', batchSize: 'any', now: 'any' });
  const { partitions, batchSize = 1, now = 0 } = options;
  checkPartitions('testDriver', partitions);
  if (!(batchSize >= 1))
    throw new HeadraceError('usage', 'BAD_OPTION', '"batchSize" must be 1 or more.');
  if (Number.isNaN(new Date(now).getTime()))
    throw new HeadraceError(
      'usage',
      'BAD_OPTION',
      '"now" must be epoch milliseconds, ISO text or a Date.',
    );
}

const nameOf = (topic: string | Topic): string => (typeof topic === 'string' ? topic : topic.name);

/** An app that runs in memory. `testDriver` makes one. */
export class TestDriver {
  private readonly documents = new MemoryDocuments();
  private readonly containers = memoryContainers();
  private readonly producers = new Map<string, TestProducer>();
  private engine!: Engine;
  private now: number;

  /** @internal */
  constructor(
    private readonly plan: Plan,
    private readonly log: MemoryLog,
    private readonly options: TestDriverOptions,
  ) {
    this.now = new Date(options.now ?? Date.now()).getTime();
  }

  /** Writes records, runs their topic first, and returns once everything has settled. `hold` only writes. */
  async send(
    to: string | Topic,
    records: readonly TestRecord[],
    { hold = false }: { hold?: boolean | undefined } = {},
  ): Promise<void> {
    const { name: topic, declaration } = topicNamed(this.plan, nameOf(to));
    const producer =
      this.producers.get(topic) ??
      new TestProducer(declaration!, (await this.log.bounds(topic)).length);
    this.producers.set(topic, producer);
    await this.log.append(await producer.appendsOf(records, this.now));
    if (!hold)
      await this.settle((deployment) =>
        drain(
          deployment,
          deployment.tasks.filter(({ head }) => head.stage.topic === topic),
        ),
      );
  }

  /** Everything written to a topic so far, a partition at a time, as a source would decode it. */
  async read<V = unknown>(from: string | Topic<V>): Promise<TopicRecord<V>[]> {
    const name = nameOf(from);
    const topic = topicNamed(this.plan, name);
    const decoded: TopicRecord[] = [];
    // Where keys come from values, a tombstone deletes the row that its record key last wrote.
    const rowKeys = new Map<string | undefined, unknown>();
    for (const [partition, { start }] of (await this.log.bounds(name)).entries()) {
      for await (const records of pagesOf(this.log, name, partition, start)) {
        await prepareToDecode(topic.declaration!, records);
        for (const record of records) {
          const own = usersHeaders(record.headers);
          const read = {
            ...decodeForReader(topic, record),
            ...(own.length > 0 && { headers: textHeaders(own) }),
          };
          const id = topic.windowed ? undefined : record.key?.toString('latin1');
          if (id !== undefined && record.value !== null) rowKeys.set(id, read.key);
          decoded.push(
            record.value === null && rowKeys.has(id) ? { ...read, key: rowKeys.get(id) } : read,
          );
        }
      }
    }
    return decoded as TopicRecord<V>[];
  }

  /** The committed state of a table, aggregate or `process`. */
  store<V = unknown>(name: string): TestStore<V> {
    storeNamed(this.plan, name);
    const read = (from?: Key, to?: Key): Promise<StoreRow<Key, V>[]> =>
      this.engine.use((deployment) => readStore(deployment, name, { from, to })) as Promise<
        StoreRow<Key, V>[]
      >;
    return {
      get: async (key) => (await read(key, key)).at(-1)?.value,
      range: read,
      all: () => read(),
    };
  }

  /** The rows of a container or table that the app writes to. */
  async sink<Row = Record<string, unknown>>(name: string): Promise<Row[]> {
    containerNamed(this.plan, name);
    const rows: Row[] = [];
    for await (const row of this.containers.rows(name)) rows.push(row as Row);
    return rows;
  }

  /** Fills a container for `lookup`. Each row needs an `id`. */
  async put(name: string, rows: readonly unknown[]): Promise<void> {
    containerNamed(this.plan, name);
    await this.containers.put(name, rows);
  }

  /** The records that were refused, oldest first. */
  async deadLetters(): Promise<DeadLetter[]> {
    const letters: DeadLetter[] = [];
    for await (const { letter } of scanLetters(this.engine.environment)) {
      const { reason, message, topic, partition, offset, key, value } = letter;
      letters.push({ reason, message, topic, partition, offset, key, value });
    }
    return letters;
  }

  /** Moves the wall clock, and runs the timer. */
  async advance(duration: Duration): Promise<void> {
    this.now += toMs(duration, 'advance');
    await this.settle(() => this.engine.tick());
  }

  /** Drops every cache, as a new process would. */
  async restart(): Promise<void> {
    const { plan, log, documents, containers, options } = this;
    const runtime: Runtime = {
      now: () => this.now,
      random: Math.random,
      sleep: async () => {},
      timeout: () => new AbortController().signal,
    };
    const batch = {
      ...DEFAULT_TUNING.batch,
      records: options.batchSize ?? DEFAULT_TUNING.batch.records,
    };
    const tuning = { batch, markInterval: 0, tableWait: 0, stalledAfter: Number.POSITIVE_INFINITY };
    await this.engine?.settle();
    this.engine = new Engine({ plan, log, documents, connections: containers, runtime, tuning });
    await this.engine.use(async () => {});
  }

  /** Ends time, which closes every window and join. */
  finish(): Promise<void> {
    return this.settle(finish);
  }

  /** Runs `first` and then everything else, through outages, and reports a task that has stopped. */
  private async settle(first: (deployment: Deployment) => Promise<void>): Promise<void> {
    for (let outages = 0; ; outages++) {
      try {
        return await this.engine.use(async (deployment) => {
          await first(deployment);
          await drain(deployment);
          await flushSinks(deployment);
          await throwIfStopped(deployment);
        });
      } catch (error) {
        if (!isOutage(error) || outages === MAX_OUTAGES) throw error;
      }
    }
  }
}

async function throwIfStopped({ tasks }: Deployment): Promise<void> {
  for (const { head } of tasks) {
    const { halt } = head.stateOf(await head.cached());
    if (halt?.kind === 'stopped') throw new HeadraceError('stopped', halt.code, halt.message);
  }
}
