import { HeadraceError } from '../../errors.js';
import type { Documents, StoredDocument } from '../../state/documents.js';
import type { Client } from './client.js';
import { Container } from './container.js';
import { unexpected } from './failures.js';
import type { Answer, Item, ItemAddress, Reply } from './items.js';

export const STATE_PARTITION_KEY = '/p';

/** The state container. An item is `{ id, p, b }`, or `{ id, p, q }` with its quotes swapped. */
export class CosmosDocuments implements Documents {
  readonly #container: Container;
  readonly #units = new Map<unknown, number>();
  #checked = false;

  constructor(client: Client, database: string, container: string) {
    this.#container = new Container(client, database, container, (partition, units) =>
      this.#units.set(partition, (this.#units.get(partition) ?? 0) + units),
    );
  }

  async read(partition: string, id: string): Promise<StoredDocument | undefined> {
    const answer = await this.#send('repeatedly', () => this.#container.read(at(partition, id)));
    if (answer.outcome === 'done') return { body: bodyOf(answer.item!), etag: answer.etag };
    if (answer.outcome === 'missing') return undefined;
    throw unexpected(answer, this.#container.place);
  }

  async create(partition: string, id: string, body: string): Promise<{ etag: string } | 'exists'> {
    const item = itemOf(partition, id, body);
    const answer = await this.#send('patiently', () =>
      this.#container.create(at(partition, id), item),
    );
    if (answer.outcome === 'done') return { etag: answer.etag };
    if (answer.outcome === 'conflict') return 'exists';
    throw unexpected(answer, this.#container.place);
  }

  async replace(
    partition: string,
    id: string,
    body: string,
    etag: string,
  ): Promise<{ etag: string } | 'changed' | 'missing'> {
    const item = itemOf(partition, id, body);
    const answer = await this.#send('patiently', () =>
      this.#container.replace(at(partition, id), item, etag),
    );
    if (answer.outcome === 'done') return { etag: answer.etag };
    if (answer.outcome === 'changed' || answer.outcome === 'missing') return answer.outcome;
    throw unexpected(answer, this.#container.place);
  }

  async delete(partition: string, id: string): Promise<void> {
    const answer = await this.#send('patiently', () =>
      this.#container.delete(at(partition, id), undefined),
    );
    if (answer.outcome === 'done' || answer.outcome === 'missing') return;
    throw unexpected(answer, this.#container.place);
  }

  async list(partition: string): Promise<string[]> {
    if (!this.#checked) await this.#check();
    const parameters = [{ name: '@p', value: partition }];
    const query = 'SELECT VALUE c.id FROM c WHERE c.p = @p';
    return this.#container.queryPartition({ query, parameters }, partition);
  }

  location(): string {
    return this.#container.place;
  }

  identity(): Promise<string> {
    return this.#container.identity();
  }

  requestUnits(partition: string): number {
    return this.#units.get(partition) ?? 0;
  }

  async #send(how: 'patiently' | 'repeatedly', request: () => Promise<Reply>): Promise<Answer> {
    if (!this.#checked) await this.#check();
    return this.#container.client[how](this.#container.place, request);
  }

  /** Under another partition key, every read would miss and state would seem empty. */
  async #check(): Promise<void> {
    const actual = (await this.#container.partitionKeyPaths()).join(', ');
    this.#checked = actual === STATE_PARTITION_KEY;
    if (this.#checked) return;
    throw new HeadraceError(
      'usage',
      'WRONG_PARTITION_KEY',
      `The state container ${this.#container.place} is partitioned by ${actual}. ` +
        `Give Headrace a container of its own, partitioned by ${STATE_PARTITION_KEY}.`,
    );
  }
}

function at(partition: string, id: string): ItemAddress {
  return { id, partitionKey: [partition] };
}

function itemOf(p: string, id: string, body: string): Item {
  return body.includes('"') ? { id, p, q: swapQuotes(body) } : { id, p, b: body };
}

function bodyOf(item: Item): string {
  return typeof item.q === 'string' ? swapQuotes(item.q) : (item.b as string);
}

const SWAPPED = Uint8Array.from({ length: 256 }, (_, byte) => byte);
for (const [one, other] of [Buffer.from(`"'`), Buffer.from('\\`')]) {
  SWAPPED[one!] = other!;
  SWAPPED[other!] = one!;
}

/**
 * Trades `"` and `\` with `'` and `` ` ``, and is its own inverse. JSON inside a JSON string
 * would otherwise grow by a byte for each of them, and Cosmos DB charges by size.
 */
function swapQuotes(text: string): string {
  const bytes = Buffer.from(text);
  for (let i = 0; i < bytes.length; i++) bytes[i] = SWAPPED[bytes[i]!]!;
  return bytes.toString();
}
