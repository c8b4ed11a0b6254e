import { flushSinks } from '../../engine/control/drain.js';
import { checkOwnership } from '../../engine/control/manifest.js';
import { Engine } from '../../engine/engine.js';
import type { Tuning } from '../../engine/environment.js';
import { HeadraceError } from '../../errors.js';
import { createHandler, type Handler } from '../../http/handler.js';
import { topicSpecs } from '../../plan/find.js';
import type { App } from '../../plan/plan.js';
import type { Settings } from '../../settings/settings.js';
import { createObserver, type Observer, type WriteLog } from '../observe.js';
import { defaultCredential } from '../services/identity.js';
import type { Services } from '../services/open.js';
import { Targets } from '../services/targets.js';
import { startWorker, type Worker } from '../worker/worker.js';

/** What all of a process's connectors share. */
export interface Platform extends Pick<Services, 'log' | 'documents'> {
  readonly settings: Settings;
  readonly tuning: Partial<Tuning>;
  readonly defaultPartitions: number;
  readonly write?: WriteLog | undefined;
}

/** One connector's app in this process: an ordinary engine, under an ordinary worker. */
export class Runner {
  readonly engine: Engine;
  /** Its own console and API. */
  readonly handler: Handler;
  readonly #observer: Observer;
  readonly #targets: Targets;
  readonly #createTopics: () => Promise<void>;
  #worker: Worker | undefined;

  constructor(
    { plan }: App,
    { log, documents, settings, tuning, defaultPartitions, write }: Platform,
  ) {
    this.#observer = createObserver(plan, write);
    const { observe, metrics, failed } = this.#observer;
    const connections = new Targets(plan, settings, defaultCredential());
    this.#targets = connections;
    this.#createTopics = () => log.createTopics(topicSpecs(plan, defaultPartitions));
    this.engine = new Engine({ plan, log, documents, connections, tuning, observe });
    this.handler = createHandler({ engine: this.engine, metrics, failed });
  }

  /** Creates its topics, and refuses a configuration that does not fit its state. */
  async prepare(): Promise<void> {
    await checkOwnership(this.engine.environment);
    await this.#createTopics();
    await this.engine
      .use(async () => {})
      .catch((error: unknown) => {
        if ((error as HeadraceError).code !== 'PLAN_CHANGED') throw error;
        throw new HeadraceError(
          'usage',
          'BAD_CONNECTOR',
          'This name has been used with a topic that is now missing from "topics", another kind of sink, or ids of another kind, and rows may still be on their way. Put that back, or use a new name.',
        );
      });
  }

  async start(): Promise<void> {
    if (this.#worker) return;
    await this.prepare();
    this.#worker = startWorker({ engine: this.engine, onError: this.#observer.failed });
  }

  /** Logs what is amiss, at most once a minute, and from one worker. */
  async report(): Promise<void> {
    if (this.#worker?.hasTimer) await this.#observer.report(this.engine);
  }

  /** Buffered rows are safe in the state, but a connector that has been deleted would never load them. */
  async stop(): Promise<void> {
    await this.#worker?.stop();
    if (this.#worker) await this.engine.use(flushSinks).catch(this.#observer.failed);
    await this.engine.settle();
    await this.#targets.close();
  }
}
