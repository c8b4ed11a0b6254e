import { readFile } from 'node:fs/promises';

/** The kind of every step that a plan can have, sorted. */
export async function operatorKinds(): Promise<string[]> {
  const source = await readFile('shared/operators/operators.ts', 'utf8');
  const [factories] = /const FACTORIES.*?\n};/s.exec(source);
  return [...factories.matchAll(/^ {2}(\w+)/gm)].map(([, name]) => name).sort();
}
