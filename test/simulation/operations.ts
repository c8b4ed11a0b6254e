import { OTHER_DEPLOYMENT } from '../../shared/engine/control/ownership.js';
import { pause, resume } from '../../shared/engine/control/pause.js';
import { rebuild } from '../../shared/engine/control/rebuild.js';
import { replay } from '../../shared/engine/control/replay.js';
import { checkReports } from './health.js';
import type { Scenario } from './scenario/scenario.js';
import type { Cluster } from './world/cluster.js';
import { Intruder } from './world/intruder.js';
import type { Outage } from './world/network.js';
import { Violation } from './world/scheduler.js';

const TWO_DEPLOYMENTS = 'Two deployments run under one name';

/** What people do to a running app. Each command runs in a host's process, and meets its faults. */
export class Operations {
  /** How often each thing happened. */
  readonly counts: Record<string, number> = {};

  constructor(
    private readonly cluster: Cluster,
    private readonly scenario: Scenario,
  ) {}

  async pauseFor(ms: number): Promise<void> {
    const { cluster } = this;
    const { chance, scheduler } = cluster.surroundings;
    const scope = { stage: chance.pick(cluster.plan.stages).name };
    await cluster.attempt(cluster.anyOwner(), (engine) => engine.use((it) => pause(it, scope)));
    await scheduler.sleep(ms);
    await cluster.insist((engine) => engine.use((it) => resume(it, scope)));
  }

  /** Old and new code run side by side, until the last old process has been killed. */
  async deploy(): Promise<void> {
    const { cluster } = this;
    const { chance, scheduler } = cluster.surroundings;
    cluster.plan = this.scenario.planOf(true);
    for (const kill of cluster.killers()) {
      await scheduler.sleep(chance.pick([0, 0, 100, 1_500]));
      kill();
    }
    this.count('deploy');
  }

  /** One or two replays of every open letter, which race. */
  async replay(): Promise<void> {
    const { cluster } = this;
    const { chance, scheduler } = cluster.surroundings;
    const replays = chance.pick([[0], [0, 0], [0, 60]]).map(async (delay) => {
      await scheduler.sleep(delay);
      await cluster.insist(async (engine) => {
        for (const { outcome } of await engine.use(replay)) this.count(`letter ${outcome}`);
      });
    });
    await Promise.all(replays);
  }

  /** Runs the command again after each crash, as its manual says. */
  async rebuild(): Promise<void> {
    const { cluster } = this;
    const { store } = cluster;
    const options = { pipeline: cluster.surroundings.chance.pick([undefined, 'main']) };
    if (cluster.plan.connector) options.pipeline = undefined;
    const before = store.renewals;
    await cluster.insist(({ environment }) => {
      if (store.manifest?.rebuild) this.count('rebuild resumed');
      return rebuild(environment, options).catch((error) => {
        if (error.code !== 'REBUILD_HALTED') throw error;
        return Promise.reject(Object.assign(error, { kind: 'outage' }));
      });
    });
    if (store.renewals === before || store.manifest.rebuild)
      throw new Violation('A rebuild reported success, and is not done');
    this.count('rebuild');
  }

  /** Two deployments start together, and just one may begin. True if that is ours. */
  async raceIntruder(): Promise<boolean> {
    const { cluster } = this;
    const { chance, scheduler } = cluster.surroundings;
    const intruder = new Intruder(cluster);
    const unlessRefused = (error) => error.code === OTHER_DEPLOYMENT || Promise.reject(error);
    await Promise.all([
      cluster.insist((engine) => engine.use(async () => {}).catch(unlessRefused)),
      scheduler.sleep(chance.between(0, 60)).then(() => intruder.tryToRun()),
    ]);
    const hasWon = cluster.store.manifest !== undefined;
    if (hasWon === intruder.hasBegun)
      throw new Violation(hasWon ? TWO_DEPLOYMENTS : 'Two deployments shut each other out');
    this.count(hasWon ? 'race won' : 'race lost');
    return hasWon;
  }

  async intrude(within: number): Promise<void> {
    const { cluster } = this;
    const { chance, scheduler } = cluster.surroundings;
    const intruder = new Intruder(cluster);
    await scheduler.sleep(chance.between(0, chance.pick([500, within])));
    await cluster.ask(async () => {});
    await intruder.tryToRun();
    if (intruder.hasBegun) throw new Violation(TWO_DEPLOYMENTS);
    this.count('intruder refused');
  }

  /** It begins during the storm, and lasts until well after. */
  async sufferOutage(outage: Outage, storm: number): Promise<void> {
    const { cluster } = this;
    const { chance, scheduler, weather } = cluster.surroundings;
    const { userService = { isDown: false } } = this.scenario;
    const start = chance.between(0, chance.pick([500, 3_000, storm / 2]));
    await Promise.all([scheduler.sleep(start), cluster.ask(async () => {})]);
    const ended = scheduler.sleep(2 * storm).then(async () => {
      this.count('task held up', await checkReports(cluster, outage));
      weather.outage = undefined;
      userService.isDown = false;
    });
    weather.outage = { ...outage, ended };
    userService.isDown = outage.service === 'sinks and lookups';
    await ended;
  }

  private count(what: string, times = 1): void {
    this.counts[what] = (this.counts[what] ?? 0) + times;
  }
}
