import { drain, finish, flushSinks } from '../../engine/control/drain.js';
import type { Deployment } from '../../engine/deployment.js';
import type { Engine } from '../../engine/engine.js';
import { HeadraceError, isOutage } from '../../errors.js';

/** How long a run may process no record before it gives up. A key that fails alone takes 30 s. */
const PATIENCE = 45_000;
const FIRST_PAUSE = 100;
const LONGEST_PAUSE = 5_000;

export interface RunOptions {
  /** Ends time, which closes every window and join. */
  readonly finish?: boolean | undefined;
  onOutage?(error: HeadraceError): void;
}

/** Processes all that the log holds, and flushes sinks. The engine must have `idleAfter: 0`. */
export async function runToQuiet(engine: Engine, options: RunOptions = {}): Promise<void> {
  // A deadline does not keep the process alive, so a call that never answers would end it unseen.
  const keepAlive = setInterval(() => {}, PATIENCE);
  try {
    await runThroughOutages(engine, options);
  } finally {
    clearInterval(keepAlive);
  }
}

async function runThroughOutages(engine: Engine, options: RunOptions): Promise<void> {
  const { runtime } = engine.environment;
  let stuck = { at: -1, since: 0, pause: FIRST_PAUSE };
  for (;;) {
    try {
      return await engine.use((deployment) => runOnce(engine, deployment, options));
    } catch (error) {
      if (!isOutage(error)) throw error;
      const at = await engine.use(positionOf);
      if (at !== stuck.at) {
        stuck = { at, since: runtime.now(), pause: FIRST_PAUSE };
        options.onOutage?.(error);
      }
      if (runtime.now() >= stuck.since + PATIENCE) throw error;
      await runtime.sleep(stuck.pause);
      stuck.pause = Math.min(stuck.pause * 2, LONGEST_PAUSE);
    }
  }
}

async function runOnce(engine: Engine, deployment: Deployment, options: RunOptions): Promise<void> {
  await drain(deployment);
  // The timer moves the clocks of drained partitions. What that releases may feed another source.
  for (const _ of deployment.environment.plan.stages) {
    const before = await positionOf(deployment);
    await engine.tick();
    await drain(deployment);
    if ((await positionOf(deployment)) === before) break;
  }
  if (options.finish) await finish(deployment);
  await flushSinks(deployment);
}

/** Rises whenever any task reads anything. */
async function positionOf({ tasks }: Deployment): Promise<number> {
  let sum = 0;
  for (const { head } of tasks) sum += head.stateOf(await head.cached()).position;
  return sum;
}

/** The tasks that are leaving their input unread. */
export async function haltsOf({ tasks }: Deployment): Promise<{
  paused: string[];
  stopped: HeadraceError[];
}> {
  const paused = new Set<string>();
  const stopped: HeadraceError[] = [];
  for (const { head } of tasks) {
    const { halt } = head.stateOf(await head.load());
    const { name } = head.stage;
    if (halt?.kind === 'paused') paused.add(name);
    if (halt?.kind === 'stopped')
      stopped.push(
        new HeadraceError('stopped', halt.code, `"${name}" has stopped. ${halt.message}`),
      );
  }
  return { paused: [...paused], stopped };
}
