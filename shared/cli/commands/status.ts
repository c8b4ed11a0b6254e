import type { Command } from 'commander';
import { type DataOptions, dataOptions } from '../options.js';

export function statusCommand(program: Command): void {
  const command = program
    .command('status')
    .summary('show how far each task has come, and what holds it up')
    .description(
      "Show each task's lag, watermark, state size, dead letters and request units, which partition holds windows open, and why a task is failing or has stopped.",
    )
    .argument('<app>', 'a module that exports an app, or a connector file')
    .option('--json', 'print what GET /status answers, on one line');
  dataOptions(command)
    .addHelpText('after', '\nExample:\n  headrace status app.ts')
    .action(async (app: string, options: DataOptions & { json?: boolean }) => {
      const { showStatus } = await import('../show-status.js');
      await showStatus(app, options);
    });
}
