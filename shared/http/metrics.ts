import { type Counter, metrics as openTelemetry } from '@opentelemetry/api';
import type { Engine } from '../engine/engine.js';
import type { EngineEvent } from '../engine/environment.js';
import { listNotes } from '../engine/task/notes.js';
import { SLOW_AFTER } from '../engine/task/reporter.js';
import { type Status, statusOf } from '../query/status.js';
import { PROCESS_METRICS, TASK_METRICS, type TaskMetric } from './metric-names.js';

/** How long a status is trusted while no topic grows. Only an operator can change it meanwhile. */
const MAX_IDLE_AGE = 10 * 60_000;

type ProcessMetric = keyof typeof PROCESS_METRICS;
type Labels = Readonly<Record<string, string>>;
type Sample = readonly [labels: string, value: number];

/** An app's metrics, for Prometheus and for the OpenTelemetry provider that is registered by now. */
export class Metrics {
  private readonly counts = new Map<string, { counter: Counter; values: Map<string, number> }>();
  private latest: Status | undefined;
  /** The topics' ends when `latest` found nothing left to do. */
  private idleEnds: string | undefined;

  constructor(private readonly app: string) {
    const meter = openTelemetry.getMeter('headrace');
    for (const [name, description] of Object.entries(PROCESS_METRICS))
      this.counts.set(name, {
        counter: meter.createCounter(name, { description }),
        values: new Map(),
      });
    for (const [name, { type, help: description, of }] of Object.entries(TASK_METRICS)) {
      const instrument =
        type === 'gauge'
          ? meter.createObservableGauge(name, { description })
          : meter.createObservableCounter(name, { description });
      instrument.addCallback((result) => {
        for (const [labels, value] of this.taskSamples(of)) result.observe(value, labels);
      });
    }
  }

  count(event: EngineEvent): void {
    const labels = this.labelsOf(event.stage, event.partition);
    if (event.type === 'fenced') this.add('headrace_fenced_total', labels);
    else this.invalidate();
    if (event.type !== 'committed') return;
    this.add('headrace_commits_total', labels);
    for (const [reason, count] of countByReason(event.deadLetters))
      this.add('headrace_dead_letters_written_total', { ...labels, reason }, count);
  }

  /** Makes the next refresh read the heads. */
  invalidate(): void {
    this.idleEnds = undefined;
  }

  /** Brings the gauges up to date. While the app is idle, it asks only the broker. */
  refresh(engine: Engine): Promise<Status> {
    const { plan, log, runtime } = engine.environment;
    return engine.use(async (deployment) => {
      const ends = JSON.stringify(
        await Promise.all(plan.stages.map(({ topic }) => log.bounds(topic).catch(() => null))),
      );
      const { latest } = this;
      const isCurrent =
        latest && ends === this.idleEnds && runtime.now() < latest.at + MAX_IDLE_AGE;
      if (isCurrent && !(await mayHaveFailed(latest, engine))) return latest;
      const status = await statusOf(deployment);
      const isIdle = status.stages.every(({ tasks }) =>
        tasks.every(({ lag, state }) => (state === 'running' ? lag === 0 : state !== 'failing')),
      );
      this.latest = status;
      this.idleEnds = isIdle ? ends : undefined;
      return status;
    });
  }

  /** The Prometheus text format, as of the last refresh. */
  text(): string {
    const tasks = Object.entries(TASK_METRICS).map(([name, { type, help, of }]) =>
      family(
        name,
        type,
        help,
        this.taskSamples(of).map(([labels, value]) => [labelText(labels), value]),
      ),
    );
    const process = Object.entries(PROCESS_METRICS).map(([name, help]) =>
      family(name, 'counter', help, [...this.counts.get(name)!.values]),
    );
    return [...tasks, ...process].join('');
  }

  private taskSamples(of: TaskMetric['of']): (readonly [Labels, number])[] {
    const { stages = [], at = 0 } = this.latest ?? {};
    return stages.flatMap(({ name, tasks }) =>
      tasks.flatMap((task) => {
        const value = of(task, at);
        return value === undefined ? [] : [[this.labelsOf(name, task.partition), value] as const];
      }),
    );
  }

  private labelsOf(stage: string, partition: number): Labels {
    return { app: this.app, stage, partition: String(partition) };
  }

  private add(name: ProcessMetric, labels: Labels, amount = 1): void {
    const { counter, values } = this.counts.get(name)!;
    const text = labelText(labels);
    values.set(text, (values.get(text) ?? 0) + amount);
    counter.add(amount, labels);
  }
}

export function countByReason(letters: readonly { reason: string }[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { reason } of letters) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  return counts;
}

/** Names of apps and stages hold nothing that the format would need escaped. */
function labelText(labels: Labels): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${value}"`)
    .join(',');
}

export function family(
  name: string,
  type: string,
  help: string,
  samples: readonly Sample[],
): string {
  const lines = samples.map(([labels, value]) => `${name}{${labels}} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}

/** Output that was still on its way may since have failed on another instance, with no new input. */
async function mayHaveFailed({ at, stages }: Status, { environment }: Engine): Promise<boolean> {
  const wasDelivering = stages.some(({ tasks }) =>
    tasks.some(({ committedAt = 0 }) => at < committedAt + SLOW_AFTER),
  );
  return wasDelivering && (await listNotes(environment)).size > 0;
}
