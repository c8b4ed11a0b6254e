import { expect, it, onTestFinished } from 'vitest';
import { startCluster, startEventHubs } from '../chaos/brokers.js';
import { type ChaosOptions, runChaos } from '../chaos/chaos.js';
import { HOSTS } from '../chaos/hosts.js';
import { sharedBroker } from '../support/kafka.js';

const SHORT = {
  seed: 1,
  kills: 1,
  pauses: 1,
  brokerFaults: 1,
  troubleMs: 3_000,
  patienceMs: 90_000,
};
/** A fleet that stands still fails sooner, by its patience. */
const WHOLE_RUN_MS = 600_000;

async function expectExact(options: Pick<ChaosOptions, 'hosts' | 'brokers' | 'records'>) {
  onTestFinished(() => options.brokers.stop());
  const reports = await runChaos({ ...SHORT, ...options });
  for (const { host, records, crashes, checks, evidence } of reports) {
    expect(records).toBeGreaterThanOrEqual(options.records);
    expect(crashes, evidence).toBe(0);
    for (const [name, { expected, examples, ...faults }] of Object.entries(checks)) {
      expect(expected).toBeGreaterThan(0);
      expect(faults, `${host}: ${name}\n${evidence}`).toEqual({
        missing: 0,
        repeated: 0,
        wrong: 0,
      });
    }
  }
}

it(
  'keeps each host exact on three brokers, with one cut off, one killed and one frozen',
  async () => {
    await expectExact({ hosts: HOSTS, brokers: await startCluster(), records: 20_000 });
  },
  WHOLE_RUN_MS,
);

it('keeps Functions exact on Event Hubs, but for repeats that share their id', async () => {
  const brokers = await startEventHubs(sharedBroker().brokers[0]);
  await expectExact({ hosts: ['functions'], brokers, records: 3_000 });
});
