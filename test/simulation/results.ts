import { scanLetters } from '../../shared/engine/control/letter-log.js';
import { getOrCreate } from '../../shared/maps.js';
import { listLetters } from '../../shared/query/letters.js';
import { readStore } from '../../shared/query/store-reader.js';
import { expectSame, groupsOf, type Results } from './scenario/oracle.js';
import type { Cluster } from './world/cluster.js';

const EVERYTHING = { records: 1e9, bytes: 1e9 };

/** Reads what a run made, as its users would. */
export async function resultsOf(cluster: Cluster, firstNewInput: number): Promise<Results> {
  const { broker, plan, destinations } = cluster;
  const hasTransactions = await broker.hasTransactions();
  const topics = new Map();
  for (const { name } of plan.topics.filter(({ role, read }) => role === 'user' && !read)) {
    const raw = (await recordsIn(cluster, name, broker.endsAtRebuild.get(name))).map(
      ({ key, value, timestamp, headers }) => ({
        id: String(headers.find(([header]) => header === 'headrace-id')?.[1]),
        key: String(key),
        value: JSON.parse(String(value)),
        time: timestamp,
      }),
    );
    topics.set(name, { raw, records: hasTransactions ? raw : withoutRepeats(raw) });
  }

  if (hasTransactions) {
    const letters = [];
    for await (const { letter } of scanLetters({ log: broker, plan })) letters.push(letter);
    const written = (await recordsIn(cluster, plan.deadLetterTopic)).filter(
      ({ headers }) => headers[0]?.[0] !== 'headrace-claim',
    );
    expectSame('The count of dead letters', [written.length], [letters.length]);
  }

  const stores = new Map();
  const open = await cluster.ask((deployment) => listLetters(deployment, { limit: 1e9 }));
  return {
    firstNewInput,
    letters: open.letters,
    topic: (name) => topics.get(name),
    sink: (name) => destinations.rows(name),
    store: (name) =>
      getOrCreate(stores, name, () => cluster.ask((deployment) => readStore(deployment, name))),
  };
}

async function recordsIn({ broker }: Cluster, topic: string, from: number[] = []) {
  const records = [];
  for (const partition of (await broker.bounds(topic)).keys())
    records.push(
      ...(await broker.read(topic, partition, from[partition] ?? 0, EVERYTHING)).records,
    );
  return records;
}

function withoutRepeats(records) {
  return groupsOf(records, ({ id }) => id).map(([first, ...repeats]) => {
    for (const repeat of repeats) expectSame('Records with one headrace-id', [repeat], [first]);
    return first;
  });
}
