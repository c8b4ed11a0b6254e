import { app, cosmosContainer, debezium, dorisTable, pipeline, topic } from 'headrace';
import { z } from 'zod';

const Row = z.looseObject({ sku: z.string().min(1), region: z.enum(['eu', 'us']) });

/** Keeps each topic as a table by `sku`, and copies it to both sinks. `topics` are by their names there. */
export function mirrorApp(name: string, topics: Record<string, string>) {
  const mirrors = Object.entries(topics).map(([copy, source]) =>
    pipeline(copy, (p) => {
      const rows = p.table(topic(source, Row, { format: debezium(), key: ({ sku }) => sku }));
      const place = { database: 'pipeline' };
      rows.into(dorisTable({ ...place, table: copy, buffer: { time: '1s' } }));
      rows.into(cosmosContainer({ ...place, container: copy, partitionKey: '/region' }));
    }),
  );
  return app(name, mirrors);
}

const { name = 'mirror', topics = { rows: 'rows' } } = JSON.parse(process.env.TEST_MIRROR ?? '{}');

export default mirrorApp(name, topics);
