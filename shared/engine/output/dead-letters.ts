import { HeadraceError, type Reason, type Refusal } from '../../errors.js';
import { inTermsOfFile } from '../../formats/file-origin.js';
import { stringifyJson } from '../../formats/json.js';
import { type Header, type LogRecord, recordBytes } from '../../formats/records.js';
import { decodeValue, encodeValue } from '../../formats/values.js';
import type { Row } from '../../operators/row.js';
import { encodeRow } from '../../operators/row-codec.js';
import type { Step } from '../../plan/plan.js';
import { encodeRecordKey } from '../../plan/topic-codec.js';

export const LETTER_HEADER = 'headrace-letter';
const ROW_HEADER = 'headrace-row';
const PART_HEADER = 'headrace-part';
const FORMAT = 1;
const MAX_MESSAGE_LENGTH = 2_000;
const PART_OVERHEAD = 1_024;

/** A record that a step refused, with what a replay needs. This is a stored format. */
export interface Letter {
  readonly reason: Reason;
  readonly message: string;
  /** Where the record came from. */
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
  /** At a source, the record's own bytes. Later on, its key as text and its value as JSON. */
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly Header[];
  /** The task that refused it, and its number among that task's letters. */
  readonly task: { readonly stage: string; readonly partition: number; readonly epoch: number };
  readonly number: number;
  readonly step: string;
  /** How many steps had that id but for its number. If this changes, the number may be another's. */
  readonly alike: number;
  /** Which of the rows that the record gave rise to. */
  readonly lineage: string;
  /** Past a source: the row as the step got it, or empty if it cannot be stored. */
  readonly row: string | undefined;
}

type Parts = Pick<LogRecord, 'key' | 'value' | 'headers'>;

export function letterOf(
  failure: Pick<Letter, 'task' | 'number'> & { step: Step; row: Row; refusal: Refusal },
  steps: readonly Step[],
): Letter {
  const { task, number, step, row, refusal } = failure;
  const { topic, partition, offset, record } = row.origin;
  const { key, value, headers } = record ?? describe(row, step);
  return {
    reason: refusal.reason,
    message: inTermsOfFile(refusal.message, headers).slice(0, MAX_MESSAGE_LENGTH),
    topic,
    partition,
    offset,
    timestamp: record?.timestamp ?? row.time,
    key,
    value,
    headers,
    task,
    number,
    step: step.id,
    alike: countAlike(steps, step.id),
    lineage: row.lineage,
    row: record
      ? undefined
      : (orNothing(() => encodeRow(row, undefined, Number.POSITIVE_INFINITY)) ?? ''),
  };
}

export function countAlike(steps: readonly Step[], id: string): number {
  const unnumbered = (each: string): string => each.replace(/#\d+>/, '>');
  return steps.filter((step) => unnumbered(step.id) === unnumbered(id)).length;
}

function describe(row: Row, { operation }: Step): Parts {
  const key = orNothing(() => encodeRecordKey(row.key)) ?? null;
  const isWrite = operation.kind === 'sink' || operation.kind === 'sinkBuffer';
  const value = isWrite
    ? (row.value as string)
    : (orNothing(() => stringifyJson(row.value)) ?? orNothing(() => encodeValue(row.value)));
  return {
    key: key === null ? null : Buffer.from(key),
    value: row.value === null || value === undefined ? null : Buffer.from(value),
    headers: row.headers,
  };
}

/** The row may have been refused for just this. */
function orNothing<T>(encode: () => T): T | undefined {
  try {
    return encode();
  } catch {
    return undefined;
  }
}

/** The record's own key, value and headers, and one more that says the rest. A large one goes in parts. */
export function recordsOfLetter(letter: Letter, maxBytes: number): Parts[] {
  const { key, value, headers: own, row, ...facts } = letter;
  const headers: Header[] = [
    ...own,
    [LETTER_HEADER, Buffer.from(JSON.stringify({ format: FORMAT, ...facts }))],
  ];
  if (row !== undefined) headers.push([ROW_HEADER, Buffer.from(row)]);
  if (recordBytes(key, value, headers) <= maxBytes) return [{ key, value, headers }];

  const whole = Buffer.from(encodeValue([FORMAT, letter]));
  const size = maxBytes - PART_OVERHEAD;
  const count = Math.ceil(whole.length / size);
  return Array.from({ length: count }, (_, index) => ({
    key: null,
    value: whole.subarray(index * size, (index + 1) * size),
    headers: [[PART_HEADER, Buffer.from(JSON.stringify([letterId(letter), index, count]))]],
  }));
}

export function letterId({ task, number }: Pick<Letter, 'task' | 'number'>): string {
  return `${task.stage}.${task.partition}.${task.epoch.toString(36)}.${number}`;
}

/** Reads the dead-letter topic in order: joins parts, and drops the repeats that a crash can leave. */
export class LetterReader {
  private readonly partial = new Map<string, Buffer[]>();
  private readonly highest = new Map<string, number>();

  /** Whether a letter has been begun and not finished, so that a new reader could not start here. */
  get isMidLetter(): boolean {
    return this.partial.size > 0;
  }

  take(record: LogRecord): Letter | undefined {
    const letter = this.assemble(record);
    if (!letter) return undefined;
    const task = letterId({ task: letter.task, number: 0 });
    if (letter.number <= (this.highest.get(task) ?? 0)) return undefined;
    this.highest.set(task, letter.number);
    return letter;
  }

  private assemble({ key, value, headers }: LogRecord): Letter | undefined {
    const place = headers.findLastIndex(([name]) => name === LETTER_HEADER);
    if (place >= 0) {
      const { format, ...facts } = JSON.parse(String(headers[place]![1]));
      checkFormat(format);
      const row = headers.slice(place).find(([name]) => name === ROW_HEADER);
      return {
        ...facts,
        key,
        value,
        headers: headers.slice(0, place),
        row: row && String(row[1] ?? ''),
      };
    }
    const part = headers.find(([name]) => name === PART_HEADER);
    if (!part || !value) return undefined;
    const [id, index, count] = JSON.parse(String(part[1])) as [string, number, number];
    const parts = this.partial.get(id) ?? [];
    if (index !== parts.length) return undefined;
    parts.push(value);
    this.partial.set(id, parts);
    if (parts.length < count) return undefined;
    this.partial.delete(id);
    const [format, letter] = decodeValue(Buffer.concat(parts).toString()) as [number, Letter];
    checkFormat(format);
    return letter;
  }
}

function checkFormat(format: number): void {
  if (format <= FORMAT) return;
  throw new HeadraceError(
    'usage',
    'LETTER_FORMAT',
    'A newer release of Headrace wrote this dead letter. Upgrade to read it.',
  );
}
