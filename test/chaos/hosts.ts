import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFile, mkdir, mkdtemp } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleLibrary } from '../../scripts/bundle-library.js';
import { buildApp } from '../support/functions-host.js';
import { spawnFunctionsHost } from '../support/functions-host-process.js';

export const HOSTS = ['worker', 'functions'] as const;

export type Host = (typeof HOSTS)[number];

/** Starts one instance of the app. */
export type Launch = (
  env: Record<string, string>,
  print: (text: string) => void,
) => { exited: Promise<unknown>; signal(name: NodeJS.Signals): void; kill(): Promise<void> };

/** Far more often than on Azure, and on every instance, so that it races the triggers. */
const TIMER_MS = 3_000;

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** Builds the program as users run it. From source, a worker could not start its threads. */
export async function prepareHost(host: Host): Promise<{ launch: Launch; folder: string }> {
  if (host === 'functions') {
    const bundle = await buildApp(pathOf('functions-entry.ts'));
    return {
      launch: (env, print) => spawnFunctionsHost({ bundle, env, timerMs: TIMER_MS }, print),
      folder: dirname(bundle),
    };
  }
  // Inside the checkout, where it finds its packages.
  await mkdir('.cache', { recursive: true });
  const folder = await mkdtemp('.cache/chaos-');
  await copyFile('package.json', join(folder, 'package.json'));
  await bundleLibrary(join(folder, 'dist'));
  const command = join(folder, 'dist/headrace.js');
  return { launch: (env, print) => spawnWorker(command, env, print), folder };
}

function spawnWorker(command: string, ...[env, print]: Parameters<Launch>): ReturnType<Launch> {
  const args = [command, 'worker', pathOf('app.ts')];
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  child.stderr.setEncoding('utf8').on('data', print);
  const exited = once(child, 'exit');
  return {
    exited,
    signal: (name) => void child.kill(name),
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
