import { stateContainer } from '../../adapters/cosmos/index.js';
import type { EmbeddedContainers } from '../../adapters/embedded/containers.js';
import type { Embedded } from '../../adapters/embedded/lmdb.js';
import { checkOwnership } from '../../engine/control/manifest.js';
import type { Log } from '../../engine/log.js';
import type { Connections } from '../../engine/sink.js';
import { HeadraceError } from '../../errors.js';
import { topicSpecs } from '../../plan/find.js';
import type { Plan } from '../../plan/plan.js';
import { DEFAULT_PARTITIONS, namespaceSettings, SETTING } from '../../settings/names.js';
import type { Settings } from '../../settings/settings.js';
import type { Documents } from '../../state/documents.js';
import { type Credential, defaultCredential } from './identity.js';
import { openLog } from './log.js';
import { type Target, Targets } from './targets.js';

export interface Services {
  readonly log: Log;
  readonly documents: Documents;
  readonly connections: Connections;
  /** Where an embedded store keeps the rows of sinks that use no real service. */
  readonly containers?: EmbeddedContainers | undefined;
  isEmbedded(target: Target): boolean;
  /** Creates the state container, if it is missing. */
  ensureState(): Promise<void>;
  /** Creates the topics and containers that are missing, unless the topics are another deployment's. */
  ensureResources(): Promise<void>;
  close(): Promise<void>;
}

export interface ServicesOptions {
  /** Holds topics and state in place of the settings' broker and Cosmos DB. */
  readonly embedded?: Embedded | undefined;
  /** With `embedded`: sinks and lookups use the services of the settings all the same. */
  readonly live?: boolean | undefined;
  /** Signs in where the settings give no key. Default: `DefaultAzureCredential`. */
  readonly credential?: Credential | undefined;
}

interface Storage extends Pick<Services, 'log' | 'documents' | 'close'> {
  readonly defaultPartitions: number;
  ensureState?(): Promise<void>;
}

export async function connectServices(
  plan: Plan,
  settings: Settings,
  { embedded, live, credential = defaultCredential() }: ServicesOptions = {},
): Promise<Services> {
  // Settings are often production's, and what a data folder holds is often made up.
  const reachable = embedded && !live ? { cosmos: undefined, doris: undefined } : settings;
  const targets = new Targets(plan, reachable, credential, embedded?.containers);
  if (embedded) useLocalSchemas(plan, live ?? false);
  const storage: Storage = embedded
    ? { ...embedded, defaultPartitions: 1 }
    : await connectStorage(settings, targets, credential);
  const topics = topicSpecs(plan, settings.partitions ?? storage.defaultPartitions);
  return {
    log: storage.log,
    documents: storage.documents,
    connections: targets,
    containers: embedded?.containers,
    isEmbedded: (target) => targets.isEmbedded(target),
    ensureState: async () => storage.ensureState?.(),
    async ensureResources() {
      await storage.ensureState?.();
      await checkOwnership({ plan, ...storage });
      await storage.log.createTopics(topics);
      await targets.ensureContainers();
    },
    async close() {
      await Promise.all([storage.close(), targets.close()]);
    },
  };
}

/** What the settings lack for running on a broker and Cosmos DB. */
export function missingServices({ log, cosmos }: Settings): string[] {
  const broker = `${SETTING.kafkaBrokers}, or ${namespaceSettings(1).host} for Event Hubs,`;
  return [
    ...(log ? [] : [`${broker} must be set, because the topics are there.`]),
    ...(cosmos ? [] : [`${SETTING.cosmosEndpoint} must be set, because the state is kept there.`]),
  ];
}

function useLocalSchemas(plan: Plan, isLive: boolean): void {
  const local = { byId: new Map(), isLive };
  for (const { operation } of plan.stages.flatMap(({ steps }) => steps)) {
    if (operation.kind !== 'source' && operation.kind !== 'encode') continue;
    operation.topic.format.useLocalSchemas?.(local);
    operation.topic.keyFormat?.useLocalSchemas?.(local);
  }
}

async function connectStorage(
  settings: Settings,
  targets: Targets,
  credential: Credential,
): Promise<Storage> {
  const { cosmos } = settings;
  if (!settings.log || !cosmos)
    throw new HeadraceError('usage', 'BAD_SETTINGS', missingServices(settings).join('\n'));
  const account = targets.account(cosmos);
  const [log] = await Promise.all([
    openLog(settings.log, credential),
    account.checkSingleWriteRegion(),
  ]);
  return {
    log,
    documents: account.documents(cosmos.database, cosmos.container),
    defaultPartitions: DEFAULT_PARTITIONS,
    ensureState: () =>
      account.ensureContainers([stateContainer(cosmos.database, cosmos.container)]),
    close: () => log.close(),
  };
}
