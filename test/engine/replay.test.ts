import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { scopedPipeline } from '../../shared/dsl/app.js';
import { addChangesSink } from '../../shared/dsl/outputs.js';
import { pause } from '../../shared/engine/control/pause.js';
import { discard, replay } from '../../shared/engine/control/replay.js';
import { openLetters } from '../../shared/engine/task/state.js';
import {
  app,
  cosmosContainer,
  count,
  fold,
  pipeline,
  type Sources,
  sum,
  topic,
  tumbling,
} from '../../shared/index.js';
import { listLetters } from '../../shared/query/letters.js';
import { amounts, pairs } from './apps.js';
import { crashAfter, World } from './world.js';

const out = topic('out', z.unknown());
const other = topic('other', z.unknown());
const one = (build: (p: Sources) => unknown) => app('shop', [pipeline('p', (p) => void build(p))]);

type Check = (n: number) => number;
const fixed: Check = (n) => n;
const broken: Check = (n) => {
  if (n % 13 === 0) throw new Error('Unlucky');
  return n;
};

/** Runs the input through broken code, and then deploys the fix. */
async function afterFix(build: (p: Sources, check: Check) => unknown, input: string) {
  const world = await World.of(one((p) => build(p, broken)));
  for (const record of pairs(input)) {
    world.now += 1;
    await world.send('amounts', [record]);
  }
  await world.deploy(one((p) => build(p, fixed)));
  return world;
}

async function outcomes(world: World, ids?: string[]) {
  const results = await world.engine.use((d) => replay(d, ids));
  await world.drain();
  return results.map(({ outcome }) => outcome);
}

const copying = (p: Sources, check: Check) => p.stream(amounts).map(check).to(out);

describe('a replay', () => {
  it('runs the failed step and what follows, and no other path', async () => {
    const world = await afterFix((p, check) => {
      const stream = p.stream(amounts);
      stream.to(other);
      stream
        .map(check)
        .groupBy('k')
        .aggregate(
          'sums',
          sum((n) => n),
        );
    }, 'a:1 a:13 a:2');
    expect(await outcomes(world)).toEqual(['replayed']);
    expect(await outcomes(world)).toEqual([]);
    expect(await world.store('sums')).toEqual({ a: 16 });
    expect(await world.values('other')).toEqual([1, 13, 2]);
    expect(await world.letters()).toEqual([]);
  });

  it('takes only the rows of a record that failed', async () => {
    const world = await afterFix((p, check) => {
      const many = p
        .stream(amounts)
        .flatMap((n) => Array.from({ length: 12 }, (_, i) => (i === 1 ? n : 1)));
      many
        .merge(many.map(() => 2))
        .map(check)
        .to(out);
    }, 'a:13');
    expect(await outcomes(world)).toEqual(['replayed']);
    expect((await world.values('out')).slice(23)).toEqual([13]);
  });

  it('decodes original bytes with the schema as it is now', async () => {
    const reading = (schema: z.ZodType) => one((p) => p.stream(topic('in', schema)).to(out));
    const world = await World.of(reading(z.number()));
    await world.send('in', [{ value: 1 }, { value: 'two' }]);
    await world.deploy(reading(z.unknown()));
    expect(await outcomes(world)).toEqual(['replayed']);
    expect(await world.values('out')).toEqual([1, 'two']);
  });

  it('finds the destination when the fix has removed the step', async () => {
    const world = await afterFix(copying, 'a:13');
    await world.deploy(
      one((p) => {
        p.stream(amounts)
          .flatMap((n) => [n, n + 1])
          .to(out);
        p.stream(amounts).to(other);
      }),
    );
    expect(await outcomes(world)).toEqual(['replayed']);
    expect([await world.values('out'), await world.values('other')]).toEqual([[13, 14], []]);
  });

  it('keeps a letter whose step is gone, when two paths lead to its destination', async () => {
    const world = await afterFix((p, check) => {
      p.stream(amounts).filter(check).to(out);
      p.stream(amounts).to(out);
    }, 'a:13');
    await world.deploy(
      one((p) => {
        p.stream(amounts).to(out);
        p.stream(amounts).to(out);
      }),
    );
    expect(await outcomes(world)).toEqual(['kept']);
    expect(await world.values('out')).toEqual([13]);
    expect(await world.letters()).toHaveLength(1);
  });

  it("does not take another path's step for the one that failed", async () => {
    const world = await afterFix((p, check) => {
      p.stream(amounts).map(check).to(out);
      p.stream(amounts)
        .map((n) => -n)
        .to(out);
    }, 'a:13');
    await world.deploy(
      one((p) => {
        p.stream(amounts)
          .flatMap((n) => [n])
          .to(out);
        p.stream(amounts)
          .map((n) => -n)
          .to(out);
      }),
    );
    expect(await outcomes(world)).toEqual(['kept']);
    expect(await world.values('out')).toEqual([-13]);
  });

  it('does not count a closed window twice', async () => {
    const build = (check: Check) =>
      one((p) =>
        p
          .stream(amounts)
          .groupBy('k')
          .window(tumbling({ size: '1m', grace: 0 }))
          .aggregate(
            'minutes',
            sum((n) => n),
          )
          .map(check)
          .groupBy('all', () => 'all')
          .aggregate(
            'sums',
            sum((n) => n),
          ),
      );
    const world = await World.of(build(broken));
    await world.send('amounts', pairs('a:13 b:26'));
    await world.send('amounts', pairs('a:1'));
    world.now += 120_000;
    await world.send('amounts', [{ key: 'c', value: 100 }]);
    await world.deploy(build(fixed));
    expect(await outcomes(world)).toEqual(['kept', 'replayed']);
    expect(await world.store('sums')).toEqual({ all: 140 });
  });

  it('enters behind a shuffle at the step that failed', async () => {
    const world = await afterFix((p, check) => {
      const grouped = p.stream(amounts).groupBy('k');
      grouped.aggregate('n', count());
      grouped.aggregate(
        'sums',
        fold({ initial: () => 0, add: (total, n: number) => total + check(n) }),
      );
    }, 'a:1 a:13 a:26');
    expect(await outcomes(world)).toEqual(['replayed', 'replayed']);
    expect([await world.store('n'), await world.store('sums')]).toEqual([{ a: 3 }, { a: 40 }]);
  });

  it('makes a new letter of one that fails again, and ends', async () => {
    const world = await World.of(one((p) => copying(p, broken)));
    await world.send('amounts', pairs('a:13'));
    expect(await outcomes(world)).toEqual(['failed']);
    expect(await world.letters(true)).toMatchObject([
      { status: 'closed', offset: 0 },
      { status: 'open', offset: 0, value: Buffer.from('13') },
    ]);
  });

  it('uses the current clock, so a closed window stays closed', async () => {
    const world = await afterFix(
      (p, check) =>
        p
          .stream(amounts)
          .map(check)
          .groupBy('k')
          .window(tumbling({ size: '1m', grace: 0 }))
          .aggregate('n', count()),
      'a:13',
    );
    world.now += 120_000;
    await world.send('amounts', [{ key: 'a', value: 1 }]);
    expect(await outcomes(world)).toEqual(['failed']);
    expect(await world.letters()).toMatchObject([{ reason: 'late' }]);
  });

  it('takes effect once when two race', async () => {
    const world = await afterFix(copying, 'a:13 a:26');
    const results = await Promise.all([1, 2, 3].map(() => world.start().use((d) => replay(d))));
    expect(results.flat()).toHaveLength(2);
    expect(await world.values('out')).toEqual([13, 26]);
  });

  it.each([0, 1, 2])('takes effect once when it crashes after %i writes', async (writes) => {
    const world = await afterFix(copying, 'a:13 a:26');
    await world.tick();
    await expect(world.start(crashAfter(writes)).use((d) => replay(d))).rejects.toThrow();
    await outcomes(world);
    expect(await world.values('out')).toEqual([13, 26]);
  });

  it('goes by id, and refuses an id that is not there', async () => {
    const world = await afterFix(copying, 'a:13 a:26');
    const { id } = (await world.letters())[1]!;
    expect(await outcomes(world, [id, id])).toEqual(['replayed']);
    expect(await outcomes(world, [id])).toEqual(['closed']);
    expect(await world.values('out')).toEqual([26]);
    await expect(outcomes(world, ['nope'])).rejects.toMatchObject({ code: 'UNKNOWN_LETTER' });
  });

  it('keeps the letters of a paused task', async () => {
    const world = await afterFix(copying, 'a:13');
    await world.engine.use((d) => pause(d));
    expect(await outcomes(world)).toEqual(['kept']);
    expect(await world.letters()).toHaveLength(1);
  });

  it('does nothing for the letters of a retired epoch', async () => {
    const world = await afterFix(copying, 'a:13');
    const { id } = (await world.letters())[0]!;
    await world.rebuild();
    expect(await world.letters()).toEqual([]);
    expect(await outcomes(world, [id])).toEqual(['obsolete']);
    expect(await world.values('out')).toEqual([13]);
  });
});

describe('a replay never puts an old value over a newer one', () => {
  const latest = async (world: World) =>
    Object.fromEntries((await world.read('out')).map(({ key, value }) => [key, value]));

  it("in a table's map", async () => {
    const world = await afterFix((p, check) => {
      p.table(amounts).map(check).to(out);
      p.table(amounts).to(other);
    }, 'a:13 b:26 a:1');
    expect(await outcomes(world)).toEqual(['superseded', 'replayed']);
    expect(await latest(world)).toEqual({ a: 1, b: 26 });
    expect(await world.values('other')).toEqual([13, 26, 1]);
  });

  it('when the newer has the same time, or is a delete', async () => {
    const build = (check: Check) => one((p) => p.table(amounts).map(check).to(out));
    const world = await World.of(build(broken));
    await world.send('amounts', [...pairs('a:13 a:1 b:13'), { key: 'b', value: null }]);
    await world.deploy(build(fixed));
    await outcomes(world);
    expect(await latest(world)).toEqual({ a: 1 });
  });

  it("in a table's regrouping", async () => {
    const world = await afterFix(
      (p, check) =>
        p
          .table(amounts)
          .groupBy('all', (n) => check(n) > 0)
          .aggregate(
            'sums',
            sum((n) => n),
          ),
      'a:2 a:13 b:26 a:1',
    );
    await outcomes(world);
    expect(await world.store('sums')).toEqual({ true: 27 });
  });

  it("in an aggregation's results", async () => {
    const world = await afterFix(
      (p, check) =>
        p
          .stream(amounts)
          .groupBy('k')
          .aggregate(
            'sums',
            sum((n) => n),
          )
          .map(check)
          .to(out),
      'a:13 a:1 b:20 b:6',
    );
    expect(await outcomes(world)).toEqual(['superseded', 'replayed']);
    expect(await latest(world)).toEqual({ a: 14, b: 26 });
  });

  it('in a table made of a stream', async () => {
    const world = await afterFix(
      (p, check) => p.stream(amounts).map(check).toTable('last'),
      'a:13 a:1 b:2 b:26',
    );
    await outcomes(world);
    expect(await world.store('last')).toEqual({ a: 1, b: 26 });
  });

  const rows = (n: z.ZodType, keyed: boolean) => {
    const Row = z.object({ id: z.string(), n });
    return one((p) =>
      p.table(keyed ? topic('rows', Row, { key: (row) => row.id }) : topic('rows', Row)),
    );
  };
  const row = (id: string, n: unknown) => ({ key: id, value: { id, n } });

  it.each([false, true])("in a table's source (keys from values: %s)", async (keyed) => {
    const world = await World.of(rows(z.number(), keyed));
    await world.send('rows', [
      row('a', 'old'),
      row('d', 1),
      row('b', 'gone'),
      row('c', 'first'),
      row('a', 2),
      { key: 'b', value: null },
      row('c', 'second'),
      row('d', 'last'),
    ]);
    await world.deploy(rows(z.unknown(), keyed));
    expect(await outcomes(world)).toEqual([
      'superseded',
      'superseded',
      'superseded',
      'replayed',
      'replayed',
    ]);
    expect(await world.store('rows')).toEqual({
      a: { id: 'a', n: 2 },
      c: { id: 'c', n: 'second' },
      d: { id: 'd', n: 'last' },
    });
  });

  it('when the records after it have expired', async () => {
    const world = await World.of(rows(z.number(), false));
    await world.send('rows', [row('a', 'old'), row('a', 2)]);
    world.log.truncateBefore('rows', 0, 2);
    await world.deploy(rows(z.unknown(), false));
    expect(await outcomes(world)).toEqual(['kept']);
    expect(await world.store('rows')).toMatchObject({ a: { n: 2 } });
  });

  it('in a sink that follows a topic of changes', async () => {
    const results = cosmosContainer({ database: 'db', container: 'results', partitionKey: '/id' });
    const following = (n: z.ZodType) => {
      const changes = topic('rows', z.object({ id: z.string(), n }));
      return app('shop', [
        scopedPipeline('p', (scope) => addChangesSink(scope, changes, results), {}),
      ]);
    };
    const world = await World.of(following(z.number()));
    await world.send('rows', [row('a', 'old'), row('b', 'only'), row('a', 2)]);
    await world.deploy(following(z.unknown()));
    expect(await outcomes(world)).toEqual(['superseded', 'replayed']);
    expect(await world.sink('results')).toMatchObject([{ n: 2 }, { n: 'only' }]);
  });

  it('in a sink that rejected the row', async () => {
    const results = cosmosContainer({ database: 'db', container: 'results', partitionKey: '/id' });
    const world = await World.of(
      one((p) =>
        p
          .table(amounts)
          .map((n) => ({ n }))
          .into(results),
      ),
    );
    world.connections = {
      lookup: async () => [],
      sink: async (target) => ({
        async write(writes, delivery) {
          const isBad = ({ body }: { body: string }) => JSON.parse(body).n % 13 === 0;
          await (await world.containers.sink(target)).write(
            writes.filter((w) => !isBad(w)),
            delivery,
          );
          return writes.flatMap((w, index) =>
            isBad(w) ? { index, reason: 'invalid' as const, message: 'No.' } : [],
          );
        },
      }),
    };
    for (const record of pairs('a:13 b:26 a:1')) await world.send('amounts', [record]);
    world.connections = world.containers;
    expect(await outcomes(world)).toEqual(['superseded', 'replayed']);
    expect(await world.sink('results')).toMatchObject([
      { id: 'a', n: 1 },
      { id: 'b', n: 26 },
    ]);
  });
});

describe('dead letters', () => {
  it('are discarded by id or all at once, and then never replayed', async () => {
    const world = await afterFix(copying, 'a:13 a:26 a:39');
    const { id } = (await world.letters())[1]!;
    expect(await world.engine.use((d) => discard(d, [id]))).toBe(1);
    expect((await world.letters()).map(({ offset }) => offset)).toEqual([0, 2]);
    expect(await world.engine.use((d) => discard(d))).toBe(2);
    expect(await outcomes(world)).toEqual([]);
    const state = await world.engine.use(async ({ tasks }) =>
      tasks[0]!.head.stateOf(await tasks[0]!.head.load()),
    );
    expect([openLetters(state), state.replayed]).toEqual([0, [[1, 3]]]);
  });

  it('are listed a page at a time', async () => {
    const world = await afterFix(copying, 'a:13 a:26 a:39');
    const page = (after?: string) => world.engine.use((d) => listLetters(d, { limit: 2, after }));
    const first = await page();
    expect(first.letters).toMatchObject([{ offset: 0, message: 'Unlucky' }, { offset: 1 }]);
    expect(await page(first.next)).toMatchObject({ letters: [{ offset: 2 }], next: undefined });
    await expect(page('-1')).rejects.toMatchObject({ code: 'BAD_CURSOR' });
  });
});
