import { HeadraceError } from '../../errors.js';
import { Deployment } from '../deployment.js';
import type { Environment } from '../environment.js';
import { Superseded, stop } from '../task/signals.js';
import {
  beginManifest,
  checkOwnership,
  type Manifest,
  openManifest,
  type RebuildRecord,
  readManifest,
  updateManifest,
} from './manifest.js';
import { differences } from './plan-check.js';
import { dropStores, purge, retire } from './rebuild/past.js';
import { chooseStages, missingInput, nextManifest } from './rebuild/renewal.js';
import { runUntilNow } from './run-until-now.js';
import { wakeTimer } from './timer.js';

const MAX_ATTEMPTS = 10;

export interface RebuildOptions {
  /** Default: what the code has changed, or else the whole app. */
  readonly pipeline?: string | undefined;
  /** Streams start at the first record with this timestamp. Tables are always read whole. */
  readonly from?: number | undefined;
  /** Goes ahead although the sources no longer hold all of the input. */
  readonly allowPartial?: boolean | undefined;
  /** Hears what is about to be done, and every warning. */
  readonly report?: ((line: string) => void) | undefined;
}

export interface Rebuilt {
  readonly renewed: readonly string[];
  readonly dropped: readonly string[];
  readonly droppedStores: readonly string[];
}

/**
 * Computes state again in a new epoch, while hosts go on running. The manifest says how far it has
 * come, so after a crash at any point the same call carries on.
 */
export async function rebuild(
  environment: Environment,
  options: RebuildOptions = {},
): Promise<Rebuilt> {
  await checkOwnership(environment);
  const begun = await untilCurrent(environment, () => begin(environment, options));
  return complete(environment, begun, options);
}

/** Returns a manifest in which the stages have their new epoch. */
async function begin(environment: Environment, options: RebuildOptions): Promise<Manifest> {
  const pending = (await readManifest(environment))?.manifest;
  if (pending?.rebuild?.past) {
    if (await isSameRebuild(environment, pending, options)) {
      // Only a swap shows that this is not a stale read of a rebuild that has ended.
      const confirmed = await updateManifest(environment, async (current) => {
        if (current?.version !== pending.version) throw new Superseded();
        return { ...current };
      });
      options.report?.('Carrying on with the rebuild that was interrupted.');
      return confirmed;
    }
    // Its stages are running in their new epoch, so only its leftovers are in the way.
    await switchAndPurge(environment, pending);
  }
  const declared = await declare(environment, options);
  return advance(environment, declared, 'retiring', async (current) => {
    // Retired under the version that the swap replaces, so no partition added meanwhile escapes.
    return nextManifest(environment, current, await retire(environment, current, options.report));
  });
}

/** What a rebuild would do now, with its warnings. Nothing is written. */
export async function previewRebuild(
  environment: Environment,
  { pipeline, from, report }: RebuildOptions = {},
): Promise<Rebuilt> {
  const { plan } = environment;
  await checkOwnership(environment);
  const current = (await readManifest(environment))?.manifest ?? (await beginManifest(environment));
  const stages = chooseStages(plan, current, { pipeline, from });
  for (const line of await missingInput(environment, current, {
    phase: 'retiring',
    ...stages,
    from,
  }))
    report?.(`Warning: ${line}`);
  const droppedStores = Object.keys(current.stores).filter(
    (name) => !plan.stores.some((store) => store.name === name),
  );
  return { ...stages, droppedStores };
}

/** Records what is to be rebuilt, before any head is touched. */
async function declare(environment: Environment, options: RebuildOptions): Promise<Manifest> {
  const { pipeline, from, allowPartial, report } = options;
  let missing: string[] = [];
  const manifest = await updateManifest(environment, async (found) => {
    if (found?.rebuild?.past) throw new Superseded();
    const current = found ?? (await beginManifest(environment));
    const stages = chooseStages(environment.plan, current, options);
    const record: RebuildRecord = { phase: 'retiring', ...stages, pipeline, from };
    missing = await missingInput(environment, current, record);
    if (missing.length > 0 && !allowPartial) throw inputMissing(missing);
    const declared = { ...current, rebuild: record };
    // A trial, so that what the topics cannot give is refused while nothing has changed.
    await nextManifest(environment, declared);
    return declared;
  });
  for (const line of missing) report?.(`Warning: ${line}`);
  const { renewed } = manifest.rebuild!;
  if (renewed.length > 0) report?.(`Rebuilding ${renewed.join(', ')}.`);
  return manifest;
}

async function isSameRebuild(
  environment: Environment,
  manifest: Manifest,
  { pipeline, from }: RebuildOptions,
): Promise<boolean> {
  const { rebuild: pending } = manifest;
  if (pending!.pipeline !== pipeline || pending!.from !== from) return false;
  if (differences(environment.plan, manifest).length > 0) return false;
  // A new epoch that has lost input in its turn cannot be carried on.
  return onCurrent(environment, manifest, async ({ tasks }) => {
    const renewed = tasks.filter(({ head }) => pending!.renewed.includes(head.stage.name));
    const states = await Promise.all(
      renewed.map(async ({ head }) => head.stateOf(await head.load())),
    );
    return states.every(({ halt }) => halt?.kind !== 'stopped');
  });
}

async function complete(
  environment: Environment,
  begun: Manifest,
  { report }: RebuildOptions,
): Promise<Rebuilt> {
  const { plan } = environment;
  const done = await onCurrent(environment, begun, async (deployment) => {
    const { rebuild: pending, stores } = deployment.manifest;
    const { renewed = [], dropped = [], past } = pending ?? {};
    if (pending?.phase === 'replaying') {
      const stages = plan.stages.filter(({ name }) => renewed.includes(name));
      const halted = (await runUntilNow(deployment, stages))?.head;
      if (halted) {
        const { halt } = halted.stateOf(await halted.cached());
        const cause =
          halt?.kind === 'stopped'
            ? halt.message
            : 'It, or a table that it reads, is paused or stopped. Run "headrace resume".';
        throw stop(
          'REBUILD_HALTED',
          `The rebuild cannot get past "${halted.stage.name}" partition ${halted.partition}. ${cause} Then run the rebuild again.`,
        );
      }
      await wakeTimer(deployment);
      if (renewed.length > 0) report?.('Caught up. Switching to the new state.');
    }
    const droppedStores = Object.keys(past?.stores ?? {}).filter(
      (name) => !Object.hasOwn(stores, name),
    );
    return { renewed, dropped, droppedStores };
  });
  await switchAndPurge(environment, begun);
  return done;
}

async function switchAndPurge(environment: Environment, begun: Manifest): Promise<void> {
  const switched = await advance(environment, begun, 'replaying', async (current) => ({
    ...current,
    rebuild: { ...current.rebuild!, phase: 'purging' },
  }));
  await advance(environment, switched, 'purging', async (current) => {
    await purge(environment, current);
    await dropStores(environment, current);
    return { ...current, rebuild: undefined };
  });
}

/** Ends a phase, unless another process has. A manifest older than `known` is a stale read. */
function advance(
  environment: Environment,
  known: Manifest,
  phase: RebuildRecord['phase'],
  end: (current: Manifest) => Promise<Manifest>,
): Promise<Manifest> {
  return untilCurrent(environment, () =>
    updateManifest(environment, async (current) => {
      if (!current || current.version < known.version) throw new Superseded();
      return current.rebuild?.phase === phase ? end(current) : current;
    }),
  );
}

function onCurrent<T>(
  environment: Environment,
  known: Manifest,
  work: (deployment: Deployment) => Promise<T>,
): Promise<T> {
  return untilCurrent(environment, async () => {
    const manifest = await openManifest(environment, true);
    if (manifest.version < known.version || manifest.rebuild?.phase === 'retiring')
      throw new Superseded();
    const deployment = new Deployment(environment, manifest);
    return work(deployment).finally(() => deployment.settle());
  });
}

async function untilCurrent<T>({ runtime }: Environment, work: () => Promise<T>): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Superseded) || attempts === MAX_ATTEMPTS) throw error;
      await runtime.sleep(runtime.random() * 50 * attempts);
    }
  }
}

function inputMissing(missing: readonly string[]): HeadraceError {
  return new HeadraceError(
    'usage',
    'INPUT_MISSING',
    [
      'The sources no longer hold all of the input, so the rebuilt state would count less than it should:',
      ...missing.map((line) => `- ${line}`),
      'Nothing was changed. Add --allow-partial to rebuild from what is left.',
    ].join('\n'),
  );
}
