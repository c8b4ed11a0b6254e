import type {
  CosmosHeaders,
  ItemDefinition,
  ItemResponse,
  PartitionKey,
  RequestOptions,
  Container as SdkContainer,
  Item as SdkItem,
  SqlQuerySpec,
} from '@azure/cosmos';
import type { Client } from './client.js';
import { errorOf, type Failure, noContainer, replyOf } from './failures.js';
import type { Item, ItemAddress, Items, Reply } from './items.js';

const NO_ECHO = { Prefer: 'return=minimal' };
const PAGE_SIZE = 10_000;

/** Told what each request to a logical partition cost. */
export type ChargeListener = (partitionKey: unknown, units: number) => void;

interface Opened {
  readonly sdk: SdkContainer;
  readonly paths: readonly string[];
  readonly resourceId: string;
}

/** One container, through the SDK. */
export class Container implements Items {
  /** Names the container in messages. */
  readonly place: string;
  #opened: Promise<Opened> | undefined;

  constructor(
    readonly client: Client,
    private readonly database: string,
    private readonly name: string,
    private readonly onCharge?: ChargeListener,
  ) {
    this.place = `${database}/${name} at ${client.host}`;
  }

  async partitionKeyPaths(): Promise<readonly string[]> {
    return (await this.#open()).paths;
  }

  async identity(): Promise<string> {
    return `${this.database}/${this.name} ${(await this.#open()).resourceId}`;
  }

  withId(id: string): Promise<Item[]> {
    const parameters = [{ name: '@id', value: id }];
    return this.queryAll({ query: 'SELECT * FROM c WHERE c.id = @id', parameters });
  }

  read(address: ItemAddress, signal?: AbortSignal): Promise<Reply> {
    return this.#send(address, (sdk) => itemAt(sdk, address).read({ abortSignal: signal }));
  }

  create(address: ItemAddress, item: Item, signal?: AbortSignal): Promise<Reply> {
    return this.#send(address, (sdk) => sdk.items.create(item, writeOptions(undefined, signal)));
  }

  replace(address: ItemAddress, item: Item, etag: string, signal?: AbortSignal): Promise<Reply> {
    return this.#send(address, (sdk) =>
      itemAt(sdk, address).replace(item, writeOptions(etag, signal)),
    );
  }

  delete(address: ItemAddress, etag: string | undefined, signal?: AbortSignal): Promise<Reply> {
    return this.#send(address, (sdk) => itemAt(sdk, address).delete(writeOptions(etag, signal)));
  }

  /** Queries one logical partition page by page, so that throttling never restarts it. */
  async queryPartition<T>(query: SqlQuerySpec, partitionKey: string): Promise<T[]> {
    const pages: T[][] = [];
    let continuationToken: string | undefined;
    do {
      const options = { partitionKey, continuationToken, maxItemCount: PAGE_SIZE };
      const page = await this.#call((sdk) => sdk.items.query<T>(query, options).fetchNext());
      this.onCharge?.(partitionKey, page.requestCharge);
      pages.push(page.resources ?? []);
      continuationToken = page.continuationToken;
    } while (continuationToken);
    return pages.flat();
  }

  /** Queries every partition, for a result that is known to be small. */
  async queryAll<T>(query: SqlQuerySpec): Promise<T[]> {
    const options = { maxItemCount: PAGE_SIZE };
    return (await this.#call((sdk) => sdk.items.query<T>(query, options).fetchAll())).resources;
  }

  /** Reads the definition first: not every emulator tells a missing container from an item. */
  #open(): Promise<Opened> {
    this.#opened ??= this.client
      .call(this.place, (sdk) => sdk.database(this.database).container(this.name).read())
      .then((response) => {
        if (!response) throw noContainer(this.place);
        const { container: sdk, resource } = response;
        return {
          sdk,
          paths: resource?.partitionKey?.paths ?? [],
          resourceId: resource?._rid ?? '',
        };
      })
      .catch((error: unknown) => {
        this.#opened = undefined;
        throw error;
      });
    return this.#opened;
  }

  async #call<T>(run: (sdk: SdkContainer) => Promise<T>): Promise<T> {
    const { sdk } = await this.#open();
    const result = await this.client.call(this.place, () => run(sdk));
    if (result === undefined) throw noContainer(this.place);
    return result;
  }

  async #send(
    address: ItemAddress,
    request: (sdk: SdkContainer) => Promise<ItemResponse<ItemDefinition>>,
  ): Promise<Reply> {
    const { sdk } = await this.#open();
    let failure: Failure;
    try {
      const { statusCode, substatus, headers, resource } = await request(sdk);
      if (statusCode < 400) {
        this.#charge(address, headers);
        return { outcome: 'done', etag: String(headers.etag), item: resource as Item | undefined };
      }
      failure = { code: statusCode, substatus, headers, message: '' };
    } catch (error) {
      failure = error as Failure;
    }
    this.#charge(address, failure.headers);
    const reply = replyOf(failure);
    if (reply) return reply;
    const error = errorOf(failure, this.place);
    if (error.code === 'NO_CONTAINER') this.#opened = undefined;
    throw error;
  }

  #charge(address: ItemAddress, headers: CosmosHeaders | undefined): void {
    this.onCharge?.(address.partitionKey[0], Number(headers?.['x-ms-request-charge']) || 0);
  }
}

function itemAt(sdk: SdkContainer, { id, partitionKey }: ItemAddress): SdkItem {
  const hasKey = partitionKey.some((value) => value !== undefined);
  return sdk.item(id, hasKey ? (partitionKey as PartitionKey) : undefined);
}

function writeOptions(etag: string | undefined, signal: AbortSignal | undefined): RequestOptions {
  return {
    abortSignal: signal,
    initialHeaders: NO_ECHO,
    accessCondition: etag === undefined ? undefined : { type: 'IfMatch', condition: etag },
  };
}
