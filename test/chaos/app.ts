import { app, cosmosContainer, count, pipeline, sum, topic, tumbling } from 'headrace';
import { z } from 'zod';

const Customer = z.object({ region: z.string() });
const Order = z.object({ id: z.number(), customer: z.string(), cents: z.number(), at: z.number() });
const Located = Order.extend(Customer.shape);
const Totals = z.object({ orders: z.number(), cents: z.number() });

/** Its topics start with `name`, so that several runs can share a broker. */
export function chaosApp(name: string) {
  const sales = pipeline('sales', (p) => {
    const located = p
      .stream(topic(`${name}-orders`, Order, { time: (order) => order.at }))
      .enrich(p.table(topic(`${name}-customers`, Customer)), {
        on: (order) => order.customer,
        with: (order, { region }) => ({ ...order, region }),
      });
    located.to(topic(`${name}-located`, Located));

    const totals = { orders: count(), cents: sum((order: { cents: number }) => order.cents) };
    located
      .groupBy('by-customer', (order) => order.customer)
      .aggregate('totals', totals)
      .map((value, { key }) => ({ customer: key, ...value }))
      .into(cosmosContainer({ database: 'chaos', container: 'totals', partitionKey: '/customer' }));
    located
      .groupBy('by-region', (order) => order.region)
      .window(tumbling({ size: '1m', grace: '10s' }))
      .aggregate('minutes', totals, { emit: 'final', retain: '365d' })
      .to(topic(`${name}-minutes`, Totals));
  });
  // With no state and no shuffle, its larger batches are proposed, and not stored.
  const copies = pipeline('copies', (p) => {
    p.stream(topic(`${name}-located`, Located)).to(topic(`${name}-copies`, Located));
  });
  return app(name, [sales, copies]);
}

export default chaosApp(process.env.CHAOS_NAME ?? 'chaos');
