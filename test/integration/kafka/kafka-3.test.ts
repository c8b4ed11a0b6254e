import { afterAll, expect, it } from 'vitest';
import { KafkaLog } from '../../../shared/adapters/kafka/kafka-log.js';
import { checkAccess } from '../../../shared/cli/doctor/access.js';
import { startCosmos } from '../../support/cosmos.js';
import { countingWorkers, soon } from '../../support/counting-workers.js';
import { startKafka } from '../../support/kafka.js';
import { describeLog } from '../../support/log-conformance.js';
import { describeMarkers } from '../../support/marker-conformance.js';

const [kafka, cosmos] = await Promise.all([startKafka({ version: '3.9.1' }), startCosmos()]);
const { brokers } = kafka;
afterAll(() => Promise.all([kafka.stop(), cosmos.stop()]));

describeLog('Kafka 3.9', async () => new KafkaLog({ brokers }), { groupOffsets: true });
describeMarkers('Kafka 3.9', () => kafka);

it('runs an app exactly on Kafka 3.9, through the kill of a worker', async () => {
  const t = await countingWorkers(cosmos, { brokers });
  expect(await checkAccess(t.plan, { brokers })).toMatchObject([{ level: 'ok' }]);
  const first = t.start();
  await soon(() => first.last('started')).toBeDefined();
  await t.send(20_000);
  await soon(t.committed).toBeGreaterThan(0);
  first.child.kill('SIGKILL');
  await t.send(20_000);
  t.start();
  await soon(t.committed).toBe(80_000);
  await soon(t.total).toBe(80_000);
  await soon(t.copied).toBe(80_000);
});
