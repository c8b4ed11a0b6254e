import type { Engine } from '../engine/engine.js';
import type { EngineEvent, TaskName } from '../engine/environment.js';
import { taskOf } from '../engine/task/reporter.js';
import { HeadraceError } from '../errors.js';
import { countByReason, Metrics } from '../http/metrics.js';
import type { Plan } from '../plan/plan.js';
import { STALLED } from '../query/failure.js';
import type { Status } from '../query/status.js';
import { redacted } from '../redact.js';

/** A little under a minute, so that a timer which fires each minute is never passed over. */
const REPORT_INTERVAL = 50_000;

/** The `event` of each log line. Alerts and users' queries depend on these names. */
export const LOG_EVENTS = {
  /** stage, partition, offset (the first), reason, count */
  deadLetters: 'headrace.dead_letters',
  /** stage, partition, offset, code. Written when it happens, and by each report while it lasts. */
  stopped: 'headrace.stopped',
  /** stage, partition, offset, code, seconds. Written by each report while a task is failing, and with no task while it cannot tell. */
  failing: 'headrace.failing',
  /** stage, partition, offset, lag, lagSeconds. Written by a report, for a stage's slowest task that is not halted. */
  lag: 'headrace.lag',
  /** code, and the stage and partition if there is one. The work is tried again. */
  failed: 'headrace.failed',
  /** stage, partition, topic, topicPartition, committed. A hanging transaction was ended there. */
  repaired: 'headrace.repaired',
} as const;

export type LogLevel = 'info' | 'warn' | 'error';

/** Takes one line of JSON, with no line break. */
export type WriteLog = (line: string, level: LogLevel) => void;

export interface Observer {
  /** For the engine's option of the same name. */
  observe(event: EngineEvent): void;
  readonly metrics: Metrics;
  /** Call it after each tick. About once a minute, it refreshes the gauges and logs what is amiss. */
  report(engine: Engine): Promise<void>;
  /** Logs a rejected call. */
  failed(error: unknown, task?: Partial<TaskName>): void;
}

/** Logs and metrics. Neither holds a record's contents, nor the text of an error from users' code. */
export function createObserver(
  { app }: Pick<Plan, 'app'>,
  write: WriteLog = (line) => void process.stderr.write(`${line}\n`),
): Observer {
  const metrics = new Metrics(app);
  let reportedAt = Number.NEGATIVE_INFINITY;
  const log = (level: LogLevel, event: string, fields: object): void =>
    write(JSON.stringify({ time: new Date().toISOString(), level, event, app, ...fields }), level);

  /** Where the last report found tasks with nothing wrong but that they had not moved. */
  let stalled = new Set<string>();

  /** Since when reports have been unable to reach the broker or the store. */
  let blindSince: number | undefined;

  const failed: Observer['failed'] = (error, given) => {
    const { stage, partition } = taskOf(error) ?? given ?? {};
    metrics.invalidate();
    log('error', LOG_EVENTS.failed, { stage, partition, ...causeOf(error) });
  };

  const logStatus = ({ at, stages }: Status): void => {
    const stalledBefore = stalled;
    stalled = new Set();
    for (const { name: stage, tasks } of stages) {
      for (const { partition, position, state, problem } of tasks) {
        if (!problem) continue;
        const { code, since = at, offset = position } = problem;
        const place = [stage, partition, offset].join();
        if (code === STALLED) stalled.add(place);
        const fields = { stage, partition, offset, code };
        if (state !== 'failing') log('error', LOG_EVENTS.stopped, fields);
        // A record that has just come with an old timestamp looks stalled for a moment.
        else if (code !== STALLED || stalledBefore.has(place))
          log('error', LOG_EVENTS.failing, { ...fields, seconds: Math.round((at - since) / 1000) });
      }
      const [slowest] = tasks
        .filter(({ state, lag, unsent }) =>
          state === 'failing' ? lag > 0 : state === 'running' && lag > unsent,
        )
        .sort((a, b) => b.lag - a.lag);
      if (!slowest) continue;
      const { partition, position: offset, lag, oldestUnread = at } = slowest;
      const lagSeconds = Math.max(0, Math.round((at - oldestUnread) / 1000));
      log('info', LOG_EVENTS.lag, { stage, partition, offset, lag, lagSeconds });
    }
  };

  return {
    metrics,
    failed,
    observe(event) {
      metrics.count(event);
      const { stage, partition } = event;
      if (event.type === 'stopped')
        log('error', LOG_EVENTS.stopped, {
          stage,
          partition,
          offset: event.position,
          code: event.code,
        });
      if (event.type === 'repaired') {
        const { topic, partition: topicPartition, commits: committed } = event.repair;
        log('warn', LOG_EVENTS.repaired, { stage, partition, topic, topicPartition, committed });
      }
      if (event.type !== 'committed') return;
      for (const [reason, count] of countByReason(event.deadLetters)) {
        const { offset } = event.deadLetters.find((letter) => letter.reason === reason)!;
        log('warn', LOG_EVENTS.deadLetters, { stage, partition, offset, reason, count });
      }
    },
    async report(engine) {
      const now = engine.environment.runtime.now();
      if (now < reportedAt + REPORT_INTERVAL) return;
      reportedAt = now;
      try {
        logStatus(await metrics.refresh(engine));
        blindSince = undefined;
      } catch (error) {
        failed(error);
        // No task can advance either, and none can leave word of it.
        const seconds = Math.round((now - (blindSince ?? now)) / 1000);
        if (seconds > 0) log('error', LOG_EVENTS.failing, { code: causeOf(error).code, seconds });
        blindSince ??= now;
      }
    },
  };
}

/** These quote what users' code threw, which may quote a record. */
const QUOTING = new Set(['RECORD_FAILED', 'LOOKUP_FAILED']);

function causeOf(error: unknown): { code: string; message?: string } {
  if (!(error instanceof HeadraceError))
    return { code: error instanceof Error ? error.constructor.name : 'Unknown' };
  const { code, message } = error;
  return QUOTING.has(code) ? { code } : { code, message: redacted(message) };
}
