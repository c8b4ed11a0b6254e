import { availableParallelism, totalmem } from 'node:os';
import type { MessagePort, Worker as Thread } from 'node:worker_threads';
import type { GroupOptions, TopicPartition } from '../../adapters/kafka/types.js';
import type { EngineEvent, TaskName } from '../../engine/environment.js';
import { taskOf } from '../../engine/task/reporter.js';
import { HeadraceError } from '../../errors.js';
import { watchForHang } from './hang.js';
import type { JoinGroup } from './worker-log.js';

const MAX_DEFAULT_THREADS = 4;
/** Each thread has a heap, caches and a budget of its own. */
const BYTES_PER_THREAD = 1024 * 1024 * 1024;
/** Only a backlog fills a batch this far. */
const FULL_BATCH = 20_000;

type Failure = Pick<HeadraceError, 'kind' | 'code' | 'message'> & {
  readonly task: TaskName | undefined;
};
type Order = { readonly share: TopicPartition[] } | 'stop';
type Report = 'ready' | { readonly event: EngineEvent } | { readonly failure: Failure };

export function defaultThreads(): number {
  const memory = Math.min(process.constrainedMemory() || totalmem(), totalmem());
  return Math.max(
    1,
    Math.min(availableParallelism(), Math.floor(memory / BYTES_PER_THREAD), MAX_DEFAULT_THREADS),
  );
}

export interface CrewOptions {
  /** The main thread included. */
  readonly threads: number;
  /** Starts a thread that runs the same app under a `Hand`. */
  spawn(): Thread;
  observe(event: EngineEvent): void;
  onError(error: unknown, task?: TaskName): void;
}

/**
 * Spreads a worker's share over more threads once it meets a backlog, so that a light load costs
 * one. Any process may run any task, so handing one over needs no more than a message.
 */
export class Crew {
  private readonly threads: Thread[] = [];
  private readonly ready = new Set<Thread>();
  private readonly exits: Promise<unknown>[] = [];
  private share: TopicPartition[] | undefined;
  private keep: GroupOptions['onAssigned'] = () => {};
  private isStopping = false;

  constructor(private readonly options: CrewOptions) {}

  /** Joins the group as one member, and gives the main thread its part of the member's share. */
  joinThrough(joinGroup: JoinGroup): JoinGroup {
    return (options) => {
      this.keep = options.onAssigned;
      const place = ({ topic }: TopicPartition): number => options.topics.indexOf(topic);
      return joinGroup({
        ...options,
        onAssigned: (share) => {
          // The first partition stays with the main thread, and the timer with it.
          this.share = share.toSorted((a, b) => place(a) - place(b) || a.partition - b.partition);
          this.deal();
        },
      });
    };
  }

  /** For the main thread's engine. */
  readonly observe = (event: EngineEvent): void => {
    this.options.observe(event);
    if (event.type !== 'committed' || event.records < FULL_BATCH || this.isStopping) return;
    const wanted = Math.min(this.options.threads, this.share?.length ?? 0) - 1;
    while (this.threads.length < wanted) this.hire();
  };

  async stop(): Promise<void> {
    this.isStopping = true;
    for (const thread of this.threads) thread.postMessage('stop' satisfies Order);
    await Promise.all(this.exits);
  }

  private hire(): void {
    const { spawn, observe, onError } = this.options;
    const thread = spawn();
    this.threads.push(thread);
    this.exits.push(new Promise((exited) => thread.once('exit', exited)));
    thread.on('error', onError);
    watchForHang(thread, (error) => {
      onError(error);
      void thread.terminate();
    });
    thread.on('exit', () => {
      this.ready.delete(thread);
      this.deal();
    });
    thread.on('message', (report: Report) => {
      if (report === 'ready') {
        this.ready.add(thread);
        this.deal();
      } else if ('event' in report) observe(report.event);
      else
        onError(
          new HeadraceError(report.failure.kind, report.failure.code, report.failure.message),
          report.failure.task,
        );
    });
  }

  private deal(): void {
    const { share, ready } = this;
    if (!share || this.isStopping) return;
    const partOf = (hand: number): TopicPartition[] =>
      share.filter((_, place) => place % (ready.size + 1) === hand);
    void this.keep(partOf(0));
    for (const [place, thread] of [...ready].entries())
      thread.postMessage({ share: partOf(place + 1) } satisfies Order);
  }
}

/** A further thread's side of its `Crew`. */
export class Hand {
  readonly stopped: Promise<void>;
  private share: TopicPartition[] = [];
  private onAssigned: GroupOptions['onAssigned'] = () => {};

  constructor(private readonly port: MessagePort) {
    this.stopped = new Promise((stop) => {
      port.on('message', (order: Order) => {
        if (order === 'stop') return stop();
        this.share = order.share;
        void this.onAssigned(order.share);
      });
    });
  }

  readonly observe = (event: EngineEvent): void => this.report({ event });

  /** Only our own errors are free of records' contents. */
  readonly onError = (error: unknown): void => {
    const { kind, code, message } =
      error instanceof HeadraceError
        ? error
        : new HeadraceError(
            'outage',
            (error as Error)?.name ?? 'Unknown',
            'A thread met an error.',
          );
    this.report({ failure: { kind, code, message, task: taskOf(error) } });
  };

  readonly joinGroup: JoinGroup = async ({ onAssigned }) => {
    this.onAssigned = onAssigned;
    void onAssigned(this.share);
    this.report('ready');
    return { leave: async () => {} };
  };

  private report(report: Report): void {
    this.port.postMessage(report);
  }
}
