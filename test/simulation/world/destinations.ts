import type { Items } from '../../../shared/adapters/cosmos/items.js';
import { CosmosSink } from '../../../shared/adapters/cosmos/sink.js';
import { DorisSink } from '../../../shared/adapters/doris/doris-sink.js';
import type { Connections } from '../../../shared/engine/sink.js';
import { DorisModel, modelTransport } from '../../support/doris-model.js';
import type { Link, Surroundings } from './network.js';
import { Versions } from './versions.js';

const COLUMNS = { ref: 'VARCHAR(200) NOT NULL', n: 'INT' };
const OUTCOMES = { exists: 'conflict', missing: 'missing', changed: 'changed' };

/**
 * A Cosmos DB container, and the Doris tables `appended` and `unique`, behind the real sinks.
 * All hold `{ ref, n }`, and refuse an `n` that is not a number.
 */
export class Destinations {
  private readonly container: Versions<Record<string, unknown>>;
  private readonly doris: DorisModel;
  private beforeRebuild = new Set<unknown>();

  constructor(private readonly surroundings: Surroundings) {
    this.container = new Versions(surroundings);
    this.doris = new DorisModel({ now: () => surroundings.scheduler.now });
    this.doris.createTable('db.appended', { columns: COLUMNS });
    this.doris.createTable('db.unique', { columns: COLUMNS, uniqueKey: ['ref'] });
  }

  noteRebuild(): void {
    this.beforeRebuild = new Set(
      ['container', 'appended', 'unique'].flatMap((name) => this.stored(name)),
    );
  }

  rows(name: string) {
    const [left, written] = [true, false].map((isOld) =>
      this.stored(name)
        .filter((row) => this.beforeRebuild.has(row) === isOld)
        .map(({ ref, n }) => ({ ref, n: Number(n) })),
    );
    return { written, left };
  }

  through(link: Link): Connections {
    const sinks = new Map();
    return {
      sink: async (target) => {
        if (!sinks.has(target)) sinks.set(target, this.connect(link, target));
        return sinks.get(target);
      },
      lookup: (_, keys) =>
        link.call('read', 'lookup', () => keys.map((id) => (id === 'k0' ? undefined : { id }))),
    };
  }

  private stored(name: string) {
    const { container, doris } = this;
    return name === 'container'
      ? container.ids().map((id) => container.current(id).body)
      : doris.rows(`db.${name}`);
  }

  private connect(link: Link, target) {
    const { runtime } = link;
    const table = target.address;
    if (table.kind === 'cosmos') return new CosmosSink(this.items(link), target, runtime);
    const transport = modelTransport(this.doris, table, (operation, call, signal) =>
      link.call(operation === 'load' ? 'output' : 'write', `doris ${operation}`, call, signal),
    );
    return new DorisSink({ table, connection: {}, runtime, transport });
  }

  private items(link: Link): Items {
    const { container } = this;
    const request = (verb: string, { id }, signal: AbortSignal, act, item?) => {
      const perform = () => {
        if (this.surroundings.weather.brings('throttle', 5))
          return { outcome: 'throttled', waitMs: 300 };
        if (typeof item?.n === 'string') return { outcome: 'invalid', message: 'Not a number.' };
        const reply = act(id);
        if (typeof reply === 'string') return { outcome: OUTCOMES[reply] };
        return { outcome: 'done', etag: reply?.etag, item: reply?.body };
      };
      return link.call(verb === 'read' ? 'write' : 'output', `item ${verb} ${id}`, perform, signal);
    };
    return {
      partitionKeyPaths: async () => ['/id'],
      read: (at, signal) => request('read', at, signal, (id) => container.read(id) ?? 'missing'),
      create: (at, item, signal) =>
        request('create', at, signal, (id) => container.create(id, item), item),
      replace: (at, item, etag, signal) =>
        request('replace', at, signal, (id) => container.replace(id, item, etag), item),
      delete: (at, etag, signal) =>
        request('delete', at, signal, (id) => container.delete(id, etag)),
    };
  }
}
