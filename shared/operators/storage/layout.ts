import { decodeTime, encodeTime, keyEnd, TIME_LENGTH } from '../../formats/keys.js';
import { decodeValue, encodeValue } from '../../formats/values.js';
import type { StorePlan } from '../../plan/plan.js';
import { isFixed, type Window, type Windows, windowsOf } from '../../time/windows.js';
import type { TableRow } from '../operator.js';

/** Sorts after every key that starts with the text before it. */
export const LAST = '\uffff';

/** Each store is a range of its task's keys. A step's indexes are further `part`s. */
export function prefixOf(store: string, part = ''): string {
  return `${store}${part && `/${part}`}\u0001`;
}

export function encodeStored(time: number, value: unknown): string {
  return encodeTime(time) + encodeValue(value);
}

export function decodeStored(text: string): TableRow {
  return { time: decodeTime(text), value: decodeValue(text.slice(TIME_LENGTH)) };
}

export interface RowAddress {
  readonly id: string;
  readonly window: Window | undefined;
}

/** Where the rows of a store lie among its task's keys. */
export interface Layout {
  /** `end`: windows that close together lie together, and expire as one range. */
  readonly orderedBy: 'key' | 'end';
  readonly prefix: string;
  keyOf(id: string, window: Window | undefined): string;
  /** `time` is the stored row's. */
  addressOf(key: string, time: number): RowAddress;
}

export function layoutOf({
  name,
  kind,
  windows,
}: Pick<StorePlan, 'name' | 'kind' | 'windows'>): Layout {
  return kind === 'aggregate' && windows && !isFixed(windows)
    ? timelineLayout(name, windows)
    : rowLayout(name, windows);
}

/** `prefix id`, or with windows `prefix end id`, and `start` too unless the end implies it. */
export function rowLayout(store: string, windows?: Windows): Layout {
  const prefix = prefixOf(store);
  if (!windows) {
    return {
      orderedBy: 'key',
      prefix,
      keyOf: (id) => prefix + id,
      addressOf: (key) => ({ id: key.slice(prefix.length), window: undefined }),
    };
  }
  const idStart = prefix.length + TIME_LENGTH;
  let lastEnd = Number.NaN;
  let lastPrefix = '';
  return {
    orderedBy: 'end',
    prefix,
    keyOf(id, window) {
      if (window!.end !== lastEnd) {
        lastEnd = window!.end;
        lastPrefix = prefix + encodeTime(lastEnd);
      }
      return isFixed(windows) ? lastPrefix + id : lastPrefix + id + encodeTime(window!.start);
    },
    addressOf(key) {
      const end = decodeTime(key, prefix.length);
      if (isFixed(windows)) {
        return {
          id: key.slice(idStart),
          window: windowsOf(windows, end - 1).find((each) => each.end === end),
        };
      }
      const idEnd = keyEnd(key, idStart);
      return { id: key.slice(idStart, idEnd), window: { start: decodeTime(key, idEnd), end } };
    },
  };
}

/** `prefix id start`: sessions and sliding windows are found from their key's neighbours in time. */
export function timelineLayout(store: string, windows: Windows): Layout {
  const prefix = prefixOf(store);
  return {
    orderedBy: 'key',
    prefix,
    keyOf: (id, window) => prefix + id + encodeTime(window!.start),
    addressOf(key, time) {
      const idEnd = key.length - TIME_LENGTH;
      const start = decodeTime(key, idEnd);
      const end = windows.kind === 'sliding' ? start + windows.size : time;
      return { id: key.slice(prefix.length, idEnd), window: { start, end } };
    },
  };
}

/** The memo that holds the end of the newest window that has expired. */
export function expiredMemo(store: string): string {
  return `${store} expired`;
}

/** The key of one version in a table's history. */
export function versionKey(store: string, id: string, time?: number): string {
  return prefixOf(store, 'history') + id + (time === undefined ? '' : encodeTime(time));
}
