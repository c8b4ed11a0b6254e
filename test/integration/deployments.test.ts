import { randomUUID } from 'node:crypto';
import { expect, it, onTestFinished } from 'vitest';
import { headrace, jsonLines, startHeadrace, workIn } from '../support/command-line.js';
import { startCosmos } from '../support/cosmos.js';
import { sharedBroker } from '../support/kafka.js';

const soon = (read) => expect.poll(read, { timeout: 120_000, interval: 500 });

/** Has the commands from here on use the state of this deployment. */
function switchTo(database: string) {
  process.env.HEADRACE_COSMOS_DATABASE = database;
}

async function total() {
  const { records } = await headrace('query app.ts counts --json');
  return records().reduce((sum, { value }) => sum + value, 0);
}

it('keeps staging from the topics of production, until it is told to take over', async () => {
  const name = `d${randomUUID().slice(0, 8)}`;
  const cosmos = await startCosmos();
  onTestFinished(() => cosmos.stop());
  const Values = {
    HEADRACE_KAFKA_BROKERS: sharedBroker().brokers.join(),
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
    HEADRACE_PARTITIONS: 2,
  };
  workIn({
    'local.settings.json': JSON.stringify({ Values }),
    'ten.jsonl': jsonLines(Array.from({ length: 10 }, (_, n) => ({ n }))),
    'app.ts': `
      import { app, count, pipeline, topic } from 'headrace';
      import { z } from 'zod';
      const events = topic('${name}-in', z.object({ n: z.number() }));
      export default app('${name}', [pipeline('counting', (p) => {
        p.stream(events).groupBy('by-n', ({ n }) => n).aggregate('counts', count());
      })]);`,
  });
  const sendTen = () => headrace(`produce app.ts ${name}-in ten.jsonl --key n`);

  switchTo('production');
  const production = startHeadrace('worker app.ts --threads 1');
  await soon(() => production.output.stderr).toContain('headrace.started');
  await sendTen();
  await soon(total).toBe(10);

  switchTo('staging');
  const outcomes = [await startHeadrace('worker app.ts --threads 1').ended];
  for (const command of ['status', 'rebuild', 'pause', 'dead-letters --replay', 'take-over'])
    outcomes.push(await headrace(`${command} app.ts`));
  for (const { code, stderr } of outcomes) {
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/another deployment.*production.*staging.*an app name or a broker/);
    expect(stderr).not.toContain('rebuild');
  }
  expect(cosmos.items('staging', 'state')).toEqual([]);

  switchTo('production');
  await sendTen();
  await soon(total).toBe(20);
  expect((await headrace('dead-letters app.ts')).stdout).toContain('No dead letters');
  production.child.kill();
  await production.ended;

  switchTo('staging');
  expect(await headrace('take-over app.ts --yes')).toMatchObject({ code: 0 });
  expect(await headrace('rebuild app.ts')).toMatchObject({ code: 0 });
  expect(await total()).toBe(20);
  switchTo('production');
  expect((await headrace('status app.ts')).stderr).toContain('another deployment');
});
