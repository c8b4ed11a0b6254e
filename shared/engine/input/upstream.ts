import { getOrCreate } from '../../maps.js';
import { decodeRecord, prepareToDecode } from '../../plan/topic-codec.js';
import type { Deployment } from '../deployment.js';
import type { Bounds } from '../log.js';
import type { Head } from '../task/head.js';
import { AT_ONCE, numberFor, type TaskState } from '../task/state.js';
import type { Task } from '../task/task.js';
import { waitingRows } from '../task/waiting-rows.js';
import { ONE_RECORD } from './position.js';
import { moveClock, writtenBy } from './source-clock.js';

/** What is known of a sender's input. */
interface Sighting {
  readonly state: Readonly<TaskState>;
  /** It has passed on all that lay upstream of it when the sources' ends were read. */
  readonly isCaughtUp: boolean;
  /** For a source that has not: no row that it has yet to read will have an earlier clock. */
  readonly nextClock?: number | undefined;
}

/**
 * How far the tasks before a merge have come, against the ends that their sources had at the first
 * look. It only reads, and a stale or failed read makes a task seem behind, which is safe.
 */
export class Upstream {
  private readonly ends = new Map<string, Promise<Bounds[] | undefined>>();
  private readonly sightings = new Map<Task, Promise<Sighting>>();

  constructor(private readonly deployment: Deployment) {}

  /** Has the next look read again the tasks that were behind. The ends stay as they were. */
  async forgetStragglers(): Promise<void> {
    for (const [task, sighting] of this.sightings) {
      if (!(await sighting.catch(() => undefined))?.isCaughtUp) this.sightings.delete(task);
    }
  }

  /** The lowest clock that a row from `sender` can still have, if that is known. */
  async nextClock(
    sender: Task,
    receiver: Head,
    state: Readonly<TaskState>,
  ): Promise<number | 'caught up' | undefined> {
    const sighting = await this.sight(sender);
    if (!hasReceived(receiver, state, sender, sighting)) return undefined;
    return sighting.isCaughtUp ? 'caught up' : sighting.nextClock;
  }

  private sight(task: Task): Promise<Sighting> {
    return getOrCreate(this.sightings, task, async () => {
      const { head } = task;
      const judge = await (head.stage.source ? this.sourceJudge(head) : this.receiverJudge(head));
      const known = await judge(head.stateOf(await head.cached()), true);
      return known.isCaughtUp ? known : judge(head.stateOf(await head.load()), false);
    });
  }

  private async receiverJudge(head: Head): Promise<Judge> {
    const senders = head.stage.senders.flatMap((name) => this.deployment.tasksOf(name));
    const seen = await Promise.all(senders.map((sender) => this.sight(sender)));
    return async (state) => ({
      state,
      isCaughtUp:
        holdsNothingReady(head, state) &&
        seen.every(
          (each, place) => each.isCaughtUp && hasReceived(head, state, senders[place]!, each),
        ),
    });
  }

  private async sourceJudge(head: Head): Promise<Judge> {
    const { plan, log } = head.environment;
    const { topic } = head.stage;
    const writers = plan.stages
      .filter(({ publishes }) => publishes.includes(topic))
      .flatMap(({ name }) => this.deployment.tasksOf(name));
    const haveWritten = await Promise.all(
      writers.map(async (writer) => {
        const { isCaughtUp, state } = await this.sight(writer);
        return isCaughtUp && !writer.mayBeDelivering(state);
      }),
    );
    const bounds = haveWritten.every(Boolean)
      ? await getOrCreate(this.ends, topic, () => log.bounds(topic).catch(() => undefined))
      : undefined;
    if (!bounds) this.ends.delete(topic);
    const end = bounds?.[head.partition]?.end ?? Number.POSITIVE_INFINITY;
    return async (state, isQuick) => {
      const next = state.position >= end || isQuick ? undefined : await peek(head, state);
      const isRead = (next?.offset ?? state.position) >= end;
      const isCaughtUp = isRead && holdsNothingReady(head, state);
      return { state, isCaughtUp, nextClock: next?.clock };
    };
  }
}

/** A quick judgement reads nothing more. */
type Judge = (state: Readonly<TaskState>, isQuick: boolean) => Promise<Sighting>;

function holdsNothingReady({ stage }: Head, state: Readonly<TaskState>): boolean {
  return state.due !== AT_ONCE && waitingRows(stage, state) === 0;
}

function hasReceived(
  receiver: Head,
  { received }: Readonly<TaskState>,
  { head }: Task,
  { state }: Sighting,
): boolean {
  const sent = numberFor(state.sent, receiver.stage.name, receiver.partition) ?? 0;
  return (numberFor(received, head.stage.name, head.partition) ?? 0) >= sent;
}

/** Where a source's next record lies, past any markers, and what it will move the clock to. */
async function peek(
  { environment, stage, partition }: Head,
  state: Readonly<TaskState>,
): Promise<{ offset: number; clock: number }> {
  const { topic } = stage.source!;
  const trial = { ...state };
  let offset = state.position;
  try {
    const { records, next } = await environment.log.read(topic.name, partition, offset, ONE_RECORD);
    const [record] = records;
    offset = record?.offset ?? next;
    if (record?.value) {
      await prepareToDecode(topic, [record]);
      const now = environment.runtime.now();
      moveClock(trial, decodeRecord(topic, record).time, writtenBy(trial, record, now), now);
    }
  } catch {
    // The source's own task reports what is wrong with its topic, or with the record.
  }
  return { offset, clock: trial.mark };
}
