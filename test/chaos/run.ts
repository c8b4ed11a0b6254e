import { parseArgs } from 'node:util';
import { startKafka } from '../support/kafka.js';
import { startCluster, startEventHubs } from './brokers.js';
import { runChaos } from './chaos.js';
import { HOSTS, type Host } from './hosts.js';
import { isExact } from './oracle.js';

const { values } = parseArgs({
  options: {
    host: { type: 'string', multiple: true, default: [...HOSTS] },
    'event-hubs': { type: 'boolean', default: false },
    records: { type: 'string' },
    kills: { type: 'string', default: '100' },
    'broker-faults': { type: 'string', default: '3' },
    patience: { type: 'string', default: '900' },
    seed: { type: 'string', default: String(Date.now() % 1_000_000) },
  },
});
// One throughput unit would need over half an hour for the output of a million.
const records = Number(values.records ?? (values['event-hubs'] ? 100_000 : 1_000_000));
const [kills, brokerFaults, seed] = [values.kills, values['broker-faults'], values.seed].map(
  Number,
);
const pauses = Math.ceil(kills / 10);

const single = values['event-hubs'] ? await startKafka() : undefined;
const brokers = await (single ? startEventHubs(single.brokers[0]) : startCluster());
const faults = Object.keys(brokers.faults).map((name) => `${brokerFaults} × ${name}`);
try {
  for (const host of values.host as Host[]) {
    const startedAt = Date.now();
    const seconds = () => Math.round((Date.now() - startedAt) / 1000);
    const [report] = await runChaos({
      ...{ hosts: [host], brokers, seed, records, kills, pauses, brokerFaults },
      troubleMs: 20_000,
      patienceMs: 1_000 * Number(values.patience),
      say: (line) => console.error(`${host} ${seconds()} s: ${line}`),
    });
    const hasPassed = report.crashes === 0 && Object.values(report.checks).every(isExact);
    if (!hasPassed) {
      console.error(report.evidence);
      process.exitCode = 1;
    }
    console.table(report.checks, ['expected', 'missing', 'repeated', 'wrong']);
    console.log(
      `${host}: ${hasPassed ? 'exact' : 'FAILED'} after ${report.records} records, ${kills} kills, ${pauses} pauses, a store outage, ${faults.join(', ')}; ${report.crashes} crashes of its own; seed ${seed}; ${seconds()} s`,
    );
  }
} finally {
  await brokers.stop();
  await single?.stop();
}
