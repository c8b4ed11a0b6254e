import type { Delivery, Rejection, Sink } from '../../engine/sink.js';
import { HeadraceError } from '../../errors.js';
import type { JsonLines } from '../../formats/json-lines.js';
import type { SinkWrite } from '../../plan/sink-target.js';
import { type Runtime, systemRuntime } from '../../runtime.js';
import { DorisClient } from './client.js';
import type { DorisConnection, TableName } from './connection.js';
import { CopyInto } from './copy-into.js';
import { LabelMemory } from './label-memory.js';
import { Labels, type Span } from './labels.js';
import { type FittedWrite, fitted, missingColumns, NOTES } from './notes.js';
import { RowCheck } from './row-check.js';
import { countLoad, type DorisCounters, SpanLoader, zeroCounters } from './span-loader.js';
import { StreamLoad } from './stream-load.js';
import { type Piece, survey } from './survey.js';
import { type DorisTransport, type Guard, outage, type TableSchema } from './transport.js';

export interface DorisSinkOptions {
  readonly table: TableName;
  readonly connection: DorisConnection;
  readonly runtime?: Runtime | undefined;
  /** Counters to add to, which other tables share. */
  readonly totals?: DorisCounters | undefined;
  /** Stands in for the connection's HTTP, in a simulation. */
  readonly transport?: DorisTransport | undefined;
}

/** What is left to do of a delivery, and the labels to do it under. */
interface Work {
  readonly labels: Labels;
  readonly pieces: readonly Piece[];
}

/**
 * Loads each delivery into one Doris table, once.
 *
 * Doris commits a label only once, and a label names a span of one delivery's writes. A span
 * that holds a bad row is marked as split and loaded by halves. A repeat follows those markers, so
 * it never loads a span around one that is already in the table, whatever the table now accepts.
 */
export class DorisSink implements Sink {
  private readonly table: TableName;
  private readonly runtime: Runtime;
  private readonly transport: DorisTransport;
  private readonly memory: LabelMemory;
  private readonly labelPrefix: string;
  readonly #connection: DorisConnection;
  private readonly totals: DorisCounters;

  constructor({ table, connection, runtime = systemRuntime, transport, totals }: DorisSinkOptions) {
    const copies = connection.loadModel === 'copy_into';
    this.table = table;
    this.totals = totals ?? zeroCounters();
    this.runtime = runtime;
    this.transport = transport ?? new (copies ? CopyInto : StreamLoad)(table, connection);
    this.memory = new LabelMemory(this.transport, runtime);
    this.labelPrefix = connection.labelPrefix || 'headrace';
    this.#connection = connection;
  }

  /** What this process has loaded. */
  counters(): DorisCounters {
    return { ...this.totals };
  }

  async write(writes: readonly SinkWrite[], delivery: Delivery): Promise<Rejection[]> {
    if (writes.length === 0) return [];
    return this.attempt(delivery, (labels) => this.deliver(writes, labels, delivery));
  }

  /** The load is the one that `write` would begin with, under the same label. */
  tryLines({ bytes, count, fields }: JsonLines, delivery: Delivery): Promise<boolean> {
    const { transport } = this;
    if (this.#connection.readsNotes && fields.includes(NOTES)) return Promise.resolve(false);
    return this.attempt(delivery, async (labels) => {
      const check = new RowCheck(await transport.schema(delivery.guard), this.#connection);
      if (!check.takes(fields)) return false;
      await this.memory.leaveWitness(labels, delivery);
      const label = labels.load({ from: 0, to: count });
      const load = { label, body: bytes, rows: count, signed: false };
      const { kind } = await transport.load(load, delivery.guard);
      if (kind === 'loaded') countLoad(this.totals, load);
      return kind !== 'rejected';
    });
  }

  private async attempt<T>(delivery: Delivery, work: (labels: Labels) => Promise<T>): Promise<T> {
    const labels = Labels.of(this.labelPrefix, this.table, delivery);
    this.memory.noteAttempt(labels, delivery, !delivery.repeated);
    try {
      return await work(labels);
    } finally {
      this.memory.noteAttempt(labels, delivery, false);
    }
  }

  private async deliver(
    given: readonly SinkWrite[],
    ownLabels: Labels,
    delivery: Delivery,
  ): Promise<Rejection[]> {
    const { transport, totals } = this;
    const [schema, writes] = await this.fit(given, delivery.guard);
    const whole = { from: 0, to: writes.length };
    const { labels, pieces } = delivery.repeated
      ? await this.resume(whole, ownLabels, delivery, schema.uniqueKey)
      : await this.begin(whole, ownLabels, delivery);

    const check = new RowCheck(schema, this.#connection);
    const { guard } = delivery;
    const loader = new SpanLoader({ writes, labels, check, transport, guard, totals });
    // Spans load in order, so a gap before a committed span was rejected. Should the table accept
    // it now, it would overwrite the later rows of the same key.
    const lastLoaded = pieces.findLastIndex(({ state }) => state === 'committed');
    for (const [index, piece] of pieces.entries()) {
      if (piece.state === 'committed') continue;
      if (schema.uniqueKey && index < lastLoaded) loader.rejectAgain(piece);
      else await loader.load(piece);
    }
    totals.rejectedRecordCount += loader.rejections.length;
    return loader.rejections;
  }

  /** Does what the rows' notes ask for, to the table and to the rows. */
  private async fit(
    writes: readonly SinkWrite[],
    guard: Guard,
  ): Promise<[TableSchema, readonly FittedWrite[]]> {
    let schema = await this.transport.schema(guard);
    if (!this.#connection.readsNotes) return [schema, writes];
    const missing = missingColumns(writes, schema);
    if (missing.size > 0) {
      const client = new DorisClient(this.#connection);
      for (const [column, type] of missing) await client.addColumn(this.table, column, type, guard);
      schema = await this.transport.schema(guard);
      if (missingColumns(writes, schema).size > 0)
        throw outage(`Doris is still adding columns to ${this.table.database}.${this.table.name}.`);
    }
    return [schema, writes.map((write) => fitted(write, schema))];
  }

  private async begin(whole: Span, labels: Labels, delivery: Delivery): Promise<Work> {
    await this.memory.leaveWitness(labels, delivery);
    return unloaded(whole, labels);
  }

  private async resume(
    whole: Span,
    labels: Labels,
    delivery: Delivery,
    uniqueKey: boolean,
  ): Promise<Work> {
    const { transport, runtime, memory } = this;
    const { guard } = delivery;
    const pieces = await survey(whole, labels, transport, runtime, guard);
    if (pieces.every(({ state }) => state !== 'unknown')) return { labels, pieces };
    // Proof that nothing expired counts only if it is read after the labels were.
    if (pieces.length === 1) {
      if (await memory.isComplete(labels, delivery)) return this.begin(whole, labels, delivery);
    } else if (await memory.remembersSince(labels.split(whole), delivery)) {
      return { labels, pieces };
    }
    if (uniqueKey) return unloaded(whole, labels.afresh(runtime.random()));
    return this.followVerdict(whole, labels, delivery);
  }

  /** The outcome is lost, and only a person can find it, by looking in the table. */
  private async followVerdict(whole: Span, labels: Labels, delivery: Delivery): Promise<Work> {
    const { transport, runtime, table } = this;
    const { guard, committedAt } = delivery;
    const [present, absent] = [labels.verdict('present'), labels.verdict('absent')];
    if (await transport.isMarked(present, guard)) return { labels, pieces: [] };
    if (await transport.isMarked(absent, guard)) {
      const again = labels.afterVerdict();
      const pieces = await survey(whole, again, transport, runtime, guard);
      // The verdict is older than every load that followed it.
      if (await transport.isMarked(absent, guard)) return { labels: again, pieces };
    }
    throw new HeadraceError(
      'stopped',
      'DORIS_OUTCOME_UNKNOWN',
      `Doris may have forgotten the load "${labels.load(whole)}", so loading it again could ` +
        `double rows. Look in ${table.database}.${table.name} for the ${whole.to} rows that ` +
        `were due at ${new Date(committedAt).toISOString()}. If they are there, leave the ` +
        `label "${present}". If not, remove any that are and leave the label "${absent}". ` +
        `Then resume. To leave a label: ${transport.howToMark}`,
    );
  }
}

function unloaded(whole: Span, labels: Labels): Work {
  return { labels, pieces: [{ ...whole, state: 'unknown' }] };
}
