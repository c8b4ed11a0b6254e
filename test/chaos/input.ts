import type { Append, Log } from '../../shared/engine/log.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';

export const PARTITIONS = 3;
export const MINUTE = 60_000;

const START = Date.UTC(2024, 0, 1);
/** So that most commits of the windowed stage close a window. */
const MS_PER_ORDER = 200;
/** New customers keep arriving, each just before the first order that needs it. */
const ORDERS_PER_CUSTOMER = 500;
/** Orders go to recent customers, so that the sink's work does not grow with the run. */
const ACTIVE_CUSTOMERS = 30;
const REGIONS = 7;

export interface Order {
  id: number;
  customer: string;
  cents: number;
  at: number;
}

export const regionOf = (customer: string) => `r${Number(customer.slice(1)) % REGIONS}`;

/** Writes the input, each record once whatever befalls the broker, and keeps it for the oracle. */
export class Input {
  readonly orders: Order[] = [];
  /** How many calls of `write` have finished. */
  writes = 0;
  private customers = 0;
  private commits = 0;

  constructor(
    private readonly log: Log,
    private readonly name: string,
    private readonly random: () => number,
  ) {}

  /** `skipMs` moves event time on, to close the windows of the orders before these. */
  async write(count: number, skipMs = 0): Promise<void> {
    const { orders, random } = this;
    const first = orders.length;
    const known = this.customers;
    for (let id = first; id < first + count; id++) {
      this.customers = 1 + Math.floor(id / ORDERS_PER_CUSTOMER);
      const back = Math.floor(random() * Math.min(this.customers, ACTIVE_CUSTOMERS));
      orders.push({
        id,
        customer: `c${this.customers - 1 - back}`,
        cents: 1 + Math.floor(random() * 10_000),
        at: START + id * MS_PER_ORDER + skipMs - Math.floor(random() * 5_000),
      });
    }
    const customers = Array.from({ length: this.customers - known }, (_, n) => `c${known + n}`);
    await this.append(
      `${this.name}-customers`,
      customers.map((id) => [id, { region: regionOf(id) }]),
    );
    await this.append(
      `${this.name}-orders`,
      orders.slice(first).map((order) => [String(order.id), order]),
    );
    this.writes++;
  }

  private async append(topic: string, records: [key: string, value: object][]): Promise<void> {
    if (records.length === 0) return;
    const writers = Array.from({ length: PARTITIONS }, () => new BatchWriter());
    const commit = ++this.commits;
    for (const [place, [key, value]] of records.entries())
      writers[(commit + place) % PARTITIONS].add(key, JSON.stringify(value), Date.now());
    const appends = writers
      .map((writer, partition): Append => ({ topic, partition, batches: writer.finish() }))
      .filter(({ batches }) => batches.length > 0);
    // Without transactions, it writes to a broker that no fault touches.
    if (!(await this.log.hasTransactions())) return this.log.append(appends);
    for (;;) {
      try {
        await this.log.appendOnce({ writer: `${topic}-input`, topic, commit }, appends);
        return;
      } catch (error) {
        if (error.kind !== 'outage') throw error;
      }
    }
  }
}
