import { encodeKey, type Key, keyText } from '../../../formats/keys.js';
import type { LogRecord } from '../../../formats/records.js';
import { Row } from '../../../operators/row.js';
import { decodeRow } from '../../../operators/row-codec.js';
import { operationsOf } from '../../../plan/stages.js';
import { decodeRecord, prepareToDecode } from '../../../plan/topic-codec.js';
import { type Letter, letterId } from '../../output/dead-letters.js';
import { openMessage } from '../../output/messages.js';
import type { Head } from '../../task/head.js';
import { PAGE } from '../letter-log.js';
import { kept, SUPERSEDED, type Verdict } from './verdict.js';

const UNKNOWN = kept(
  'The topic no longer holds what came after it, so it could overwrite a newer value. Write the row again at its source.',
);

/** One write to a row, under each name that the row goes by. */
interface Write {
  readonly names: readonly string[];
  /** Tells it from the row's other writes. */
  readonly stamp: string;
}

/**
 * Finds whether a task has read a later write to the row that a letter would write. It scans the
 * task's input, and a second call goes on from where the first ended.
 */
export class LaterWrites {
  private readonly own = new Map<string, Write>();
  /** With its record's timestamp, if known: a recreated topic has another record at that offset. */
  private readonly stamps = new Map<string, number | undefined>();
  private readonly seen = new Set<string>();
  /** For each name that a letter has: the stamp of its last write so far. */
  private readonly last = new Map<string, string | undefined>();
  private readonly received = new Map<string, number>();
  private next: number | undefined;

  constructor(private readonly head: Head) {}

  /** A verdict for each letter that must not be replayed. Later calls may only leave letters out. */
  async judge(letters: readonly Letter[], position: number): Promise<Map<Letter, Verdict>> {
    const { environment, stage, partition } = this.head;
    this.next ??= await this.begin(letters);
    while (this.next < position) {
      const page = await environment.log.read(stage.topic, partition, this.next, PAGE);
      if (page.records.length === 0 && page.start <= this.next) break;
      await this.take(page.records.filter(({ offset }) => offset < position));
      this.next = Math.min(Math.max(page.next, page.start), position);
    }
    const verdicts = new Map<Letter, Verdict>();
    for (const letter of letters) {
      const { names, stamp } = this.own.get(letterId(letter))!;
      const isLast = names.every((name) => (this.last.get(name) ?? stamp) === stamp);
      if (!isLast) verdicts.set(letter, SUPERSEDED);
      else if (!this.seen.has(stamp)) verdicts.set(letter, UNKNOWN);
    }
    return verdicts;
  }

  /** Returns where to scan from. Behind a shuffle, a letter does not say which message brought it. */
  private async begin(letters: readonly Letter[]): Promise<number> {
    const { source } = this.head.stage;
    await this.prepare(letters.filter(({ row }) => row === undefined));
    for (const letter of letters) {
      const write = this.writeOfLetter(letter);
      this.own.set(letterId(letter), write);
      this.stamps.set(write.stamp, letter.row === undefined ? letter.timestamp : undefined);
      for (const name of write.names) this.last.set(name, undefined);
    }
    return source ? Math.min(...letters.map(({ offset }) => offset)) : 0;
  }

  private writeOfLetter(letter: Letter): Write {
    const stamp = String(letter.offset);
    if (letter.row === undefined) return { names: this.namesOf(letter, true), stamp };
    const write = writeOfRow(decodeRow(letter.row, 0));
    return this.head.stage.source ? { ...write, stamp } : write;
  }

  private async take(records: readonly LogRecord[]): Promise<void> {
    const { source } = this.head.stage;
    await this.prepare(records);
    for (const record of records) {
      const writes = source
        ? [{ names: this.namesOf(record, false), stamp: String(record.offset) }]
        : this.rowsOf(record).map(writeOfRow);
      for (const { names, stamp } of writes) {
        const isSame = (this.stamps.get(stamp) ?? record.timestamp) === record.timestamp;
        if (this.stamps.has(stamp) && isSame) this.seen.add(stamp);
        for (const name of names) if (this.last.has(name)) this.last.set(name, stamp);
      }
    }
    // A scan that starts at another letter's record meets writes from before this one's.
    for (const { names, stamp } of source ? this.own.values() : []) {
      for (const name of names)
        if (Number(this.last.get(name)) < Number(stamp)) this.last.set(name, stamp);
    }
  }

  private async prepare(
    records: readonly Pick<LogRecord, 'key' | 'value' | 'headers'>[],
  ): Promise<void> {
    const { source } = this.head.stage;
    if (source) await prepareToDecode(source.topic, records);
  }

  /** A bare tombstone names its row only by its record key, so a letter answers to that too. */
  private namesOf(record: LogRecord, isLetter: boolean): string[] {
    const { stage, partition } = this.head;
    const [project] = operationsOf(stage.steps, 'project');
    const isBare = record.value === null && !project;
    // A change may give its row another key.
    const isChange = !project && stage.source!.topic.format.changes !== undefined;
    const names =
      record.key && (isBare || isLetter || isChange) ? [`=${record.key.toString('latin1')}`] : [];
    try {
      const { key, value, time } = decodeRecord(stage.source!.topic, record);
      if (!project) return key === null ? names : [...names, encodeKey(key)];
      const origin = { topic: stage.topic, partition, offset: record.offset, order: 0, record };
      const row = new Row(key, value, time, time, origin);
      row.headers = record.headers;
      const defaultId = key === null ? `@${record.offset}` : keyText(key as Key);
      const input = { ...row.meta(), value, defaultId, origin };
      const writes = project.from.kind === 'changes' ? project.from.toWrites?.(input) : undefined;
      return (writes ?? [project.target.toWrite(input)]).map(({ identity }) => identity);
    } catch {
      // It wrote nothing, and has a letter of its own.
      return names;
    }
  }

  private rowsOf({ value }: LogRecord): Row[] {
    const message = openMessage(value);
    if (!message) return [];
    const { envelope } = message;
    const sender = `${envelope.stage} ${envelope.partition} ${envelope.epoch}`;
    if (envelope.number <= (this.received.get(sender) ?? 0)) return [];
    this.received.set(sender, envelope.number);
    return [...message.channels().values()]
      .flatMap(({ text, count }) => text.split('\n', count))
      .map((line) => decodeRow(line, 0, envelope));
  }
}

function writeOfRow({ key, value, tag }: Row): Write {
  return { names: [key as string], stamp: `${key} ${tag} ${value}` };
}
