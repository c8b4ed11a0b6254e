import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** Runs a server until the test ends, in a folder of its own. `stopWith` is the signal that ends it. */
export async function startServer(
  commandIn: (dir: string) => Promise<string[]>,
  { stopWith = 'SIGKILL', ...options }: SpawnOptions & { stopWith?: NodeJS.Signals } = {},
) {
  const dir = await mkdtemp(join(tmpdir(), 'headrace-cdc-'));
  const [program, ...args] = await commandIn(dir);
  const child = spawn(program, args, { cwd: dir, ...options });
  const server = { output: '' };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => {
      server.output = server.output.slice(-8000) + text;
    });
  onTestFinished(async () => {
    if (child.kill(stopWith)) await once(child, 'exit');
    await rm(dir, { recursive: true, force: true });
  });
  return server;
}
