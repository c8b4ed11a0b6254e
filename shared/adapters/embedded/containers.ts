import type { Connections, Delivery, Sink } from '../../engine/sink.js';
import { HeadraceError, messageOf } from '../../errors.js';
import { parseJson, stringifyJson } from '../../formats/json.js';
import type { LookupTarget, SinkAddress, SinkTarget, SinkWrite } from '../../plan/sink-target.js';
import { MemoryStorage } from './memory-storage.js';
import type { Storage, Table } from './storage.js';

/** A deleted row stays, without a body, so that a slower writer cannot bring it back. */
interface Row {
  readonly body: string | null;
  readonly epoch: number;
  readonly commit: number;
}

/** The rows of one id, by identity. Cosmos DB allows an id once in each logical partition. */
type Namesakes = readonly (readonly [identity: string, row: Row])[];

/** Where rows are kept. `put` may be given a name alone, which fits every kind and database. */
interface Place {
  readonly kind?: SinkAddress['kind'];
  readonly database?: string;
  readonly name: string;
}

/** The catalog's group of places, by their groups of rows. */
const PLACES = 'containers';
const PAGE_ROWS = 1000;

/** Stands in for Cosmos DB containers and Doris tables, where the settings name no service. */
export class EmbeddedContainers implements Connections {
  private readonly catalog: Table<Place>;
  private readonly table: Table<Namesakes>;

  constructor(private readonly storage: Storage) {
    this.catalog = storage.table('catalog');
    this.table = storage.table('rows');
  }

  async sink({ address }: SinkTarget): Promise<Sink> {
    return {
      write: async (writes, delivery) => {
        await delivery.guard();
        await this.storage.write(() => this.apply(address, writes, delivery));
        return [];
      },
    };
  }

  async lookup(target: LookupTarget, keys: readonly unknown[]): Promise<unknown[]> {
    const groups = [groupOf(target.address), ...seedGroupsOf(target.address)];
    return this.storage.read(() =>
      keys.map((key) => {
        const id = target.idOf(key);
        return groups.flatMap((group) => this.rowsOf(group, id))[0];
      }),
    );
  }

  /** The rows of a container or table, given as `name` or `database/name`, ordered by id. */
  async *rows(name: string): AsyncIterable<unknown> {
    for (const group of this.storage.read(() => this.groupsNamed(name))) {
      const ids = this.storage.read(() => this.table.ids(group)).sort();
      for (let start = 0; start < ids.length; start += PAGE_ROWS) {
        const page = ids.slice(start, start + PAGE_ROWS);
        yield* this.storage.read(() => page.flatMap((id) => this.rowsOf(group, id)));
      }
    }
  }

  /** Fills a container for lookups. Each row replaces any other with its `id`. */
  async put(name: string, rows: readonly unknown[]): Promise<void> {
    const seeds = rows.map((row, index) => seedOf(row, `Row ${index + 1} for "${name}"`));
    const slash = name.indexOf('/');
    const place =
      slash < 0 ? { name } : { database: name.slice(0, slash), name: name.slice(slash + 1) };
    await this.storage.write(() => {
      const group = this.register(place);
      const namesakes = this.groupsNamed(name);
      for (const { id, body } of seeds) {
        for (const other of namesakes) this.table.delete(other, id);
        this.table.put(group, id, [[id, { body, epoch: 0, commit: 0 }]]);
      }
    });
  }

  /** Every container and table that has been written to, as `rows` takes it. */
  async names(): Promise<string[]> {
    const places = this.storage.read(() => this.places());
    const isCovered = ({ name }: Place): boolean =>
      places.some((other) => other.name === name && other.database !== undefined);
    const listed = places.filter((place) => place.database !== undefined || !isCovered(place));
    return [...new Set(listed.map(fullNameOf))].sort();
  }

  private apply(address: SinkAddress, writes: readonly SinkWrite[], delivery: Delivery): void {
    const { kind, database, name } = address;
    const { epoch, commit } = delivery;
    const group = this.register({ kind, database, name });
    const seeded = seedGroupsOf(address).filter((seeds) => this.catalog.get(PLACES, seeds));
    // One delivery may write a row several times.
    const written = new Set<string>();
    for (const { identity, body, deleted } of writes) {
      const id = kind === 'cosmos' ? (JSON.parse(identity) as [string])[0] : identity;
      const namesakes = new Map(this.table.get(group, id));
      const stored = namesakes.get(identity);
      const isRepeat = stored && (stored.epoch - epoch || stored.commit - commit) >= 0;
      if (isRepeat && !written.has(identity)) continue;
      written.add(identity);
      namesakes.set(identity, { body: deleted ? null : body, epoch, commit });
      this.table.put(group, id, [...namesakes]);
      for (const seeds of seeded) this.table.delete(seeds, idIn(parseJson(body)) ?? id);
    }
  }

  private register(place: Place): string {
    const group = groupOf(place);
    if (!this.catalog.get(PLACES, group)) this.catalog.put(PLACES, group, place);
    return group;
  }

  private places(): Place[] {
    return this.catalog.ids(PLACES).map((group) => this.catalog.get(PLACES, group)!);
  }

  private groupsNamed(name: string): string[] {
    const fits = (place: Place): boolean =>
      place.name === name ||
      fullNameOf(place) === name ||
      (place.database === undefined && name.endsWith(`/${place.name}`));
    return this.places().filter(fits).map(groupOf).sort();
  }

  private rowsOf(group: string, id: string): unknown[] {
    const namesakes = this.table.get(group, id) ?? [];
    return namesakes.flatMap(([, { body }]) => (body === null ? [] : [parseJson(body)]));
  }
}

/** Containers and tables that last as long as the process. */
export function memoryContainers(): EmbeddedContainers {
  return new EmbeddedContainers(new MemoryStorage());
}

function groupOf({ kind, database, name }: Place): string {
  return JSON.stringify([kind, database, name]);
}

/** Where `put` may have left rows for an address. */
function seedGroupsOf({ database, name }: SinkAddress): string[] {
  return [groupOf({ database, name }), groupOf({ name })];
}

function fullNameOf({ database, name }: Place): string {
  return database === undefined ? name : `${database}/${name}`;
}

function idIn(row: unknown): string | undefined {
  const id = (row as { id?: unknown } | null | undefined)?.id;
  return ['string', 'number', 'bigint'].includes(typeof id) ? String(id) : undefined;
}

function seedOf(row: unknown, label: string): { id: string; body: string } {
  const id = idIn(row);
  if (id === undefined) {
    throw new HeadraceError('usage', 'BAD_ROW', `${label} needs an id that is text or a number.`);
  }
  try {
    return { id, body: stringifyJson(row) };
  } catch (error) {
    throw new HeadraceError('usage', 'BAD_ROW', `${label} is not JSON: ${messageOf(error)}`);
  }
}
