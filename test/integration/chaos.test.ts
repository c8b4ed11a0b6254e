import { describe, expect, it, onTestFinished } from 'vitest';
import { runChaos } from '../chaos/chaos.js';
import { HOSTS } from '../chaos/hosts.js';
import { startKafka } from '../support/kafka.js';

const RECORDS = 20_000;

describe('three instances of each host', () => {
  it('stay exact through kills, a pause, a store outage and a broker restart', async () => {
    const broker = await startKafka();
    onTestFinished(() => broker.stop());
    // The hosts run side by side, and one restart strikes both.
    const waiting = [];
    const restart = () =>
      new Promise<void>((resolve) => {
        if (waiting.push(resolve) < HOSTS.length) return;
        const restarted = broker.restart();
        for (const each of waiting) each(restarted);
      });
    const kafka = { brokers: broker.brokers, restart };
    const options = { kafka, seed: 1, records: RECORDS, kills: 4, pauses: 1, troubleMs: 3_000 };
    const reports = await Promise.all(
      HOSTS.map((host) => runChaos({ ...options, host, patienceMs: 90_000 })),
    );
    for (const [place, { records, crashes, checks, evidence }] of reports.entries()) {
      expect(records).toBeGreaterThanOrEqual(RECORDS);
      expect(crashes, evidence).toBe(0);
      for (const [name, { expected, examples, ...faults }] of Object.entries(checks)) {
        expect(expected).toBeGreaterThan(0);
        expect(faults, `${HOSTS[place]}: ${name}\n${evidence}`).toEqual({
          missing: 0,
          repeated: 0,
          wrong: 0,
        });
      }
    }
  });
});
