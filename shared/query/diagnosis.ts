import { isTimeless } from '../engine/control/clocks.js';
import { numberFor } from '../engine/task/state.js';
import { groupBy } from '../maps.js';
import { reach, stageNamed } from '../plan/find.js';
import type { Plan, Stage } from '../plan/plan.js';
import { horizonOf } from '../plan/stores.js';
import { END_OF_TIME, isNear1970, START_OF_TIME } from '../time/event-time.js';
import { STALLED } from './failure.js';
import type { Sighting, StageStatus, TaskStatus } from './status.js';
import { formatTime } from './units.js';

type Seen = ReadonlyMap<string, readonly Sighting[]>;

/** The task whose event time is furthest behind, of all that feed a stage. */
export interface Holder {
  readonly stage: string;
  readonly topic: string;
  readonly partition: number;
  readonly watermark?: number | undefined;
  /** `waiting`: it has read everything, and only a newer record will move its clock. */
  readonly cause: 'halted' | 'behind' | 'waiting';
  readonly message: string;
}

/** Follows the slowest mark upstream, to a task that is halted or behind, or else to a source. */
export function holderOf(plan: Plan, stage: Stage, seen: Seen): Holder | undefined {
  const waitsOnTime = stage.steps.some(({ operation }) => horizonOf(operation) !== undefined);
  let task = least(seen.get(stage.name)!, ({ state }) => state.mark);
  if (!waitsOnTime || task.state.mark >= END_OF_TIME) return undefined;
  let current = stage;
  while (!current.source && task.status.state === 'running' && !hasInput(task.status)) {
    const { receivedMarks } = task.state;
    const senders = current.senders.flatMap((name) =>
      seen.get(name)!.map((sender, partition) => ({
        name,
        sender,
        mark: numberFor(receivedMarks, name, partition) ?? START_OF_TIME,
      })),
    );
    const slowest = least(senders, ({ mark }) => mark);
    current = stageNamed(plan, slowest.name);
    task = slowest.sender;
  }
  const { partition, watermark } = task.status;
  const { name, topic } = current;
  return { stage: name, topic, partition, watermark, ...explain(current, task) };
}

function explain(stage: Stage, task: Sighting): Pick<Holder, 'cause' | 'message'> {
  const { partition, state, lag, watermark } = task.status;
  const who = `"${stage.name}" partition ${partition}`;
  if (state !== 'running') return { cause: 'halted', message: `${who} is ${state}.` };
  if (hasInput(task.status))
    return { cause: 'behind', message: `${who} is behind, with a lag of ${lag}.` };
  if (isTimeless(task.state) && !isNear1970(task.state.readClock)) {
    return {
      cause: 'waiting',
      message: `The last records of "${stage.topic}" partition ${partition} give no usable time: they are invalid, near 1970, or ahead of their timestamps or the wall clock. Check the producer's clock, and the topic's "time" and "zone".`,
    };
  }
  const had = watermark === undefined ? 'no record yet' : 'no newer record';
  const advice =
    stage.source?.topic.closeAfterIdle === undefined
      ? 'To close windows while it is quiet, give the topic closeAfterIdle.'
      : 'It follows the wall clock once closeAfterIdle has passed.';
  return {
    cause: 'waiting',
    message: `"${stage.topic}" partition ${partition} has had ${had}. ${advice}`,
  };
}

/** An enrichment cannot run while its table has rows that it is not taking in. */
export function blockerOf(plan: Plan, stage: Stage, seen: Seen): TaskStatus['problem'] {
  const feeding = stage.reads.flatMap((name) =>
    reach(plan, stageNamed(plan, name), ({ senders }) => senders),
  );
  for (const { name } of feeding) {
    for (const { status } of seen.get(name)!) {
      // An enrichment runs a table that no one else does.
      if (status.problem?.code === STALLED) continue;
      if (status.state === 'running' || (status.state !== 'stopped' && !hasInput(status))) continue;
      const advice =
        status.state === 'paused' ? 'Run "headrace resume".' : 'It goes on once that task does.';
      return {
        code: 'TABLE_HALTED',
        message: `"${stage.name}" enriches from a table whose stage "${name}" is ${status.state} on partition ${status.partition}. Its input waits in the log. ${advice}`,
      };
    }
  }
  return undefined;
}

/** A line for each thing that is wrong with a stage, however many of its tasks it fails. */
export function failuresOf(stages: readonly StageStatus[]): string[] {
  return stages.flatMap(({ name, tasks }) => {
    const failing = tasks.filter(({ state }) => state === 'failing');
    return [...groupBy(failing, ({ problem }) => problem!.message)].map(([message, alike]) => {
      const since = Math.min(...alike.map(({ problem }) => problem!.since!));
      const partitions = alike.map(({ partition }) => partition).join(', ');
      return `"${name}" partition ${partitions}, since ${formatTime(since)} UTC: ${message}`;
    });
  });
}

function hasInput({ state, lag, unsent }: TaskStatus): boolean {
  return lag > (state === 'failing' ? 0 : unsent);
}

function least<T>(items: readonly T[], measure: (item: T) => number): T {
  return items.reduce((best, item) => (measure(item) < measure(best) ? item : best));
}
