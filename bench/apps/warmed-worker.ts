import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { app, pipeline, type Sources } from 'headrace';
import { type Names, WORKLOADS, type Workload } from './workloads.js';

/** The job twice: once to warm the process, and once on input that waits until `signal` exists. */
const { workload, names } = JSON.parse(process.env.BENCH_JOB!) as {
  workload: Workload;
  names: Names;
};
const { warmUp, signal } = JSON.parse(process.env.BENCH_WARM_UP!) as {
  warmUp: Names;
  signal: string;
};

function waiting(p: Sources): Sources {
  const stream: Sources['stream'] = (topic) => {
    const format = { ...topic.format };
    format.prepareToDecode = async () => {
      while (!existsSync(signal)) await sleep(5);
      delete format.prepareToDecode;
    };
    return p.stream({ ...topic, format });
  };
  return Object.assign(Object.create(p), { stream });
}

export default app(names.app, [
  pipeline('warm-up', (p) => WORKLOADS[workload](p, { ...warmUp, prefix: 'warm-' })),
  pipeline('job', (p) => WORKLOADS[workload](waiting(p), names)),
]);
