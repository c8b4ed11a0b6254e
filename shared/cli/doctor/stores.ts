import type { CosmosAccount } from '../../adapters/cosmos/index.js';
import { beginManifest, readManifest, recordOf } from '../../engine/control/manifest.js';
import { differences } from '../../engine/control/plan-check.js';
import { Deployment } from '../../engine/deployment.js';
import type { Environment } from '../../engine/environment.js';
import type { ContainerUse } from '../../provision/containers.js';
import { failuresOf } from '../../query/diagnosis.js';
import { STALLED } from '../../query/failure.js';
import { statusOf } from '../../query/status.js';
import { fault, fixed, ok, type Remark, warning } from './findings.js';

const LOST =
  'The topics show that the app has run before, but its state is not in this container. Point the settings at the right one, restore it, or run "headrace rebuild".';

export async function checkContainer(
  account: CosmosAccount,
  use: ContainerUse,
  fix: boolean,
): Promise<Remark[]> {
  const { partitionKey: wanted } = use;
  const place = `${use.database}/${use.name}`;
  const actual = (await account.describe([use])).containers[0]!.partitionKey;
  if (actual && wanted && `${actual}` !== `${wanted}`)
    return [
      fault(
        `${place} is partitioned by ${actual}, and the app needs ${wanted}. Name another container, or create this one again.`,
      ),
    ];
  if (actual) return [ok(`${place} is partitioned by ${actual}.`)];
  if (!wanted)
    return [
      fault(`${place} does not exist. Create it: the app does not say how it is partitioned.`),
    ];
  if (!fix)
    return [
      fault(`${place} does not exist. Deploy the Bicep, or in an account of your own, add --fix.`),
    ];
  await account.ensureContainers([{ ...use, partitionKey: wanted }]);
  return [fixed(`Created ${place}, partitioned by ${wanted}.`)];
}

/** Only reads: opening the engine would record this plan. */
export async function checkState(environment: Environment): Promise<Remark[]> {
  const { plan, log } = environment;
  const stored = await readManifest(environment);
  const hasState = stored && !(stored.manifest.isLost && !stored.manifest.rebuild);
  const manifest = hasState ? stored.manifest : await beginManifest(environment);
  if (manifest.isLost) return [fault(LOST)];
  if (manifest.rebuild)
    return [
      fault('A rebuild has not finished. Unless it is running now, run "headrace rebuild" again.'),
    ];
  if (!hasState) return [ok('The app has not run here yet.')];
  const remarks = differences(plan, manifest).map(({ text }) =>
    fault(`${text} Undo the change, or run "headrace rebuild".`),
  );
  for (const { name, topic } of plan.stages) {
    const known = recordOf(manifest, name);
    const partitions = (await log.bounds(topic)).length;
    if (known?.topic !== topic || partitions >= known.starts.length) continue;
    remarks.push(
      fault(
        `"${topic}" has gone from ${known.starts.length} partitions to ${partitions}, so it was created again. Run "headrace rebuild".`,
      ),
    );
  }
  // A stage that this code adds has no tasks yet.
  const isDeployed = plan.stages.every(({ name }) => recordOf(manifest, name));
  if (remarks.length > 0) return remarks;
  const tasks = isDeployed ? await checkTasks(new Deployment(environment, manifest)) : [];
  return [ok('The code fits the stored state.'), ...tasks];
}

async function checkTasks(deployment: Deployment): Promise<Remark[]> {
  const { stages } = await statusOf(deployment);
  const stops = stages.flatMap(({ tasks }) =>
    tasks.flatMap(({ state, problem }) => (state === 'stopped' ? problem!.message : [])),
  );
  const failures = (areStalled: boolean): string[] =>
    failuresOf(
      stages.map((stage) => ({
        ...stage,
        tasks: stage.tasks.filter(({ problem }) => (problem?.code === STALLED) === areStalled),
      })),
    );
  // Input waits for an app that is only not running, too.
  return [...[...new Set(stops), ...failures(false)].map(fault), ...failures(true).map(warning)];
}
