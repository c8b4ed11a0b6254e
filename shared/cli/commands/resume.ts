import type { Command } from 'commander';
import { type ScopeOptions, scopeOptions } from './pause.js';

export function resumeCommand(program: Command): void {
  scopeOptions(program.command('resume'))
    .summary('let paused and stopped tasks run again')
    .description(
      'Let paused and stopped tasks go on from where they were. A task whose trouble lasts stops again.',
    )
    .option(
      '--skip-lost',
      'where input has expired or a topic was recreated, go on from its oldest record; take uncertain output as written',
    )
    .addHelpText(
      'after',
      '\nExample:\n  headrace resume app.ts --stage spending-from-orders --skip-lost',
    )
    .action(async (app: string, options: ScopeOptions) => {
      await (await import('../run-operations.js')).runResume(app, options);
    });
}
