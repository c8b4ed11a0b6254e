import { expect, it } from 'vitest';
import { z } from 'zod';
import { discard, replay } from '../../shared/engine/control/replay.js';
import { app, pipeline, topic } from '../../shared/index.js';
import { listLetters, readLetter } from '../../shared/query/letters.js';
import { World } from '../engine/world.js';

const MANY = 6_000;
const range = (length: number, from = 0) => Array.from({ length }, (_, n) => from + n);

async function refusing() {
  const code = { refuses: (_: number) => true };
  const check = (n: number) => (code.refuses(n) ? JSON.parse('no') : n);
  const world = await World.of(
    app('a', [
      pipeline('p', (p) =>
        p.stream(topic('in', z.number())).map(check).to(topic('out', z.number())),
      ),
    ]),
    { partitions: 2 },
  );
  const send = (values: number[]) =>
    world.send(
      'in',
      values.map((value) => ({ key: `k${value}`, value })),
    );
  let read = 0;
  const readLog = world.log.read.bind(world.log);
  world.log.read = async (...args) => {
    const result = await readLog(...args);
    read += result.records.length;
    return result;
  };
  /** Pages through the open letters as a new process, and counts the records that it reads. */
  async function open() {
    const engine = world.start();
    await engine.use(async () => {});
    const values = [];
    let after: string | undefined;
    read = 0;
    do {
      const page = await engine.use((deployment) => listLetters(deployment, { limit: 50, after }));
      values.push(...page.letters.map(({ value }) => Number(String(value))));
      after = page.next;
    } while (after);
    return { values: values.sort((a, b) => a - b), isQuick: read < MANY / 10 };
  }
  await send(range(MANY));
  return { world, code, send, open };
}

it.each([
  ['discarded', discard],
  ['replayed', replay],
])('lists open letters without reading many that were %s', async (_, close) => {
  const { world, code, send, open } = await refusing();
  const [old] = await world.letters();
  code.refuses = (n) => n < 0;
  await world.engine.use(close);
  expect(await open()).toEqual({ values: [], isQuick: true });
  await send(range(60, -60));
  expect(await open()).toEqual({ values: range(60, -60), isQuick: true });
  expect((await world.engine.use((each) => readLetter(each, old.id))).status).toBe('closed');
});

it('finds the few that are left open among many that are closed', async () => {
  const { world, open } = await refusing();
  const letters = await world.letters();
  const left = [letters[0], letters[3_000], letters.at(-1)];
  const ids = letters.filter((letter) => !left.includes(letter)).map(({ id }) => id);
  await world.engine.use((deployment) => discard(deployment, ids));
  const values = left.map(({ value }) => Number(String(value))).sort((a, b) => a - b);
  expect(await open()).toEqual({ values, isQuick: true });
});

it('reads closed letters once, if nothing says where they are', async () => {
  const { world, open } = await refusing();
  await world.engine.use(discard);
  await world.documents.delete('a', 'closed-letters');
  expect([(await open()).isQuick, (await open()).isQuick]).toEqual([false, true]);
});

it('skips nothing in a topic that was made anew', async () => {
  const { world, send } = await refusing();
  await world.engine.use(discard);
  await world.recreate(world.app.plan.deadLetterTopic);
  world.now += 1_000;
  await send(range(MANY + 100));
  expect(await world.letters()).toHaveLength(MANY + 100);
});
