import { checkAllLoaded, outage } from '../../shared/adapters/doris/transport.js';
import { castTo } from './doris-columns.js';

const DELETE_SIGN = '__DORIS_DELETE_SIGN__';

export interface TableDefinition {
  /** SQL types by column, such as `{ id: 'BIGINT NOT NULL', name: 'VARCHAR(8)' }`. */
  columns: Record<string, string>;
  /** Leave out for a duplicate-key table. */
  uniqueKey?: string[];
}

export interface LoadOptions {
  strict?: boolean;
  maxFilterRatio?: number;
  deleteSign?: boolean;
  columns?: string[];
}

class Table {
  readonly rows = new Map();
  private serial = 0;

  constructor(
    readonly columns: Record<string, string>,
    readonly uniqueKey?: string[],
  ) {}

  /** Casts the JSON lines, and returns the counts and a function that stores the good rows. */
  stage(body: Buffer, options: LoadOptions) {
    const lines = body.toString().split('\n').filter(Boolean);
    const casts = Object.entries(this.columns).map(([name, type]) => [name, castTo(type)] as const);
    const staged = [];
    const errors = [];
    for (const line of lines) {
      try {
        const fields = parseExactly(line);
        const row = {};
        for (const [name, cast] of casts) {
          const isLoaded = options.columns?.includes(name) ?? true;
          row[name] = cast(isLoaded ? (fields[name] ?? null) : null, options.strict, name);
        }
        staged.push([row, options.deleteSign && Number(fields[DELETE_SIGN]) === 1]);
      } catch (error) {
        errors.push(`Reason: ${error.message}. src line [];`);
      }
    }
    const apply = () => {
      for (const [row, deleted] of staged) {
        const key = this.uniqueKey?.map((name) => `${row[name]}`).join('\0') ?? this.serial++;
        if (deleted) this.rows.delete(key);
        else this.rows.set(key, row);
      }
    };
    const failed = errors.length > lines.length * (options.maxFilterRatio ?? 0);
    return { loaded: staged.length, errors, failed, apply };
  }
}

/** Doris's tables, transactions and labels, with no I/O. Tables are named `database.table`. */
export class DorisModel {
  readonly retention: { ms: number; count: number };
  private readonly now: () => number;
  private readonly tables = new Map<string, Table>();
  /** By database: the latest transaction of each label, and the finished ones, oldest first. */
  private readonly databases = new Map();
  private lastTxnId: number;

  constructor({ now = Date.now, labelMs = 43_200_000, labelCount = 2_000, pastTxns = 0 } = {}) {
    this.now = now;
    this.retention = { ms: labelMs, count: labelCount };
    this.lastTxnId = pastTxns;
  }

  createTable(name: string, { columns, uniqueKey }: TableDefinition) {
    this.tables.set(name, new Table({ ...columns }, uniqueKey));
  }

  /** Adds a column, or changes its type. */
  alterColumn(name: string, column: string, type: string) {
    this.tables.get(name).columns[column] = type;
  }

  table(name: string) {
    return this.tables.get(name);
  }

  /** Integers past the safe range are bigints; decimals and dates are text. */
  rows(name: string) {
    return [...this.tables.get(name).rows.values()];
  }

  state(database: string, label: string) {
    return this.labelsOf(database).latest.get(label)?.state ?? 'UNKNOWN';
  }

  find(database: string, labelOrId: string | number) {
    const { latest } = this.labelsOf(database);
    return latest.get(labelOrId) ?? [...latest.values()].find(({ id }) => id === labelOrId);
  }

  /** Undefined if the label is taken. */
  begin(database: string, label: string) {
    if (!['UNKNOWN', 'ABORTED'].includes(this.state(database, label))) return undefined;
    const txn = { id: ++this.lastTxnId, database, label, state: 'PREPARE', apply: () => {} };
    this.labelsOf(database).latest.set(label, txn);
    return txn;
  }

  finish(txn, state: 'VISIBLE' | 'ABORTED') {
    if (state === 'VISIBLE') txn.apply();
    Object.assign(txn, { state, finishedAt: this.now(), apply: undefined });
    this.labelsOf(txn.database).finished.push(txn);
  }

  /** Runs other clients' loads, which push the oldest labels out. */
  crowd(database: string, loads = this.retention.count) {
    for (let i = 0; i < loads; i++) {
      this.finish(this.begin(database, `other_${this.lastTxnId}`), 'VISIBLE');
    }
  }

  private labelsOf(database: string) {
    if (!this.databases.has(database)) {
      this.databases.set(database, { latest: new Map(), finished: [] });
    }
    const labels = this.databases.get(database);
    const { latest, finished } = labels;
    const { ms, count } = this.retention;
    while (finished.length > count || finished[0]?.finishedAt < this.now() - ms) {
      const txn = finished.shift();
      if (latest.get(txn.label) === txn) latest.delete(txn.label);
    }
    return labels;
  }
}

/**
 * A `DorisTransport` straight over the model, for simulations. `around` wraps every call, and may
 * wait or throw before or after it.
 */
export function modelTransport(
  model: DorisModel,
  { database, name }: { database: string; name: string },
  around = async (_operation: string, call: () => unknown, _signal: AbortSignal) => call(),
) {
  const table = () => model.table(`${database}.${name}`);
  const states = { UNKNOWN: 'unknown', ABORTED: 'aborted', VISIBLE: 'committed' };
  const request = async (operation, guard, call) => around(operation, call, await guard());
  return {
    retention: model.retention,
    howToMark: 'begin and finish a transaction named LABEL',
    schema: (guard) =>
      request('schema', guard, () => ({
        uniqueKey: table().uniqueKey !== undefined,
        columns: Object.keys(table().columns),
      })),
    load: (load, guard) =>
      request('load', guard, () => {
        const txn = model.begin(database, load.label);
        if (!txn && model.state(database, load.label) === 'VISIBLE') return { kind: 'repeat' };
        if (!txn) throw outage('The label is in use.');
        const staged = table().stage(load.body, {
          strict: true,
          deleteSign: load.signed,
        });
        txn.apply = staged.apply;
        model.finish(txn, staged.failed ? 'ABORTED' : 'VISIBLE');
        if (staged.failed) {
          return { kind: 'rejected', badRows: staged.errors.length, message: staged.errors[0] };
        }
        checkAllLoaded(load, staged.loaded);
        return { kind: 'loaded' };
      }),
    state: (label, guard) =>
      request('state', guard, () => states[model.state(database, label)] ?? 'running'),
    mark: (label, guard) =>
      request('mark', guard, () => {
        const txn = model.begin(database, label);
        if (txn) model.finish(txn, 'VISIBLE');
        return txn?.id ?? Number.POSITIVE_INFINITY;
      }),
    isMarked: (label, guard) =>
      request('isMarked', guard, () => model.state(database, label) !== 'UNKNOWN'),
  };
}

/** Reads long numbers as text, so that no digit is lost before the cast. */
function parseExactly(line: string) {
  if (!/[\d.]{16}/.test(line)) return JSON.parse(line);
  const quoteLong = (token) => (token[0] !== '"' && token.length > 15 ? `"${token}"` : token);
  return JSON.parse(line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, quoteLong));
}
