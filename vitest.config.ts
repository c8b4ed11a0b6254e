import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^headrace$/, replacement: source('shared/index.ts') },
      { find: 'headrace/testing', replacement: source('shared/testing/index.ts') },
      { find: 'headrace/azure', replacement: source('shared/hosts/azure/index.ts') },
    ],
  },
  test: {
    // The default leaves one core free, which on two cores runs the files one by one.
    maxWorkers: '100%',
    setupFiles: ['test/support/record-equality.ts'],
    // Waits end as soon as they are met. The limits only catch a hang, however slow the machine.
    expect: { poll: { timeout: 30_000 } },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/integration/**'],
          globalSetup: ['test/support/skips-setup.ts'],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
          globalSetup: ['test/support/skips-setup.ts', 'test/support/kafka-setup.ts'],
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
