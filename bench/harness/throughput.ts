import { setTimeout as sleep } from 'node:timers/promises';
import type { Names, Workload } from '../apps/workloads.js';
import type { Shape } from '../inputs/events.js';
import type { Contender, Running } from './contenders.js';
import { answerOf, Output } from './outputs.js';
import type { Subject } from './process.js';
import type { Stand } from './stand.js';

const POLL_MS = 25;
/** An app is at rest if it has used less than this share of a core for this long. */
const REST = { cores: 0.25, ms: 200 };
/** The output is read after this long without growth, even if the app is never at rest. */
const READ_ANYWAY_MS = 15_000;
/** An app that has been at rest for this long with a wrong output will not put it right. */
const GIVE_UP_MS = 15_000;
const LIMIT_MS = 600_000;

export interface Run {
  readonly seconds: number;
  readonly eventsPerSecond: number;
  readonly cpuSeconds: number;
  readonly peakMb: number;
  readonly ruPerEvent: number;
  readonly digest: string;
  /** Without this, the other figures mean nothing. */
  readonly isRight: boolean;
}

interface Moment {
  readonly at: number;
  readonly cpu: number;
}

const momentOf = (subject: Subject): Moment => ({
  at: performance.now(),
  cpu: subject.cpuSeconds(),
});

export interface BacklogOptions {
  readonly limitMs?: number | undefined;
  /** What a contender that is a new process each time works through first, untimed. */
  readonly warmUp?: Shape | undefined;
}

/** Times a backlog, from the app's first read until its last output can be read as committed. */
export async function timeBacklog(
  stand: Stand,
  contender: Contender,
  workload: Workload,
  shape: Shape,
  { limitMs = LIMIT_MS, warmUp }: BacklogOptions = {},
): Promise<Run> {
  const answer = answerOf(workload, shape);
  const names = await stand.prepare(workload, shape);
  await contender.prepare?.(names);
  const output = new Output(stand.log, workload, names.output);
  const units = async (): Promise<number> => (await contender.requestUnits?.()) ?? 0;
  const warmed = warmUp && (await startWarm(stand, contender, workload, names, warmUp));
  const unitsBefore = await units();

  const { subject, reading, stop } = warmed?.() ?? contender.start(workload, names);
  await reading;
  const start = momentOf(subject);
  const end = await lastGrowth(output, answer, subject, limitMs);
  const peakMb = subject.peakMb();
  await stop();

  // Whatever it wrote while it stopped must have left the output right.
  const digest = end || limitMs === LIMIT_MS ? await output.finalDigest() : 'cut short';
  await stand.clear(names);
  if (digest !== answer && limitMs === LIMIT_MS)
    console.error(subject.failure(`wrote ${digest}, and not ${answer}`).message);
  const seconds = ((end?.at ?? Number.NaN) - start.at) / 1_000;
  return {
    seconds,
    eventsPerSecond: shape.events / seconds,
    cpuSeconds: (end?.cpu ?? Number.NaN) - start.cpu,
    peakMb,
    ruPerEvent: ((await units()) - unitsBefore) / shape.events,
    digest,
    isRight: end !== undefined && digest === answer,
  };
}

/** Resolves once the app has done its warm-up, with what sets it going on `names`. */
async function startWarm(
  stand: Stand,
  contender: Contender,
  workload: Workload,
  names: Names,
  shape: Shape,
): Promise<() => Running> {
  const answer = answerOf(workload, shape);
  const warmUp = await stand.prepare(workload, shape, `${names.app}-warm`);
  const { begin, ...running } = contender.startWarm!(workload, names, warmUp);
  if (!(await lastGrowth(new Output(stand.log, workload, warmUp.output), answer, running.subject)))
    throw running.subject.failure('failed its warm-up');
  return () => {
    begin();
    return { ...running, reading: Promise.resolve() };
  };
}

/**
 * When the output last grew before its digest became `answer`, or undefined if it never does. The
 * output is read only while the app is at rest, since reading takes a core from it.
 */
export async function lastGrowth(
  output: Output,
  answer: string,
  subject: Subject,
  limitMs = LIMIT_MS,
): Promise<Moment | undefined> {
  const start = momentOf(subject);
  let [grown, busy, sample] = [start, start, start];
  for (let seen = ''; ; ) {
    const ends = await output.ends();
    const now = momentOf(subject);
    if (ends.join() !== seen) [seen, grown] = [ends.join(), now];
    if (now.cpu - sample.cpu > (REST.cores * REST.ms) / 1_000) busy = sample = now;
    else if (now.at > sample.at + REST.ms) sample = now;

    const restedMs = now.at - Math.max(busy.at, grown.at);
    if (Math.max(busy.at, grown.at) > start.at + limitMs) return undefined;
    if (restedMs > REST.ms || now.at > grown.at + READ_ANYWAY_MS) {
      if (await output.advance(ends)) continue;
      if (output.digest === answer) return grown;
      if (restedMs > GIVE_UP_MS) return undefined;
    }
    await sleep(POLL_MS);
  }
}
