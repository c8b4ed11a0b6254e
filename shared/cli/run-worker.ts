import { type MessagePort, parentPort } from 'node:worker_threads';
import { createObserver, type Observer } from '../hosts/observe.js';
import { pause } from '../hosts/waiting.js';
import { tuneCollector } from '../hosts/worker/heap.js';
import { Crew, defaultThreads, Hand } from '../hosts/worker/threads.js';
import { startWorker, WORKER_TUNING } from '../hosts/worker/worker.js';
import type { WorkerLog } from '../hosts/worker/worker-log.js';
import type { Server } from '../http/server.js';
import { embeddedNotices } from './live.js';
import { loadApp } from './load-app.js';
import type { DataOptions } from './options.js';
import { announce, runUntilSignal } from './service.js';
import { type Session, withSession } from './session.js';
import { role, spawnCommand } from './supervise.js';

const REPORT_EVERY_MS = 60_000;
const HAND = 'headrace hand';

export interface WorkerCommandOptions extends DataOptions {
  readonly batchInterval?: number;
  readonly threads?: number;
  readonly port?: number;
  readonly host?: string;
}

export async function runWorker(path: string, options: WorkerCommandOptions): Promise<void> {
  if (role === HAND) return runHand(path, options, parentPort!);
  const app = await loadApp(path);
  const observer = createObserver(app.plan);
  const crew = new Crew({
    threads: options.threads ?? defaultThreads(),
    spawn: () => spawnCommand(HAND),
    observe: observer.observe,
    onError: observer.failed,
  });
  const sessionOptions = { ...options, tuning: WORKER_TUNING, observe: crew.observe };
  await runUntilSignal(app.plan.app, observer.failed, (signal) =>
    withSession(app, sessionOptions, (session) => work(session, observer, crew, options, signal)),
  );
}

function runHand(path: string, options: WorkerCommandOptions, port: MessagePort): Promise<void> {
  const { observe, onError, joinGroup, stopped } = new Hand(port);
  return withSession(path, { ...options, tuning: WORKER_TUNING, observe }, async ({ engine }) => {
    const worker = startWorker({
      engine,
      batchInterval: options.batchInterval,
      joinGroup,
      onError,
    });
    await stopped;
    await worker.stop();
  });
}

async function work(
  session: Session,
  observer: Observer,
  crew: Crew,
  options: WorkerCommandOptions,
  signal: AbortSignal,
): Promise<void> {
  const { app, engine, services, dataDir } = session;
  // A container that lacks its settings would otherwise look healthy, and read nothing.
  if (dataDir !== undefined && options.data === undefined)
    announce(app.plan.app, 'embedded', {
      level: 'warn',
      message: `The settings name no broker, so this worker uses the folder ${dataDir}. For Kafka, set HEADRACE_KAFKA_BROKERS.`,
    });
  for (const message of embeddedNotices(session))
    announce(app.plan.app, 'embedded', { level: 'warn', message });
  await services.ensureResources();
  await engine.use(async () => {});
  if (signal.aborted) return;

  const log: WorkerLog = services.log;
  const worker = startWorker({
    engine,
    joinGroup: log.joinGroup && crew.joinThrough(log.joinGroup.bind(log)),
    batchInterval: options.batchInterval,
    onError: observer.failed,
    onAssigned: ({ length }) => announce(app.plan.app, 'assigned', { partitions: length }),
  });
  let server: Server | undefined;
  try {
    server = await serveConsole(session, observer, options);
    // Not sooner: a changed flag has Node compile the rest of its own modules afresh.
    tuneCollector();
    announce(app.plan.app, 'started', { url: server.url });
    for (;;) {
      await pause(REPORT_EVERY_MS, signal);
      if (signal.aborted) break;
      if (worker.hasTimer) void observer.report(engine);
    }
  } finally {
    await Promise.all([crew.stop(), worker.stop()]);
    await server?.close();
  }
  announce(app.plan.app, 'drained');
}

/** Loaded once work is under way, so that it does not delay the first result. */
async function serveConsole(
  { engine }: Session,
  { metrics, failed }: Observer,
  { host, port = 0 }: WorkerCommandOptions,
): Promise<Server> {
  const { createHandler } = await import('../http/handler.js');
  const { serve } = await import('../http/server.js');
  const token = process.env.HEADRACE_TOKEN || undefined;
  return serve(createHandler({ engine, metrics, failed }), { host, port, token });
}
