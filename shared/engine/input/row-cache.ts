import type { RowName, TableRow } from '../../operators/operator.js';
import { decodeStored } from '../../operators/storage/layout.js';
import type { StorePlan } from '../../plan/plan.js';
import { START_OF_TIME } from '../../time/event-time.js';

/** A decoded row costs about this many times its text, and a cache entry this much besides. */
const DECODED_FACTOR = 3;
const ENTRY_BYTES = 160;

/** A stored row, or with no text the lack of one. Records share it, so no callback may change it. */
export class CachedRow implements TableRow {
  readonly time: number;
  isUsed = false;
  private result: unknown;
  private readonly stored: unknown;

  constructor(
    private readonly store: StorePlan,
    readonly text: string | undefined,
    readonly partition: number,
    /** The newest commit of its partition at which it was read. */
    public commit: number,
  ) {
    const row = text === undefined ? undefined : decodeStored(text);
    this.time = row?.time ?? START_OF_TIME;
    this.stored = row?.value;
    this.result = row ? undefined : null;
  }

  get value(): unknown {
    if (this.result === undefined)
      this.result = deepFreeze(this.store.result!(this.stored) ?? null);
    return this.result;
  }
}

/** The rows of all tables, within one bound. A hit only sets a flag, which spares it one sweep. */
export class RowCache {
  private readonly tables = new Map<string, Map<RowName, CachedRow>>();
  private readonly sweep = this.evictions();
  private bytes = 0;

  constructor(private readonly maxBytes: number) {}

  /** Whoever takes a row from here sets its `isUsed`. */
  rowsOf(store: string): ReadonlyMap<RowName, CachedRow> {
    if (!this.tables.has(store)) this.tables.set(store, new Map());
    return this.tables.get(store)!;
  }

  set(store: string, name: RowName, row: CachedRow): void {
    const rows = this.rowsOf(store) as Map<RowName, CachedRow>;
    const old = rows.get(name);
    rows.set(name, row);
    this.bytes += bytesOf(name, row) - (old ? bytesOf(name, old) : 0);
    while (this.bytes > this.maxBytes) this.bytes -= this.sweep.next().value;
  }

  /** Goes round the rows for ever, and gives the size of each that it drops. */
  private *evictions(): Generator<number, never> {
    for (;;) {
      for (const rows of this.tables.values()) {
        for (const [name, row] of rows) {
          if (row.isUsed) row.isUsed = false;
          else if (rows.delete(name)) yield bytesOf(name, row);
        }
      }
    }
  }
}

function bytesOf(name: RowName, { text }: CachedRow): number {
  const nameBytes = typeof name === 'string' ? name.length : 0;
  return ENTRY_BYTES + nameBytes + DECODED_FACTOR * (text?.length ?? 0);
}

function deepFreeze(value: unknown): unknown {
  if (
    typeof value !== 'object' ||
    value === null ||
    ArrayBuffer.isView(value) ||
    Object.isFrozen(value)
  )
    return value;
  Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}
