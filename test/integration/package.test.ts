import { execFile } from 'node:child_process';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { packageFile } from '../../shared/package-root.js';

const NOT_CLONED = /[\\/](node_modules|dist|\.git|\.cache|\.headrace|local\.settings\.json)$/;
/** Older than the project's own, so that a second copy would show. */
const USERS_ZOD = '4.6.0';

const APP = `
import { app, count, pipeline, topic } from 'headrace';
import { z } from 'zod';

const visits = topic('visits', z.object({ page: z.string().min(1), ms: z.number().default(0) }));
export default app('site', [
  pipeline('site', (p) => {
    // @ts-expect-error The schema has no such field.
    p.stream(visits).filter((visit) => !visit.url)
      .groupBy('by-page', (visit) => visit.page).aggregate('views', count());
  }),
]);`;

const CHECK = `
import { HeadraceError } from 'headrace';
import { registerFunctions } from 'headrace/azure';
import { testDriver } from 'headrace/testing';
import site from './app.js';

testDriver(site).then(async (t) => {
  await t.send('visits', [{ value: { page: 'a' } }, { value: { page: 'a' } }, { value: {} }]);
  const unknown = await t.read('nothing').catch((error) => error instanceof HeadraceError);
  const [letter] = await t.deadLetters();
  console.log(await t.store('views').get('a'), letter?.reason, unknown, typeof registerFunctions);
});`;

let root: string;
let clone: string;

async function run(cwd, line, ...more) {
  const [program, ...args] = [...line.split(' '), ...more];
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('HEADRACE_'));
  const env = { ...Object.fromEntries(inherited), npm_config_prefer_offline: 'true' };
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

async function projectWith(type, source) {
  const folder = join(root, type);
  const files = {
    'package.json': JSON.stringify({ name: 'site', private: true, type }),
    'app.ts': APP,
    'check.ts': CHECK,
    'visits.csv': 'Page\na\nb\na\n',
  };
  await mkdir(folder);
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  await run(
    folder,
    'npm install --no-audit --no-fund',
    source,
    `zod@${USERS_ZOD}`,
    '@types/node@20',
  );
  return folder;
}

async function expectToWork(project) {
  const tsc = (flags) =>
    run(
      project,
      'node',
      packageFile('node_modules/typescript/bin/tsc'),
      ...`check.ts --strict --target es2023 --types node ${flags}`.split(' '),
    );
  await tsc('--module preserve --moduleResolution bundler --noEmit');
  await tsc('--module nodenext --skipLibCheck --outDir out');
  expect(await run(project, 'node out/check.js')).toBe('2 invalid true function\n');
  expect(await run(project, 'npx --no headrace run app.ts --input visits=visits.csv --json')).toBe(
    '{"store":"views","key":"a","value":2}\n{"store":"views","key":"b","value":1}\n',
  );
  const zods = await run(project, 'npm ls zod --all --parseable');
  expect(zods.trim().split('\n')).toHaveLength(1);
}

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), 'headrace-package-'));
  clone = join(root, 'clone');
  await cp(packageFile(''), clone, { recursive: true, filter: (path) => !NOT_CLONED.test(path) });
  await run(clone, 'git init --quiet');
  await run(clone, 'git add --all');
  const identity = '-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false';
  await run(clone, `git ${identity} commit --quiet --message copy`);
});
afterAll(() => rm(root, { recursive: true, force: true }));

// Each half installs the whole project, so the two run side by side.
describe.concurrent('a fresh clone', () => {
  it('has a lockfile that names no registry', async () => {
    expect(await readFile(join(clone, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
  });

  it('sets itself up on npm start, and shows enriched plays, totals and an alert', {
    concurrent: false,
  }, async () => {
    const shown = await run(clone, 'npm start');
    for (const text of ['Mill Pond', 'customer-stats-store (store): 4 rows', 'HIGH_SPENDING'])
      expect(shown).toContain(text);
  });

  it('packs only what users need, which works in an ES module project', {
    concurrent: false,
  }, async () => {
    await run(clone, 'node dist/headrace.js build');
    const [{ filename, files }] = JSON.parse(await run(clone, 'npm pack --json'));
    const needed =
      /^(package\.json|LICENSE|[A-Z]+\.md|dist\/[\w-]+\.js|(dist\/types|infra|shared\/provision\/template)\/.*)$/;
    expect(files.map(({ path }) => path).filter((path) => !needed.test(path))).toEqual([]);
    await expectToWork(await projectWith('module', join(clone, filename)));
  });
});

it.concurrent('installs from its git URL, and works in a CommonJS project', async () => {
  await expectToWork(await projectWith('commonjs', `git+${pathToFileURL(clone)}`));
});
