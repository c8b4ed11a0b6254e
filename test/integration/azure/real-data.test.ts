import { expect, it, onTestFinished, vi } from 'vitest';
import examples from '../../../functions/app.js';
import { condaEnvironment, hasMicromamba } from '../../support/conda.js';
import { EventHubsServer } from '../../support/event-hubs-server.js';
import { startKafka } from '../../support/kafka.js';
import { describeWithData, expectedOf, linesOf, summaryOf } from '../../support/reference-data.js';
import { deploy, deployApp, linesAsRecords, useBundle } from './rig.js';

const bundle = useBundle();
const examplesBundle = useBundle('../../../functions/index.ts');
const recordsOf = (file) => linesAsRecords(linesOf(file));

async function sendRetail(rig) {
  await rig.send('customers', recordsOf('retail/customers.ndjson'));
  await rig.send('lines', recordsOf('retail/order-lines.ndjson.gz'));
}

async function expectRetailAnswers(rig, countries) {
  const totals = expectedOf('retail.customer_totals');
  const stored = (await rig.rows('totals')).map(({ key, value }) => [
    key,
    value.pence,
    value.count,
  ]);
  expect(summaryOf(stored)).toEqual(totals);
  expect(summaryOf(rig.sink('totals').map(({ id, pence, count }) => [id, pence, count]))).toEqual(
    totals,
  );
  expect(summaryOf(countries)).toEqual(expectedOf('retail.customers_left'));
  expect(await rig.deadLetters()).toEqual([]);
}

describeWithData('the bundle, on real data', () => {
  it('enriches the music plays into Cosmos DB with the songs example', async () => {
    // The examples' topics have fixed names, so they get a broker to themselves.
    const kafka = await startKafka({ heapMb: 256 });
    onTestFinished(() => kafka.stop());
    const rig = await deployApp(examplesBundle(), examples, kafka.brokers, {
      HEADRACE_PARTITIONS: '2',
    });
    const host = await rig.start();
    await rig.send('song-metadata', recordsOf('music/songs.ndjson.gz'));
    await rig.send('song-plays', recordsOf('music/plays.ndjson.gz'));
    await host.listen().quiet();

    const rowOf = (play) => [play.playId, play.userId, play.title, play.artist, play.genre];
    const published = (await rig.read('enriched-song-plays')).map(({ value }) => value);
    for (const plays of [rig.cosmos.items('musicDB', 'enrichedSongs'), published])
      expect(summaryOf(plays.map(rowOf))).toEqual(expectedOf('music.enriched'));
  });

  it('enriches and totals the retail lines on Node 20, 22 and 24 at once, through a kill', async ({
    skip,
  }) => {
    skip(!hasMicromamba(), 'needs micromamba');
    const nodes = await Promise.all([22, 24].map((major) => condaEnvironment(`nodejs=${major}`)));
    const rig = await deploy(bundle(), 'retail', { HEADRACE_PARTITIONS: '3' });
    const start = (node) => rig.start({ node: node && `${node}/bin/node`, batchSize: 3000 });
    const first = await start();
    const hosts = await Promise.all(nodes.map(start));
    await sendRetail(rig);

    // Each Node gets a share for certain, and then the group shares out the rest.
    const lines = await rig.records(rig.own('lines'));
    for (const [place, host] of [first, ...hosts].entries())
      await host.deliver(rig.reader('lines'), lines.slice(place * 1000, place * 1000 + 1000));
    first.listen();
    await vi.waitUntil(() => rig.sink('totals').length > 0, { timeout: 120_000 });
    await first.kill();
    for (const host of hosts) host.listen();
    await hosts[0].quiet();
    await expectRetailAnswers(
      rig,
      (await rig.read('countries')).map(({ value }) => value),
    );
  });

  it('does the same on native Event Hubs in two namespaces, with failed batches and two owners', async () => {
    const servers = await Promise.all([1, 2].map(() => new EventHubsServer().start()));
    onTestFinished(() => Promise.all(servers.map((server) => server.close())));
    const name = 'hubs';
    const inSecond = [`${name}.countries`, `${name}-main-by-customer`];
    const rig = await deploy(bundle(), 'retail', {
      TEST_NAME: name,
      HEADRACE_KAFKA_BROKERS: '',
      HEADRACE_EVENT_HUBS_TRIGGER: 'native',
      HEADRACE_EVENT_HUBS_1_CONNECTION_STRING: servers[0].connectionString,
      HEADRACE_EVENT_HUBS_2_CONNECTION_STRING: servers[1].connectionString,
      HEADRACE_EVENT_HUBS_2_HUBS: inSecond.join(),
    });
    const { topics, stages, deadLetterTopic } = rig.app.plan;
    expect(topics.map((topic) => topic.name)).toEqual(expect.arrayContaining(inSecond));
    const locate = (hub) => ({
      server: servers[Number(inSecond.includes(hub))],
      partitions: hub === deadLetterTopic ? 1 : 2,
    });
    for (const { name } of topics) locate(name).server.createHub(name, locate(name).partitions);

    // Each keeps its own checkpoints, so both run every event, in batches of their own size.
    const owners = [];
    for (const batchSize of [15_000, 11_000])
      owners.push(await rig.start({ batchSize, hubs: { locate, checkpoints: new Map() } }));
    await sendRetail(rig);
    rig.cosmos.faults.inject({ answer: 503, applied: 'first', operation: 'replace', times: 2 });
    servers[1].failNextSends(1, 'unconfirmed');
    // The faults above may all be absorbed by a retry or by the other owner. This one cannot be.
    rig.cosmos.faults.set({ outage: true });
    for (const owner of owners) owner.listen();
    await vi.waitUntil(() => owners.every((owner) => owner.failures.length > 0), 60_000);
    rig.cosmos.faults.set({ outage: false });
    await vi.waitUntil(() => owners.every((owner) => owner.hasCheckpointedAll()), {
      timeout: 240_000,
      interval: 200,
    });

    expect(owners[0].named('eventHubTrigger')).toHaveLength(stages.length);
    // Without transactions an output can repeat, but only under the same id.
    const outputs = [0, 1].map((partition) => rig.records(rig.own('countries'), partition));
    const byId = new Map(
      (await Promise.all(outputs))
        .flat()
        .map(({ headers, value }) => [
          String(Object.fromEntries(headers)['headrace-id']),
          JSON.parse(value),
        ]),
    );
    await expectRetailAnswers(rig, [...byId.values()]);
  });
});
