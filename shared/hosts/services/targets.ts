import { CosmosAccount, type CosmosConnection } from '../../adapters/cosmos/index.js';
import type { DorisConnection, DorisCounters, RoutingSink } from '../../adapters/doris/index.js';
import type { Connections, Sink } from '../../engine/sink.js';
import { HeadraceError } from '../../errors.js';
import { getOrCreate } from '../../maps.js';
import type { Plan } from '../../plan/plan.js';
import type { LookupTarget, SinkTarget } from '../../plan/sink-target.js';
import { SETTING } from '../../settings/names.js';
import type { Settings } from '../../settings/settings.js';
import type { Credential } from './identity.js';

export type Target = SinkTarget | LookupTarget;

type Addresses = Pick<Settings, 'cosmos' | 'doris'>;

/** Connects each sink and lookup to the service that it names, or the settings', or the embedded store. */
export class Targets implements Connections {
  readonly #plan: Plan;
  readonly #settings: Addresses;
  readonly #credential: Credential;
  readonly #embedded: Connections | undefined;
  readonly #accounts = new Map<string, CosmosAccount>();
  readonly #sinks = new Map<SinkTarget, Promise<Sink>>();
  readonly #tables = new Map<SinkTarget, RoutingSink>();

  // The fields are private at run time too, so that printing the services shows no secret.
  constructor(plan: Plan, settings: Addresses, credential: Credential, embedded?: Connections) {
    this.#plan = plan;
    this.#settings = settings;
    this.#credential = credential;
    this.#embedded = embedded;
  }

  /** One sink for each target, because a sink remembers what it has written. */
  sink(target: SinkTarget): Promise<Sink> {
    return getOrCreate(this.#sinks, target, () => this.#connect(target));
  }

  async lookup(target: LookupTarget, keys: readonly unknown[]): Promise<unknown[]> {
    return (this.#accountOf(target) ?? this.#fallbackFor(target)).lookup(target, keys);
  }

  isEmbedded({ connection, address }: Target): boolean {
    return this.#embedded !== undefined && !connection && !this.#settings[address.kind];
  }

  account({ endpoint, key }: { endpoint: string; key?: string | undefined }): CosmosAccount {
    const access = key ? { endpoint, key } : { endpoint, credential: this.#credential };
    return getOrCreate(
      this.#accounts,
      JSON.stringify([endpoint, key]),
      () => new CosmosAccount(access),
    );
  }

  counters(): Record<string, DorisCounters> {
    return Object.fromEntries(
      this.#plan.sinks.flatMap(({ name, target }) => {
        const table = this.#tables.get(target);
        return table ? [[name, table.counters()]] : [];
      }),
    );
  }

  /** A container whose partition key the plan does not know cannot be created. */
  async ensureContainers(): Promise<void> {
    for (const target of [...this.#plan.sinks.map((sink) => sink.target), ...this.#plan.lookups]) {
      const { address } = target;
      if (address.kind !== 'cosmos' || !address.partitionKey) continue;
      const { database, name, partitionKey } = address;
      await this.#accountOf(target)?.ensureContainers([{ database, name, partitionKey }]);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#accounts.values()].map((account) => account.close()));
  }

  async #connect(target: SinkTarget): Promise<Sink> {
    if (target.address.kind === 'cosmos')
      return (this.#accountOf(target) ?? this.#fallbackFor(target)).sink(target);
    const connection = (target.connection as DorisConnection | undefined) ?? this.#settings.doris;
    if (!connection) return this.#fallbackFor(target).sink(target);
    const { RoutingSink } = await import('../../adapters/doris/index.js');
    const table = new RoutingSink({ table: target.address, connection });
    this.#tables.set(target, table);
    return table;
  }

  #accountOf({ connection }: Target): CosmosAccount | undefined {
    const { endpoint, key } = (connection ?? {}) as Partial<CosmosConnection>;
    if (endpoint) return this.account({ endpoint, key });
    return this.#settings.cosmos && this.account(this.#settings.cosmos);
  }

  #fallbackFor({ address }: Target): Connections {
    if (this.#embedded) return this.#embedded;
    const setting = address.kind === 'doris' ? SETTING.dorisUrl : SETTING.cosmosEndpoint;
    throw new HeadraceError(
      'usage',
      'BAD_SETTINGS',
      `${setting} must be set, because the app uses ${address.database}/${address.name}.`,
    );
  }
}
