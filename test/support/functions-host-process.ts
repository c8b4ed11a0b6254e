import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { HostOptions } from './functions-host.js';

/**
 * A whole instance, triggers and worker, in a process group of its own, so that a signal stops its
 * heartbeats too. It listens to every stage, runs the timer every `timerMs`, and prints what fails.
 */
export function spawnFunctionsHost(
  options: Omit<HostOptions, 'hubs'> & { timerMs?: number },
  print: (text: string) => void = console.error,
) {
  const main = fileURLToPath(new URL('functions-host-main.ts', import.meta.url));
  const child = fork(main, [JSON.stringify(options)], {
    execArgv: ['--import', 'tsx'],
    detached: true,
    stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
  });
  child.stderr.setEncoding('utf8').on('data', print);
  const exited = once(child, 'exit');
  const signal = (name: NodeJS.Signals) => void process.kill(-child.pid, name);
  return {
    /** The Kafka triggers, for `untilQuiet`, once it listens. Undefined if it dies first. */
    started: Promise.race([once(child, 'message'), exited.then(() => [])]).then(([sent]) => sent),
    exited,
    signal,
    async kill(): Promise<void> {
      if (child.exitCode === null && child.signalCode === null) signal('SIGKILL');
      await exited;
    },
  };
}
