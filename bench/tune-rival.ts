import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { chosen, type Workload } from './apps/workloads.js';
import { pathOf, withContender } from './harness/contenders.js';
import { describe } from './harness/figures.js';
import { kafkaStreams, type Rival, type RivalTuning, TUNINGS } from './harness/kafka-streams.js';
import { onStand, type Stand } from './harness/stand.js';
import { type Run, timeBacklog } from './harness/throughput.js';

const CHOICES: { readonly [Name in keyof RivalTuning]: readonly RivalTuning[Name][] } = {
  threads: [1, 2],
  store: ['InMemory', 'RocksDB'],
  compression: ['none', 'lz4'],
  commitMs: [100, 500, 1_000],
};
/** A smaller gain is noise. */
const MIN_GAIN = 1.05;

const beats = (run: Run, best: Run): boolean =>
  run.isRight && run.seconds * MIN_GAIN < best.seconds;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    events: { type: 'string', default: '1000000' },
    vary: { type: 'string', default: Object.keys(CHOICES).join() },
  },
});
const shape = { events: Number(options.events), seed: 1 };

/** Changes one setting at a time in a warm JVM, and keeps each change that is faster. */
async function tune(stand: Stand, rival: Rival, workload: Workload): Promise<RivalTuning> {
  const attempt = async (tuning: RivalTuning, toBeat?: Run): Promise<Run> => {
    rival.tuning = tuning;
    const limitMs = toBeat && toBeat.seconds * 1_000 + 500;
    const run = await timeBacklog(stand, rival, workload, shape, { limitMs });
    const label = `${workload} ${Object.values(tuning).join(' ')} `;
    console.log(toBeat && !run.isRight ? `  ${label}is slower` : describe(label, [run]));
    return run;
  };
  let tuning = TUNINGS[workload];
  await attempt(tuning);
  let best = await attempt(tuning);
  for (const name of options.vary.split(',') as (keyof RivalTuning)[]) {
    if (name === 'store' && workload === 'pipe') continue;
    for (const value of CHOICES[name].filter((choice) => choice !== tuning[name])) {
      const changed = { ...tuning, [name]: value };
      const run = await attempt(changed, best);
      if (!beats(run, best)) continue;
      // The JVM goes on warming, so a later run has an edge. The holder gets that edge too.
      const again = await attempt(tuning, best);
      if (again.isRight && again.seconds < best.seconds) best = again;
      if (beats(run, best)) [tuning, best] = [changed, run];
    }
  }
  return tuning;
}

await onStand(async (stand) => {
  const tunings = { ...TUNINGS };
  for (const workload of chosen(positionals)) {
    tunings[workload] = await withContender(kafkaStreams(stand, TUNINGS[workload]), (rival) =>
      tune(stand, rival, workload),
    );
    writeFileSync(pathOf('rival/tuning.json'), `${JSON.stringify(tunings, null, 2)}\n`);
  }
});
