import { build } from 'esbuild';
import { inlineConsole } from '../shared/http/console-inline.js';

/** The modules that users import, by their names in `dist/`. */
export const PUBLIC = { index: 'index', testing: 'testing/index', azure: 'hosts/azure/index' };

/** One ES module graph serves `import` and `require` alike, so a process never holds two copies. */
export async function bundleLibrary(outdir: string): Promise<void> {
  await build({
    entryPoints: Object.entries({ ...PUBLIC, headrace: 'cli/main' }).map(([out, path]) => ({
      in: `shared/${path}.ts`,
      out,
    })),
    outdir,
    bundle: true,
    splitting: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    plugins: [inlineConsole],
    logLevel: 'warning',
  });
}
