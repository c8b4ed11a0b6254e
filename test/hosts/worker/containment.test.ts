import { once } from 'node:events';
import { Worker as Thread } from 'node:worker_threads';
import { expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { Engine } from '../../../shared/engine/engine.js';
import { watchForHang } from '../../../shared/hosts/worker/hang.js';
import { startWorker } from '../../../shared/hosts/worker/worker.js';
import { app, count, pipeline, topic } from '../../../shared/index.js';
import { World } from '../../engine/world.js';
import { headrace, startHeadrace, workIn } from '../../support/command-line.js';

function work(world: World, options = {}) {
  const engine = new Engine({ ...world.engine.environment, runtime: undefined });
  const worker = startWorker({ engine, batchInterval: 0, tickInterval: 20, ...options });
  onTestFinished(() => worker.stop());
}

it('leaves its group while the state is for other code, and joins again if that is undone', async () => {
  const counting = (store: string) =>
    app('a', [
      pipeline('count', (p) => {
        p.stream(topic('in', z.number()))
          .groupBy('by-n', (n) => n)
          .aggregate(store, count());
      }),
    ]);
  const world = await World.of(counting('old'));
  let members = 0;
  const joinGroup = async () => {
    members++;
    return { leave: async () => void members-- };
  };
  work(world, { joinGroup });
  await expect.poll(() => members).toBe(1);
  await world.deploy(counting('new'));
  await world.rebuild();
  await expect.poll(() => members).toBe(0);
  await world.deploy(counting('old'));
  await world.rebuild();
  await expect.poll(() => members).toBe(1);
  await world.write('in', [{ value: 7 }]);
  await expect.poll(() => world.store('old', world.start())).toEqual({ 7: 1 });
});

it('keeps its other tasks going while one waits for a lookup that hangs', async () => {
  let release: (keys: unknown[]) => void;
  const find = vi.fn(() => new Promise((resolve) => (release = resolve)));
  const [a, b, out] = ['a', 'b', 'out'].map((name) => topic(name, z.number()));
  const world = await World.of(
    app('a', [
      pipeline('look', (p) =>
        p
          .stream(a)
          .lookup(find, { on: (n) => n, with: (n) => n, timeout: '1h' })
          .to(out),
      ),
      pipeline('copy', (p) => p.stream(b).to(out)),
    ]),
  );
  await world.write('a', [{ value: 1 }]);
  work(world, { bytesInFlight: 1, tickInterval: 60_000 });
  await expect.poll(() => find.mock.calls.length).toBe(1);
  await world.write('b', [{ value: 2 }]);
  await expect.poll(() => world.values('out')).toEqual([2]);
  release([1]);
});

it('notices a thread that loops, and not one that only waits', async () => {
  const [looping, waiting] = ['setTimeout(() => { for (;;); })', 'setInterval(() => {}, 1e6)'].map(
    (code) => new Thread(code, { eval: true }),
  );
  onTestFinished(() => Promise.all([looping.terminate(), waiting.terminate()]));
  await once(waiting, 'online');
  await vi.waitUntil(() => waiting.performance.eventLoopUtilization().idle > 0, 30_000);
  const onHang = vi.fn();
  watchForHang(waiting, onHang, 100);
  const error = await new Promise((resolve) => watchForHang(looping, resolve, 500));
  expect(error.code).toBe('HUNG');
  expect(onHang).not.toHaveBeenCalled();
});

it.each(['worker', 'dev'])(
  'ends `%s` at a second signal, though a callback loops',
  async (name) => {
    workIn({
      'one.jsonl': '1\n',
      'app.ts': `
      import { writeSync } from 'node:fs';
      import { app, pipeline, topic } from 'headrace';
      import { z } from 'zod';
      const loop = () => { writeSync(2, 'looping'); for (;;); };
      export default app('a', [
        pipeline('p', (p) => p.stream(topic('in', z.number())).map(loop).to(topic('out', z.number()))),
      ]);`,
    });
    expect(await headrace('produce app.ts in one.jsonl --data d')).toMatchObject({ code: 0 });
    const { child, output, ended } = startHeadrace(`${name} app.ts --data d --port 0`);
    await vi.waitUntil(() => output.stderr.includes('looping'), { timeout: 60_000 });
    // Two of one kind may be delivered as one.
    child.kill('SIGINT');
    child.kill('SIGTERM');
    expect([130, 143]).toContain((await ended).code);
  },
);
