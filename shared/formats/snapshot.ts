type Undo = () => void;

/**
 * Notes what every container in a decoded value holds. The function that it returns puts all that
 * back in place, in the same order, and allocates nothing where nothing has changed.
 */
export function snapshot(value: unknown): Undo {
  const undos: Undo[] = [];
  const containers = new Set<object>();
  const meet = (entry: unknown): void => {
    if (typeof entry === 'object' && entry !== null) containers.add(entry);
  };
  meet(value);
  for (const container of containers) undos.push(undoOf(container, meet));
  return () => {
    for (const undo of undos) undo();
  };
}

function undoOf(container: object, meet: (entry: unknown) => void): Undo {
  const kept = <T>(entries: Iterable<T>): T[] => {
    const list = [...entries];
    list.forEach(meet);
    return list;
  };
  if (Array.isArray(container)) return undoArray(container, kept(container));
  if (container instanceof Set) return undoSet(container, kept(container));
  if (container instanceof Map)
    return undoMap(container, kept(container.keys()), kept(container.values()));
  if (container instanceof Date) return container.setTime.bind(container, container.getTime());
  if (container instanceof Uint8Array) return container.set.bind(container, Buffer.from(container));
  const record = container as Record<string, unknown>;
  return undoRecord(record, Object.keys(record), kept(Object.values(record)));
}

function undoArray(array: unknown[], items: readonly unknown[]): Undo {
  return () => {
    if (array.length !== items.length) array.length = items.length;
    for (let place = 0; place < items.length; place++)
      if (!Object.is(array[place], items[place])) array[place] = items[place];
  };
}

// These three delete each entry that is out of place, and then add those that are missing.

function undoSet(set: Set<unknown>, items: readonly unknown[]): Undo {
  return () => {
    let place = 0;
    for (const item of set) {
      if (place < items.length && item === items[place]) place++;
      else set.delete(item);
    }
    for (; place < items.length; place++) set.add(items[place]);
  };
}

function undoMap(map: Map<unknown, unknown>, keys: unknown[], values: unknown[]): Undo {
  return () => {
    let place = 0;
    map.forEach((value, key) => {
      if (place === keys.length || key !== keys[place]) map.delete(key);
      else if (!Object.is(value, values[place++])) map.set(key, values[place - 1]);
    });
    for (; place < keys.length; place++) map.set(keys[place], values[place]);
  };
}

function undoRecord(record: Record<string, unknown>, fields: string[], values: unknown[]): Undo {
  return () => {
    let place = 0;
    for (const field in record) {
      if (field !== fields[place]) delete record[field];
      else if (!Object.is(record[field], values[place++])) record[field] = values[place - 1];
    }
    // Assigning would not make a field called `__proto__`.
    for (; place < fields.length; place++)
      Object.defineProperty(record, fields[place]!, { ...FIELD, value: values[place] });
  };
}

const FIELD = { enumerable: true, writable: true, configurable: true };
