#!/usr/bin/env node
import { supervised } from './supervise.js';

/** These run an app's callbacks until a signal comes. */
const SERVICES = ['worker', 'dev'];

// A reader such as `head` has seen enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

const args = process.argv.slice(2);
const run = async (): Promise<number> => (await import('./program.js')).runProgram(args);
const code = await (SERVICES.includes(args[0] ?? '') ? supervised(run) : run());
// An app may hold connections of its own open, so the process is ended rather than left to end.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))),
);
process.exit(code);
