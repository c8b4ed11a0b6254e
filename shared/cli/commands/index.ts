import type { Command } from 'commander';
import { buildCommand } from './build.js';
import { connectCommand } from './connect.js';
import { consumeCommand } from './consume.js';
import { deadLettersCommand } from './dead-letters.js';
import { describeCommand } from './describe.js';
import { devCommand } from './dev.js';
import { doctorCommand } from './doctor.js';
import { initCommand } from './init.js';
import { pauseCommand } from './pause.js';
import { produceCommand } from './produce.js';
import { queryCommand } from './query.js';
import { rebuildCommand } from './rebuild.js';
import { resumeCommand } from './resume.js';
import { runCommand } from './run.js';
import { statusCommand } from './status.js';
import { takeOverCommand } from './take-over.js';
import { workerCommand } from './worker.js';

/** In the order of the help. Each loads its heavy code only when it runs. */
export const commands: readonly ((program: Command) => void)[] = [
  initCommand,
  runCommand,
  produceCommand,
  consumeCommand,
  queryCommand,
  devCommand,
  workerCommand,
  connectCommand,
  describeCommand,
  buildCommand,
  doctorCommand,
  statusCommand,
  deadLettersCommand,
  pauseCommand,
  resumeCommand,
  rebuildCommand,
  takeOverCommand,
];
