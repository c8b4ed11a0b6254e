import type { Command } from 'commander';
import { type DataOptions, dataOptions } from '../options.js';

export function takeOverCommand(program: Command): void {
  dataOptions(program.command('take-over'))
    .summary("give an app's topics to this deployment, from one that is gone")
    .description(
      "Give an app's internal topics and consumer groups to the state that the settings name. The deployment that had them stops. Without --yes, it only says whose they are.",
    )
    .argument('<app>', 'a module that exports an app, or a connector file')
    .option('--yes', 'the other deployment is gone for good')
    .addHelpText(
      'after',
      '\nExample:\n  headrace take-over app.ts --yes\n  headrace rebuild app.ts',
    )
    .action(async (app: string, options: DataOptions & { yes?: boolean }) => {
      await (await import('../run-operations.js')).runTakeOver(app, options);
    });
}
