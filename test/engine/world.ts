import { memoryContainers } from '../../shared/adapters/embedded/containers.js';
import type { Embedded } from '../../shared/adapters/embedded/lmdb.js';
import { MemoryDocuments } from '../../shared/adapters/embedded/memory-documents.js';
import { MemoryLog } from '../../shared/adapters/embedded/memory-log.js';
import { drain, flushSinks } from '../../shared/engine/control/drain.js';
import { type RebuildOptions, rebuild } from '../../shared/engine/control/rebuild.js';
import { Engine } from '../../shared/engine/engine.js';
import type { Tuning } from '../../shared/engine/environment.js';
import type { Connections } from '../../shared/engine/sink.js';
import { HeadraceError } from '../../shared/errors.js';
import { topicNamed, topicSpecs } from '../../shared/plan/find.js';
import type { App } from '../../shared/plan/plan.js';
import { listLetters } from '../../shared/query/letters.js';
import { readStore } from '../../shared/query/store-reader.js';
import { decodeForReader, pagesOf } from '../../shared/query/topic-reader.js';
import { TestProducer, type TestRecord } from '../../shared/testing/records.js';

export const START = Date.parse('2026-03-01T10:00:00Z');

/** Called around each call to the log or the store. It fails the call by throwing. */
export type Fault = (call: string, when: 'before' | 'after', args: unknown[]) => void;

export const outage = () => new HeadraceError('outage', 'DOWN', 'The service is down.');

/** Lets this many writes land, loses the reply to the last, and fails every call from then on. */
export function crashAfter(writes: number): Fault {
  let left = writes;
  return (call, when) => {
    if (when === 'after' && /^(create|replace|delete|append|appendOnce)$/.test(call)) left--;
    if (left <= 0) throw outage();
  };
}

/** Remembers its partitions, so that a test can look at, or delete, all that is stored. */
export class KnownDocuments extends MemoryDocuments {
  readonly partitions = new Set<string>();

  override create(partition: string, id: string, body: string) {
    this.partitions.add(partition);
    return super.create(partition, id, body);
  }

  async all(): Promise<[partition: string, id: string][]> {
    const found: [string, string][] = [];
    for (const partition of this.partitions)
      for (const id of await this.list(partition)) found.push([partition, id]);
    return found;
  }

  async deleteAll() {
    for (const [partition, id] of await this.all()) await this.delete(partition, id);
  }
}

interface WorldOptions {
  partitions?: number;
  transactions?: boolean;
  tuning?: Partial<Tuning>;
  /** Stands in for memory. It has none of the controls. */
  folder?: Embedded;
}

/** A log, a store and a clock, on which a test starts as many engines as it likes. */
export class World {
  readonly log: MemoryLog;
  readonly documents = new KnownDocuments();
  readonly containers = memoryContainers();
  connections: Connections = this.containers;
  now = START;
  app!: App;
  engine!: Engine;
  private seed = 1;

  constructor(private readonly options: WorldOptions = {}) {
    this.log = new MemoryLog({ transactions: options.transactions ?? true });
    if (!options.folder) return;
    const { log, documents, containers } = options.folder;
    Object.assign(this, { log, documents, containers, connections: containers });
  }

  static async of(app: App, options?: WorldOptions) {
    const world = new World(options);
    await world.deploy(app);
    await world.engine.use(async () => {});
    return world;
  }

  /** Creates the topics that this code lacks, and starts a process of it. */
  async deploy(app: App) {
    this.app = app;
    await this.log.createTopics(topicSpecs(app.plan, this.options.partitions ?? 1));
    this.engine = this.start();
  }

  /** Another process of the deployed code. */
  start(fault?: Fault) {
    return new Engine({
      plan: this.app.plan,
      log: faulty(this.log, fault),
      documents: faulty(this.documents, fault),
      connections: {
        sink: (target) => this.connections.sink(target),
        lookup: (target, keys) => this.connections.lookup(target, keys),
      },
      tuning: { markInterval: 0, tableWait: 0, ...this.options.tuning },
      runtime: {
        now: () => this.now,
        random: () => {
          this.seed = (this.seed * 48_271) % 2_147_483_647;
          return this.seed / 2_147_483_647;
        },
        sleep: async (ms) => {
          this.now += Math.ceil(ms);
        },
        timeout: () => new AbortController().signal,
      },
    });
  }

  async write(topic: string, records: TestRecord[]) {
    const { declaration } = topicNamed(this.app.plan, topic);
    const producer = new TestProducer(declaration!, (await this.log.bounds(topic)).length);
    await this.log.append(await producer.appendsOf(records, this.now));
  }

  async send(topic: string, records: TestRecord[]) {
    await this.write(topic, records);
    await this.drain();
  }

  async drain(engine = this.engine) {
    await engine.use(async (deployment) => {
      await drain(deployment);
      await flushSinks(deployment);
    });
    await engine.settle();
  }

  /** Runs the timer alone, a minute apart, often enough to carry records through every stage. */
  async tick(minutes = 1) {
    for (let minute = 0; minute < minutes; minute++) {
      this.now += 60_000;
      await this.engine.tick();
    }
  }

  async records(topic: string, from = 0, to = Number.POSITIVE_INFINITY, partition = 0) {
    const { records } = await this.log.read(topic, partition, from, { records: 1e6, bytes: 1e9 });
    return records.filter(({ offset }) => offset < to);
  }

  async recreate(topic: string, partitions = 1) {
    this.log.deleteTopic(topic);
    await this.log.createTopics([{ name: topic, partitions, compacted: false }]);
  }

  rebuild(options?: RebuildOptions, engine = this.start()) {
    return rebuild(engine.environment, options);
  }

  rows(store: string, engine = this.engine) {
    return engine.use((deployment) => readStore(deployment, store));
  }

  async store(name: string, engine = this.engine) {
    return Object.fromEntries(
      (await this.rows(name, engine)).map(({ key, value }) => [key, value]),
    );
  }

  async read(name: string) {
    const topic = topicNamed(this.app.plan, name);
    const found = [];
    for (const [partition, { start }] of (await this.log.bounds(name)).entries()) {
      for await (const records of pagesOf(this.log, name, partition, start))
        found.push(...records.map((record) => decodeForReader(topic, record)));
    }
    return found;
  }

  async values(topic: string) {
    return (await this.read(topic)).map(({ value }) => value);
  }

  async sink(name: string) {
    const rows = [];
    for await (const row of this.containers.rows(name)) rows.push(row);
    return rows;
  }

  async letters(includeReplayed = false) {
    const query = { limit: 10_000, includeReplayed };
    return (await this.engine.use((deployment) => listLetters(deployment, query))).letters;
  }

  /** Why tasks have stopped. */
  stops() {
    return this.engine.use(async ({ tasks }) => {
      const states = await Promise.all(
        tasks.map(async ({ head }) => head.stateOf(await head.load())),
      );
      return states.flatMap(({ halt }) => (halt?.kind === 'stopped' ? halt : []));
    });
  }
}

function faulty<T extends object>(target: T, fault: Fault | undefined): T {
  if (!fault) return target;
  return new Proxy(target, {
    get(_, name: string) {
      const method = Reflect.get(target, name) as (...args: unknown[]) => unknown;
      if (typeof method !== 'function') return method;
      if (name === 'requestUnits') return method.bind(target);
      return async (...args: unknown[]) => {
        fault(name, 'before', args);
        const result = await method.apply(target, args);
        fault(name, 'after', args);
        return result;
      };
    },
  });
}
