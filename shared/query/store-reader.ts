import { readCommitted } from '../engine/committed.js';
import type { Deployment } from '../engine/deployment.js';
import type { Head } from '../engine/task/head.js';
import { HeadraceError, Refusal } from '../errors.js';
import { decodeKey, encodeKey, type Key, keyText, shardOf } from '../formats/keys.js';
import { expiryMark } from '../operators/marks.js';
import { decodeStored, type Layout, layoutOf } from '../operators/storage/layout.js';
import { storeNamed } from '../plan/find.js';
import type { StorePlan } from '../plan/plan.js';
import { START_OF_TIME } from '../time/event-time.js';
import { lastClosedEnd, type Window } from '../time/windows.js';
import {
  badQuery,
  cursorOf,
  isWithin,
  onlyId,
  type Selection,
  type StoreQuery,
  scanOf,
  type TimeRange,
} from './store-query.js';
import { scanTasks } from './store-scan.js';

export const MAX_PAGE_ROWS = 1_000;
const DEFAULT_PAGE_ROWS = 100;
/** A page ends with the row that takes its stored text past this. */
const MAX_PAGE_LENGTH = 4 * 1024 * 1024;
/** Beyond its limit, how many entries of each task a page may pass over before it ends short. */
const SPARE_MISSES = 200;

/** A row of a store. Only those of a windowed store have a `window`. */
export interface StoreRow<K = Key, V = unknown> {
  readonly key: K;
  readonly value: V;
  readonly window?: Window;
}

export interface StorePage<K = Key, V = unknown> {
  readonly rows: StoreRow<K, V>[];
  /** Present if there may be more rows, even after a short or empty page. Pass it as `after`. */
  readonly next?: string;
}

/** A key's committed row. In a windowed store, that of its newest window in the time range. */
export async function readRow(
  deployment: Deployment,
  name: string,
  key: Key,
  { since, until }: TimeRange = {},
): Promise<StoreRow | undefined> {
  const store = storeNamed(deployment.environment.plan, name);
  if (store.windows || since !== undefined || until !== undefined) {
    const newest = { from: key, to: key, since, until, reverse: true };
    for await (const row of readRows(deployment, name, newest, 1)) return row;
    return undefined;
  }
  const layout = layoutOf(store);
  const id = encodeKey(key);
  const storedKey = layout.keyOf(id, undefined);
  const head = headsOf(deployment, store, id)[0]!;
  await head.load();
  const [text] = await readCommitted(head, ({ snapshot }) => snapshot.getMany([storedKey]));
  return text === undefined ? undefined : rowOf(store, layout, storedKey, text);
}

/**
 * Committed rows in the order in which they are stored, so that a page reads little more than it
 * holds: tumbling, hopping and calendar windows by time and then by key, all else by key first.
 */
export async function readPage(
  deployment: Deployment,
  name: string,
  query: StoreQuery = {},
): Promise<StorePage> {
  const { limit = DEFAULT_PAGE_ROWS } = query;
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE_ROWS)
    throw badQuery(`limit must be a whole number from 1 to ${MAX_PAGE_ROWS}.`);
  const store = storeNamed(deployment.environment.plan, name);
  const layout = layoutOf(store);
  const heads = headsOf(deployment, store, onlyId(query));
  const scan = { ...scanOf(store, layout, query), chunk: Math.ceil(limit / heads.length) + 1 };
  const expiredEnds = new Map(
    await Promise.all(heads.map(async (head) => [head, await expiredEndOf(head, store)] as const)),
  );
  const isWanted = ({ window }: StoreRow, head: Head): boolean =>
    !window || (window.end > expiredEnds.get(head)! && isWithin(store.windows!, window, query));

  const rows: StoreRow[] = [];
  let length = 0;
  let missesLeft = (limit + SPARE_MISSES) * heads.length;
  let reached = '';
  for await (const { head, key, text } of scanTasks(heads, scan)) {
    const row = text === undefined ? undefined : rowOf(store, layout, key, text);
    const isRow = row && isWanted(row, head);
    const isFull = rows.length === limit || length >= MAX_PAGE_LENGTH;
    if (isFull || missesLeft === 0) return { rows, next: cursorOf(layout, reached) };
    if (isRow) {
      rows.push(row);
      length += key.length + text!.length;
    } else missesLeft--;
    reached = key;
  }
  return { rows };
}

/** Every row of a selection, in the order of `readPage`, holding one page at a time. */
export async function* readRows(
  deployment: Deployment,
  name: string,
  selection: Selection = {},
  limit = MAX_PAGE_ROWS,
): AsyncGenerator<StoreRow> {
  let after: string | undefined;
  do {
    const page = await readPage(deployment, name, { ...selection, limit, after });
    yield* page.rows;
    after = page.next;
  } while (after !== undefined);
}

/** Every row of a selection at once, by key and then by window. */
export async function readStore(
  deployment: Deployment,
  name: string,
  selection: Omit<Selection, 'reverse'> = {},
): Promise<StoreRow[]> {
  const found: { id: string; row: StoreRow }[] = [];
  for await (const row of readRows(deployment, name, selection))
    found.push({ id: encodeKey(row.key), row });
  return found
    .sort((a, b) =>
      a.id === b.id ? a.row.window!.start - b.row.window!.start : a.id < b.id ? -1 : 1,
    )
    .map(({ row }) => row);
}

function headsOf(deployment: Deployment, store: StorePlan, id: string | undefined): Head[] {
  const heads = deployment.tasksToQuery(store).map(({ head }) => head);
  return id === undefined ? heads : [heads[shardOf(id, heads.length)]!];
}

function rowOf(
  store: StorePlan,
  layout: Layout,
  storedKey: string,
  text: string,
): StoreRow | undefined {
  const stored = decodeStored(text);
  const { id, window } = layout.addressOf(storedKey, stored.time);
  const key = decodeKey(id);
  const value = resultOf(store, key, stored.value);
  if (value === null) return undefined;
  return window ? { key, value, window: { ...window } } : { key, value };
}

function resultOf(store: StorePlan, key: Key, stored: unknown): unknown {
  try {
    return store.result!(stored) ?? null;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new HeadraceError(
      'usage',
      'UNREADABLE_ROW',
      `The row ${JSON.stringify(keyText(key))} of "${store.name}" cannot be read. ${error.message}`,
    );
  }
}

/** Loads the head. Windows that end by the result have expired, though they may still be stored. */
async function expiredEndOf(head: Head, { name, windows }: StorePlan): Promise<number> {
  const { mark } = head.stateOf(await head.load());
  for (const { operation } of head.stage.steps) {
    if (windows && operation.kind === 'aggregate' && operation.store === name)
      return lastClosedEnd(windows, expiryMark(mark, operation.retain));
  }
  return START_OF_TIME;
}
