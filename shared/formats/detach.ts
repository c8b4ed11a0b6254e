import { isPlainObject } from './kinds.js';

/** About how many entries are copied for one record. A large state must not cost its size each time. */
const ALLOWANCE = 256;

/** Copies that were made here of containers too large to copy again. */
const detached = new WeakSet<object>();

/**
 * A state that a callback returned, made safe for the next call to change in place. It may be, or
 * hold, a constant such as `EMPTY` or a record that other keys and windows have too. A container
 * with more entries than its share of the allowance is copied once, and its entries are not.
 */
export function detach<T>(value: T, allowance = ALLOWANCE): T {
  if (typeof value !== 'object' || value === null || detached.has(value)) return value;
  if (Array.isArray(value)) {
    const share = shareOf(allowance, value.length);
    return (share < 0 ? once(value.slice()) : value.map((entry) => detach(entry, share))) as T;
  }
  if (isPlainObject(value)) {
    const copy: Record<string, unknown> = Object.getPrototypeOf(value)
      ? { ...value }
      : Object.assign(Object.create(null), value);
    const fields = Object.keys(copy);
    const share = shareOf(allowance, fields.length);
    if (share < 0) return once(copy) as T;
    for (const field of fields) {
      if (typeof copy[field] === 'object') copy[field] = detach(copy[field], share);
    }
    return copy as T;
  }
  if (value instanceof Map) {
    const share = shareOf(allowance, value.size);
    if (share < 0) return once(new Map(value)) as T;
    return new Map(Array.from(value, ([key, entry]) => [key, detach(entry, share)])) as T;
  }
  if (value instanceof Set)
    return (value.size > allowance ? once(new Set(value)) : new Set(value)) as T;
  if (value instanceof Date) return new Date(value) as T;
  if (value instanceof Uint8Array) {
    const copy = Uint8Array.prototype.slice.call(value);
    return (copy.length > allowance ? once(copy) : copy) as T;
  }
  return value;
}

/** A whole copy of a value that others have too, for a callback that may change it. */
export function unshared<T>(value: T): T {
  try {
    return detach(value, Number.POSITIVE_INFINITY);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    // It holds itself.
    return structuredClone(value);
  }
}

/** What is left for each entry. Negative if the entries alone are too many. */
function shareOf(allowance: number, entries: number): number {
  return entries === 0 ? 0 : Math.floor(allowance / entries) - 1;
}

function once<T extends object>(copy: T): T {
  detached.add(copy);
  return copy;
}
