import { expect, it } from 'vitest';
import { startHeadrace, workIn } from '../support/command-line.js';

const MEGABYTE = 1024 * 1024;

const APP = `
import { app, pipeline, topic } from 'headrace';
import { z } from 'zod';
const Item = z.object({ id: z.string(), n: z.number() });
export default app('files', [pipeline('copy', (p) => p.stream(topic('items', Item)).to(topic('out', Item)))]);`;

const csv = (bad: string) => `id,n\na,1\n${bad}\nb,2\n`;
const jsonl = (bad: string) => `{"id":"a","n":1}\n${bad}\n{"id":"b","n":2}\n`;
const nested = (megabytes: number) =>
  '['.repeat((megabytes * MEGABYTE) / 2) + ']'.repeat((megabytes * MEGABYTE) / 2);

it.each([
  ['a 30 MB row of commas', 'a.csv', () => csv(','.repeat(30 * MEGABYTE)), 'oversized'],
  [
    'an unclosed quote before 100 MB of line ends',
    'a.csv',
    () => csv(`"c${'\n'.repeat(100 * MEGABYTE)}`),
    'undecodable',
  ],
  ['a 28 MB nested line', 'a.jsonl', () => jsonl(nested(28)), 'oversized'],
  ['the longest nested line that is parsed', 'a.jsonl', () => jsonl(nested(2.875)), 'oversized'],
])('%s is one dead letter, under a 256 MB heap', async (_, name, content, reason) => {
  workIn({ 'app.ts': APP, [name]: content() });
  process.env.NODE_OPTIONS = '--max-old-space-size=256';
  const { ended } = startHeadrace(`run app.ts --input items=${name} --key id --show out --json`);
  const { stderr, records } = await ended;
  expect(stderr).toMatch(/1 dead letter/);
  expect(stderr).toContain(reason);
  expect(
    records()
      .map(({ value }) => value.id)
      .sort(),
  ).toEqual(['a', 'b']);
});
