import { parseArgs } from 'node:util';
import { startKafka } from '../support/kafka.js';
import { runChaos } from './chaos.js';
import { HOSTS, type Host } from './hosts.js';
import { isExact } from './oracle.js';

const { values } = parseArgs({
  options: {
    host: { type: 'string', multiple: true, default: [...HOSTS] },
    records: { type: 'string', default: '1000000' },
    kills: { type: 'string', default: '100' },
    seed: { type: 'string', default: String(Date.now() % 1_000_000) },
  },
});
const [records, kills, seed] = [values.records, values.kills, values.seed].map(Number);
const pauses = Math.ceil(kills / 10);

const kafka = await startKafka();
try {
  for (const host of values.host as Host[]) {
    const startedAt = Date.now();
    const seconds = () => Math.round((Date.now() - startedAt) / 1000);
    const report = await runChaos({
      ...{ host, kafka, seed, records, kills, pauses },
      troubleMs: 20_000,
      patienceMs: 900_000,
      say: (line) => console.error(`${host} ${seconds()} s: ${line}`),
    });
    const hasPassed = report.crashes === 0 && Object.values(report.checks).every(isExact);
    if (!hasPassed) {
      console.error(report.evidence);
      process.exitCode = 1;
    }
    console.table(report.checks, ['expected', 'missing', 'repeated', 'wrong']);
    console.log(
      `${host}: ${hasPassed ? 'exact' : 'FAILED'} after ${report.records} records, ${kills} kills, ${pauses} pauses, a broker restart and a store outage; ${report.crashes} crashes of its own; seed ${seed}; ${seconds()} s`,
    );
  }
} finally {
  await kafka.stop();
}
