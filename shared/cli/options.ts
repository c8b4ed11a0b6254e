import { type Command, InvalidArgumentError } from 'commander';
import { MAX_PARTITIONS } from '../limits.js';

export interface DataOptions {
  readonly data?: string | undefined;
  readonly live?: boolean | undefined;
  readonly partitions?: number | undefined;
}

/** Adds the options that `withSession` reads. */
export function dataOptions(command: Command): Command {
  return command
    .option('--data <dir>', 'use the embedded log and store in this folder')
    .option('--live', 'on a data folder, let sinks and lookups use the services of the settings')
    .option(
      '--partitions <n>',
      'partitions of new topics that do not declare their own',
      wholeNumber(1, MAX_PARTITIONS),
    );
}

/** The options that give another command the same data folder and services. */
export function dataArguments(dataDir: string, live: boolean | undefined): string {
  return `--data ${dataDir}${live ? ' --live' : ''}`;
}

/** A parser for an option's value. */
export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER) {
  return (text: string): number => {
    const value = Number(text);
    if (/^\d+$/.test(text) && value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `${least} to ${most}`;
    throw new InvalidArgumentError(`Give a whole number, ${range}.`);
  };
}
