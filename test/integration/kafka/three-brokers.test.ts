import { afterAll, afterEach, describe, expect, it, vi } from 'vitest';
import { Connection } from '../../../shared/adapters/kafka/network/connection.js';
import { newTopic, openLog } from '../../support/kafka-admin.js';
import { startKafkaCluster } from '../../support/kafka-cluster.js';
import { AMPLE, appendOf, readAll, textsOf } from '../../support/log-conformance.js';

const cluster = await startKafkaCluster();
const { brokers, nodes } = cluster;
afterAll(() => cluster.stop());
afterEach(() => {
  for (const node of nodes) {
    node.thaw();
    node.reconnect();
  }
});

/** As a host does. */
async function persist<T>(call: () => Promise<T>): Promise<T> {
  return call().catch((error) => {
    expect(error.kind).toBe('outage');
    return persist(call);
  });
}

/** Enough writers that each broker coordinates the group and the transactions of some. */
const WRITERS = Array.from({ length: 9 }, (_, n) => `w${n}`);

async function scene() {
  await cluster.untilWhole();
  const log = openLog({ brokers });
  const topic = await newTopic(log, 3);
  await cluster.untilWhole();
  const [victim] = await cluster.leadersOf(topic);
  const others = brokers.filter((address) => address !== victim.address);
  const write = (by: typeof log, commit: number) =>
    Promise.all(
      WRITERS.map((name) => {
        const appends = [0, 1, 2].map((each) => appendOf(topic, each, [`${commit} ${name}`]));
        return persist(() => by.appendOnce({ writer: `${topic}.${name}`, topic, commit }, appends));
      }),
    );
  const expectWritten = async (by: typeof log, commits: number[]) => {
    const all = commits.flatMap((commit) => WRITERS.map((name) => `${commit} ${name}`));
    for (const partition of [0, 1, 2])
      expect(textsOf(await readAll(by, topic, partition)).sort()).toEqual(all);
  };
  const listingItFirst = () => openLog({ brokers: [victim.address, ...others] });
  return { topic, victim, others, write, expectWritten, listingItFirst };
}

describe('a broker that is cut off from the controller', () => {
  it('misleads no process that lists it first, nor one that was using it', async () => {
    const { topic, victim, others, write, expectWritten, listingItFirst } = await scene();
    const [old, waiting] = [listingItFirst(), listingItFirst()];
    await write(old, 1);
    const [{ end }] = await waiting.bounds(topic);
    const position = { topic, partition: 0, offset: end };
    const woken = persist(() => waiting.waitForRecords([position], 600_000));

    victim.cutOff();
    await cluster.untilFenced(victim);
    const elsewhere = openLog({ brokers: others });
    await write(elsewhere, 2);
    expect((await cluster.leadersOf(topic, victim))[0]).toBe(victim);

    expect(await woken).toEqual([{ topic, partition: 0 }]);
    const bounds = await elsewhere.bounds(topic);
    for (const log of [old, listingItFirst(), openLog({ brokers: [victim.address] })]) {
      expect(await log.bounds(topic)).toEqual(bounds);
      expect((await log.read(topic, 0, end, AMPLE)).records).toHaveLength(WRITERS.length);
    }
    await write(listingItFirst(), 2);
    await write(old, 2);
    await write(old, 3);
    await expectWritten(old, [1, 2, 3]);
  });
});

describe('a broker that is frozen', () => {
  it('is given up once it is fenced, and not when its requests time out', async () => {
    const { victim, write, expectWritten, listingItFirst } = await scene();
    const log = listingItFirst();
    await write(log, 1);
    const closings = vi.spyOn(Connection.prototype, 'close');
    victim.freeze();
    await write(log, 2);
    const reasons = closings.mock.calls.map(([reason]) => reason?.message);
    expect(reasons).toContain(`Kafka at ${victim.address} has left its cluster.`);
    expect(reasons).not.toContain(`Kafka at ${victim.address} did not answer in 40 s.`);
    await write(listingItFirst(), 3);
    await expectWritten(log, [1, 2, 3]);
  });
});
