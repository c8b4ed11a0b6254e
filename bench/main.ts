import { parseArgs } from 'node:util';
import { chosen, type Workload } from './apps/workloads.js';
import { headrace, withContender } from './harness/contenders.js';
import { describe, median, repeat, rounded } from './harness/figures.js';
import { kafkaStreams, RIVAL_HEAP_MB, TUNINGS } from './harness/kafka-streams.js';
import { SIDE_OPTIONS, sidesOf } from './harness/options.js';
import { onStand, type Stand } from './harness/stand.js';
import { type Run, timeBacklog } from './harness/throughput.js';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    ...SIDE_OPTIONS,
    json: { type: 'boolean', default: false },
    cold: { type: 'boolean', default: false },
    events: { type: 'string', default: '2000000' },
    keys: { type: 'string', default: '1' },
    runs: { type: 'string', default: '3' },
    seed: { type: 'string', default: String(Date.now() % 1_000_000) },
    'rival-heap': { type: 'string', default: String(RIVAL_HEAP_MB) },
  },
});
const shape = {
  events: Number(options.events),
  keys: Number(options.keys),
  seed: Number(options.seed),
};
const warmUp = { ...shape, events: Math.ceil(shape.events / 4) };
const runs = Number(options.runs);
const workloads = chosen(positionals);
const { hasRival, worker } = sidesOf(options);

async function runRival(stand: Stand, workload: Workload): Promise<Run[]> {
  if (!hasRival) return [];
  const opening = kafkaStreams(stand, TUNINGS[workload], Number(options['rival-heap']));
  return withContender(opening, async (rival) => {
    await timeBacklog(stand, rival, workload, warmUp);
    return repeat(runs, () => timeBacklog(stand, rival, workload, shape));
  });
}

async function runWorker(stand: Stand, workload: Workload): Promise<Run[]> {
  if (!worker) return [];
  return withContender(headrace(stand, worker), (ours) =>
    repeat(runs, () => timeBacklog(stand, ours, workload, shape, options.cold ? {} : { warmUp })),
  );
}

function figuresOf(all: readonly Run[]): object {
  return {
    eventsPerSecond: median(all, 'eventsPerSecond'),
    cpuSeconds: median(all, 'cpuSeconds'),
    peakMb: median(all, 'peakMb'),
  };
}

function report(workload: Workload, ours: readonly Run[], theirs: readonly Run[]): void {
  const outputsEqual = [...ours, ...theirs].every(({ isRight }) => isRight);
  if (!outputsEqual) process.exitCode = 1;
  const ruPerEvent = median(ours, 'ruPerEvent');
  if (options.json) {
    const sides = { headrace: { ...figuresOf(ours), ruPerEvent }, kafkaStreams: figuresOf(theirs) };
    console.log(JSON.stringify({ workload, outputsEqual, ...sides }));
    return;
  }
  const ratio = median(ours, 'eventsPerSecond') / median(theirs, 'eventsPerSecond');
  const verdict = outputsEqual ? (ours[0] ?? theirs[0])?.digest : 'OUTPUTS DIFFER';
  console.log(`${workload}: ${outputsEqual && ratio ? `${rounded(ratio)}x, ` : ''}${verdict}`);
  if (worker) console.log(`${describe('Headrace', ours)}, ${ruPerEvent} modelled RU an event`);
  if (hasRival) console.log(describe('Kafka Streams', theirs));
}

await onStand(async (stand) => {
  if (!options.json) console.log(`${shape.events} events, seed ${shape.seed}, median of ${runs}`);
  for (const workload of workloads) {
    const theirs = await runRival(stand, workload);
    report(workload, await runWorker(stand, workload), theirs);
  }
});
