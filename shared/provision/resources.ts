import type { TopicSpec } from '../engine/log.js';
import { groupBy } from '../maps.js';
import { topicSpecs } from '../plan/find.js';
import type { Plan } from '../plan/plan.js';
import {
  DEFAULT_PARTITIONS,
  DEFAULT_STATE_CONTAINER,
  DEFAULT_STATE_DATABASE,
  SETTING,
} from '../settings/names.js';
import { inspectSettings, type LogSettings } from '../settings/settings.js';
import { containersOf } from './containers.js';
import { type HubLayout, layOutHubs } from './hubs.js';
import { type Hub, hubNotes, namespacesOf } from './namespaces.js';
import { badFile, CONFIG_FILE, type Project, settingsWithStandIns } from './project.js';

/** As `Container` in infra/modules/cosmos.bicep. */
interface Container {
  readonly database: string;
  readonly name: string;
  readonly partitionKey: readonly string[];
  readonly indexed: boolean;
  readonly written: boolean;
}

/** What an app needs on Azure. */
export interface Resources {
  readonly topics: readonly TopicSpec[];
  /** The user's own broker or namespaces. Undefined where the Bicep makes them. */
  readonly ownLog: LogSettings | undefined;
  readonly layout: HubLayout;
  readonly namespaces: readonly (readonly Hub[])[];
  /** Empty where the user has an account of their own. */
  readonly containers: readonly Container[];
  /** The settings whose values the user puts in the vault. */
  readonly secrets: readonly string[];
  /** Ways in which the app behaves differently on these resources. */
  readonly notes: readonly string[];
}

/** `variables` are the settings that the app's own source refers to. */
export function resourcesOf(
  plan: Plan,
  project: Project,
  variables: readonly string[] = [],
): Resources {
  const { config } = project;
  const needed = [...variables, ...dorisSettings(plan)].filter(
    (name) => !(name in config.settings),
  );
  const secrets = [...new Set([...config.secrets, ...needed])];
  refuseSharedEntries(secrets);
  const { settings, faults } = inspectSettings(settingsWithStandIns(config.settings, secrets));
  if (faults.length > 0)
    throw badFile(
      [`The settings and secrets of ${CONFIG_FILE} would not start the app:`, ...faults].join('\n'),
    );

  const topics = topicSpecs(plan, settings.partitions ?? DEFAULT_PARTITIONS);
  const layout = settings.log
    ? project.layout
    : layOutHubs(topics, config.eventHubs, project.layout);
  const uses = containersOf(plan, {
    database: config.settings[SETTING.cosmosDatabase] ?? DEFAULT_STATE_DATABASE,
    container: config.settings[SETTING.cosmosContainer] ?? DEFAULT_STATE_CONTAINER,
  });
  return {
    topics,
    ownLog: settings.log,
    layout,
    namespaces: settings.log ? [] : namespacesOf(plan, project, topics, layout),
    containers: (settings.cosmos ? [] : uses)
      .filter(({ connection }) => !connection)
      .map(({ connection, partitionKey = ['/id'], ...container }) => ({
        ...container,
        partitionKey,
      })),
    secrets,
    notes: settings.log ? [] : hubNotes(plan, project),
  };
}

/** The contents of the parameters file for infra/main.bicep. */
export function parametersOf(plan: Plan, { config }: Project, resources: Resources): object {
  const values = {
    app: plan.app,
    prefix: plan.app
      .toLowerCase()
      .replace(/[^a-z\d]/g, '')
      .replace(/^\d/, 'app$&')
      .slice(0, 10),
    namespaces: resources.namespaces,
    hubTier: config.eventHubs.tier,
    hubCapacity: config.eventHubs.capacity,
    hubTrigger: config.eventHubs.trigger,
    containers: resources.containers,
    cosmosMaxThroughput: config.cosmosMaxThroughput ?? 0,
    instanceMemoryMB: config.instanceMemoryMB,
    settings: config.settings,
    vaultSettings: resources.secrets,
  };
  return {
    $schema: 'https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#',
    contentVersion: '1.0.0.0',
    parameters: Object.fromEntries(
      Object.entries(values).map(([name, value]) => [name, { value }]),
    ),
  };
}

/** A vault's entries ignore case, and have `-` in place of `_`. */
function refuseSharedEntries(secrets: readonly string[]): void {
  const entries = groupBy(secrets, (name) => name.toLowerCase().replaceAll('_', '-'));
  const shared = [...entries.values()].find(({ length }) => length > 1);
  if (shared)
    throw badFile(
      `The secrets ${shared.join(' and ')} would be one entry in Key Vault. Rename one.`,
    );
}

function dorisSettings({ sinks }: Plan): string[] {
  const usesDoris = sinks.some(
    ({ target }) => target.address.kind === 'doris' && !target.connection,
  );
  return usesDoris ? [SETTING.dorisUrl, SETTING.dorisUser, SETTING.dorisPassword] : [];
}
