import { MemoryLog } from '../../../shared/adapters/embedded/memory-log.js';
import type { Append, Log } from '../../../shared/engine/log.js';
import type { Link } from './network.js';

/** The memory log, with a way to wait for records, and each request a call that can fail. */
export class Broker extends MemoryLog {
  /** Where the last rebuild's output begins, for each topic and partition. */
  readonly endsAtRebuild = new Map<string, number[]>();
  private readonly waiting = new Map<string, (() => void)[]>();

  async noteRebuild(topics: string[]): Promise<void> {
    for (const topic of topics)
      this.endsAtRebuild.set(
        topic,
        (await this.bounds(topic)).map(({ end }) => end),
      );
  }

  nextWrite(topic: string, partition: number): Promise<void> {
    const name = `${topic}/${partition}`;
    return new Promise((wake) => this.waiting.set(name, [...(this.waiting.get(name) ?? []), wake]));
  }

  override async append(appends: readonly Append[]): Promise<void> {
    await super.append(appends);
    this.wake(appends);
  }

  override async appendOnce(marker, appends: readonly Append[]): Promise<boolean> {
    const isWritten = await super.appendOnce(marker, appends);
    this.wake(appends);
    return isWritten;
  }

  through(link: Link): Log {
    const asked =
      (method: string) =>
      (...args) =>
        link.call('read', `${method} ${args[0]} ${args[1] ?? ''}`, () => this[method](...args));
    const appendInTurn = async ({ topic, partition, batches }: Append, signal?: AbortSignal) => {
      for (const batch of batches) {
        const request = () => this.append([{ topic, partition, batches: [batch] }]);
        const kind = signal ? 'output' : 'write';
        await link.call(kind, `append ${topic}/${partition}`, request, signal);
      }
    };
    return {
      hasTransactions: () => this.hasTransactions(),
      describe: (topic) => this.describe(topic),
      groupOffsets: (group, topic) => this.groupOffsets(group, topic),
      bounds: asked('bounds'),
      read: asked('read'),
      append: async (appends, signal) => {
        const outcomes = await Promise.allSettled(appends.map((one) => appendInTurn(one, signal)));
        for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
      },
      appendOnce: (marker, appends) =>
        link.call(
          'output',
          `${marker.isVoid ? 'void' : 'transact'} ${marker.writer} ${marker.commit}`,
          () => this.appendOnce(marker, appends),
        ),
    };
  }

  private wake(appends: readonly Append[]): void {
    for (const { topic, partition } of appends)
      for (const wake of this.waiting.get(`${topic}/${partition}`)?.splice(0) ?? []) wake();
  }
}
