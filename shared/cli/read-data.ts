import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { HeadraceError } from '../errors.js';
import { refuseAmbiguous, storeNamed, topicNamed } from '../plan/find.js';
import { selectKeys, type TypedKeys } from '../query/key-text.js';
import { statusOf } from '../query/status.js';
import { readRows } from '../query/store-reader.js';
import { readSettings } from '../settings/settings.js';
import { loadApp } from './load-app.js';
import { type DataOptions, dataArguments } from './options.js';
import { note } from './output.js';
import { printRecords, recordsOf } from './records.js';
import { asValues } from './results.js';
import { dataDirOf, type Session, withSession } from './session.js';

const FOLLOW_INTERVAL = 250;

export interface ReadOptions extends DataOptions {
  readonly json?: boolean;
  readonly limit?: number;
}

export function consumeTopic(
  appPath: string,
  name: string,
  options: ReadOptions & { readonly follow?: boolean },
): Promise<void> {
  const open = options.follow ? withSession : withExistingData;
  return open(appPath, options, async ({ app, services }) => {
    const topic = topicNamed(app.plan, name);
    const positions: number[] = [];
    for (let { limit = Number.POSITIVE_INFINITY } = options; ; await setTimeout(FOLLOW_INTERVAL)) {
      const records = recordsOf(services.log, topic, positions);
      const count = await printRecords(records, { ...options, limit });
      limit -= count;
      if (count === 0 && !options.follow) note(`"${name}" has no records.`);
      if (limit === 0 || !options.follow) return;
    }
  });
}

export function queryStore(
  appPath: string,
  name: string,
  options: ReadOptions & TypedKeys,
): Promise<void> {
  return withExistingData(appPath, options, async (session) => {
    const { app, engine } = session;
    const sinkRows = options.key === undefined && (await embeddedSink(session, name));
    if (!sinkRows) storeNamed(app.plan, name);
    const count = await engine.use(async (deployment) =>
      printRecords(
        sinkRows
          ? asValues(sinkRows)
          : readRows(deployment, name, await selectKeys(deployment, name, options)),
        options,
      ),
    );
    await warnOfUnreadInput(session, appPath);
    if (count > 0) return;
    if (options.key === undefined) return note(`"${name}" has no such rows.`);
    note(`"${name}" has no row with the key ${options.key}.`);
    process.exitCode = 1;
  });
}

/** `produce` only writes, and a data folder may have no host to process what it wrote. */
async function warnOfUnreadInput(session: Session, appPath: string): Promise<void> {
  const { engine, dataDir, isLive } = session;
  if (dataDir === undefined) return;
  const { stages } = await engine.use(statusOf);
  if (!stages.some(({ tasks }) => tasks.some(({ lag }) => lag > 0))) return;
  note(
    `warning: Some input is not processed yet. Unless "dev" is running, use: headrace run ${appPath} ${dataArguments(dataDir, isLive)}`,
  );
}

/** The rows of a container or table in the data folder, unless a store has the name. */
async function embeddedSink(
  { app, services: { containers } }: Session,
  name: string,
): Promise<AsyncIterable<unknown> | undefined> {
  if (app.plan.stores.some((store) => store.name === name && store.result)) return undefined;
  const names = (await containers?.names()) ?? [];
  const found = names.filter((each) => each === name || each.endsWith(`/${name}`));
  refuseAmbiguous(name, found);
  return found.length === 0 ? undefined : containers!.rows(found[0]!);
}

/** A mistyped folder would otherwise be created, and found empty. */
export async function withExistingData(
  appPath: string,
  options: DataOptions,
  work: (session: Session) => Promise<void>,
): Promise<void> {
  const app = await loadApp(appPath);
  const dataDir = dataDirOf(options, readSettings(process.env));
  if (dataDir === undefined || existsSync(dataDir)) return withSession(app, options, work);
  throw new HeadraceError(
    'usage',
    'NO_DATA',
    `There is no data folder ${dataDir}. Fill it with: headrace run ${appPath} --data ${dataDir} --input TOPIC=FILE`,
  );
}
