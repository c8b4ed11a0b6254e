import { EmbeddedLog } from '../adapters/embedded/embedded-log.js';
import { readManifest } from '../engine/control/manifest.js';
import { OTHER_DEPLOYMENT, refuseOthers, takeOver } from '../engine/control/ownership.js';
import { pause, type ResumeOptions, resume } from '../engine/control/pause.js';
import { previewRebuild, type RebuildOptions, rebuild } from '../engine/control/rebuild.js';
import { HeadraceError } from '../errors.js';
import type { Services } from '../hosts/services/open.js';
import type { Plan } from '../plan/plan.js';
import type { ScopeOptions } from './commands/pause.js';
import { embeddedNotices } from './live.js';
import type { DataOptions } from './options.js';
import { counted, note, print, printJson } from './output.js';
import { withSession } from './session.js';

export interface RebuildCommandOptions extends DataOptions, Omit<RebuildOptions, 'report'> {
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

export function runPause(app: string, options: ScopeOptions): Promise<void> {
  return withSession(app, options, async ({ engine }) => {
    const paused = await engine.use((deployment) => pause(deployment, options));
    await (options.json ? printJson(paused) : print(`Paused ${counted(paused.length, 'task')}.`));
  });
}

export function runResume(app: string, options: ScopeOptions & ResumeOptions): Promise<void> {
  return withSession(app, options, async ({ engine }) => {
    const resumed = await engine.use((deployment) => resume(deployment, options));
    if (options.json) return printJson(resumed);
    for (const { stage, partition, moved } of resumed) {
      if (moved)
        await print(
          `${stage} partition ${partition} moved from offset ${moved.from} to ${moved.to}.`,
        );
    }
    await print(`Resumed ${counted(resumed.length, 'task')}.`);
  });
}

export function runRebuild(app: string, options: RebuildCommandOptions): Promise<void> {
  return withSession(app, options, async (session) => {
    const { engine, services } = session;
    const { dryRun, json } = options;
    for (const notice of embeddedNotices(session)) note(notice);
    if (!dryRun) await makeRoom(engine.environment.plan, services);
    const result = await (dryRun ? previewRebuild : rebuild)(engine.environment, {
      ...options,
      report: note,
    });
    if (json) return printJson([result]);
    const lines = [
      [dryRun ? 'Would rebuild' : 'Rebuilt', result.renewed],
      [dryRun ? 'Would drop the stages' : 'Dropped the stages', result.dropped],
      [dryRun ? 'Would drop the stores' : 'Dropped the stores', result.droppedStores],
    ] as const;
    for (const [verb, names] of lines)
      if (names.length > 0) await print(`${verb} ${names.join(', ')}.`);
  });
}

export function runTakeOver(app: string, options: DataOptions & { yes?: boolean }): Promise<void> {
  return withSession(app, options, async ({ engine: { environment }, services }) => {
    const name = `"${environment.plan.app}"`;
    await services.ensureState();
    const manifest = (await readManifest(environment))?.manifest;
    const refusal = await refuseOthers(environment, manifest).then(
      () => undefined,
      (error: unknown) => {
        if (error instanceof HeadraceError && error.code === OTHER_DEPLOYMENT) return error;
        throw error;
      },
    );
    if (!refusal) return print(`No other deployment has the topics of ${name}.`);
    if (!options.yes) {
      const warning = 'That stops the other deployment for good, so it needs --yes.';
      throw new HeadraceError('usage', 'NOT_CONFIRMED', `${refusal.message} ${warning}`);
    }
    await takeOver(environment, manifest);
    await print(`The topics of ${name} now belong to this deployment.`);
    if (!manifest || manifest.isLost) await print('It has no state. Run "headrace rebuild".');
  });
}

/** New code may need topics or more partitions, and lost state needs its container. */
async function makeRoom({ topics, partitions }: Plan, services: Services): Promise<void> {
  const { log } = services;
  await services.ensureResources();
  if (partitions === undefined || !(log instanceof EmbeddedLog)) return;
  for (const { name, role } of topics)
    if (role === 'internal') await log.growTopic(name, partitions);
}
