import { useMemo, useRef } from 'preact/hooks';
import type { Outline } from '../../query/outline.js';
import type { StageStatus, Status, TaskStatus } from '../../query/status.js';

const HISTORY_LENGTH = 150;
/** Rates are averaged over this many polls, so that batches do not make them flicker. */
const SMOOTHING = 5;

export type Measure = 'lag' | 'records' | 'stateBytes' | 'deadLetters' | 'requestUnits';

/** What every view is given. */
export interface Live {
  readonly outline: Outline;
  readonly status: Status;
  /** The statuses seen since the page was opened, oldest first. */
  readonly history: readonly Status[];
  /** What the address names within the view, such as a store. */
  readonly item: string | undefined;
  refresh(): void;
}

export function useHistory(status: Status | undefined): readonly Status[] {
  const history = useRef<readonly Status[]>([]);
  return useMemo(() => {
    if (status) history.current = [...history.current, status].slice(-HISTORY_LENGTH);
    return history.current;
  }, [status]);
}

export function total(stages: readonly StageStatus[], measure: Measure): number {
  return stages.flatMap(({ tasks }) => tasks).reduce((sum, task) => sum + task[measure], 0);
}

/** Growth per second up to the last status, over the named stages. Undefined until there are two. */
export function rateOf(
  history: readonly Status[],
  measure: Measure,
  names?: readonly string[],
): number | undefined {
  const last = history.at(-1);
  const first = history.at(-SMOOTHING - 1) ?? history[0];
  if (!first || !last || last.at <= first.at) return undefined;
  const [before = 0, after = 0] = [first, last].map(({ stages }) =>
    total(
      stages.filter(({ name }) => names?.includes(name) ?? true),
      measure,
    ),
  );
  return Math.max(0, (after - before) / ((last.at - first.at) / 1000));
}

/** The state of the task that most needs a look. */
export function stateOf(stages: readonly StageStatus[]): TaskStatus['state'] {
  const states = stages.flatMap(({ tasks }) => tasks.map(({ state }) => state));
  return (
    (['stopped', 'failing', 'paused', 'blocked'] as const).find((state) =>
      states.includes(state),
    ) ?? 'running'
  );
}
