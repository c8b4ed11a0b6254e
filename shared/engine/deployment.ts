import { isOutage } from '../errors.js';
import { stageNamed } from '../plan/find.js';
import type { Stage, StorePlan } from '../plan/plan.js';
import { operationsOf } from '../plan/stages.js';
import type { Standing } from './control/claim-log.js';
import { confirmManifest, type Manifest, proveManifest, recordOf } from './control/manifest.js';
import { holdClaim } from './control/ownership.js';
import type { Environment } from './environment.js';
import { TableReader } from './input/tables.js';
import type { Envelope } from './output/messages.js';
import { type Routes, routesOf } from './output/routes.js';
import { Head } from './task/head.js';
import { isStop, Superseded } from './task/signals.js';
import { Task } from './task/task.js';

/** As in Kafka's own producer: this soon, all processes agree on where a key goes in a grown topic. */
const MAX_ROUTES_AGE = 5 * 60_000;

/** How soon a process notices that another deployment has taken over. */
const MAX_CLAIM_AGE = 60_000;

/** A plan under one version of its manifest: its tasks, and what this process has cached of them. */
export class Deployment {
  readonly tables: TableReader;
  private readonly tasksByStage = new Map<string, readonly Task[]>();
  private readonly routes = new Map<string, { routes: Routes; at: number }>();
  private readonly foreignSenders = new Set<string>();
  private past: Deployment | undefined;
  private claim: { readonly seen: Standing; readonly at: number } | undefined;
  private claiming: Promise<void> | undefined;

  constructor(
    readonly environment: Environment,
    readonly manifest: Manifest,
  ) {
    this.tables = new TableReader(this);
  }

  /** Every task, in plan order. */
  get tasks(): readonly Task[] {
    return this.environment.plan.stages.flatMap((stage) => this.tasksOf(stage.name));
  }

  partitionsOf(stage: string): number {
    return this.manifest.stages[stage]!.starts.length;
  }

  tasksOf(name: string): readonly Task[] {
    const { environment, manifest } = this;
    let tasks = this.tasksByStage.get(name);
    if (!tasks) {
      const stage = stageNamed(environment.plan, name);
      tasks = manifest.stages[name]!.starts.map(
        (_, partition) => new Task(new Head(environment, manifest, stage, partition)),
      );
      this.tasksByStage.set(name, tasks);
    }
    return tasks;
  }

  /**
   * The tasks that answer queries of a store. Until a rebuild has caught up, they are those of the
   * epoch before, if this code can read what they hold.
   */
  tasksToQuery({ name, stages, shape }: StorePlan): readonly Task[] {
    const { environment, manifest } = this;
    const stage = stages[0]!;
    const { rebuild } = manifest;
    const isFilling = rebuild?.phase === 'replaying' && rebuild.renewed.includes(stage);
    const past = isFilling ? rebuild.past : undefined;
    const old = past?.stores[name];
    if (!past || old?.shape !== shape || old.stages[0] !== stage) return this.tasksOf(stage);
    this.past ??= new Deployment(environment, { ...manifest, ...past, isPast: true });
    return this.past.tasksOf(stage);
  }

  /** Undefined for a partition that was added to an internal topic, and that nothing is sent to. */
  task(stage: string, partition: number): Task | undefined {
    const task = this.tasksOf(stage)[partition];
    if (!task && this.manifest.stages[stage]!.isSource) throw new Superseded();
    return task;
  }

  async routesOf(stage: Stage): Promise<Routes> {
    const { environment } = this;
    const known = this.routes.get(stage.name);
    const at = environment.runtime.now();
    if (known && at < known.at + MAX_ROUTES_AGE) return known.routes;
    const receivers = stage.receivers.map((name) => {
      const { topic, horizon } = stageNamed(environment.plan, name);
      return [
        name,
        { topic, partitions: this.partitionsOf(name), needsMarks: horizon !== undefined },
      ] as const;
    });
    const encoded = operationsOf(stage.steps, 'encode').map(({ topic }) => topic.name);
    const topics = [...new Set([...stage.publishes, ...encoded])];
    const routes = await routesOf(environment, topics, new Map(receivers));
    this.routes.set(stage.name, { routes, at });
    return routes;
  }

  /** Throws if the app's names on the log are another deployment's. */
  async confirmClaim(): Promise<void> {
    if (this.claim && this.environment.runtime.now() < this.claim.at + MAX_CLAIM_AGE) return;
    this.claiming ??= this.renewClaim().finally(() => {
      this.claiming = undefined;
    });
    await this.claiming;
  }

  /**
   * Whether another deployment sent a message. Every sender is in the manifest before it sends, so
   * one that the current manifest does not know is not ours.
   */
  async isForeign({ stage, epoch }: Envelope): Promise<boolean> {
    const known = recordOf(this.manifest, stage);
    if (known && epoch <= known.epoch) return false;
    const sender = `${stage} ${epoch}`;
    if (!this.foreignSenders.has(sender)) await proveManifest(this.environment, this.manifest);
    this.foreignSenders.add(sender);
    return true;
  }

  /** Waits for the deletes of replaced blocks, which commits leave running. */
  async settle(): Promise<void> {
    await Promise.all(
      [...this.tasksByStage.values()].flat().map(({ head }) => head.shard.settle()),
    );
  }

  private async renewClaim(): Promise<void> {
    const { environment, manifest, claim } = this;
    const at = environment.runtime.now();
    try {
      this.claim = { seen: await holdClaim(environment, manifest, claim?.seen), at };
    } catch (error) {
      // An outage of the dead-letter topic need not hold up work that makes no dead letter.
      if (claim && isOutage(error)) {
        this.claim = { ...claim, at };
        return;
      }
      this.claim = undefined;
      if (isStop(error)) await confirmManifest(environment, manifest);
      throw error;
    }
  }
}
