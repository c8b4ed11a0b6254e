import { app, count, pipeline, topic } from 'headrace';
import { testDriver } from 'headrace/testing';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { describeWithData, linesOf } from '../support/reference-data.js';

const DAY = 86_400_000;
const GAP = 30 * 60_000;

const timeOf = ({ invoiceDate }) => Date.parse(`${invoiceDate}Z`);
const lines = topic('lines', z.any(), { time: timeOf });
const alerts = topic('alerts', z.string());

/** Tells when a customer's third invoice in a day begins. */
function thirdInvoice(recent, { invoiceNo, customerId }, time) {
  const kept = recent.filter((invoice) => invoice.time > time - DAY);
  if (kept.some((invoice) => invoice.invoiceNo === invoiceNo)) return { state: kept };
  const state = [...kept, { invoiceNo, time }];
  return { state, emit: state.length === 3 ? [`${customerId} ${time}`] : [] };
}

const JOBS = {
  'three invoices in a day': {
    handlers: {
      initial: [],
      onRecord: (recent, line, { time }) => thirdInvoice(recent, line, time),
    },
    model(own) {
      let recent = [];
      return own.flatMap((line) => {
        const { state, emit = [] } = thirdInvoice(recent, line, timeOf(line));
        recent = state;
        return emit;
      });
    },
  },
  'a watchdog': {
    handlers: {
      initial: 0,
      onRecord: (_, __, { time }) => ({ state: 1, wakeAt: time + GAP }),
      onTimer: (_, { key, time }) => ({ state: null, emit: [`${key} ${time}`] }),
    },
    model: (own) =>
      own
        .filter((line, place) => !own[place + 1] || timeOf(own[place + 1]) >= timeOf(line) + GAP)
        .map((line) => `${line.customerId} ${timeOf(line) + GAP}`),
  },
};

describeWithData('a processor on a backlog of real invoice lines', () => {
  const setups = [
    { partitions: 1, unrelated: 5 },
    { partitions: 4, unrelated: 0 },
    { partitions: 4, unrelated: 0, batchSize: 1_000 },
  ];
  it.each(Object.entries(JOBS))('finds %s as one pass in order does', async (_, job) => {
    const all = linesOf('retail/order-lines.ndjson.gz').map((line) => JSON.parse(line));
    const byCustomer = new Map();
    for (const line of all.filter(({ customerId }) => customerId))
      byCustomer.set(line.customerId, [...(byCustomer.get(line.customerId) ?? []), line]);
    const expected = [...byCustomer.values()].flatMap(job.model).sort();
    expect(expected.length).toBeGreaterThan(40);

    for (const { unrelated, ...options } of setups) {
      const watching = pipeline('watching', (p) => {
        const grouped = p.stream(lines).groupBy('by-customer', (line) => line.customerId);
        for (let n = 0; n < unrelated; n++) grouped.aggregate(`lines-${n}`, count());
        grouped.process('watch', job.handlers).to(alerts);
      });
      const driver = await testDriver(app('shop', [watching]), options);
      await driver.send(
        lines,
        all.map((value) => ({ value })),
      );
      await driver.finish();
      expect((await driver.read(alerts)).map(({ value }) => value).sort()).toEqual(expected);
    }
  });
});
