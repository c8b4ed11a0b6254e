import { fold, sliding } from 'headrace';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { snapshot } from '../../shared/formats/snapshot.js';
import { decodeValue, encodeValue } from '../../shared/formats/values.js';
import { type Event, left, Rig } from './harness.js';

const range = (length: number, from = 0) => Array.from({ length }, (_, n) => from + n);

describe('sliding windows on a busy key', () => {
  const over = (aggregator, size: number, grace: number) =>
    Rig.of((p) =>
      p
        .stream(left)
        .groupBy('g')
        .window(sliding({ size, grace }))
        .aggregate('s', aggregator, { emit: 'final' }),
    );

  it.each([
    ['in order', 1],
    ['in any order', 7_919],
  ])('take a few calls for each record, %s', async (_, step) => {
    let calls = 0;
    const add = (a: number, b: number) => {
      calls++;
      return a + b;
    };
    const rig = await over(fold({ initial: () => 0, add, merge: add }), 10_000, 10_000);
    await rig.send(range(2_000).map((n) => ['a', 1, 50_000 + ((n * step) % 2_000)]));
    await rig.send([['b', 1, 100_000]]);
    expect(await rig.all()).toHaveLength(3_999);
    expect(await rig.all()).toContain('a[41999,51999]=2000@51999');
    expect(calls).toBeLessThan(2_000 * 30);
  });

  it.each(range(8, 1))('give what adding one by one gives, with seed %i', async (seed) => {
    let state = seed;
    const below = (limit: number) => {
      state = (state * 48_271) % 2_147_483_647;
      return state % limit;
    };
    const [size, grace] = [5 + below(60), below(3) * 15];
    const add = (list: number[], n: number) => {
      list.push(n % 97 === 0 ? JSON.parse('no') : n);
      return list;
    };
    const merge = (earlier: number[], later: number[]) => {
      earlier.push(...later.splice(0));
      return earlier;
    };
    const rigs = [
      await over(fold({ initial: () => [], add }), size, grace),
      await over(fold({ initial: () => [], add, merge }), size, grace),
    ];
    for (let n = 1, time = 0; n < 500; ) {
      const batch = range(1 + below(120)).map((): Event => {
        time += below(50) === 0 ? below(2 * size) : below(3);
        const delay = below(seed % 2 && below(30) === 0 ? 2 * size + grace : grace + 1);
        return [below(9) ? 'a' : 'b', n++, Math.max(time - delay, 0)];
      });
      for (const rig of rigs) await rig.send(batch);
    }
    for (const rig of rigs) await rig.send([['c', 1, 1e6]]);
    expect((await rigs[0].all()).length).toBeGreaterThan(100);
    expect(await rigs[1].all()).toEqual(await rigs[0].all());
    expect((await rigs[1].reasons()).sort()).toEqual((await rigs[0].reasons()).sort());
  });
});

describe('a fold that has reached its limit', () => {
  const item = (n: number) => String(n).padStart(1_000, 'x');
  const SHAPES = {
    list: [() => [], (list, text) => list.push(text), (list) => list.length],
    set: [() => new Set(), (set, text) => set.add(text), (set) => set.size],
    map: [() => new Map(), (map, text) => map.set(text, 1), (map) => map.size],
    record: [
      () => ({}),
      (all, text) => Object.assign(all, { [text]: 1 }),
      (all) => Object.keys(all).length,
    ],
  };

  it.each(Object.entries(SHAPES))(
    'as a %s refuses without encoding, and takes what fits',
    async (_, [empty, put, sizeOf]) => {
      const add = (state, n: number) => {
        state.calls++;
        if (n === 0) return { calls: state.calls, items: empty() };
        if (n > 0) put(state.items, item(n));
        return state;
      };
      const rig = await Rig.of((p) =>
        p
          .stream(left)
          .groupBy('g')
          .aggregate('s', fold({ initial: () => ({ calls: 0, items: empty() }), add }))
          .map(({ calls, items }) => [calls, sizeOf(items)]),
      );
      const send = async (values: number[]) =>
        JSON.parse(/=(.*)@/.exec((await rig.send(values.map((n) => ['a', n, 1]))).at(-1))[1]);
      const [, full] = await send(range(1_050, 1));
      expect(full).toBeGreaterThan(1_000);

      const measure = vi.spyOn(Buffer, 'byteLength');
      onTestFinished(() => measure.mockRestore());
      expect(await send([...range(300, 2_000), -1, ...range(300, 3_000)])).toEqual([
        full + 1,
        full,
      ]);
      expect(measure.mock.calls.filter(([text]) => text.length > 1e6).length).toBeLessThan(40);
      expect(await send([0, 1, 2])).toEqual([full + 4, 2]);
      expect(await rig.reasons()).toEqual(Array(1_050 - full + 600).fill('oversized'));
    },
  );

  it('is put back as it was, whatever a refused record did to it', () => {
    const text = encodeValue({
      list: [1, { deep: [2] }, 3],
      set: new Set(['a', 'b', 'c']),
      map: new Map([
        ['a', { n: 1 }],
        ['b', 2],
        ['c', 3],
      ]),
      fields: JSON.parse('{"a":1,"__proto__":2,"b":3}'),
      date: new Date(5),
      bytes: Buffer.from('ab'),
    });
    const value = decodeValue(text);
    const undo = snapshot(value);
    value.list[1].deep.push(4);
    value.list.shift();
    value.set.delete('a');
    value.set.add('a').add('d');
    value.map.get('a').n++;
    value.map.set('a', 0).delete('b');
    delete value.fields.a;
    value.fields[7] = 1;
    value.date.setTime(6);
    value.bytes[0] = 0;
    value.set = undefined;
    undo();
    expect(encodeValue(value)).toBe(text);
  });
});
