import type { Plan } from '../../plan/plan.js';
import type { Settings } from '../../settings/settings.js';
import { connectServices, type Services, type ServicesOptions } from './connect.js';

export type { Services } from './connect.js';

export interface OpenServicesOptions extends Pick<ServicesOptions, 'credential' | 'live'> {
  /** Keeps topics and state in this folder, whatever broker the settings name. */
  readonly dataDir?: string | undefined;
}

/** The log, state and sinks of an app. The Functions host calls `connectServices`, to stay free of LMDB. */
export async function openServices(
  plan: Plan,
  settings: Settings,
  { dataDir, live, credential }: OpenServicesOptions = {},
): Promise<Services> {
  if (dataDir === undefined) return connectServices(plan, settings, { credential });
  const { openEmbedded } = await import('../../adapters/embedded/lmdb.js');
  const embedded = await openEmbedded(dataDir);
  return connectServices(plan, settings, { embedded, live, credential });
}
