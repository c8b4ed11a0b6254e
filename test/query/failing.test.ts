import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { checkState } from '../../shared/cli/doctor/stores.js';
import { connectorStatus } from '../../shared/connect/status.js';
import { pause } from '../../shared/engine/control/pause.js';
import { Engine } from '../../shared/engine/engine.js';
import { createObserver } from '../../shared/hosts/observe.js';
import { app, cosmosContainer, pipeline, topic } from '../../shared/index.js';
import { statusOf } from '../../shared/query/status.js';
import { dorisWith, raw, worldOf } from '../connect/rig.js';
import { outage, START, World } from '../engine/world.js';
import { dorisConfig } from '../support/connectors.js';

const MINUTE = 60_000;
const numbers = (length: number) =>
  Array.from({ length }, (_, value) => ({ key: `k${value}`, value }));
/** As another instance sees it. */
const tasksOf = async (world: World) =>
  (await world.start().use(statusOf)).stages.flatMap(({ tasks }) => tasks);
const sinkTasksOf = async (world: World) => (await tasksOf(world)).slice(-1);
const notesOf = (world: World) => world.documents.list(`${world.app.plan.app}/problems`);
const attempt = (world: World, engine = world.engine) =>
  world.drain(engine).catch((error) => error);

async function looking(find, before = (stream) => stream) {
  const look = pipeline('look', (p) =>
    before(p.stream(topic('in', z.number())))
      .lookup(find, { on: (n) => n, with: (n) => n })
      .to(topic('out', z.number())),
  );
  return World.of(app('a', [look]));
}

async function saving(write) {
  const container = cosmosContainer({ database: 'db', container: 'c', partitionKey: '/id' });
  const save = pipeline('save', (p) =>
    p
      .stream(topic('in', z.number()))
      .map((n) => ({ n }))
      .into(container),
  );
  const world = await World.of(app('a', [save]));
  world.connections = { sink: async () => ({ write }) };
  await world.write('in', numbers(3));
  return world;
}

describe('a lookup that throws', () => {
  async function failing(error = new Error('The directory is down')) {
    const service = { error };
    const world = await looking(async (keys) =>
      service.error ? Promise.reject(service.error) : keys,
    );
    await world.write('in', numbers(3));
    return { world, service, thrown: await attempt(world) };
  }

  it('shows with its cause and its start, through a restart, until it recovers', async () => {
    const { world, service } = await failing();
    world.now += MINUTE;
    await attempt(world, world.start());
    const problem = {
      code: 'LOOKUP_FAILED',
      message: expect.stringMatching(/The directory is down\. Check the service/),
      since: START,
    };
    expect(await tasksOf(world)).toMatchObject([{ state: 'failing', lag: 3, problem }]);
    service.error = undefined;
    await world.drain();
    expect(await tasksOf(world)).toMatchObject([{ state: 'running', lag: 0, problem: undefined }]);
    expect(await notesOf(world)).toEqual([]);
  });

  it('reaches the log, the metrics and the doctor', async () => {
    const { world, thrown } = await failing();
    const lines = [];
    const observer = createObserver(world.app.plan, (line) => lines.push(JSON.parse(line)));
    observer.failed(thrown);
    world.now += MINUTE;
    await observer.report(world.start());
    const task = { stage: 'look-from-in', partition: 0, code: 'LOOKUP_FAILED' };
    expect(lines).toMatchObject([
      { event: 'headrace.failed', ...task },
      { event: 'headrace.failing', ...task, seconds: 60 },
      { event: 'headrace.lag' },
    ]);
    expect(JSON.stringify(lines)).not.toContain('directory');
    expect(observer.metrics.text()).toMatch(/^headrace_failing\{.*\} 1$/m);
    expect(await checkState(world.start().environment)).toContainEqual({
      level: 'fault',
      message: expect.stringMatching(/"look-from-in" partition 0, since .*The directory is down/),
    });
  });

  it('is over once another process gets past it, and its note is swept', async () => {
    const { world, service } = await failing();
    service.error = undefined;
    world.engine = world.start();
    await world.drain();
    await world.write('in', numbers(1));
    expect(await tasksOf(world)).toMatchObject([{ state: 'running' }]);
    await world.tick();
    world.now += 25 * 60 * MINUTE;
    await world.tick(3);
    expect(await notesOf(world)).toEqual([]);
  });

  it.each([
    'connect to postgres://app:hunter2hunter2@db/shop',
    'redis://:hunter2@hunter2@cache refused',
    'GET https://api/x?api_key=hunter2&n=1',
    'Authorization: Bearer hunter2.hunter2',
    'AccountEndpoint=https://a/;AccountKey=hunter2==;',
    '{"user":"app","password":"my hunter2"}',
    'the login with hunter2-of-env failed',
  ])('stores no secret of: %s', async (text) => {
    vi.stubEnv('DIRECTORY_PASSWORD', 'hunter2-of-env');
    onTestFinished(() => vi.unstubAllEnvs());
    const { world } = await failing(new Error(text));
    const { body } = await world.documents.read('a/problems', 'look-from-in.0');
    expect(body).toContain('[hidden]');
    expect(body).not.toContain('hunter2');
  });
});

describe('a sink that is down', () => {
  it('shows as failing, with its rows as lag, until it takes them', async () => {
    const write = vi.fn().mockRejectedValue(outage());
    const world = await saving(write);
    await attempt(world);
    expect(await sinkTasksOf(world)).toMatchObject([
      { state: 'failing', lag: 3, problem: { code: 'DOWN' } },
    ]);
    write.mockResolvedValue([]);
    await world.drain();
    expect(await sinkTasksOf(world)).toMatchObject([{ state: 'running', lag: 0 }]);
  });

  it('keeps its lag when it is paused', async () => {
    const world = await saving(() => Promise.reject(outage()));
    await attempt(world);
    await world.engine.use((deployment) => pause(deployment));
    expect(await sinkTasksOf(world)).toMatchObject([
      { state: 'paused', lag: 3, problem: undefined },
    ]);
  });

  it('shows nothing of an error that is not ours', async () => {
    const world = await saving(() => Promise.reject(new TypeError('hunter2')));
    await attempt(world);
    const [{ problem }] = await sinkTasksOf(world);
    expect(problem.message).toContain('TypeError');
    expect(problem.message).not.toContain('hunter2');
  });

  it.each([false, true])(
    'shows while a write has yet to answer (noted before: %s)',
    async (isNoted) => {
      const write = vi.fn(() => new Promise(() => {}));
      const world = await saving(write);
      const alarm = new AbortController();
      const { environment } = world.engine;
      const runtime = { ...environment.runtime, timeout: () => alarm.signal };
      void world.drain(new Engine({ ...environment, runtime }));
      await vi.waitUntil(() => write.mock.calls.length > 0);
      if (isNoted) await world.start().use(({ tasks }) => tasks.at(-1).reporter.failed(outage()));
      world.now += 40_000;
      alarm.abort();
      await expect
        .poll(() => sinkTasksOf(world))
        .toMatchObject([{ state: 'failing', lag: 3, problem: { code: 'SLOW', since: START } }]);
    },
  );

  it('shows again while a write hangs, once its note has been lost', async () => {
    const write = vi.fn(() => new Promise(() => {}));
    const world = await saving(write);
    const alarms: AbortController[] = [];
    const { environment } = world.engine;
    const timeout = () => alarms[alarms.push(new AbortController()) - 1].signal;
    void world.drain(new Engine({ ...environment, runtime: { ...environment.runtime, timeout } }));
    await vi.waitUntil(() => write.mock.calls.length > 0);
    for (const _ of ['first', 'again']) {
      world.now += 40_000;
      for (const alarm of alarms.splice(0)) alarm.abort();
      await expect.poll(() => sinkTasksOf(world)).toMatchObject([{ state: 'failing' }]);
      for (const id of await notesOf(world)) await world.documents.delete('a/problems', id);
    }
  });

  it('reaches the metrics of an instance that last saw it idle', async () => {
    const write = vi.fn();
    const world = await saving(write);
    let fail: (error: Error) => void;
    write.mockReturnValue(new Promise((_, reject) => (fail = reject)));
    const failed = attempt(world);
    await vi.waitUntil(() => write.mock.calls.length > 0);
    const [{ metrics }, other] = [createObserver(world.app.plan), world.start()];
    await metrics.refresh(other);
    fail(outage());
    await failed;
    await metrics.refresh(other);
    expect(metrics.text()).toMatch(/^headrace_failing\{.*\} 1$/m);
  });

  it('costs one write and a read each half minute, and nothing while it is up', async () => {
    const write = vi.fn().mockResolvedValue([]);
    const world = await saving(write);
    const calls = [];
    const engine = world.start((call, when, [partition]) => {
      if (when === 'before' && partition === 'a/problems') calls.push(call);
    });
    await world.drain(engine);
    expect(calls).toEqual([]);
    write.mockRejectedValue(outage());
    await world.write('in', numbers(1));
    for (let second = 0; second < 60; second++, world.now += 1_000) await attempt(world, engine);
    expect(calls).toEqual(['read', 'create', 'read']);
  });
});

describe('a Doris connector', () => {
  async function connector(changes) {
    const doris = await dorisWith({ columns: { id: 'INT' } });
    const world = await worldOf(dorisConfig(doris, changes));
    await world.write('rows', [{ value: raw('{"id":1}') }, { value: raw('{"id":2}') }]);
    return world;
  }

  it('counts the rows in its buffer as lag', async () => {
    const world = await connector({});
    await world.engine.pull(world.app.plan.stages[0].name, 0);
    expect(await tasksOf(world)).toMatchObject([{ state: 'running', position: 2, lag: 2 }]);
    await world.drain();
    expect(await tasksOf(world)).toMatchObject([{ state: 'running', lag: 0 }]);
  });

  it.each([
    ['a wrong password', { 'doris.password': 'hunter2hunter2' }, /password/],
    ['a missing table', { 'doris.topic2table.map': 'rows:gone' }, /gone/],
  ])('has failed with %s', async (_, changes, cause) => {
    const world = await connector(changes);
    await attempt(world);
    expect(await tasksOf(world)).toMatchObject([{ state: 'failing', lag: 2 }]);
    const { tasks } = await connectorStatus({ name: 'rows', engine: async () => world.start() });
    expect(tasks).toMatchObject([{ state: 'FAILED', trace: expect.stringMatching(cause) }]);
    expect(tasks[0].trace).toContain('Failing since 2026-03-01T10:00');
    expect(tasks[0].trace).not.toContain('hunter2');
  });
});

describe('a task that leaves no word', () => {
  it('is failing once its input has waited two minutes', async () => {
    const world = await looking(async (keys) => keys);
    world.now += 60 * MINUTE;
    await world.write('in', numbers(2));
    const since = world.now;
    world.now += MINUTE;
    expect(await tasksOf(world)).toMatchObject([{ state: 'running', lag: 2 }]);
    world.now += MINUTE;
    expect(await tasksOf(world)).toMatchObject([
      { state: 'failing', problem: { code: 'STALLED', since } },
    ]);
  });

  it('is not, to one who was watching, for a new record with an old timestamp', async () => {
    const world = await looking(async (keys) => keys);
    world.now += 60 * MINUTE;
    await world.engine.use(statusOf);
    await world.write('in', [{ value: 1, time: START }]);
    expect((await world.engine.use(statusOf)).stages[0].tasks[0].state).toBe('running');
  });

  it('is failing though its input is stamped with a time to come', async () => {
    const world = await looking(async (keys) => keys);
    await world.send('in', numbers(1));
    await world.write('in', [{ value: 1, time: START + 600 * MINUTE }]);
    world.now += 2 * MINUTE;
    expect(await tasksOf(world)).toMatchObject([{ state: 'failing', lag: 1 }]);
  });

  it('raises the alert while the store is down', async () => {
    const world = await looking(async (keys) => keys);
    const engine = world.start(() => {
      throw outage();
    });
    const lines = [];
    const observer = createObserver(world.app.plan, (line) => lines.push(JSON.parse(line)));
    for (let minute = 0; minute < 2; minute++, world.now += MINUTE) await observer.report(engine);
    expect(lines.at(-1)).toMatchObject({ event: 'headrace.failing', code: 'DOWN', seconds: 60 });
  });

  it('is failing if its topic has been deleted', async () => {
    const world = await looking(async (keys) => keys);
    world.log.deleteTopic('in');
    expect(await tasksOf(world)).toMatchObject([
      { state: 'failing', problem: { code: 'NO_TOPIC' } },
    ]);
  });

  it.each([
    ['at a source', (stream) => stream, { position: 4_321, problem: { offset: 4_321 } }],
    [
      'behind a shuffle',
      (stream) => stream.deduplicate('seen', { by: (n) => n, within: '1h' }),
      { records: 4_321 },
    ],
  ])(
    'names the record that keeps ending its process %s, having committed all before it',
    async (_, before, status) => {
      let die: (() => void) | undefined;
      const world = await looking(
        (keys) => (keys.includes(4_321) && die ? new Promise(die) : Promise.resolve(keys)),
        before,
      );
      await world.write('in', numbers(5_000));
      for (let life = 0; life < 7; life++) {
        world.now += MINUTE;
        await new Promise((died) => {
          die = died;
          void world.drain(world.start());
        });
      }
      const task = (await tasksOf(world)).at(-1);
      expect(task).toMatchObject(status);
      expect(task).toMatchObject({ state: 'failing', problem: { code: 'CRASHING' } });
      expect(task.problem.message).toContain('offset 4321 of "in" partition 0');
      die = undefined;
      await world.drain(world.start());
      expect((await world.values('out')).sort((a, b) => a - b)).toEqual(
        numbers(5_000).map(({ value }) => value),
      );
      expect(await notesOf(world)).toEqual([]);
    },
  );
});
