import pLimit, { type LimitFunction } from 'p-limit';
import { HeadraceError } from '../../errors.js';
import { reach } from '../../plan/find.js';
import type { Stage } from '../../plan/plan.js';
import { endWait, runCaughtUp } from '../control/due-work.js';
import type { Deployment } from '../deployment.js';
import { Blocked, Superseded } from '../task/signals.js';
import { AT_ONCE, numberFor, type TaskState } from '../task/state.js';
import type { Progress, Task } from '../task/task.js';
import { consumeUntil, MAX_PULLS, pull } from './consume.js';
import { ONE_RECORD } from './position.js';

interface Goal {
  isMet(state: Readonly<TaskState>): Promise<boolean>;
  run(): Promise<Progress>;
}

/** Brings a table's stages up to what its topics hold now, and runs them if their functions sleep. */
export class CatchUp {
  /** For each table's stage, the ends of its sources that it is known to have reached. */
  private readonly reached = new Map<string, string>();

  constructor(private readonly deployment: Deployment) {}

  async to(table: Stage): Promise<void> {
    const { deployment } = this;
    const { plan, log } = deployment.environment;
    const stages = reach(plan, table, (stage) => stage.senders);
    const ends = await Promise.all(
      stages.map(async (stage) =>
        stage.source ? (await log.bounds(stage.topic)).map(({ end }) => end) : [],
      ),
    );
    const summary = JSON.stringify(ends);
    if (this.reached.get(table.name) === summary) return;
    const inTurn = pLimit(MAX_PULLS);
    for (const [place, stage] of stages.entries()) {
      const tasks = deployment.tasksOf(stage.name);
      if (ends[place]!.length > tasks.length) throw new Superseded();
      await Promise.all(
        tasks.map(async (task, partition) =>
          this.meet(
            task,
            stage.source
              ? this.readTo(task, ends[place]![partition] ?? 0)
              : this.withAllResults(task, await this.receiveAll(task)),
            inTurn,
          ),
        ),
      );
      for (const task of tasks)
        if ((await endWait(deployment, task)) === 'halted') throw new Blocked(stage.name);
    }
    this.reached.set(table.name, summary);
  }

  /** Waits while the task's own function makes progress, and otherwise runs the task here. */
  private async meet({ head }: Task, goal: Goal, inTurn: LimitFunction): Promise<void> {
    const { runtime, tuning } = head.environment;
    if (await goal.isMet(head.stateOf(await head.cached()))) return;
    for (let position = -1; ; ) {
      const state = head.stateOf(await head.load());
      if (await goal.isMet(state)) return;
      if (state.position === position || state.halt || tuning.tableWait === 0) break;
      position = state.position;
      await Promise.race([runtime.sleep(tuning.tableWait), head.nextVersion()]);
    }
    if ((await inTurn(goal.run)) === 'halted') throw new Blocked(head.stage.name);
  }

  private readTo(task: Task, end: number): Goal {
    const { log } = this.deployment.environment;
    const { stage, partition } = task.head;
    return {
      async isMet({ position }) {
        if (position >= end)
          return (
            position === end ||
            (await log.read(stage.topic, partition, position, ONE_RECORD)).end >= position
          );
        // Markers and compaction leave gaps at the end.
        const { records, next } = await log.read(stage.topic, partition, position, ONE_RECORD);
        return (records[0]?.offset ?? next) >= end;
      },
      run: () => consumeUntil(this.deployment, task, end),
    };
  }

  /** A join that has taken a record may leave some of its results to later commits. */
  private withAllResults(task: Task, taken: Goal): Goal {
    const { deployment } = this;
    const { head } = task;
    const joins = head.stage.steps.some(
      ({ operation: { kind } }) => kind === 'streamJoin' || kind === 'foreignMatch',
    );
    if (!joins) return taken;
    return {
      isMet: async (state) => state.due !== AT_ONCE && taken.isMet(state),
      async run() {
        let progress = await taken.run();
        while (progress !== 'halted' && head.stateOf(await head.cached()).due === AT_ONCE) {
          progress = await pull(deployment, task);
          if (progress === 'idle') progress = await runCaughtUp(deployment, task);
        }
        return progress;
      },
    };
  }

  /** Met once the task has taken every message that its senders' heads say they have written. */
  private async receiveAll(task: Task): Promise<Goal> {
    const { deployment } = this;
    const { head } = task;
    const owed = await Promise.all(
      head.stage.senders
        .flatMap((sender) => deployment.tasksOf(sender))
        .map(async (sender) => {
          const { sent } = sender.head.stateOf(await sender.head.cached());
          return { sender, number: numberFor(sent, head.stage.name, head.partition) ?? 0 };
        }),
    );
    const waitingFor = ({ received }: Readonly<TaskState>): Task[] =>
      owed
        .filter(
          ({ sender, number }) =>
            (numberFor(received, sender.head.stage.name, sender.head.partition) ?? 0) < number,
        )
        .map(({ sender }) => sender);
    const stillOwing = async (): Promise<Task[]> => waitingFor(head.stateOf(await head.cached()));
    const pullAll = async (): Promise<Progress> => {
      let progress: Progress = 'committed';
      while (progress === 'committed' && (await stillOwing()).length > 0)
        progress = await pull(deployment, task);
      return progress;
    };
    return {
      isMet: async (state) => waitingFor(state).length === 0,
      async run() {
        if ((await pullAll()) === 'halted') return 'halted';
        // What is still missing lies in an outbox whose writer died.
        for (const sender of await stillOwing()) {
          if ((await sender.run(async () => undefined)) === 'halted')
            throw new Blocked(sender.head.stage.name);
        }
        const progress = await pullAll();
        if (progress === 'halted' || (await stillOwing()).length === 0) return progress;
        throw new HeadraceError(
          'outage',
          'TABLE_BEHIND',
          `"${head.stage.name}" has not yet received all of its rows. It will be tried again.`,
        );
      },
    };
  }
}
