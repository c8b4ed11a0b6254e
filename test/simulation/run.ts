import { finish } from '../../shared/engine/control/drain.js';
import { DEFAULT_TUNING } from '../../shared/engine/environment.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import { topicSpecs } from '../../shared/plan/find.js';
import { Chance } from './chance.js';
import { checkAllRunning, checkNothingWasted } from './health.js';
import { Operations } from './operations.js';
import { resultsOf } from './results.js';
import { type Input, START } from './scenario/input.js';
import { Oracle } from './scenario/oracle.js';
import { type Scenario, scenarioOf } from './scenario/scenario.js';
import { Cluster, LAGGARD } from './world/cluster.js';
import { LEASE, Weather } from './world/network.js';
import { Scheduler, Violation } from './world/scheduler.js';
import { Trigger } from './world/trigger.js';

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const STORM = 16_000;
/** A burst is written within this, and no source is idle until well after. */
const BURST = 3_000;
const MAX_PAUSES = 4;
const STALLED_AFTER = 10_000;
/** Past the time for which the timer trusts a note that it made from stale reads. */
const NOTE_LIFE = 16 * MINUTE;
/** A quiet task merges one tiny budget of its runs in each. */
const MAX_TICKS = 300;

/** A storm of faults while input arrives, then calm until the work is done, and then the checks. */
class Run {
  readonly chance: Chance;
  readonly scheduler: Scheduler;
  readonly weather: Weather;
  readonly scenario: Scenario;
  readonly operations: Operations;
  readonly cluster: Cluster;
  private readonly triggers: Trigger[] = [];
  private written = 0;
  private firstNewInput = 0;

  constructor(seed: number, print?: (line: string) => void) {
    this.chance = new Chance(seed);
    this.scenario = scenarioOf(this.chance);
    this.scheduler = new Scheduler(START, print);
    this.weather = new Weather(this.chance, this.scenario.chores.isHealthy);
    const { scheduler, chance, weather } = this;
    this.cluster = new Cluster(
      { scheduler, chance, weather },
      this.scenario.planOf(false),
      this.tuner(),
    );
    this.operations = new Operations(this.cluster, this.scenario);
  }

  async play(): Promise<void> {
    const { cluster, scheduler, scenario, operations } = this;
    const { replays, rebuilds, intruder, outage, isHealthy } = scenario.chores;
    await cluster.broker.createTopics(topicSpecs(cluster.plan, 1));
    if (intruder === 'at the start' && !(await operations.raceIntruder())) return;
    await this.start();
    await this.storm(() => [
      this.produce(),
      this.pause(),
      this.expireInput(),
      this.doChores(),
      outage && operations.sufferOutage(outage, STORM),
      intruder && operations.intrude(STORM),
    ]);
    if (replays) await this.storm(() => [operations.replay()]);
    if (rebuilds === 'a day later') {
      await scheduler.sleep(DAY);
      await this.storm(() => [operations.rebuild()]);
    }
    if (scenario.finishes) await this.finish();
    const results = await resultsOf(cluster, rebuilds ? 0 : this.firstNewInput);
    await Oracle.check(scenario.inputs, results, scenario.model);
    if (isHealthy) checkNothingWasted(cluster, results);
    if (cluster.store.problem) await checkAllRunning(cluster);
    await this.checkForLeaks();
  }

  private async storm(act: () => Promise<void>[]): Promise<void> {
    const { scheduler, weather } = this;
    weather.isCalm = false;
    const calm = scheduler.sleep(STORM).then(() => {
      weather.isCalm = true;
    });
    await Promise.all([...act(), this.runTimer(), calm]);
    if (weather.counts['stale read']) await scheduler.sleep(NOTE_LIFE);
    await this.settle();
  }

  /** Sizes so small that a dozen records make blocks, merges and work left over. */
  private tuner() {
    const { chance } = this;
    const shared = {
      lease: LEASE,
      idleAfter: this.scenario.isBurst ? BURST + 1_000 : 300,
      quietAfter: 3_000,
      stalledAfter: STALLED_AFTER,
      sweepInterval: chance.pick([1_000, 60 * MINUTE, 60 * MINUTE]),
      markInterval: chance.pick([0, 1_000, 5_000]),
    };
    const tiny = { blockBytes: 300, pageBytes: 100, tierWidth: 2, compactionBytes: 400 };
    const layout = chance.odds(0.3) ? { ...tiny, inlineBytes: chance.pick([0, 300]) } : undefined;
    const memories = chance.odds(0.15) ? [600, 2_000, 1e8] : [1e8];
    return () => ({
      ...shared,
      layout,
      batch: { records: chance.pick([2, 5, 100, 100]), bytes: 1e6 },
      budget: chance.pick([2, 4, 1_000]),
      batchMemory: chance.pick(memories),
      storedOutputBytes: chance.pick([0, 0, 60, 1e6]),
      proposalWait: this.scenario.chores.isHealthy
        ? DEFAULT_TUNING.proposalWait
        : chance.pick([0, 0, 100]),
      blockCacheBytes: chance.pick([1, 1e6]),
      tableCacheBytes: chance.pick([200, 1e6]),
      tableWait: chance.pick([0, 50]),
    });
  }

  private async start(): Promise<void> {
    const { cluster, chance, scheduler, scenario } = this;
    const { broker, plan } = cluster;
    const rivalry = scenario.chores.isHealthy ? 0.6 : chance.pick([0, 0.15, 0.4]);
    if (scenario.isBacklog) for (const input of scenario.inputs) await this.write(input);
    for (const stage of plan.stages)
      for (const partition of (await broker.bounds(stage.topic)).keys())
        this.triggers.push(new Trigger(cluster, stage, partition, rivalry));
    for (const trigger of this.triggers) trigger.run().catch(scheduler.fail);
  }

  private async produce(): Promise<void> {
    const { chance, scheduler, scenario } = this;
    const { inputs, isBurst, isTimed, isBacklog } = scenario;
    if (isBacklog) return;
    const pauses = chance.between(1, MAX_PAUSES);
    const places = Array.from({ length: pauses }, () => chance.between(1, inputs.length - 1));
    for (const [place, input] of inputs.entries()) {
      if (places.includes(place)) {
        await scheduler.sleep((chance.random() * (isBurst ? BURST : 0.8 * STORM)) / pauses);
        if (isTimed && !isBurst && pauses === MAX_PAUSES) await this.startSlowTick();
      }
      await this.write(input);
    }
  }

  /** What is written next comes after the tick has seen the topics' ends, and before the clocks. */
  private startSlowTick(): Promise<void> {
    void this.cluster.attempt(LAGGARD, (engine) => engine.tick());
    return this.scheduler.sleep(70);
  }

  /** A transaction leaves a gap in the offsets. */
  private async write(input: Input): Promise<void> {
    const { topic, partition, key, time, timestamp = time } = input;
    const place = this.written++;
    const value = input.lacksN ? { ...input.value, n: undefined } : input.value;
    const { broker } = this.cluster;
    const writer = new BatchWriter();
    writer.add(
      key,
      value === null || typeof value === 'string' ? value : JSON.stringify(value),
      timestamp,
      input.headers,
    );
    const appends = [{ topic, partition, batches: writer.finish() }];
    if ((await broker.hasTransactions()) && this.chance.odds(0.2))
      await broker.appendOnce({ writer: 'producer', topic, commit: place }, appends);
    else await broker.append(appends);
  }

  /** A tick that is slow does not hold back the next. */
  private async runTimer(): Promise<void> {
    const { chance, scheduler, weather, cluster } = this;
    const longest = chance.pick([4_000, 8_000, 16_000]);
    for (;;) {
      await scheduler.sleep(chance.between(0, longest));
      if (weather.isCalm) return;
      void cluster.attempt(cluster.anyOwner(), (engine) => engine.tick());
    }
  }

  private async pause(): Promise<void> {
    const { chance, scheduler } = this;
    // A pause fences a delivery that is under way, which must then be made again.
    if (!chance.odds(0.15) || this.scenario.chores.isHealthy) return;
    await scheduler.sleep(chance.between(0, BURST));
    await this.operations.pauseFor(chance.between(0, STORM / 2));
  }

  /** A replay may meet the deploy or the rebuild. The rebuild follows the deploy, as it should. */
  private async doChores(): Promise<void> {
    const { chance, scheduler, scenario, operations } = this;
    const { deploys, replays, rebuilds } = scenario.chores;
    const moment = () => scheduler.sleep(chance.between(0, scenario.isBurst ? BURST : STORM / 2));
    const replaying =
      replays &&
      moment()
        .then(moment)
        .then(() => operations.replay());
    if (deploys) await moment().then(() => operations.deploy());
    this.firstNewInput = this.written;
    if (rebuilds === 'at once') await moment().then(() => operations.rebuild());
    await replaying;
  }

  /** Retention takes what has been committed, which to a stale head looks like lost input. */
  private async expireInput(): Promise<void> {
    const { chance, scheduler, cluster } = this;
    const { replays, rebuilds } = this.scenario.chores;
    if (replays || rebuilds) return;
    for (let left = chance.pick([0, 0, 4]); left > 0; left--) {
      await scheduler.sleep(chance.between(0, STORM / 4));
      for (const trigger of this.triggers) {
        const { stage, partition } = trigger;
        const { position = 0, outbox } = this.stateOf(trigger) ?? {};
        // A connector's outbox may name records in place of holding them.
        if (!outbox || !cluster.plan.connector)
          cluster.broker.truncateBefore(stage.topic, partition, position);
      }
    }
  }

  /** Triggers and the timer alone must get everything done. */
  private async settle(): Promise<void> {
    const { cluster, scheduler } = this;
    const { store, broker } = cluster;
    const { junk } = this.scenario;
    const junkTask = this.triggers.find(
      ({ stage, partition }) => stage.topic === junk?.topic && partition === junk.partition,
    );
    // The junk's own task commits for as long as junk comes, so there only its clock counts.
    const progress = () =>
      junkTask
        ? `${store.commits - store.commitsOf(junkTask.stage.name, junkTask.partition)} ${this.stateOf(junkTask)?.mark}`
        : store.commits;
    const isBusy = () =>
      cluster.running > 0 || this.triggers.some((each) => this.stateOf(each)?.due > scheduler.now);
    const others = this.triggers.filter((each) => each !== junkTask);
    const hasUnread = async (trigger: Trigger) => {
      const { position = 0 } = this.stateOf(trigger) ?? {};
      const one = { records: 1, bytes: 1 };
      const { records } = await broker.read(trigger.stage.topic, trigger.partition, position, one);
      return records.length > 0;
    };
    // Junk can wake a process that sends an old outbox again, which is no commit.
    const hasRepeats = async () =>
      junkTask !== undefined && (await Promise.all(others.map(hasUnread))).includes(true);
    for (
      let ticks = 0, before: unknown;
      progress() !== before || isBusy() || (await hasRepeats());
      ticks++
    ) {
      if (ticks === MAX_TICKS) throw new Violation('The work never ends.');
      before = progress();
      await scheduler.sleep(STALLED_AFTER + 2_000);
      if (junkTask) await this.writeJunk(junkTask);
      await cluster.insist((engine) => engine.tick());
    }
    for (const trigger of others) {
      const { stage, partition } = trigger;
      const { outbox, proposal, due, halt } = this.stateOf(trigger) ?? {};
      const unread = await hasUnread(trigger);
      if (unread || outbox || proposal || halt || due !== undefined) {
        const left = JSON.stringify({ unread, outbox, proposal, due, halt });
        throw new Violation(`Work is left undone\n  ${stage.name}/${partition} ${left}`);
      }
    }
  }

  /** The tick that follows finds a partition that has only just had a record. */
  private async writeJunk({ stage, partition }: Trigger): Promise<void> {
    const { cluster, scenario } = this;
    scenario.inputs.push(scenario.junk);
    await this.write(scenario.junk);
    const { end } = (await cluster.broker.bounds(stage.topic))[partition];
    await cluster.insist((engine) => engine.handleUntil(stage.name, partition, end));
  }

  /** Time ends from one process, as it does for `run --finish`. */
  private async finish(): Promise<void> {
    for (const trigger of this.triggers) trigger.isOn = false;
    await this.cluster.insist((engine) => engine.use(finish));
    if (!this.triggers.some((trigger) => this.stateOf(trigger)?.due !== undefined)) return;
    await this.scheduler.sleep(NOTE_LIFE);
    await this.settle();
  }

  private async checkForLeaks(): Promise<void> {
    const { cluster, scheduler } = this;
    await scheduler.sleep(61 * MINUTE);
    if (cluster.store.leaks().length === 0) return;
    await cluster.insist((engine) => engine.tick());
    await scheduler.sleep(MINUTE);
    const leaks = cluster.store.leaks();
    if (leaks.length > 0) throw new Violation(`Blocks leak after a sweep\n  ${leaks}`);
  }

  private stateOf({ stage, partition }: Trigger) {
    return this.cluster.store.stateOf(stage.name, partition);
  }
}

export function describe(seed: number): string {
  return descriptionOf(scenarioOf(new Chance(seed)));
}

function descriptionOf({ description, chores }: Scenario): string {
  const { deploys, replays, rebuilds, intruder, outage, isHealthy } = chores;
  return [
    description,
    deploys && 'a deploy',
    replays && 'replays',
    rebuilds && `a rebuild ${rebuilds}`,
    intruder && `an intruder ${intruder}`,
    outage && `an outage (${outage.service}, ${outage.manner})`,
    isHealthy && 'healthy',
  ]
    .filter(Boolean)
    .join('; ');
}

/** Everything that happens follows from the seed. */
export async function simulate(seed: number, print?: (line: string) => void) {
  let run: Run;
  try {
    run = new Run(seed, print);
  } catch (failure) {
    const description = describe(seed);
    return { failure, description, events: {}, hash: 0, faults: {}, commits: 0, operators: [] };
  }
  const { scheduler, scenario, weather, cluster } = run;
  const failure = await scheduler.run(() => run.play()).catch((error) => error);
  return {
    failure,
    description: descriptionOf(scenario),
    events: run.operations.counts,
    hash: scheduler.hash,
    faults: weather.counts,
    commits: cluster.store.commits,
    operators: cluster.plan.stages.flatMap(({ steps }) => steps.map((step) => step.operation.kind)),
  };
}
