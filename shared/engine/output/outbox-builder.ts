import type { Reason, Refusal } from '../../errors.js';
import { BatchWriter } from '../../formats/batch-writer.js';
import { shardOf } from '../../formats/keys.js';
import { partitionOf } from '../../formats/partitioner.js';
import { type Header, type LogRecord, recordBytes } from '../../formats/records.js';
import { Footprint, ITEM_BYTES } from '../../operators/footprint.js';
import type { Outputs, Publication, Route } from '../../operators/operator.js';
import { packWrites, unpackWrites } from '../../operators/outputs/write-codec.js';
import type { Place, Row } from '../../operators/row.js';
import type { Step } from '../../plan/plan.js';
import { START_OF_TIME } from '../../time/event-time.js';
import type { Append } from '../log.js';
import type { Head } from '../task/head.js';
import { numberFor, setNumber, type TaskState } from '../task/state.js';
import { type Letter, letterOf, recordsOfLetter } from './dead-letters.js';
import { pack, sealMessage } from './messages.js';
import type { Outbox } from './outbox.js';
import { ID_HEADER_BYTES, idHeader, idPrefix } from './record-ids.js';
import type { Routes } from './routes.js';

/** What a line or a record takes besides its own text. */
const OVERHEAD = 32;

interface Shuffle {
  /** For each partition, the lines of each channel. */
  readonly lines: Map<string, string[]>[];
  mark: number | undefined;
}

interface PartitionWriter {
  readonly batches: BatchWriter;
  readonly idPrefix: string;
}

/** Collects what a batch sends, and numbers it in the batch's state. */
export class OutboxBuilder implements Outputs {
  readonly deadLetters: { reason: Reason; offset: number }[] = [];
  private readonly shuffles = new Map<string, Shuffle>();
  private readonly writers = new Map<string, (PartitionWriter | undefined)[]>();
  private readonly packs: string[] = [];
  private readonly home: Place;
  private sink: string | undefined;

  constructor(
    private readonly head: Head,
    private readonly state: TaskState,
    private readonly routes: Routes,
    private readonly footprint = new Footprint(),
  ) {
    this.home = { topic: head.stage.topic, partition: head.partition };
    const { transactionBytes } = head.environment.log;
    if (routes.hasTransactions && transactionBytes) footprint.allowance = transactionBytes;
    for (const [stage, { partitions }] of routes.receivers) {
      this.shuffles.set(stage, {
        lines: Array.from({ length: partitions }, () => new Map()),
        mark: undefined,
      });
    }
  }

  /** Whether the batch should take no more input. */
  get isFull(): boolean {
    const { kept, allowanceUsed } = this.footprint;
    return kept >= this.head.environment.tuning.batchMemory / 2 || allowanceUsed >= 1;
  }

  send(stage: string, channel: string, route: Route, line: string): void {
    this.footprint.keep(OVERHEAD + line.length);
    const { lines } = this.shuffles.get(stage)!;
    const channels =
      lines[
        typeof route === 'string'
          ? shardOf(route, lines.length)
          : (route ?? this.home.partition) % lines.length
      ]!;
    const own = channels.get(channel);
    if (own) own.push(line);
    else channels.set(channel, [line]);
  }

  mark(stage: string, mark: number): void {
    const shuffle = this.shuffles.get(stage)!;
    if (this.routes.receivers.get(stage)!.needsMarks)
      shuffle.mark = Math.min(shuffle.mark ?? mark, mark);
  }

  publish(
    topic: string,
    { key, value }: Publication,
    time: number,
    headers: readonly Header[],
  ): void {
    const writer = this.writerOf(topic, this.partitionFor(topic, key));
    const all = this.routes.hasTransactions
      ? headers
      : [...headers, idHeader(writer.idPrefix, ++this.state.serial)];
    writer.batches.add(key, value, time, all);
    const length = (key?.length ?? 0) + (value?.length ?? 0);
    this.footprint.publish(OVERHEAD + length + recordBytes(null, null, all));
  }

  partitionFor(topic: string, key: Publication['key']): number {
    const { partitions } = this.routes.topics.get(topic)!;
    return key === null || partitions === 1
      ? this.home.partition % partitions
      : partitionOf(key, partitions);
  }

  maxRecordBytes(topic: string): number {
    return (
      this.routes.topics.get(topic)!.maxRecordBytes -
      (this.routes.hasTransactions ? 0 : ID_HEADER_BYTES)
    );
  }

  write(sink: string, pack: string): void {
    this.sink = sink;
    this.footprint.keep(pack.length);
    this.packs.push(pack);
  }

  nextId(): string {
    return `${writerName(this.head)}.${++this.state.serial}`;
  }

  /** `original` is the record behind a row that no longer carries it. */
  deadLetter(step: Step, row: Row, refusal: Refusal, original?: LogRecord): void {
    const { head } = this;
    const topic = head.environment.plan.deadLetterTopic;
    const task = { stage: head.stage.name, partition: head.partition, epoch: head.epoch };
    const failure = { task, number: ++this.state.deadLetters, step, row, refusal };
    const letter = letterOf(failure, head.stage.steps);
    const now = head.environment.runtime.now();
    for (const record of recordsOfLetter(letter, this.maxRecordBytes(topic))) {
      const { batches } = this.writerOf(topic, 0);
      batches.add(record.key, record.value, now, record.headers);
      this.footprint.publish(ITEM_BYTES + recordBytes(record.key, record.value, record.headers));
    }
    this.copyToQueue(letter, step, original ?? letter);
    this.deadLetters.push({ reason: refusal.reason, offset: row.origin.offset });
  }

  /** A mark rides on a partition's last message. With no data, it goes only if `sendsBareMarks`. */
  finish(
    sendsBareMarks: boolean,
    now: number,
  ): { outbox: Outbox | undefined; hasUnsentMarks: boolean } {
    const { state } = this;
    const messages: Append[] = [];
    let hasUnsentMarks = false;
    for (const [stage, shuffle] of this.shuffles) {
      shuffle.lines.forEach((channels, partition) => {
        const sentMark = numberFor(state.sentMarks, stage, partition) ?? START_OF_TIME;
        const mark =
          shuffle.mark !== undefined && shuffle.mark > sentMark ? shuffle.mark : undefined;
        if (channels.size === 0) {
          if (mark === undefined) return;
          hasUnsentMarks ||= !sendsBareMarks;
          if (!sendsBareMarks) return;
          state.markedAt = now;
        }
        if (mark !== undefined) setNumber(state.sentMarks, stage, partition, mark);
        messages.push(this.messagesFor(stage, partition, channels, mark, now));
      });
    }
    const records = [...this.writers].flatMap(([topic, writers]) =>
      writers.flatMap((writer, partition) =>
        writer ? { topic, partition, batches: writer.batches.finish() } : [],
      ),
    );
    const writes = this.sink === undefined ? undefined : this.writesFor(this.sink);
    const isEmpty = messages.length === 0 && records.length === 0 && !writes;
    return { outbox: isEmpty ? undefined : { messages, records, writes }, hasUnsentMarks };
  }

  /** Each row's last write, unless only the sink can tell the rows apart. */
  private writesFor(sink: string): Outbox['writes'] {
    const { packs } = this;
    const { supersedes } = this.head.environment.plan.sinks.find(({ name }) => name === sink)!;
    if (!supersedes) return { sink, packs };
    const rows = packs.flatMap(unpackWrites);
    const last = new Map<unknown, Row>();
    for (const row of rows) last.set(row.key, row);
    if (last.size === rows.length) return { sink, packs };
    return { sink, packs: packWrites(rows.filter((row) => last.get(row.key) === row)) };
  }

  /** A record that is too large for a connector's queue is still among the app's own letters. */
  private copyToQueue(letter: Letter, { operation }: Step, record: LogRecord | Letter): void {
    const queue = this.head.environment.plan.connector?.deadLetterQueue;
    if (!queue) return;
    const { key, value, timestamp } = record;
    const headers = [...record.headers, ...queue.headersOf({ ...letter, step: operation.kind })];
    if (recordBytes(key, value, headers) <= this.maxRecordBytes(queue.topic))
      this.publish(queue.topic, { key, value }, timestamp, headers);
  }

  private messagesFor(
    stage: string,
    partition: number,
    channels: Map<string, string[]>,
    mark: number | undefined,
    now: number,
  ): Append {
    const { head, state } = this;
    const writer = new BatchWriter();
    const parts = pack(channels);
    let number = numberFor(state.sent, stage, partition) ?? 0;
    for (const part of parts) {
      const envelope = {
        ...this.home,
        stage: head.stage.name,
        epoch: head.epoch,
        number: ++number,
      };
      writer.add(
        null,
        sealMessage(part === parts.at(-1) ? { ...envelope, mark } : envelope, part),
        now,
      );
    }
    setNumber(state.sent, stage, partition, number);
    return { topic: this.routes.receivers.get(stage)!.topic, partition, batches: writer.finish() };
  }

  private writerOf(topic: string, partition: number): PartitionWriter {
    let writers = this.writers.get(topic);
    if (!writers) {
      writers = [];
      this.writers.set(topic, writers);
    }
    writers[partition] ??= {
      batches: new BatchWriter(),
      idPrefix: idPrefix(writerName(this.head), { topic, partition }),
    };
    return writers[partition];
  }
}

/** With the epoch, so that numbers from before a rebuild cannot suppress what comes after. */
export function writerName(head: Head): string {
  return `${head.name}.${head.epoch.toString(36)}`;
}
