import type { Deployment } from '../engine/deployment.js';
import type { Engine } from '../engine/engine.js';
import { HeadraceError, Refusal } from '../errors.js';
import type { Key } from '../formats/keys.js';
import type { Selection, StoreQuery, TimeRange } from './store-query.js';
import { MAX_PAGE_ROWS, readPage, readRow, type StorePage, type StoreRow } from './store-reader.js';

/** Reads one store's committed rows, whichever instance wrote them. */
export interface StoreClient<K extends Key, V> {
  /** The key's value, or undefined. In a windowed store, that of its newest window in `times`. */
  get(key: K, times?: TimeRange): Promise<V | undefined>;
  /** One page. Tumbling, hopping and calendar windows come by time and then key; all else by key. */
  page(query?: StoreQuery): Promise<StorePage<K, V>>;
  /** Every row, in the same order, read a page at a time. */
  rows(selection?: Selection): AsyncIterable<StoreRow<K, V>>;
}

/** Reads an app's stores. */
export interface StateClient {
  /**
   * The types are the caller's word: stored values are not checked against them.
   *
   * @example
   * const stats = await state.store<string, { orders: number }>('stats').get('c1');
   */
  store<K extends Key = Key, V = unknown>(name: string): StoreClient<K, V>;
}

/** `engine` may be a function, for a host that connects only when it is first used. */
export function stateClient(engine: Engine | (() => Promise<Engine>)): StateClient {
  const use = async <T>(read: (deployment: Deployment) => Promise<T>): Promise<T> => {
    try {
      return await (typeof engine === 'function' ? await engine() : engine).read(read);
    } catch (error) {
      throw error instanceof Refusal ? new HeadraceError('usage', 'BAD_KEY', error.message) : error;
    }
  };
  return {
    store<K extends Key, V>(name: string): StoreClient<K, V> {
      const page = (query?: StoreQuery): Promise<StorePage<K, V>> =>
        use((deployment) => readPage(deployment, name, query)) as Promise<StorePage<K, V>>;
      return {
        get: async (key, times) =>
          (await use((deployment) => readRow(deployment, name, key, times)))?.value as
            | V
            | undefined,
        page,
        async *rows(selection) {
          let after: string | undefined;
          do {
            const { rows, next } = await page({ ...selection, limit: MAX_PAGE_ROWS, after });
            yield* rows;
            after = next;
          } while (after !== undefined);
        },
      };
    },
  };
}
