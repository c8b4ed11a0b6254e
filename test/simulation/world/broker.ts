import { MemoryLog } from '../../../shared/adapters/embedded/memory-log.js';
import { type Append, type Log, markerNumber } from '../../../shared/engine/log.js';
import { RecordRefused } from '../../../shared/engine/record-refused.js';
import { readBatch } from '../../../shared/formats/batch-reader.js';
import type { Link } from './network.js';

/** An output topic takes no record whose value has this in it. */
export const REFUSED = 'refused by the broker';

/** The memory log, with a way to wait for records, and each request a call that can fail. */
export class Broker extends MemoryLog {
  /** Where the last rebuild's output begins, for each topic and partition. */
  readonly endsAtRebuild = new Map<string, number[]>();
  /** How many proposals have been voided, and how many transactions refused. */
  voided = 0;
  refused = 0;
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
    /** Returns what is left of an append, once a batch of it has been refused. */
    const appendInTurn = async ({ topic, partition, batches }: Append, signal?: AbortSignal) => {
      for (const [place, batch] of batches.entries()) {
        const one = [{ topic, partition, batches: [batch] }];
        const isRefused = refusalOf(one) !== undefined;
        const request = () => (isRefused ? undefined : this.append(one));
        await link.call(
          signal ? 'output' : 'write',
          `append ${topic}/${partition}`,
          request,
          signal,
        );
        if (isRefused) return [{ topic, partition, batches: batches.slice(place) }];
      }
      return [];
    };
    return {
      hasTransactions: () => this.hasTransactions(),
      describe: (topic) => this.describe(topic),
      groupOffsets: (group, topic) => this.groupOffsets(group, topic),
      bounds: asked('bounds'),
      read: asked('read'),
      append: async (appends, signal) => {
        const outcomes = await Promise.allSettled(appends.map((one) => appendInTurn(one, signal)));
        const unsent = outcomes.flatMap((outcome) => {
          if (outcome.status === 'rejected') throw outcome.reason;
          return outcome.value;
        });
        if (unsent.length > 0) throw Object.assign(refusalOf(unsent), { unsent });
      },
      appendOnce: async (marker, appends) => {
        const outcome = await link.call(
          'output',
          `${marker.isVoid ? 'void' : 'transact'} ${marker.writer} ${marker.commit}`,
          () => this.transact(marker, appends),
        );
        if (outcome instanceof RecordRefused) throw outcome;
        return outcome;
      },
    };
  }

  private transact(marker, appends: readonly Append[]) {
    const kept = this.markers.get(marker.topic, marker.writer) ?? -1;
    const isNew = !markerNumber.hasReached(kept, marker);
    const refusal = isNew ? refusalOf(appends) : undefined;
    if (refusal) this.refused++;
    if (isNew && marker.isVoid) this.voided++;
    return refusal ?? this.appendOnce(marker, appends);
  }

  private wake(appends: readonly Append[]): void {
    for (const { topic, partition } of appends)
      for (const wake of this.waiting.get(`${topic}/${partition}`)?.splice(0) ?? []) wake();
  }
}

function refusalOf(appends: readonly Append[]): RecordRefused | undefined {
  for (const { topic, batches } of appends.filter(({ topic }) => topic.startsWith('output'))) {
    const record = batches
      .flatMap((batch) => readBatch(batch, 0))
      .find(({ value }) => value?.includes(REFUSED));
    if (!record) continue;
    const covers = ({ value }) => value?.equals(record.value) ?? false;
    const refused = { topic, record, reason: 'invalid', covers } as const;
    return new RecordRefused('SIMULATED', 'The broker refused a record.', refused);
  }
  return undefined;
}
