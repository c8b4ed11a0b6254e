import { Engine } from '../../../shared/engine/engine.js';
import type { Cluster } from './cluster.js';
import { Link } from './network.js';
import { Store } from './store.js';

/** A second deployment of the same app on the same broker, with a state container of its own. */
export class Intruder {
  private readonly store: Store;
  private lives = 0;

  constructor(private readonly cluster: Cluster) {
    this.store = new Store(cluster.surroundings, cluster.plan.app, async () => {});
  }

  /** Whether the app's names have become its own. */
  get hasBegun(): boolean {
    return this.store.manifest !== undefined;
  }

  /** Starts processes until one of them has been refused, or has opened the app. */
  async tryToRun(): Promise<void> {
    const { plan, broker, destinations, surroundings } = this.cluster;
    for (;;) {
      const link = new Link(`intruder-${++this.lives}`, surroundings);
      const engine = new Engine({
        plan,
        log: broker.through(link),
        documents: { ...this.store.through(link, 0), location: async () => 'another container' },
        connections: destinations.through(link),
        runtime: link.runtime,
      });
      const outcome = engine.use(async () => 'ran').catch((error) => error);
      const result = await Promise.race([outcome, link.death]);
      if (result === 'ran' || result?.code === 'OTHER_DEPLOYMENT') return;
      if (result && result.kind !== 'outage') throw result;
      await surroundings.scheduler.sleep(500);
    }
  }
}
