import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import {
  count,
  fold,
  hopping,
  type Sources,
  session,
  topic,
  tumbling,
} from '../../shared/index.js';
import type { TestRecord } from '../../shared/testing/records.js';

export const input = topic('input', z.any());
export const other = topic('other', z.any());

export const DAY = 86_400_000;
export const START = 20_000 * DAY;
const LARGE = 200_000;

/** A pipeline whose results are numbers, and input for which one commit could not hold its work. */
export interface Case {
  build(p: Sources): { to(topic: unknown): void };
  /** The usual size. */
  readonly records: number;
  /** Written first, to `other`. */
  readonly before?: TestRecord[];
  /** For each record: how many results it gives, and their sum. */
  readonly gives: readonly [results: number, sum: number];
  readonly letters?: number;
}

export const keyed = (n: number): TestRecord => ({ key: `k${n}`, value: n, time: START });
const ones = (length: number) => () => Array.from({ length }, () => 1);
/** In memory whole, which the result of `repeat` is not. */
const large = (seed: unknown) => Buffer.alloc(LARGE, `${seed} `).toString();
const lengthOf = (text: string) => text.length;
const keepsLarge = fold({ initial: () => '', add: (_, n) => large(n) });
const hours = tumbling({ size: '1h', grace: 0 });

export const CASES: Record<string, Case> = {
  'flatMap behind a shuffle': {
    build: (p) =>
      p
        .stream(input)
        .deduplicate('seen', { by: (n) => n, within: '1h' })
        .flatMap(ones(10_000)),
    records: 500,
    gives: [10_000, 10_000],
  },
  'flatMap twice at a source': {
    build: (p) => p.stream(input).flatMap(ones(200)).flatMap(ones(200)),
    records: 100,
    gives: [40_000, 40_000],
  },
  'map that enlarges behind a shuffle': {
    build: (p) =>
      p
        .stream(input)
        .deduplicate('seen', { by: (n) => n, within: '1h' })
        .map(large)
        .map(lengthOf),
    records: 5_000,
    gives: [1, LARGE],
  },
  'messages that compress well': {
    build: (p) =>
      p
        .stream(input)
        .map(large)
        .deduplicate('seen', { by: (_, { key }) => key, within: '1h' })
        .map(lengthOf),
    records: 3_000,
    gives: [1, LARGE],
  },
  'hopping windows': {
    build: (p) =>
      p
        .stream(input)
        .groupBy('key')
        .window(hopping({ size: '24h', every: '5m', grace: 0 }))
        .aggregate('counts', count(), { emit: 'final' }),
    records: 20_000,
    gives: [288, 288],
  },
  'windows that close into a flatMap': {
    build: (p) =>
      p
        .stream(input)
        .groupBy('key')
        .window(hours)
        .aggregate('counts', count(), { emit: 'final' })
        .toStream()
        .flatMap(ones(1_000)),
    records: 5_000,
    gives: [1_000, 1_000],
  },
  'large windows that close together': {
    build: (p) =>
      p
        .stream(input)
        .groupBy('key')
        .window(hours)
        .aggregate('texts', keepsLarge, { emit: 'final' })
        .map(lengthOf),
    records: 3_000,
    gives: [1, LARGE],
  },
  'large rows that do not compress': {
    build: (p) =>
      p
        .stream(input)
        .groupBy('key')
        .aggregate(
          'texts',
          fold({ initial: () => '', add: () => randomBytes(0.75 * LARGE).toString('base64') }),
        )
        .map(lengthOf),
    records: 1_000,
    gives: [1, LARGE],
  },
  'large sessions that close together': {
    build: (p) =>
      p
        .stream(input)
        .groupBy('key')
        .window(session({ gap: '1m', grace: 0 }))
        .aggregate(
          'texts',
          fold({ initial: () => '', add: (_, n) => large(n), merge: (text) => text }),
          { emit: 'final' },
        )
        .map(lengthOf),
    records: 3_000,
    gives: [1, LARGE],
  },
  'large rows that expire together': {
    build: (p) =>
      p
        .stream(input)
        .groupBy('key')
        .aggregate('texts', keepsLarge, { ttl: '1h' })
        .toStream()
        .map(lengthOf),
    records: 3_000,
    gives: [1, LARGE],
  },
  'timers that fire together': {
    build: (p) =>
      p
        .stream(input)
        .groupBy('key')
        .process('alarms', {
          initial: () => 0,
          onRecord: (state) => ({ state, wakeAt: START + 1 }),
          onTimer: () => ({ state: null, emit: ones(1_000)() }),
        }),
    records: 5_000,
    gives: [1_000, 1_000],
  },
  'large records that are held and released together': {
    build: (p) =>
      p
        .stream(input)
        .map(large)
        .enrich(p.table(other, { history: '2d' }), {
          grace: '1d',
          type: 'left',
          with: lengthOf,
        }),
    records: 3_000,
    gives: [1, LARGE],
  },
  'enrichment that copies a large row': {
    build: (p) =>
      p
        .stream(input)
        .enrich(p.table(other), { on: () => 'row', with: (n, row) => large(n + row) })
        .map(lengthOf),
    before: [{ key: 'row', value: 1, time: START }],
    records: 5_000,
    gives: [1, LARGE],
  },
  'dead letters': {
    build: (p) =>
      p
        .stream(input)
        .flatMap(ones(100))
        .map(() => {
          throw new Error('no '.repeat(600));
        }),
    records: 2_000,
    gives: [0, 0],
    letters: 100,
  },
};
