import { LRUCache } from 'lru-cache';
import type { Delivery, Rejection, Sink } from '../../engine/sink.js';
import { HeadraceError } from '../../errors.js';
import type { JsonLines } from '../../formats/json-lines.js';
import { getOrCreate } from '../../maps.js';
import type { SinkWrite } from '../../plan/sink-target.js';
import type { TableName } from './connection.js';
import { DorisSink, type DorisSinkOptions } from './doris-sink.js';
import { notesOf } from './notes.js';
import { type DorisCounters, zeroCounters } from './span-loader.js';
import { UNKNOWN_TABLE } from './transport.js';

/** The writes of a delivery that go to one table, by their places. */
interface Share {
  readonly table: TableName | undefined;
  readonly places: number[];
}

/**
 * Loads each row into the table that its notes name, or else into its own. A table's share of a
 * delivery is the same in every attempt, and its labels hold the table's name, so each loads once.
 */
export class RoutingSink implements Sink {
  readonly #options: DorisSinkOptions;
  readonly #own: DorisSink;
  readonly #others = new LRUCache<string, DorisSink>({ max: 1_000 });
  readonly #totals = zeroCounters();

  constructor(options: DorisSinkOptions) {
    this.#options = { ...options, totals: this.#totals };
    this.#own = new DorisSink(this.#options);
  }

  counters(): DorisCounters {
    return this.#own.counters();
  }

  tryLines(lines: JsonLines, delivery: Delivery): Promise<boolean> {
    return this.#own.tryLines(lines, delivery);
  }

  async write(writes: readonly SinkWrite[], delivery: Delivery): Promise<Rejection[]> {
    if (!this.#options.connection.readsNotes) return this.#own.write(writes, delivery);
    const shares = new Map<string, Share>();
    writes.forEach((write, place) => {
      const table = notesOf(write)?.table;
      getOrCreate(shares, table ? nameOf(table) : '', () => ({ table, places: [] })).places.push(
        place,
      );
    });
    // All begin at once, so that after an outage each table knows whether it had sent anything.
    const results = await Promise.allSettled(
      Array.from(shares.values(), async ({ table, places }) => {
        const rejections = await this.load(
          table,
          places.map((place) => writes[place]!),
          delivery,
        );
        return rejections.map((rejection) => ({ ...rejection, index: places[rejection.index]! }));
      }),
    );
    const rejections = results.flatMap((result) => {
      if (result.status === 'rejected') throw result.reason;
      return result.value;
    });
    return rejections.sort((a, b) => a.index - b.index);
  }

  private async load(
    table: TableName | undefined,
    writes: readonly SinkWrite[],
    delivery: Delivery,
  ): Promise<Rejection[]> {
    if (!table) return this.#own.write(writes, delivery);
    const sink = this.#others.get(nameOf(table)) ?? new DorisSink({ ...this.#options, table });
    this.#others.set(nameOf(table), sink);
    try {
      return await sink.write(writes, delivery);
    } catch (error) {
      // One record's mistake must not hold up the other tables for ever.
      if (!(error instanceof HeadraceError && UNKNOWN_TABLE.test(error.message))) throw error;
      this.#totals.rejectedRecordCount += writes.length;
      const message = `The record is for the table ${nameOf(table)}, which Doris does not have. Create it, and replay.`;
      return writes.map((_, index) => ({ index, reason: 'invalid', message }));
    }
  }
}

function nameOf({ database, name }: TableName): string {
  return `${database}.${name}`;
}
