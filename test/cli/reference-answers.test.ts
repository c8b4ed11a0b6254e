import { expect, it, onTestFinished } from 'vitest';
import { packageFile } from '../../shared/package-root.js';
import { headrace, workIn } from '../support/command-line.js';
import { startCosmos } from '../support/cosmos.js';
import {
  describeWithData,
  expectedOf,
  referenceFile,
  summaryOf,
} from '../support/reference-data.js';

const inputs = (files) =>
  Object.entries(files).flatMap(([topic, file]) => ['-i', `${topic}=${referenceFile(file)}`]);

const RETAIL = `
import { app, count, pipeline, sum, topic } from 'headrace';
import { z } from 'zod';

const penceOf = (line) => line.quantity * Math.round(line.unitPrice * 100);
export default app('retail', [pipeline('retail', (p) => {
  const customers = p.table(topic('customers', z.any(), { key: (row) => row.customerId }));
  const lines = p.stream(topic('lines', z.any())).enrich(customers, {
    on: (line) => line.customerId,
    type: 'left',
    with: (line, customer) => ({ ...line, country: customer?.country ?? null }),
  });
  lines.map((line) => [line.seq, line.country]).to(topic('countries', z.any()));
  lines.filter((line) => penceOf(line) > 0).groupBy('by-customer', (line) => line.customerId)
    .aggregate('totals', { pence: sum(penceOf), count: count() });
})]);`;

describeWithData('headrace run', () => {
  const enrichPlays = (...more) =>
    headrace(
      'run --json --strict --show enrichedSongs',
      packageFile('functions/app.ts'),
      ...more,
      ...inputs({
        'song-plays': 'music/plays.ndjson.gz',
        'song-metadata': 'music/songs.ndjson.gz',
      }),
    );
  const summaryOfPlays = (plays) =>
    summaryOf(plays.map((play) => [play.playId, play.userId, play.title, play.artist, play.genre]));

  it('enriches the real plays into an embedded container', async () => {
    workIn();
    const plays = (await enrichPlays()).records().map(({ value }) => value);
    expect(summaryOfPlays(plays)).toEqual(expectedOf('music.enriched'));
  });

  it('enriches them into the Cosmos DB stand-in that local.settings.json names', async () => {
    const cosmos = await startCosmos();
    onTestFinished(() => cosmos.stop());
    const Values = { HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint, HEADRACE_COSMOS_KEY: cosmos.key };
    workIn({ 'local.settings.json': JSON.stringify({ Values }) });
    expect(await enrichPlays('--live')).toMatchObject({ code: 0, stdout: '' });
    const plays = await cosmos.items('musicDB', 'enrichedSongs');
    expect(summaryOfPlays(plays)).toEqual(expectedOf('music.enriched'));
  });

  it('enriches and totals the real retail lines', async () => {
    workIn({ 'app.ts': RETAIL });
    const files = { lines: 'retail/order-lines.ndjson.gz', customers: 'retail/customers.ndjson' };
    const run = await headrace('run app.ts --json --strict --partitions 3', ...inputs(files));
    const records = run.records();
    const countries = records.filter(({ topic }) => topic).map(({ value }) => value);
    const totals = records
      .filter(({ store }) => store)
      .map(({ key, value }) => [key, value.pence, value.count]);
    expect(run.code).toBe(0);
    expect(summaryOf(countries)).toEqual(expectedOf('retail.customers_left'));
    expect(summaryOf(totals)).toEqual(expectedOf('retail.customer_totals'));
  });
});
