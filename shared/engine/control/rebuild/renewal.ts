import type { Plan, Stage } from '../../../plan/plan.js';
import { operationsOf } from '../../../plan/stages.js';
import type { Environment } from '../../environment.js';
import { Head } from '../../task/head.js';
import {
  beginStage,
  beginStore,
  type Manifest,
  type RebuildRecord,
  recordOf,
  type StageRecord,
} from '../manifest.js';
import { lossOf } from '../pause.js';
import { differences } from '../plan-check.js';
import { stagesIn } from '../scope.js';
import type { Retired } from './past.js';

type Request = Pick<RebuildRecord, 'pipeline' | 'from'>;

/** What must get a new epoch for this code and this request, and what goes. */
export function chooseStages(
  plan: Plan,
  manifest: Manifest,
  { pipeline, from }: Request,
): Pick<RebuildRecord, 'renewed' | 'dropped'> {
  const found = differences(plan, manifest);
  const isAsked = pipeline !== undefined || from !== undefined || found.length === 0;
  const asked = isAsked ? stagesIn(plan, { pipeline }) : [];
  const pending = manifest.rebuild;
  const seeds = new Set([
    ...(manifest.isLost ? plan.stages : asked).map(({ name }) => name),
    ...found.flatMap(({ stages, isRemoval }) => (isRemoval ? [] : stages)),
    // A renamed store is one that went and one that came.
    ...plan.stores.flatMap(({ name, stages }) =>
      Object.hasOwn(manifest.stores, name) ? [] : stages,
    ),
    // An interrupted rebuild may have retired these.
    ...(pending ? [...pending.renewed, ...pending.dropped] : []),
  ]);
  // Both ends of a shuffle count its messages, and a topic's reader would get its records twice.
  for (const name of seeds) {
    const stage = plan.stages.find((each) => each.name === name);
    if (!stage) continue;
    for (const other of [...stage.senders, ...stage.receivers]) seeds.add(other);
    for (const topic of stage.publishes) {
      const readers = plan.stages.filter((each) => each.topic === topic);
      const writers = plan.stages.filter(({ publishes }) => publishes.includes(topic));
      if (readers.length > 0) for (const other of [...readers, ...writers]) seeds.add(other.name);
    }
  }
  const names = plan.stages.map(({ name }) => name);
  return {
    renewed: names.filter((name) => seeds.has(name)),
    dropped: Object.entries(manifest.stages).flatMap(([name, { isDropped }]) =>
      isDropped || names.includes(name) ? [] : name,
    ),
  };
}

/** A line for each source partition that has lost input which the rebuild should read. */
export async function missingInput(
  environment: Environment,
  manifest: Manifest,
  record: RebuildRecord,
): Promise<string[]> {
  const { plan, log } = environment;
  const lines: string[] = [];
  for (const stage of plan.stages.filter(({ name }) => record.renewed.includes(name))) {
    if (!stage.source || isRewritten(plan, stage, record)) continue;
    const { starts } = await renewStage(environment, manifest, stage, record);
    const known = manifest.isLost ? undefined : recordOf(manifest, stage.name);
    const old = known?.topic === stage.topic ? known : undefined;
    if (old && starts.length < old.starts.length)
      lines.push(`"${stage.topic}" has been recreated with fewer partitions.`);
    for (const [partition, { start }] of (await log.bounds(stage.topic)).entries()) {
      const where = `"${stage.topic}" partition ${partition}`;
      const first = old?.starts[partition];
      const head =
        first !== undefined &&
        new Head(environment, { ...manifest, isPast: true }, stage, partition);
      if (head && (await lossOf(head, head.stateOf(await head.load()))) === 'TOPIC_RECREATED')
        lines.push(`${where} has been recreated, and its earlier records are gone.`);
      else if (start > (first ?? 0) && starts[partition] === start)
        lines.push(`${where} has expired offsets ${first ?? 0} to ${start - 1}.`);
    }
  }
  return [...new Set(lines)];
}

/** The manifest in which the retired stages have their next epoch. */
export async function nextManifest(
  environment: Environment,
  current: Manifest,
  retired: readonly Retired[] = [],
): Promise<Manifest> {
  const { plan } = environment;
  const record = current.rebuild!;
  const stages = new Map(Object.entries(current.stages));
  for (const [name, old] of stages) {
    const gone = Object.entries(current.stores).flatMap(([store, { stages: homes }]) =>
      homes.includes(name) && !plan.stores.some((each) => each.name === store) ? store : [],
    );
    if (record.dropped.includes(name))
      stages.set(name, { ...old, epoch: old.epoch + 1, starts: [], isDropped: true });
    else if (gone.length > 0)
      stages.set(name, { ...old, droppedStores: [...(old.droppedStores ?? []), ...gone] });
  }
  for (const stage of plan.stages.filter(({ name }) => record.renewed.includes(name)))
    stages.set(stage.name, {
      ...(await renewStage(environment, current, stage, record)),
      fastRuns: await fastRunsOf(stage, retired),
    });
  const stores = plan.stores.flatMap((store) => {
    const { name, stages: homes } = store;
    if (homes.some((home) => record.renewed.includes(home)))
      return [[name, beginStore(store, record.from)] as const];
    return Object.hasOwn(current.stores, name) ? [[name, current.stores[name]!] as const] : [];
  });
  const past = { stages: current.stages, stores: current.isLost ? {} : current.stores };
  return {
    ...current,
    isLost: false,
    stages: Object.fromEntries(stages),
    stores: Object.fromEntries(stores),
    rebuild: { ...record, phase: 'replaying', past },
  };
}

async function renewStage(
  environment: Environment,
  manifest: Manifest,
  stage: Stage,
  record: RebuildRecord,
): Promise<StageRecord> {
  const { log, plan, runtime } = environment;
  const { source, topic } = stage;
  const old = recordOf(manifest, stage.name);
  const begun = await beginStage(environment, stage, runtime.now());
  const renewed = { ...begun, epoch: Math.max(begun.epoch, (old?.epoch ?? 0) + 1) };
  if (!source) return renewed;
  const same = old?.topic === topic ? old : undefined;
  const bounds = await log.bounds(topic);
  const floors = isRewritten(plan, stage, record) ? bounds.map(({ end }) => end) : same?.floors;
  // A table without its older rows would be wrong for every record that it meets.
  const isTable = source.changes && operationsOf(stage.steps, 'project').length === 0;
  const from = isTable ? undefined : record.from;
  const starts = await Promise.all(
    bounds.map(async ({ start, end }, partition) => {
      const floor = floors?.[partition] ?? 0;
      const wanted = from === undefined ? start : await log.offsetAt(topic, partition, from);
      return Math.max(wanted, floor > end ? 0 : floor);
    }),
  );
  const hasGrown = same !== undefined && !same.isDropped && starts.length > same.starts.length;
  return {
    ...renewed,
    starts,
    floors,
    isRepartitioned: hasGrown || same?.isRepartitioned === true,
  };
}

/** What the ended epoch saw of fast timestamps, unless its offsets now mean other records. */
async function fastRunsOf(
  stage: Stage,
  retired: readonly Retired[],
): Promise<StageRecord['fastRuns']> {
  const entries = [];
  for (const { head, state } of retired) {
    if (head.stage.name !== stage.name || head.stage.topic !== stage.topic) continue;
    if (state.fastRuns && (await lossOf(head, state)) !== 'TOPIC_RECREATED')
      entries.push([head.partition, state.fastRuns]);
  }
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Whether the rebuild writes the stage's topic anew: all of the app's writers of it start over. */
function isRewritten(plan: Plan, stage: Stage, { renewed }: RebuildRecord): boolean {
  const writers = plan.stages.filter(({ publishes }) => publishes.includes(stage.topic));
  return writers.length > 0 && writers.every(({ name }) => renewed.includes(name));
}
