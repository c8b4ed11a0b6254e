import { parseArgs } from 'node:util';
import examples, { sampleEvents } from '../functions/app.js';
import type { App } from '../shared/plan/plan.js';
import { appOf, WORKLOADS, type Workload } from './apps/workloads.js';
import { InMemory } from './harness/in-memory.js';
import { keyless, PARTITIONS } from './harness/records.js';
import { INPUTS, tableRows } from './inputs/inputs.js';
import { hasReferenceData, looped, REFERENCE_FILES } from './inputs/reference.js';

const NAMES = { app: 'bench', input: 'in', table: 'table', output: 'out' };
const MINUTE = 60_000;
const DOLLARS_PER_UNIT = 0.25 / 1e6;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    events: { type: 'string', default: '1000000' },
    batch: { type: 'string', default: '10000' },
    only: { type: 'string' },
    seed: { type: 'string', default: '1' },
  },
});
const seed = Number(options.seed);

type Input = (events: number) => Iterable<string>;

/** A backlog, in batches of `--batch` records over all partitions. */
async function backlog(
  workload: Workload,
  app: App,
  input: Input,
  events: number,
): Promise<string> {
  const batch = { records: Number(options.batch) / PARTITIONS, bytes: Number.POSITIVE_INFINITY };
  const host = await InMemory.open(app, { batch });
  await host.write(NAMES.input, keyless(input(events)));
  if (workload === 'enrich') await host.write(NAMES.table, tableRows({ events, seed }));
  const before = process.cpuUsage();
  await host.drain();
  const { user, system } = process.cpuUsage(before);
  const units = (await host.requestUnits()) / events;
  return `${Math.round(events / ((user + system) / 1e6))} events per CPU-second, ${units.toFixed(4)} modelled RU an event`;
}

/** After an untimed run of the same app and size, as in a process that has been working for a while. */
async function warmBacklog(workload: Workload, input: Input): Promise<string> {
  const events = Number(options.events);
  const app = appOf(workload, NAMES);
  await backlog(workload, app, input, events);
  return backlog(workload, app, input, events);
}

/** Half an hour at 100 events a second, in batches of 10 seconds, with the timer running each minute. */
async function trickle(workload: Workload): Promise<number> {
  const day = { events: 100 * 20 * 3_600, seed };
  const host = await InMemory.open(appOf(workload, NAMES));
  if (workload === 'enrich') await host.write(NAMES.table, tableRows({ events: 100_000, seed }));
  const values = INPUTS[workload].values(day)[Symbol.iterator]();
  const batches = 180;
  for (let batch = 1; batch <= batches; batch++) {
    await host.write(
      NAMES.input,
      keyless(Array.from({ length: 1_000 }, () => values.next().value)),
    );
    await host.drain();
    host.now += 10_000;
    if (batch % 6 === 0) await host.tick();
  }
  return (await host.requestUnits()) / (batches * 1_000);
}

/** A day with no input after some sample events, with each run of the timer in a new process. */
async function idleDollarsAMonth(): Promise<number> {
  const host = await InMemory.open(examples);
  for (const [topic, records] of Object.entries(sampleEvents(seed, host.now))) {
    await host.write(
      topic,
      records.map(({ key = null, value }) => [
        key,
        typeof value === 'string' ? value : JSON.stringify(value),
      ]),
    );
  }
  const idle = async (minutes: number): Promise<number> => {
    for (let minute = 0; minute < minutes; minute++) {
      host.restart();
      if (minutes <= 10) await host.drain();
      host.now += MINUTE;
      await host.tick();
    }
    return host.requestUnits();
  };
  const settled = await idle(10);
  return ((await idle(24 * 60)) - settled) * 30 * DOLLARS_PER_UNIT;
}

const wants = (part: string): boolean => (options.only ?? part) === part;
for (const workload of (positionals.length > 0
  ? positionals
  : Object.keys(WORKLOADS)) as Workload[]) {
  const report = (part: string, figures: string): void =>
    console.log(workload.padEnd(13) + part.padEnd(11) + figures);
  const file = REFERENCE_FILES[workload];
  if (wants('real') && file) {
    report(
      'real',
      hasReferenceData
        ? await warmBacklog(workload, (events) => looped(file, events))
        : 'skipped: no data in ../shared/data',
    );
  }
  if (wants('generated'))
    report(
      'generated',
      await warmBacklog(workload, (events) => INPUTS[workload].values({ events, seed })),
    );
  if (wants('trickle'))
    report('trickle', `${(await trickle(workload)).toFixed(3)} modelled RU an event`);
}
if (wants('idle'))
  console.log(
    `The idle example app: $${(await idleDollarsAMonth()).toFixed(2)} of Cosmos DB a month, modelled`,
  );
