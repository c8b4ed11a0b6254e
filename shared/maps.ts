/** The map's value for `key`, which `create` makes the first time. */
export function getOrCreate<K, V>(map: Map<K, V>, key: K, create: () => NoInfer<V>): V {
  if (!map.has(key)) map.set(key, create());
  return map.get(key)!;
}

/** `Map.groupBy`, which Node 20 lacks. Groups and their items keep their order. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The items at `start`, and all that `next` leads to from them, in the order found. */
export function closure<T>(start: Iterable<T>, next: (item: T) => Iterable<T>): T[] {
  const found = new Set(start);
  for (const item of found) for (const other of next(item)) found.add(other);
  return [...found];
}
