import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export interface ServerOptions extends SpawnOptions {
  /** The signal that ends it. */
  readonly stopWith?: NodeJS.Signals;
  /** Is given the function that stops it. Default: it runs until the test ends. */
  readonly until?: (stop: () => Promise<void>) => void;
}

/** Runs a server in a folder of its own. */
export async function startServer(
  commandIn: (dir: string) => Promise<string[]>,
  { stopWith = 'SIGKILL', until = onTestFinished, ...options }: ServerOptions = {},
) {
  const dir = await mkdtemp(join(tmpdir(), 'headrace-cdc-'));
  const [program, ...args] = await commandIn(dir);
  const child = spawn(program, args, { cwd: dir, ...options });
  const server = { output: '' };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => {
      server.output = server.output.slice(-8000) + String(text).replace(/^\tat .*\n/gm, '');
    });
  until(async () => {
    if (child.kill(stopWith)) await once(child, 'exit');
    await rm(dir, { recursive: true, force: true });
  });
  return server;
}
