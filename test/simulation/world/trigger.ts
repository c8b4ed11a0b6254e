import type { Stage } from '../../../shared/plan/plan.js';
import type { Cluster } from './cluster.js';

/** Hands one partition to the processes as badly as a host may: any cut, any owner, any repeat. */
export class Trigger {
  isOn = true;
  private checkpoint = 0;
  private owner: number;

  constructor(
    private readonly cluster: Cluster,
    readonly stage: Stage,
    readonly partition: number,
    /** How often a second owner is given the partition while the first still has it. */
    private readonly rivalry: number,
  ) {
    this.owner = cluster.anyOwner();
  }

  async run(): Promise<void> {
    const { cluster } = this;
    const { chance, scheduler, weather } = cluster.surroundings;
    for (;;) {
      const written = cluster.broker.nextWrite(this.stage.topic, this.partition);
      if ((await this.read(this.checkpoint, 1)).records.length === 0 || !this.isOn) {
        await written;
        await scheduler.sleep(chance.between(0, chance.pick([30, 200, 200, 1_000])));
        continue;
      }
      const from = this.checkpoint;
      const deliveries = [this.deliver(this.owner, from)];
      if (!weather.isCalm && chance.odds(this.rivalry)) {
        const rival = cluster.anyOwner();
        const delay = chance.between(0, chance.pick([30, 30, 300, 3_000]));
        deliveries.push(scheduler.sleep(delay).then(() => this.deliver(rival, from)));
        if (chance.odds(0.5)) this.owner = rival;
      }
      if (!(await Promise.race(deliveries)))
        await scheduler.sleep(chance.between(10, weather.outage ? 40_000 : 500));
    }
  }

  private async deliver(owner: number, checkpoint: number): Promise<boolean> {
    const { cluster, partition } = this;
    const { chance } = cluster.surroundings;
    const { name } = this.stage;
    // Before the checkpoint is a redelivery, and beyond it a host that has skipped a batch.
    const wanted = checkpoint + (chance.odds(0.25) ? chance.between(-4, 2) : 0);
    const { records, from, next } = await this.read(wanted, chance.pick([1, 3, 6, 50, 50]));
    if (records.length === 0) return true;
    const range = chance.pick([undefined, { from, next }]);
    const isDone = await cluster.attempt(owner, async (engine) => {
      await (chance.odds(0.15)
        ? engine.handleUntil(name, partition, records.at(-1).offset + 1)
        : engine.handle(name, partition, records, range));
      await engine.stay(name, partition);
    });
    if (isDone) this.checkpoint = Math.max(this.checkpoint, next);
    return isDone;
  }

  private async read(wanted: number, records: number) {
    const { broker } = this.cluster;
    const { topic } = this.stage;
    const from = Math.max(wanted, (await broker.bounds(topic))[this.partition].start);
    return { from, ...(await broker.read(topic, this.partition, from, { records, bytes: 1e9 })) };
  }
}
