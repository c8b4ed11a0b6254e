import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { operatorKinds } from '../support/operator-kinds.js';
import { edited } from './bundle.js';
import { MUTATIONS } from './mutations/all.js';
import { FAULTS } from './world/network.js';

/** The command's output, whether or not a seed failed. */
async function simulate(flags: string): Promise<string> {
  const command = ['--import', 'tsx', 'test/simulation/main.ts', ...flags.split(' ')];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command).catch(
    (failure) => failure,
  );
  return stdout + stderr;
}

function listAfter(label: string, output: string): string[] {
  return new RegExp(`^${label}: (.*)$`, 'm').exec(output)[1].split(', ');
}

describe('the simulation', () => {
  it('passes seeds that between them use every operator and every fault', async () => {
    const output = await simulate('--from 1 --seeds 200');
    expect(output).toContain('200 passed, 0 failed');

    expect(listAfter('Operators', output)).toEqual(await operatorKinds());
    const faults = listAfter('Faults', output).map((entry) => entry.replace(/ \d+$/, ''));
    expect(faults).toEqual(FAULTS.toSorted());
  });

  it('replays a seed exactly, alone or after others', async () => {
    const hashesOf = async (flags: string) =>
      (await simulate(`${flags} --trace`)).match(/^Seed \d+ has the trace \w+/gm);
    const [all, last] = await Promise.all([
      hashesOf('--from 1 --seeds 12'),
      hashesOf('--from 7 --seeds 6'),
    ]);
    expect(last).toEqual(all.slice(6));
    expect(new Set(all.map((line) => line.split(' ').at(-1))).size).toBe(12);
  });

  it('fails once a safety rule is removed', async () => {
    const output = await simulate('--mutations If-Match --seeds 100');
    expect(output).toContain('1 of 1 removals failed the simulation');
  });

  it('has mutations that still fit the source', async () => {
    for (const { edits } of Object.values(MUTATIONS))
      for (const [file] of edits)
        expect(await edited(file, edits)).not.toBe(await edited(file, []));
  });
});
