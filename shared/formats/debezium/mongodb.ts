import { Refusal } from '../../errors.js';
import type { Change } from '../change.js';
import { cloneValue } from '../values.js';
import { parseExtendedJson } from './extended-json.js';
import { type Fields, isRecord } from './readers.js';

const NO_DOCUMENT =
  'The update holds only what changed, and no earlier change here holds the rest of the document. ' +
  'Set capture.mode=change_streams_update_full at the source, or take a new snapshot.';

/** MongoDB's envelope holds documents as text. A delete holds none, so its key must say which. */
export function documentChange(envelope: Fields, key: () => unknown): Change | undefined {
  const { op, updateDescription } = envelope;
  const [previous, row] = [envelope.before, envelope.after].map((document) =>
    typeof document === 'string' ? parseExtendedJson(document) : (document ?? undefined),
  );
  if (op === 'd') {
    const gone = previous ?? documentOfKey(key());
    return gone === undefined ? undefined : { kind: 'delete', row: gone, previous };
  }
  if (op !== 'c' && op !== 'r' && op !== 'u') return undefined;
  if (row !== undefined) return { kind: op === 'u' ? 'update' : 'insert', row, previous };
  if (!isRecord(updateDescription)) return undefined;
  const complete = (earlier: unknown): Fields => updated(previous ?? earlier, updateDescription);
  return { kind: 'update', row: documentOfKey(key()), previous, complete };
}

function documentOfKey(key: unknown): Fields | undefined {
  // `StringConverter` writes a key as Java prints it.
  const id = isRecord(key) ? key.id : /^Struct\{id=(.*)\}$/s.exec(String(key))?.[1];
  return typeof id === 'string' ? { _id: parseExtendedJson(id) } : undefined;
}

/** Applies a change stream's description of an update. */
function updated(earlier: unknown, description: Fields): Fields {
  if (!isRecord(earlier)) throw new Refusal('invalid', NO_DOCUMENT);
  const document = cloneValue(earlier);
  const { truncatedArrays, removedFields, updatedFields } = description;
  for (const { field, size } of (truncatedArrays ?? []) as Fields[]) {
    const [parent, name] = placeOf(document, String(field));
    if (Array.isArray(parent[name])) parent[name].length = Number(size);
  }
  for (const path of (removedFields ?? []) as string[]) {
    const [parent, name] = placeOf(document, path);
    delete parent[name];
  }
  const values = typeof updatedFields === 'string' ? parseExtendedJson(updatedFields) : {};
  for (const [path, value] of Object.entries(values as Fields))
    put(...placeOf(document, path), value);
  return document;
}

/** Follows a path such as `lines.0.price`. A field's own name may hold dots too. */
function placeOf(document: Fields, path: string): [parent: Fields, name: string] {
  let [parent, rest] = [document, path];
  for (let dot = rest.indexOf('.'); dot >= 0; dot = rest.indexOf('.')) {
    const name = rest.slice(0, dot);
    const child = Object.hasOwn(parent, name) ? parent[name] : undefined;
    const isContainer = typeof child === 'object' && child !== null;
    if (Object.hasOwn(parent, rest)) {
      if (!isContainer) break;
      throw new Refusal(
        'invalid',
        `The update's path "${path}" could mean two fields. Set capture.mode=change_streams_update_full at the source.`,
      );
    }
    if (!isContainer) put(parent, name, {});
    [parent, rest] = [parent[name] as Fields, rest.slice(dot + 1)];
  }
  return [parent, rest];
}

function put(parent: Fields, name: string, value: unknown): void {
  if (Array.isArray(parent)) {
    // MongoDB pads an array with nulls, and by no more than this.
    if (!/^\d+$/.test(name) || Number(name) > parent.length + 1_500_000) return;
    while (parent.length < Number(name)) parent.push(null);
  }
  // An assignment to `__proto__` would make no field.
  const field = { value, enumerable: true, writable: true, configurable: true };
  Object.defineProperty(parent, name, field);
}
