import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { packageFile } from '../../shared/package-root.js';
import { CASES } from './cases.js';

/** A tenth of each case, with as much less memory as a process can start in. */
it('runs every case in a small heap, and loses nothing', async () => {
  const tuning = { batchMemory: 4 * 2 ** 20, blockCacheBytes: 4 * 2 ** 20 };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [
      '--max-old-space-size=112',
      '--import',
      'tsx',
      'test/memory/run.ts',
      '--scale',
      '0.1',
      '--tuning',
      JSON.stringify(tuning),
    ],
    { cwd: packageFile('') },
  );
  const results = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(results.map(({ name }) => name)).toEqual(Object.keys(CASES));
  for (const { name, found, expected } of results) expect(found, name).toEqual(expected);
}, 600_000);
