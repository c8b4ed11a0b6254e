import { constants } from 'node:os';
import { pathToFileURL } from 'node:url';
import {
  isMainThread,
  parentPort,
  SHARE_ENV,
  Worker as Thread,
  workerData,
} from 'node:worker_threads';
import { watchForHang } from '../hosts/worker/hang.js';
import { redacted } from '../redact.js';
import { note } from './output.js';
import { MAX_DRAIN_MS, SIGNALS } from './service.js';

const SUPERVISED = 'supervised';

/** What a thread that runs this same command line is told. */
interface Start {
  readonly entry: string;
  readonly role: string;
}

const start = workerData as Start | null;

/** What `spawnCommand` started this thread as. */
export const role = start?.role;

export function spawnCommand(role: string): Thread {
  const entry = start?.entry ?? process.argv[1]!;
  const options = {
    argv: process.argv.slice(2),
    env: SHARE_ENV,
    workerData: { entry, role },
  } as const;
  if (!entry.endsWith('.ts')) return new Thread(entry, options);
  // In a checkout. A thread does not inherit the loader for TypeScript.
  const [loader, url] = [import.meta.resolve('tsx/esm/api'), pathToFileURL(entry)];
  const code = `import(${JSON.stringify(loader)}).then((tsx) => { tsx.register(); return import(${JSON.stringify(url)}); })`;
  return new Thread(code, { ...options, eval: true });
}

/**
 * Runs a command in a thread, and leaves the main one to watch it. Only the main thread gets
 * signals, and it would hear none while a callback loops. Gives the exit code.
 */
export function supervised(run: () => Promise<number>): Promise<number> {
  if (isMainThread) return supervise(spawnCommand(SUPERVISED));
  if (role === SUPERVISED) receiveSignals();
  return run();
}

function supervise(thread: Thread): Promise<number> {
  return new Promise((end) => {
    const log = (level: string, event: string, fields?: object): void =>
      note(JSON.stringify({ time: new Date().toISOString(), level, event, ...fields }));
    let isDraining = false;
    for (const name of SIGNALS) {
      process.on(name, () => {
        if (isDraining) return end(128 + constants.signals[name]);
        isDraining = true;
        thread.postMessage(name);
        // The thread gives up by itself, if it can.
        setTimeout(() => {
          log('info', 'headrace.drain_cut_short');
          end(0);
        }, MAX_DRAIN_MS + 1_000);
      });
    }
    watchForHang(thread, ({ code, message }) => {
      log('error', 'headrace.failed', { code, message });
      end(1);
    });
    // The stack alone: an SDK's error may carry a request, and its credentials, in other fields.
    thread.on('error', (error) => note(`error: ${redacted(error?.stack ?? String(error))}`));
    thread.once('exit', end);
  });
}

/** In the supervised thread: the app and the command hear signals as they would on the main one. */
function receiveSignals(): void {
  parentPort!.on('message', (name: NodeJS.Signals) => {
    // As for a process, a signal that nothing listens for is the end.
    if (!process.emit(name, name)) process.exit(128 + constants.signals[name]);
  });
}
