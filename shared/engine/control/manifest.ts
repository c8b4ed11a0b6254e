import { HeadraceError } from '../../errors.js';
import type { Transforms } from '../../formats/transforms.js';
import type { Stage, StorePlan } from '../../plan/plan.js';
import type { Environment } from '../environment.js';
import { Superseded, stop } from '../task/signals.js';
import type { FastRun } from '../task/state.js';
import { holdClaim, type Place, refuseOthers } from './ownership.js';
import { refuseIncompatible, sinkOf } from './plan-check.js';

const MANIFEST_ID = 'manifest';
const FORMAT = 1;
const MAX_ATTEMPTS = 10;

export interface StageRecord {
  /** Rises when the stage's state is begun anew. It is part of everything that the stage numbers. */
  readonly epoch: number;
  readonly createdAt: number;
  readonly topic: string;
  readonly isSource: boolean;
  /** The first offset of each partition. Their number is the stage's number of tasks. */
  readonly starts: readonly number[];
  readonly isRepartitioned: boolean;
  /** For a topic that the app writes too: what lies before these offsets, a rebuild wrote again. */
  readonly floors?: readonly number[] | undefined;
  /** By partition: what earlier epochs saw of timestamps that were ahead of the wall clock. */
  readonly fastRuns?: Readonly<Record<number, readonly FastRun[]>> | undefined;
  /** Stores that a rebuild took out of this epoch. Their keys can never be written again. */
  readonly droppedStores?: readonly string[] | undefined;
  /** The sink that it writes, if that is named after its place. Two places can give one name. */
  readonly sink?: { readonly name: string; readonly place: string } | undefined;
  /** A rebuild has removed the stage. The record stays, so that its late messages are known. */
  readonly isDropped?: boolean | undefined;
}

export interface StoreRecord {
  readonly stages: readonly string[];
  readonly shape: string;
  /** For a store that was added to a running stage: from when it counts. */
  readonly since?: number | undefined;
  /** What its values have been through, in fields that the schema has since dropped too. */
  readonly transforms?: Transforms | undefined;
  /** Whatever a grouped table has added to it is among that row's measures. Absent in 0.1.0. */
  readonly isMeasured?: boolean | undefined;
}

/** A rebuild that has not finished. Each phase can be done twice, so running it again mends it. */
export interface RebuildRecord {
  readonly phase: 'retiring' | 'replaying' | 'purging';
  /** The stages that get a new epoch, and those that go. */
  readonly renewed: readonly string[];
  readonly dropped: readonly string[];
  readonly pipeline?: string | undefined;
  readonly from?: number | undefined;
  /** Once they are retired: the epochs that ended, and the stores that they held. */
  readonly past?: Pick<Manifest, 'stages' | 'stores'> | undefined;
}

/** The stateful parts of an app's plan, kept beside its state. This is a stored format. */
export interface Manifest {
  readonly format: number;
  /** Rises with each change. A head says under which version it was written. */
  readonly version: number;
  readonly createdAt: number;
  /** The log shows that the app has run before, but its state was not there. */
  readonly isLost: boolean;
  /** Its names on the log have been claimed. Absent in state that is older than claims. */
  readonly isClaimed?: boolean | undefined;
  readonly stages: Readonly<Record<string, StageRecord>>;
  readonly stores: Readonly<Record<string, StoreRecord>>;
  readonly rebuild?: RebuildRecord | undefined;
  /** Never stored. Marks a view of epochs that a rebuild has ended, whose heads are all retired. */
  readonly isPast?: boolean | undefined;
}

/** Stage names are users' text, and may be those of an object's own methods. */
export function recordOf(
  { stages }: Pick<Manifest, 'stages'>,
  name: string,
): StageRecord | undefined {
  return Object.hasOwn(stages, name) ? stages[name] : undefined;
}

export function statePartition(
  app: string,
  stage: string,
  epoch: number,
  partition: number,
): string {
  return `${app}/${stage}/${epoch.toString(36)}/${partition}`;
}

export async function readManifest({
  documents,
  plan,
}: Place): Promise<{ manifest: Manifest; etag: string } | undefined> {
  const document = await documents.read(plan.app, MANIFEST_ID);
  if (!document) return undefined;
  const manifest = JSON.parse(document.body) as Manifest;
  if (manifest.format <= FORMAT) return { manifest, etag: document.etag };
  throw stop(
    'STATE_FORMAT',
    `A newer release of Headrace wrote the state of "${plan.app}". Upgrade to read it.`,
  );
}

/** Throws if the app's names on the log are another deployment's. It only reads. */
export async function checkOwnership(place: Place): Promise<void> {
  await refuseOthers(place, (await readManifest(place))?.manifest);
}

/**
 * Swaps in what `edit` makes of the manifest, unless it returns the one that it was given. Only the
 * deployment that holds the claim to the app's names gets that far.
 */
export async function updateManifest(
  environment: Environment,
  edit: (current: Manifest | undefined) => Promise<Manifest>,
): Promise<Manifest> {
  const { documents, plan, runtime } = environment;
  for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
    if (attempts > 0) await runtime.sleep(runtime.random() * 20 * attempts);
    const found = await readManifest(environment);
    const edited = await edit(found?.manifest);
    if (edited === found?.manifest) return edited;
    await holdClaim(environment, found?.manifest);
    const next = { ...edited, isClaimed: true, version: (found?.manifest.version ?? 0) + 1 };
    const body = JSON.stringify(next);
    const reply = await (found
      ? documents.replace(plan.app, MANIFEST_ID, body, found.etag)
      : documents.create(plan.app, MANIFEST_ID, body));
    if (typeof reply === 'object') return next;
  }
  throw new HeadraceError(
    'outage',
    'CONTENDED',
    `Other processes keep changing the manifest of "${plan.app}". It will be tried again.`,
  );
}

/** The manifest for this plan: begun, checked, or extended by what the plan has added. */
export async function openManifest(
  environment: Environment,
  checkPartitions: boolean,
): Promise<Manifest> {
  const { plan } = environment;
  const manifest = await updateManifest(environment, async (current) => {
    if (!current) return beginManifest(environment);
    if (current.isLost) {
      // The settings may name another broker by now.
      const begun = await beginManifest(environment);
      return begun.isLost || current.rebuild ? current : begun;
    }
    refuseIncompatible(plan, current);
    return extend(environment, current, checkPartitions);
  });
  if (!manifest.isLost) return manifest;
  throw stop(
    'STATE_LOST',
    `The topics show that "${plan.app}" has run before, but its state is not in this container. Starting over would repeat its output. Point the settings at the right container, restore it, or run "headrace rebuild" to compute everything again.`,
  );
}

/** Throws `Superseded` unless the state that `manifest` describes is still there. */
export async function confirmManifest(environment: Environment, manifest: Manifest): Promise<void> {
  const found = await readManifest(environment);
  if (found?.manifest.createdAt !== manifest.createdAt || found.manifest.version > manifest.version)
    throw new Superseded();
}

/** The same with a swap, which unlike a read cannot be stale. */
export async function proveManifest(environment: Environment, manifest: Manifest): Promise<void> {
  const { documents, plan } = environment;
  const found = await readManifest(environment);
  if (
    found?.manifest.createdAt !== manifest.createdAt ||
    found.manifest.version !== manifest.version
  )
    throw new Superseded();
  const body = JSON.stringify(found.manifest);
  if (typeof (await documents.replace(plan.app, MANIFEST_ID, body, found.etag)) !== 'object')
    throw new Superseded();
}

/** If a stale read hid the manifest, creating this one fails, whatever it says. */
export async function beginManifest(environment: Environment): Promise<Manifest> {
  const { hasRun } = await refuseOthers(environment, undefined);
  const empty = {
    format: FORMAT,
    version: 0,
    createdAt: environment.runtime.now(),
    isLost: hasRun,
    stages: {},
    stores: {},
  };
  return extend(environment, empty, false);
}

async function extend(
  environment: Environment,
  current: Manifest,
  checkPartitions: boolean,
): Promise<Manifest> {
  const { plan, log, runtime } = environment;
  const now = runtime.now();
  const stageChanges = await Promise.all(
    plan.stages.map(async (stage): Promise<[string, StageRecord][]> => {
      const known = recordOf(current, stage.name);
      if (!known) return [[stage.name, await beginStage(environment, stage, now)]];
      const count = checkPartitions && stage.source ? await partitionsOf(log, stage.topic) : 0;
      const sink = sinkOf(plan, stage);
      if (count <= known.starts.length)
        return sink?.name === known.sink?.name ? [] : [[stage.name, { ...known, sink }]];
      const starts = Array.from({ length: count }, (_, partition) => known.starts[partition] ?? 0);
      return [[stage.name, { ...known, sink, starts, isRepartitioned: true }]];
    }),
  );
  const storeChanges = plan.stores.flatMap((store): [string, StoreRecord][] => {
    const known = current.stores[store.name];
    if (store.stages.some((stage) => !known?.stages?.includes(stage)))
      return [[store.name, beginStore(store, current.version > 0 ? now : undefined)]];
    const isKnown = Object.entries(store.transforms).every(
      ([path, count]) => known?.transforms?.[path] === count,
    );
    const transforms = { ...known?.transforms, ...store.transforms };
    return isKnown ? [] : [[store.name, { ...known!, transforms }]];
  });
  if (current.isClaimed && stageChanges.flat().length + storeChanges.length === 0) return current;
  return {
    ...current,
    stages: { ...current.stages, ...Object.fromEntries(stageChanges.flat()) },
    stores: { ...current.stores, ...Object.fromEntries(storeChanges) },
  };
}

export function beginStore(
  { stages, shape, transforms }: StorePlan,
  since: number | undefined,
): StoreRecord {
  return { stages, shape, since, transforms, isMeasured: true };
}

/** A topic that has been deleted fails its own tasks, and no others. */
async function partitionsOf(log: Environment['log'], topic: string): Promise<number> {
  return (await log.describe(topic))?.partitions ?? 0;
}

/** A source starts at its oldest record. What an internal topic already holds is not for this epoch. */
export async function beginStage(
  { log, plan }: Environment,
  stage: Stage,
  now: number,
): Promise<StageRecord> {
  const { source, topic } = stage;
  const bounds = await log.bounds(topic);
  const count = source ? bounds.length : (plan.partitions ?? bounds.length);
  if (count > bounds.length) {
    throw new HeadraceError(
      'usage',
      'TOO_FEW_PARTITIONS',
      `The code asks for ${count} partitions, but the internal topic "${topic}" has ${bounds.length}. Add partitions to the topic, or ask for fewer.`,
    );
  }
  const takenOver = source?.takeOverFrom ? await log.groupOffsets(source.takeOverFrom, topic) : [];
  const starts = bounds
    .slice(0, count)
    .map(({ start, end }, partition) => (source ? (takenOver[partition] ?? start) : end));
  return {
    epoch: now,
    createdAt: now,
    topic,
    isSource: source !== undefined,
    starts,
    isRepartitioned: false,
    sink: sinkOf(plan, stage),
  };
}
