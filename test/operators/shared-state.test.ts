import { fold, hopping, reduce } from 'headrace';
import { describe, expect, it } from 'vitest';
import { detach } from '../../shared/formats/detach.js';
import { cases, left } from './harness.js';

const EMPTY = { seen: [] as string[] };

/** Adds to the list in place. `reset` and `clear` start again from the constant, or from a part of it. */
function note(state: typeof EMPTY, value: string) {
  if (value === 'reset') return EMPTY;
  if (value === 'clear') state.seen = EMPTY.seen;
  else state.seen.push(value);
  return state;
}

const steps = [
  ['a', 'x', 1, 'a=[x]@1'],
  ['b', 'y', 2, 'b=[y]@2'],
  ['a', 'reset', 3, 'a=[]@3'],
  ['b', 'reset', 4, 'b=[]@4'],
  ['a', 'p', 5, 'a=[p]@5'],
  ['b', 'q', 6, 'b=[q]@6'],
  ['a', 'clear', 7, 'a=[]@7'],
  ['a', 'r', 8, 'a=[r]@8'],
  ['c', 'z', 9, 'c=[z]@9'],
] as const;

describe('a constant that callbacks return', () => {
  cases([
    {
      claim: 'is not shared between the keys of a processor',
      build: (p) =>
        p
          .stream(left)
          .groupBy('g')
          .process('n', {
            initial: () => EMPTY,
            onRecord(before, value) {
              const state = note(before, value);
              return { state, emit: [state] };
            },
          })
          .map(({ seen }) => `[${seen}]`),
      steps,
    },
    {
      claim: 'is not shared between the keys of a fold',
      build: (p) =>
        p
          .stream(left)
          .groupBy('g')
          .aggregate('n', fold({ initial: () => EMPTY, add: note }), { emit: 'each' })
          .map(({ seen }) => `[${seen}]`),
      steps,
    },
  ]);
});

describe('a record that a reducer keeps and later changes', () => {
  cases([
    {
      claim: 'is not shared between windows',
      build: (p) =>
        p
          .stream(left)
          .groupBy('g')
          .window(hopping({ size: 20, every: 10, grace: 0 }))
          .aggregate(
            'n',
            reduce((kept, next) =>
              next.restart ? next : Object.assign(kept, { n: kept.n + next.n }),
            ),
            { emit: 'each' },
          )
          .map(({ n }) => n),
      steps: [
        ['a', { n: 1 }, 11, 'a[0,20]=1@11', 'a[10,30]=1@11'],
        ['a', { n: 5, restart: true }, 12, 'a[0,20]=5@12', 'a[10,30]=5@12'],
        ['a', { n: 1 }, 13, 'a[0,20]=6@13', 'a[10,30]=6@13'],
      ],
    },
  ]);
});

describe('detach', () => {
  it('copies every kind of container that can be stored', () => {
    const state = {
      a: [{}],
      m: new Map([[1, {}]]),
      s: new Set([1]),
      d: new Date(5),
      b: Buffer.of(1),
    };
    const copy = detach(state);
    expect(copy).toStrictEqual(state);
    for (const field of Object.keys(state)) expect(copy[field]).not.toBe(state[field]);
    expect(copy.a[0]).not.toBe(state.a[0]);
    expect(copy.m.get(1)).not.toBe(state.m.get(1));
  });

  it('copies a large container once, and not for each record', () => {
    const counts = new Array(1000).fill(0);
    const first = detach({ counts });
    expect(first.counts).not.toBe(counts);
    expect(detach(first).counts).toBe(first.counts);
  });
});
