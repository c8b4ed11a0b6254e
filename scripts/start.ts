import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { sampleEvents } from '../functions/sample-events.js';
import { print } from '../shared/cli/output.js';
import { runProgram } from '../shared/cli/program.js';
import { stringifyJson } from '../shared/formats/json.js';

const SHOWN = ['enriched-song-plays', 'customer-stats-store', 'word-counts', 'order-alerts'];

const app = resolve('functions/app.ts');
const folder = await mkdtemp(join(tmpdir(), 'headrace-start-'));

// The tour is the same whatever the settings, even faulty ones.
process.chdir(folder);
for (const name of Object.keys(process.env))
  if (name.startsWith('HEADRACE_')) delete process.env[name];

try {
  const inputs: string[] = [];
  for (const [topic, records] of Object.entries(sampleEvents(1, Date.now()))) {
    await writeFile(`${topic}.jsonl`, records.map((record) => stringifyJson(record)).join('\n'));
    inputs.push('--input', `${topic}=${topic}.jsonl`);
  }
  const shown = SHOWN.flatMap((name) => ['--show', name]);
  process.exitCode = await runProgram([
    ...['run', app, ...inputs, ...shown],
    ...['--records', '--finish', '--strict', '--data', 'data'],
  ]);
  await print(
    '\nThose pipelines are in functions/. Run them on a file of your own with:\n  npm run headrace -- run functions/app.ts --input wcInput=README.md --show word-counts',
  );
} finally {
  process.chdir(tmpdir());
  await rm(folder, { recursive: true, force: true });
}
