import type { Deployment } from '../../../shared/engine/deployment.js';
import { Engine } from '../../../shared/engine/engine.js';
import type { EngineEvent, Tuning } from '../../../shared/engine/environment.js';
import { HeadraceError } from '../../../shared/errors.js';
import type { Plan } from '../../../shared/plan/plan.js';
import { Broker } from './broker.js';
import { Destinations } from './destinations.js';
import { Link, type Surroundings } from './network.js';
import { Violation } from './scheduler.js';
import { Store } from './store.js';

/** A further process, which gets no triggers and is slow to read heads. */
export const LAGGARD = 3;

/** The services, and one to three processes that run the real engine over them. */
export class Cluster {
  readonly size: number;
  readonly broker: Broker;
  readonly store: Store;
  readonly destinations: Destinations;
  /** Calls into an engine that have yet to end. */
  running = 0;
  private readonly processes: { link: Link; engine: Engine }[] = [];
  private lives = 0;

  constructor(
    readonly surroundings: Surroundings,
    /** The code that a process gets when it starts. */
    public plan: Plan,
    private readonly tuning: () => Partial<Tuning>,
  ) {
    this.size = surroundings.chance.pick([1, 2, 2, 3]);
    this.broker = new Broker({ transactions: surroundings.chance.odds(0.5) });
    this.store = new Store(surroundings, plan.app, () => this.noteRebuild());
    this.destinations = new Destinations(surroundings);
  }

  anyOwner(): number {
    return this.surroundings.chance.between(0, this.size - 1);
  }

  /** False if an outage or a crash cut the work short. Any other error fails the run. */
  async attempt(owner: number, work: (engine: Engine) => Promise<unknown>): Promise<boolean> {
    if (!this.processes[owner]?.link.isAlive) this.processes[owner] = this.start(owner);
    const { link, engine } = this.processes[owner];
    this.running++;
    try {
      await Promise.race([work(engine), link.death]);
      return link.isAlive;
    } catch (error) {
      const isOutage = error instanceof HeadraceError && error.kind === 'outage';
      if (!isOutage) this.surroundings.scheduler.fail(error);
      return false;
    } finally {
      this.running--;
    }
  }

  /** Repeats the work until it gets through. */
  async insist(work: (engine: Engine) => Promise<unknown>): Promise<void> {
    while (!(await this.attempt(this.anyOwner(), work)))
      await this.surroundings.scheduler.sleep(this.surroundings.weather.outage ? 10_000 : 500);
  }

  async ask<T>(question: (deployment: Deployment) => Promise<T>): Promise<T> {
    let answer: T;
    await this.insist(async (engine) => {
      answer = await engine.use(question);
    });
    return answer;
  }

  /** From a process of its own, as a command does. Nothing that the others wait for holds it up. */
  askAfresh<T>(question: (deployment: Deployment) => Promise<T>): Promise<T> {
    return this.start(0).engine.read(question);
  }

  /** A way to kill each process that there is now. */
  killers(): (() => void)[] {
    return this.processes.flatMap(
      ({ link }) =>
        () =>
          link.die(),
    );
  }

  private noteRebuild(): Promise<void> {
    this.destinations.noteRebuild();
    return this.broker.noteRebuild(this.plan.topics.map(({ name }) => name));
  }

  private start(owner: number) {
    const link = new Link(`process-${++this.lives}`, this.surroundings);
    const engine = new Engine({
      plan: this.plan,
      log: this.broker.through(link),
      documents: this.store.through(link, owner === LAGGARD ? 400 : 0),
      connections: this.destinations.through(link),
      runtime: link.runtime,
      tuning: this.tuning(),
      observe: this.observe,
    });
    return { link, engine };
  }

  /** Nothing that a run does is a reason to stop a task. */
  private observe = (event: EngineEvent): void => {
    if (event.type !== 'stopped') return;
    this.surroundings.scheduler.fail(
      new Violation(`A task stopped with ${event.code}\n  ${event.stage}/${event.partition}`),
    );
  };
}
