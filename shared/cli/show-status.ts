import { failuresOf } from '../query/diagnosis.js';
import { type StageStatus, type Status, statusOf } from '../query/status.js';
import { formatBytes, formatTime } from '../query/units.js';
import type { DataOptions } from './options.js';
import { counted, formatTable, print, printJson } from './output.js';
import { withExistingData } from './read-data.js';

export function showStatus(path: string, options: DataOptions & { json?: boolean }): Promise<void> {
  return withExistingData(path, options, async ({ engine }) => {
    const status = await engine.use(statusOf);
    await (options.json ? printJson([status]) : print(formatStatus(status)));
  });
}

function formatStatus({ stages, stores, rebuilding }: Status): string {
  const tasks = stages.flatMap(({ name, tasks }) =>
    tasks.map((task) => ({ stage: name, ...task })),
  );
  const rows = tasks.map((task) => ({
    stage: task.stage,
    partition: task.partition,
    state: task.state,
    lag: task.lag,
    'watermark (UTC)': task.watermark === undefined ? '' : formatTime(task.watermark),
    size: formatBytes(task.stateBytes),
    'dead letters': task.deadLetters,
    RU: Math.round(task.requestUnits),
  }));
  const letters = tasks.reduce((sum, { deadLetters }) => sum + deadLetters, 0);
  const notes = [
    ...(rebuilding
      ? [
          `A rebuild of ${rebuilding.join(', ')} is under way. If it was interrupted, run "headrace rebuild" again.`,
        ]
      : []),
    ...stores.flatMap(({ name, since }) =>
      since === undefined ? [] : `The store "${name}" counts from ${formatTime(since)} UTC.`,
    ),
    ...(tasks.some(({ state }) => state === 'paused')
      ? ['Run "headrace resume" to let the paused tasks go on.']
      : []),
    ...(letters > 0
      ? [`Run "headrace dead-letters" to see ${counted(letters, 'dead letter')}.`]
      : []),
  ];
  return [
    formatTable(rows),
    section('Failing', failuresOf(stages)),
    section('Not running', [
      ...new Set(
        tasks.flatMap(({ state, problem }) =>
          state === 'failing' ? [] : (problem?.message ?? []),
        ),
      ),
    ]),
    section('What holds event time back', holdersOf(stages)),
    section('Notes', notes),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function holdersOf(stages: readonly StageStatus[]): string[] {
  return stages.flatMap(({ name, heldBy }) => (heldBy ? `${name}: ${heldBy.message}` : []));
}

function section(title: string, lines: readonly string[]): string {
  return lines.length > 0 ? [`${title}:`, ...lines].join('\n  ') : '';
}
