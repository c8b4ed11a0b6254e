import { HeadraceError } from '../errors.js';
import { startDev } from '../hosts/dev/dev.js';
import type { Build } from '../hosts/dev/instance.js';
import type { SampleEvents } from '../hosts/dev/samples.js';
import { embeddedNotices } from './live.js';
import { loadAppWithFiles } from './load-app.js';
import { type DataOptions, dataArguments } from './options.js';
import { note, print } from './output.js';
import { DEFAULT_DATA, withSession } from './session.js';

export interface DevCommandOptions extends DataOptions {
  readonly port: number;
  readonly sample?: boolean;
}

export async function runDev(path: string, options: DevCommandOptions): Promise<void> {
  const { data = DEFAULT_DATA, live, partitions, port, sample = false } = options;
  const interrupted = new Promise((resolve) =>
    process.once('SIGINT', resolve).once('SIGTERM', resolve),
  );
  const dev = await startDev({
    port,
    load: () => load(path, sample),
    withEngine: (app, observe, work) =>
      withSession(app, { data, live, partitions, observe }, async (session) => {
        for (const notice of embeddedNotices(session)) note(notice);
        await session.services.ensureResources();
        await work(session.engine);
      }),
    say: note,
    wayForward: `Undo the edit, or stop this and run "headrace rebuild ${path} ${dataArguments(data, live)}". To start with nothing, delete ${data}.`,
  });
  void print(`Console: ${dev.url}`);
  note(`Watching ${path}, with its data in ${data}. Press Ctrl-C to stop.`);
  if (!sample) note(`Send it records with: headrace produce ${path} TOPIC FILE --data ${data}`);
  await interrupted;
  await dev.stop();
}

async function load(path: string, wantsSamples: boolean): Promise<Build> {
  const loaded = await loadAppWithFiles(path);
  if (!wantsSamples) return loaded;
  const sampleEvents = loaded.exported?.sampleEvents;
  if (typeof sampleEvents === 'function')
    return { ...loaded, sampleEvents: sampleEvents as SampleEvents };
  throw new HeadraceError(
    'usage',
    'NO_SAMPLES',
    `${path} exports no sampleEvents. Leave out --sample, or add: export const sampleEvents = (seed, now) => ({ yourTopic: [{ value: … }] });`,
  );
}
