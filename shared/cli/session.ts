import { Engine, type EngineOptions } from '../engine/engine.js';
import { EMBEDDED_TUNING } from '../hosts/embedded/tuning.js';
import { openServices, type Services } from '../hosts/services/open.js';
import { topicSpecs } from '../plan/find.js';
import type { App } from '../plan/plan.js';
import { readSettings, type Settings } from '../settings/settings.js';
import { loadEnvironment } from './environment.js';
import type { DataOptions } from './options.js';

export { dataOptions } from './options.js';

/** Where the embedded log and store are kept when no folder is named. */
export const DEFAULT_DATA = '.headrace';

export interface SessionOptions extends DataOptions, Pick<EngineOptions, 'tuning' | 'observe'> {}

export interface Session {
  readonly app: App;
  readonly settings: Settings;
  readonly services: Services;
  readonly engine: Engine;
  /** Undefined when the log and store are those of the settings. */
  readonly dataDir: string | undefined;
  /** Whether sinks and lookups may use the services of the settings. */
  readonly isLive: boolean;
}

/**
 * Opens an app on the embedded log and store, if `data` is given or the settings name no broker, and
 * otherwise on the services of the settings. Without `live`, a data folder uses none of those.
 */
export async function withSession<T>(
  source: string | App,
  options: SessionOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const loaded =
    typeof source === 'string' ? await (await import('./load-app.js')).loadApp(source) : source;
  const settings = readSettings(loadEnvironment());
  const plan = { ...loaded.plan, partitions: options.partitions ?? loaded.plan.partitions };
  const dataDir = dataDirOf(options, settings);
  const live = dataDir === undefined || options.live === true;
  const services = await withoutSourceMaps(() => openServices(plan, settings, { dataDir, live }));
  const { log, documents, connections } = services;
  const tuning = { ...(dataDir !== undefined && EMBEDDED_TUNING), ...options.tuning };
  const engine = new Engine({
    plan,
    log,
    documents,
    connections,
    tuning,
    observe: options.observe,
  });
  try {
    if (dataDir !== undefined) await log.createTopics(topicSpecs(plan, settings.partitions ?? 1));
    const app = { ...loaded, plan };
    return await work({ app, settings, services, engine, dataDir, isLive: live });
  } finally {
    await engine.settle();
    await services.close();
  }
}

/** They are on for the app's sake. Node would also read, and keep, one for each file of an SDK. */
async function withoutSourceMaps<T>(load: () => Promise<T>): Promise<T> {
  const { sourceMapsEnabled } = process;
  process.setSourceMapsEnabled(false);
  return load().finally(() => process.setSourceMapsEnabled(sourceMapsEnabled));
}

/** Undefined when the log and store are those of the settings. */
export function dataDirOf({ data }: DataOptions, settings: Settings): string | undefined {
  return data ?? (settings.log ? undefined : DEFAULT_DATA);
}
