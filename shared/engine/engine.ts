import { HeadraceError } from '../errors.js';
import type { LogRecord } from '../formats/records.js';
import { type Runtime, systemRuntime } from '../runtime.js';
import { BlockCache } from '../state/cache.js';
import { stayWithWaitingRows } from './control/due-work.js';
import { openManifest } from './control/manifest.js';
import { tick } from './control/timer.js';
import { Deployment } from './deployment.js';
import { DEFAULT_TUNING, type EngineEvent, type Environment, type Tuning } from './environment.js';
import { consumeDelivered, consumeUntil, type Delivered, pull } from './input/consume.js';
import { Superseded } from './task/signals.js';
import type { Progress, Task } from './task/task.js';

const MAX_REOPENINGS = 5;

export interface EngineOptions
  extends Pick<Environment, 'plan' | 'log' | 'documents' | 'connections'> {
  readonly runtime?: Runtime | undefined;
  readonly tuning?: Partial<Tuning> | undefined;
  readonly observe?: ((event: EngineEvent) => void) | undefined;
}

/**
 * What every host runs. A call that rejects has lost nothing, and should be made again. One that
 * resolves has committed and delivered its records, or has left them in the log for a halted task.
 */
export class Engine {
  readonly environment: Environment;
  private opening: Promise<Deployment> | undefined;
  private hasOpened = false;

  constructor({
    runtime = systemRuntime,
    tuning: given,
    observe = () => {},
    ...ports
  }: EngineOptions) {
    const tuning = { ...DEFAULT_TUNING, ...given };
    this.environment = {
      ...ports,
      runtime,
      tuning,
      observe,
      cache: new BlockCache(tuning.blockCacheBytes),
    };
  }

  /** Takes a task past these records, however they were cut, and whether or not it has seen them. */
  handle(
    stage: string,
    partition: number,
    records: readonly LogRecord[],
    range?: Delivered['range'],
  ): Promise<Progress> {
    return this.withTask(stage, partition, (deployment, task) =>
      consumeDelivered(deployment, task, { records, range }),
    );
  }

  /** The same for the records before `end`, where a trigger's copy of them cannot be trusted. */
  handleUntil(stage: string, partition: number, end: number): Promise<Progress> {
    return this.withTask(stage, partition, (deployment, task) =>
      consumeUntil(deployment, task, end),
    );
  }

  /** Commits one batch of what the log has for a task. */
  pull(stage: string, partition: number): Promise<Progress> {
    return this.withTask(stage, partition, pull);
  }

  /** For a host that runs a task only when it has input: sees through what the last batch left waiting. */
  async stay(stage: string, partition: number): Promise<void> {
    await this.withTask(stage, partition, async (deployment, task) => {
      await stayWithWaitingRows(deployment, task);
      return 'idle';
    });
  }

  tick(): Promise<void> {
    return this.use(tick);
  }

  /** Waits for background deletes. Call it before a host may freeze or end the process. */
  async settle(): Promise<void> {
    await (await this.opening?.catch(() => undefined))?.settle();
  }

  /** Runs `work` on the current deployment, and again on the next if it is superseded meanwhile. */
  use<T>(work: (deployment: Deployment) => Promise<T>): Promise<T> {
    return this.read(async (deployment) => {
      await deployment.confirmClaim();
      return work(deployment);
    });
  }

  /** The same for work that only reads state, and so needs neither the broker nor a claim on it. */
  async read<T>(work: (deployment: Deployment) => Promise<T>): Promise<T> {
    const { runtime } = this.environment;
    for (let reopenings = 0; ; reopenings++) {
      const opening = this.open();
      try {
        return await work(await opening);
      } catch (error) {
        if (!(error instanceof Superseded)) throw error;
        if (this.opening === opening) this.opening = undefined;
        if (reopenings === MAX_REOPENINGS) {
          const isRetiring = (await opening).manifest.rebuild?.phase === 'retiring';
          throw isRetiring ? rebuilding() : error;
        }
        if (reopenings > 0) await runtime.sleep(runtime.random() * 50 * reopenings);
      }
    }
  }

  private open(): Promise<Deployment> {
    const { environment } = this;
    // A cold start trusts the manifest's partition counts: a record from any other supersedes it.
    this.opening ??= openManifest(environment, this.hasOpened).then(
      (manifest) => {
        this.hasOpened = true;
        return new Deployment(environment, manifest);
      },
      (error: unknown) => {
        this.opening = undefined;
        throw error;
      },
    );
    return this.opening;
  }

  private withTask(
    stage: string,
    partition: number,
    work: (deployment: Deployment, task: Task) => Promise<Progress>,
  ): Promise<Progress> {
    return this.use(async (deployment) => {
      const task = deployment.task(stage, partition);
      return task ? work(deployment, task) : 'idle';
    });
  }
}

function rebuilding(): HeadraceError {
  return new HeadraceError(
    'outage',
    'REBUILDING',
    'A rebuild has retired the old state, and has not yet begun the new. If it was interrupted, run "headrace rebuild" again.',
  );
}
