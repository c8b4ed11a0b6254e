import { START_OF_TIME } from '../../time/event-time.js';

/** Why a task does not run. Its input waits in the log. */
export type Halt =
  | { readonly kind: 'paused' }
  | { readonly kind: 'stopped'; readonly code: string; readonly message: string }
  /** Its epoch is over. The head stays, to fence whoever has not heard. */
  | { readonly kind: 'retired' };

/** Says that the head has an outbox attached, which may not have been delivered. */
export interface Ticket {
  /** The commit that wrote it. */
  readonly commit: number;
  readonly at: number;
  /** How many records, messages and writes it has, for reports. */
  readonly rows?: number | undefined;
  /** For a delivery that cannot be fenced: until when its claimant may still be sending. */
  readonly deadline?: number | undefined;
  /** An operator has given up those of the records that it forwards which have expired. */
  readonly skipsLost?: boolean | undefined;
}

/** What reading input changes, when nothing comes of it but records for topics. */
export type Advance = Pick<
  TaskState,
  | 'position'
  | 'last'
  | 'mark'
  | 'readClock'
  | 'fastRuns'
  | 'repeats'
  | 'serial'
  | 'inputAt'
  | 'timeAt'
  | 'records'
>;

/** A batch whose records are only in its writer's memory. It counts if the broker has taken them. */
export interface Proposal extends Pick<Ticket, 'commit' | 'at'> {
  readonly advance: Advance;
}

/** A number for each partition of each stage. Missing ones are null once stored. */
export type ByTask = Record<string, (number | null)[]>;

/** The numbers from `first` to `last`, both included. */
export type Run = readonly [first: number, last: number];

/** Offsets whose timestamps were up to `lead` ahead of the wall clock when they were first read. */
export type FastRun = readonly [first: number, last: number, lead: number];

/** The `due` of work that should go on at once. */
export const AT_ONCE = 0;

/** What a task keeps in its head. This is a stored format. */
export interface TaskState {
  /** The version of the manifest that it was written under. */
  plan: number;
  /** The next offset to read. */
  position: number;
  /** How many rows have been taken of the message at `position`, if it was too large for one commit. */
  partial?: number;
  /** Recognises the topic: its last record, and the highest timestamp since `since`. */
  last?: {
    readonly offset: number;
    readonly hash: number;
    readonly timestamp: number;
    readonly since: number;
  };
  /** A source's clock, or the watermark of a stage behind a shuffle. */
  mark: number;
  /** How far records alone have moved a source's clock. */
  readClock: number;
  /** Ascending, and never empty. A rebuild hands them on to the next epoch. */
  fastRuns?: readonly FastRun[];
  /** The highest `headrace-id` number read from each writer. */
  repeats: Record<string, number>;
  /** The last message number, and the last mark, from each sender and to each receiver. */
  received: ByTask;
  receivedMarks: ByTask;
  sent: ByTask;
  sentMarks: ByTask;
  /** When marks were last sent with no data. */
  markedAt: number;
  /** Numbers the records and rows that leave it. */
  serial: number;
  memos: Record<string, number | string>;
  outbox?: Ticket | undefined;
  proposal?: Proposal | undefined;
  /** When it next has work that no input will bring. */
  due?: number | undefined;
  halt?: Halt | undefined;
  inputAt: number;
  /** When a source last read a record that gave a usable time. Default: `inputAt`. */
  timeAt?: number;
  /** Never falls, whichever machine's clock wrote it. */
  committedAt: number;
  records: number;
  requestUnits: number;
  /** Dead letters are numbered from 1. */
  deadLetters: number;
  /** Those that have been replayed or discarded, as ascending runs that do not touch. */
  replayed: readonly Run[];
}

export function initialState(
  position: number,
  createdAt: number,
  fastRuns?: readonly FastRun[],
): TaskState {
  return {
    ...(fastRuns && { fastRuns }),
    plan: 0,
    position,
    mark: START_OF_TIME,
    readClock: START_OF_TIME,
    repeats: {},
    received: {},
    receivedMarks: {},
    sent: {},
    sentMarks: {},
    markedAt: 0,
    serial: 0,
    memos: {},
    inputAt: createdAt,
    committedAt: createdAt,
    records: 0,
    requestUnits: 0,
    deadLetters: 0,
    replayed: [],
  };
}

/** A copy that a batch may change, without touching the head that it came from. */
export function copyOf(state: Readonly<TaskState>): TaskState {
  const copied = (numbers: ByTask): ByTask =>
    Object.fromEntries(Object.entries(numbers).map(([stage, each]) => [stage, [...each]]));
  return {
    ...state,
    repeats: { ...state.repeats },
    received: copied(state.received),
    receivedMarks: copied(state.receivedMarks),
    sent: copied(state.sent),
    sentMarks: copied(state.sentMarks),
    memos: { ...state.memos },
  };
}

export function numberFor(numbers: ByTask, stage: string, partition: number): number | undefined {
  return Object.hasOwn(numbers, stage) ? (numbers[stage]![partition] ?? undefined) : undefined;
}

export function setNumber(numbers: ByTask, stage: string, partition: number, value: number): void {
  if (!Object.hasOwn(numbers, stage)) numbers[stage] = [];
  numbers[stage]![partition] = value;
}

export function isReplayed({ replayed }: Readonly<TaskState>, letter: number): boolean {
  return replayed.some(([first, last]) => first <= letter && letter <= last);
}

/** How many of a task's dead letters have been neither replayed nor discarded. */
export function openLetters({ deadLetters, replayed }: Readonly<TaskState>): number {
  return replayed.reduce((open, [first, last]) => open - (last - first + 1), deadLetters);
}

export function withLetters(replayed: readonly Run[], letters: readonly number[]): Run[] {
  const runs = [...replayed, ...letters.map((letter): Run => [letter, letter])];
  const joined: [number, number][] = [];
  for (const [first, last] of runs.sort((a, b) => a[0] - b[0])) {
    const previous = joined.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else joined.push([first, last]);
  }
  return joined;
}
