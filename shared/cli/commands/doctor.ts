import type { Command } from 'commander';
import { counted, print, printJson } from '../output.js';

export function doctorCommand(program: Command): void {
  program
    .command('doctor')
    .summary('check settings, ACLs, topics, containers and host.json')
    .description(
      'Check that an app can run on the services of the settings, and say how to fix each fault. It changes nothing without --fix, and exits with 1 if it finds a fault.',
    )
    .argument(
      '[app]',
      'a module that exports an app, or a connector file (default: "app" in headrace.json)',
    )
    .option('--fix', 'create the topics and containers that are missing')
    .option('--json', 'print one finding a line')
    .addHelpText('after', '\nExample:\n  headrace doctor src/app.ts --fix')
    .action(doctor);
}

async function doctor(path: string | undefined, { fix = false, json = false }): Promise<void> {
  const { defaultApp, readProject } = await import('../../provision/project.js');
  const { loadApp } = await import('../load-app.js');
  const { examine } = await import('../doctor/examine.js');
  const project = readProject('.');
  const { plan } = await loadApp(path ?? defaultApp(project));
  const findings = await examine(plan, project, { env: process.env, fix });
  const faults = findings.filter(({ level }) => level === 'fault').length;
  if (faults > 0) process.exitCode = 1;
  if (json) return printJson(findings);
  const lines = findings.map(
    ({ level, check, message }) => `${level.padEnd(8)}${check.padEnd(11)}${message}`,
  );
  await print(`${lines.join('\n')}\n\n${faults > 0 ? counted(faults, 'fault') : 'No faults'}.`);
}
