import { createHash } from 'node:crypto';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Deployment } from '../deployment.js';
import { MAX_PULLS, pull } from '../input/consume.js';
import { ONE_RECORD, readUnread } from '../input/position.js';
import type { Bounds } from '../log.js';
import { MARKER_LIFE } from '../output/marker.js';
import type { TaskVersion } from '../task/head.js';
import { sweepNotes } from '../task/notes.js';
import { isStop, Superseded } from '../task/signals.js';
import { AT_ONCE } from '../task/state.js';
import type { Task } from '../task/task.js';
import { follow, peersOf, type SourceView } from './clocks.js';
import { hasMoreToDo, moveTimeless, runCaughtUp } from './due-work.js';

const NOTE_ID = 'timer';

/** A note is trusted only this long, in case it was made from a stale read. */
const MAX_QUIET = 15 * 60_000;

/** How long one tick goes on with a task that has more to do. */
const TIME_SLICE = 20_000;

/** What a tick leaves for the next, so that an idle app costs one read and not one for each task. */
interface Note {
  /** A digest of the manifest's version and the topics' ends when nothing was left to do. */
  readonly quiet?: string | undefined;
  readonly until: number;
  readonly sweptAt: number;
}

interface TaskView extends SourceView {
  readonly task: Task;
  readonly version: TaskVersion;
  /** The log has markers or gaps past the position, which could expire and look like lost input. */
  readonly hasGap: boolean;
}

/** Runs what no record will bring: idle clocks, timers, quiet outboxes, stalled input and sweeps. */
export async function tick(deployment: Deployment): Promise<void> {
  const { plan, log, documents, runtime, tuning } = deployment.environment;
  const now = runtime.now();
  const stored = await documents.read(plan.app, NOTE_ID);
  const note: Note = stored ? JSON.parse(stored.body) : { until: 0, sweptAt: now };
  // What fails for one task or topic must not keep the timer from the others.
  const failures: unknown[] = [];
  const setAside = (error: unknown): undefined => void failures.push(error);
  const bounds = await Promise.all(
    plan.stages.map((stage) => log.bounds(stage.topic).catch(setAside)),
  );
  if (
    plan.stages.some(
      ({ source, name }, place) =>
        source && (bounds[place]?.length ?? 0) > deployment.partitionsOf(name),
    )
  ) {
    throw new Superseded();
  }
  const ends = [deployment.manifest.version, bounds.map((each) => each?.map(({ end }) => end))];
  const digest = createHash('sha256').update(JSON.stringify(ends)).digest('base64url');
  if (note.quiet === digest && now < note.until) return;

  const views = await Promise.all(
    plan.stages.flatMap((stage, place) =>
      deployment
        .tasksOf(stage.name)
        .map((task, partition) => viewOf(task, bounds[place]?.[partition], setAside)),
    ),
  );
  const inTurn = pLimit(MAX_PULLS);
  const nextLooks = await Promise.all(
    views.map((view) => attend(deployment, view, views, now, inTurn).catch(setAside)),
  );
  const sweeps = now >= note.sweptAt + tuning.sweepInterval;
  if (sweeps) {
    for (const { task, version } of views) if (version.commit > 0) await task.head.shard.sweep();
    await sweepNotes(deployment);
  }

  const until = failures.length > 0 ? now : Math.min(now + MAX_QUIET, ...(nextLooks as number[]));
  const isQuiet = until > now;
  if (!stored || isQuiet || sweeps || note.quiet === digest) {
    const body = JSON.stringify({
      quiet: isQuiet ? digest : undefined,
      until,
      sweptAt: sweeps ? now : note.sweptAt,
    } satisfies Note);
    // Whoever wins wrote a note as good as this one.
    await (stored
      ? documents.replace(plan.app, NOTE_ID, body, stored.etag)
      : documents.create(plan.app, NOTE_ID, body));
  }
  if (failures.length > 0) throw failures.find((each) => each instanceof Superseded) ?? failures[0];
}

/** For work that changes a head without any input: the next tick must look at the tasks again. */
export function wakeTimer({ environment }: Deployment): Promise<void> {
  return environment.documents.delete(environment.plan.app, NOTE_ID);
}

async function viewOf(
  task: Task,
  bounds: Bounds | undefined,
  onError: (error: unknown) => void,
): Promise<TaskView> {
  const { head } = task;
  const version = await head.load();
  const state = head.stateOf(version);
  const view = { task, version, stage: head.stage, state };
  if (state.position === bounds?.end) return { ...view, isCaughtUp: true, hasGap: false };
  try {
    const { records } = await readUnread(head, state, ONE_RECORD);
    return { ...view, isCaughtUp: records.length === 0, hasGap: records.length === 0 };
  } catch (error) {
    // Running the task confirms a stop, and records it. Meanwhile it holds its peers' clocks back.
    if (!isStop(error)) onError(error);
    return { ...view, isCaughtUp: false, hasGap: false };
  }
}

/** Does what a task has due, and returns when it next needs a look. */
async function attend(
  deployment: Deployment,
  view: TaskView,
  all: readonly TaskView[],
  now: number,
  inTurn: LimitFunction,
): Promise<number> {
  const { plan, tuning, runtime } = deployment.environment;
  const { task, stage, state } = view;
  if (state.halt) {
    const ticket = state.outbox ?? state.proposal;
    if (ticket && now >= ticket.at + MARKER_LIFE) await task.prepareToRest();
    // It may be resumed during this tick, and a note written after that would hide its input.
    return now;
  }
  // Waiting for its turn would hold up the next tick.
  if (task.isHeldUp) return now;
  const hasTime = (): boolean => runtime.now() < now + TIME_SLICE;
  const peers = stage.source && peersOf(plan, stage);
  const following =
    peers &&
    follow(
      view,
      all.filter((peer) => peer.stage.source && peers.has(peer.stage.name)),
      now,
      tuning.idleAfter,
    );
  const clock = following && following.clock > state.mark ? following.clock : undefined;
  if (!view.isCaughtUp) {
    if (clock !== undefined) await inTurn(moveTimeless, deployment, task, clock, state.timeAt);
    // Its trigger has passed over these records, while it was paused or blocked, or has stalled.
    const isLeftBehind = state.due === AT_ONCE || now >= state.committedAt + tuning.stalledAfter;
    while (isLeftBehind && (await inTurn(pull, deployment, task)) === 'committed') {
      if (hasTime()) continue;
      // Having just committed, it would not look left behind to the next tick.
      await task.amend(async (newest) => ({ ...newest, due: AT_ONCE }));
      break;
    }
    return now;
  }
  const due = dueOf(view, tuning.quietAfter);
  if (clock === undefined && due > now) return Math.min(due, following?.due ?? due);
  let progress = await runCaughtUp(deployment, task, { clock });
  while (progress === 'committed' && (await hasMoreToDo(task)) && hasTime())
    progress = await runCaughtUp(deployment, task);
  return now;
}

function dueOf({ state, version, hasGap }: TaskView, quietAfter: number): number {
  const needsTidying = state.proposal || state.outbox || hasGap || version.compactionDue;
  const tidyAt = Math.max(state.committedAt + quietAfter, state.outbox?.deadline ?? 0);
  return Math.min(
    state.due ?? Number.POSITIVE_INFINITY,
    needsTidying ? tidyAt : Number.POSITIVE_INFINITY,
  );
}
