import type { Documents, StoredDocument } from '../../state/documents.js';
import { readUnits, writeUnits } from '../cosmos/request-units.js';
import type { Storage, Table } from './storage.js';

/** The field names and punctuation of a document in Cosmos DB. */
const ENVELOPE_BYTES = 32;
/** A replace costs as much as two creates. */
const REPLACE_FACTOR = 2;

/** Documents in a `Storage`. Calls are priced as Cosmos DB would price them, by a model. */
export class EmbeddedDocuments implements Documents {
  private readonly documents: Table<StoredDocument>;
  private readonly catalog: Table<number>;
  private readonly spent = new Map<string, number>();

  constructor(
    private readonly storage: Storage,
    private readonly place: string,
  ) {
    this.documents = storage.table('documents');
    this.catalog = storage.table('catalog');
  }

  async read(partition: string, id: string): Promise<StoredDocument | undefined> {
    const found = this.storage.read(() => this.documents.get(partition, id));
    this.charge(partition, readUnits(sizeOf(partition, id, found?.body)));
    return found;
  }

  create(partition: string, id: string, body: string): ReturnType<Documents['create']> {
    return this.storage.write(() =>
      this.documents.get(partition, id)
        ? this.refuse(partition, 'exists')
        : this.put(partition, id, body, 1),
    );
  }

  replace(
    partition: string,
    id: string,
    body: string,
    etag: string,
  ): ReturnType<Documents['replace']> {
    return this.storage.write(() => {
      const found = this.documents.get(partition, id);
      if (found?.etag !== etag) return this.refuse(partition, found ? 'changed' : 'missing');
      return this.put(partition, id, body, REPLACE_FACTOR);
    });
  }

  delete(partition: string, id: string): Promise<void> {
    return this.storage.write(() => {
      const found = this.documents.get(partition, id);
      this.charge(partition, found ? writeUnits(sizeOf(partition, id, found.body)) : readUnits(0));
      this.documents.delete(partition, id);
    });
  }

  async list(partition: string): Promise<string[]> {
    const ids = this.storage.read(() => this.documents.ids(partition));
    this.charge(partition, readUnits(ids.join().length));
    return ids;
  }

  location(): string {
    return this.place;
  }

  requestUnits(partition: string): number {
    return this.spent.get(partition) ?? 0;
  }

  /** Etags come from one counter, so a document that is created again never repeats an old one. */
  private put(partition: string, id: string, body: string, factor: number): { etag: string } {
    const serial = (this.catalog.get('serials', 'etag') ?? 0) + 1;
    const etag = String(serial);
    this.catalog.put('serials', 'etag', serial);
    this.documents.put(partition, id, { body, etag });
    this.charge(partition, factor * writeUnits(sizeOf(partition, id, body)));
    return { etag };
  }

  private refuse<const Outcome>(partition: string, outcome: Outcome): Outcome {
    this.charge(partition, readUnits(0));
    return outcome;
  }

  private charge(partition: string, units: number): void {
    this.spent.set(partition, this.requestUnits(partition) + units);
  }
}

function sizeOf(partition: string, id: string, body = ''): number {
  return ENVELOPE_BYTES + partition.length + id.length + Buffer.byteLength(body);
}
