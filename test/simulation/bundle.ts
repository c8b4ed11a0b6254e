import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Replaces text that occurs exactly once in a file under `shared/`. */
export type Edit = readonly [file: string, from: string, to: string];

/** Safety rules, and the edits that take each out of the product. */
export type Mutations = Record<string, Mutation>;

interface Mutation {
  readonly edits: Edit[];
  /** To save time, runs only the seeds whose description matches. */
  readonly only?: RegExp;
}

const ROOT = fileURLToPath(new URL('../../', import.meta.url));

/** Limits at which a few small records fill several messages, batches and parts. */
const SCALED_DOWN: Edit[] = [
  ['engine/output/messages.ts', 'MAX_CHARACTERS = 300_000', 'MAX_CHARACTERS = 250'],
  ['formats/batch-writer.ts', 'BATCH_BYTES = 512 * 1024', 'BATCH_BYTES = 500'],
  ['engine/input/pages.ts', 'PAGE_RECORDS = 4_096', 'PAGE_RECORDS = 5'],
  ['engine/input/source-intake.ts', 'PART = 96', 'PART = 4'],
  ['engine/input/source-intake.ts', 'PARTS_PER_FETCH = 20', 'PARTS_PER_FETCH = 1'],
  ['engine/input/shuffle-intake.ts', 'PART = 512', 'PART = 3'],
  ['operators/aggregation/combine.ts', 'SAMPLE = 4_096', 'SAMPLE = 3'],
  ['operators/joins/allowance.ts', 'RESULTS_PER_ENTRY = 8', 'RESULTS_PER_ENTRY = 1'],
  ['operators/joins/allowance.ts', 'UNIT_LENGTH = 256', 'UNIT_LENGTH = 8'],
  ['operators/joins/bin.ts', 'MAX_PACKS = 16', 'MAX_PACKS = 2'],
  ['operators/joins/bin.ts', 'MAX_LENGTH = 65_536', 'MAX_LENGTH = 150'],
  ['operators/joins/foreign-match.ts', 'MIN_PAGE = 16', 'MIN_PAGE = 1'],
  ['operators/joins/foreign-match.ts', 'ROUNDS_AT_ONCE = 64', 'ROUNDS_AT_ONCE = 2'],
  ['operators/joins/join-store.ts', 'MIN_BUCKET = 10_000', 'MIN_BUCKET = 10'],
  ['operators/joins/join-store.ts', 'BINS = 32', 'BINS = 3'],
  ['operators/joins/join-store.ts', 'MANY_BINS = 8', 'MANY_BINS = 2'],
  ['operators/joins/stream-join.ts', 'records: 512', 'records: 2'],
  ['operators/storage/packed-index.ts', 'NAMES_PER_PACK = 64', 'NAMES_PER_PACK = 3'],
];

/** Setting up zlib costs more than the rest of a tiny commit, and decides nothing. */
const NO_COMPRESSION = `
  export * from 'zlib';
  export const deflateRawSync = (data) => Buffer.from(data);
  export const inflateRawSync = (data) => data;
  export { deflateRawSync as brotliCompressSync, inflateRawSync as brotliDecompressSync };`;

/** The file's source with its edits. Throws if one no longer fits. */
export async function edited(file: string, edits: readonly Edit[]): Promise<string> {
  let source = await readFile(join(ROOT, 'shared', file), 'utf8');
  for (const [, from, to] of edits.filter(([name]) => name === file)) {
    const parts = source.split(from);
    if (parts.length !== 2)
      throw new Error(`shared/${file} has "${from}" ${parts.length - 1} times, not once.`);
    source = parts.join(to);
  }
  return source;
}

/** Bundles the simulation with these edits to the product, which so needs no switches of its own. */
export async function loadSimulation(mutation: readonly Edit[] = []) {
  const edits = [...SCALED_DOWN, ...mutation];
  const sources = new Map<string, string>();
  for (const [file] of edits) sources.set(join(ROOT, 'shared', file), await edited(file, edits));
  await mkdir(join(ROOT, '.cache'), { recursive: true });
  const folder = await mkdtemp(join(ROOT, '.cache', 'simulation-'));
  const outfile = join(folder, 'run.mjs');
  const plugin = {
    name: 'edits',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^node:zlib$/ }, ({ path }) => ({ path, namespace: 'plain' }));
      onLoad({ filter: /./, namespace: 'plain' }, () => ({ contents: NO_COMPRESSION }));
      onLoad({ filter: /\.ts$/ }, ({ path }) =>
        sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : undefined,
      );
    },
  };
  try {
    await build({
      entryPoints: [join(ROOT, 'test/simulation/run.ts')],
      outfile,
      bundle: true,
      format: 'esm',
      platform: 'node',
      packages: 'external',
      logLevel: 'error',
      plugins: [plugin],
    });
    return (await import(pathToFileURL(outfile).href)) as typeof import('./run.js');
  } finally {
    await rm(folder, { recursive: true });
  }
}
