import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, it } from 'vitest';
import { packageFile } from '../shared/package-root.js';

/** A folder of shared/ may import from its own row, and from those above it. */
const LAYERS = [
  ['errors', 'limits', 'maps', 'promises', 'options', 'redact', 'runtime', 'package-root'],
  ['formats', 'time'],
  ['plan'],
  ['dsl', 'state'],
  ['operators'],
  ['engine'],
  ['query'],
  ['adapters'],
  ['index', 'settings', 'connect', 'provision', 'http'],
  ['hosts', 'testing'],
  ['cli'],
];
const PURE = ['formats', 'time', 'plan', 'dsl', 'operators'];
const OUTSIDE_WORLD = /^node:(fs|net|tls|http|child_process|os|timers)/;
const SPECIFIER = /(?:^\s*(?:import|export|\})[^'\n]* from |^import |\bimport\()'([^']+)'/gm;

function importsIn(folder) {
  return readdirSync(packageFile(folder), { recursive: true, encoding: 'utf8' })
    .map((name) => posix.join(folder, name.replaceAll('\\', '/')))
    .filter((file) => /\.tsx?$/.test(file) && !file.includes('/template/'))
    .flatMap((file) =>
      [...readFileSync(packageFile(file), 'utf8').matchAll(SPECIFIER)].map(([, specifier]) => ({
        file,
        target: specifier.startsWith('.') ? posix.join(file, '..', specifier) : specifier,
      })),
    );
}

const partOf = (path) => /^shared\/([\w-]+)/.exec(path)?.[1];
const layerOf = (path) => LAYERS.findIndex((parts) => parts.includes(partOf(path)));
const imports = importsIn('shared');

it('gives every part of the library a layer', () => {
  expect(imports.length).toBeGreaterThan(500);
  expect(imports.filter(({ file }) => layerOf(file) < 0)).toEqual([]);
});

it('keeps imports pointing one way', () => {
  expect(imports.filter(({ file, target }) => layerOf(target) > layerOf(file))).toEqual([]);
});

it('keeps the language and the runtime apart, with only the plan between them', () => {
  const isRuntime = (path) => ['state', 'operators', 'engine', 'query'].includes(partOf(path));
  const crossings = imports.filter(({ file, target }) =>
    partOf(file) === 'dsl' ? isRuntime(target) : isRuntime(file) && partOf(target) === 'dsl',
  );
  expect(crossings).toEqual([]);
});

it('keeps the pure parts away from the outside world', () => {
  expect(
    imports.filter(({ file, target }) => PURE.includes(partOf(file)) && OUTSIDE_WORLD.test(target)),
  ).toEqual([]);
});

it('keeps the examples on the public API', () => {
  expect(importsIn('functions').filter(({ target }) => partOf(target))).toEqual([]);
});
