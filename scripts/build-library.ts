import { execFileSync } from 'node:child_process';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bundleLibrary, PUBLIC } from './bundle-library.js';

await mkdir('dist', { recursive: true });
for (const name of await readdir('dist'))
  if (name === 'types' || name.endsWith('.js')) await rm(`dist/${name}`, { recursive: true });

await bundleLibrary('dist');
tsc('--project', 'scripts/tsconfig.types.json');

// tsc declares every module that an entry point runs. Users need only those that its types name.
const entries = Object.values(PUBLIC).map((path) => `dist/types/${path}.d.ts`);
const listed = tsc('--ignoreConfig', '--listFilesOnly', '--module', 'nodenext', ...entries);
const needed = new Set(listed.split(/\r?\n/).map((path) => resolve(path)));
for (const name of await readdir('dist/types', { recursive: true })) {
  const path = resolve('dist/types', name);
  if (name.endsWith('.d.ts') && !needed.has(path)) await rm(path);
}
// Declarations in CommonJS can be imported from either kind of module.
await writeFile('dist/types/package.json', '{ "type": "commonjs" }\n');

function tsc(...args: string[]): string {
  const command = ['node_modules/typescript/bin/tsc', ...args];
  return execFileSync(process.execPath, command, { encoding: 'utf8' });
}
