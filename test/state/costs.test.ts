import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { MAX_KEY_LENGTH, MAX_STATE_VALUE_BYTES } from '../../shared/limits.js';
import { decodeHead, manifestOf } from '../../shared/state/head.js';
import { DEFAULT_LAYOUT } from '../../shared/state/layout.js';
import { flatten } from '../../shared/state/run.js';
import {
  EVERYTHING,
  entriesOf,
  keyAt,
  PARTITION,
  putting,
  rows,
  seeded,
  TINY,
  won,
  world,
} from '../support/shards.js';

const bytesOf = (calls) => calls.reduce((sum, { body }) => sum + body.length, 0);

describe('writes', () => {
  test('small changes ride in the head', async () => {
    const { open, stored, contents } = world({});
    const { write } = open();
    for (let i = 0; i < 10; i++) await write(putting(rows(i, i + 1)));
    expect(await stored()).toEqual(['head']);
    expect(await contents()).toHaveLength(10);
  });

  test.each([
    ['an ordinary commit', 8_000, 1],
    ["a backlog's commit", 60_000, 2],
  ])('the blocks of %s are filled to just under a billed size', async (_, count, multiple) => {
    const { write, link } = world({}).open();
    await write(putting(rows(0, count)));
    const sizes = link.blockCalls('create').map(({ body }) => body.length);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(multiple * DEFAULT_LAYOUT.blockBytes);
    const median = sizes.sort((a, b) => a - b)[sizes.length >> 1];
    expect(median).toBeGreaterThan(0.95 * multiple * DEFAULT_LAYOUT.blockBytes);
  });

  test("a miss in a backlog's run reads its index, and none of its large blocks", async () => {
    const { open } = world({});
    await open().write(putting(rows(0, 11_000)));
    const { shard, link } = open();
    const version = await shard.load();
    const unitsBefore = link.requestUnits(PARTITION);
    expect(await version.snapshot.getMany([`${keyAt(5)}x`])).toEqual([undefined]);
    expect(link.requestUnits(PARTITION) - unitsBefore).toBeLessThan(3);
  });

  test("merging a backlog's runs makes blocks of the ordinary size", async () => {
    const { write, link } = world({}).open();
    for (const seed of [1, 2, 3, 4]) {
      link.calls = [];
      await write(putting(rows(0, 9_000, 'k', seed)));
    }
    const sizes = link.blockCalls('create').map(({ body }) => body.length);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(DEFAULT_LAYOUT.blockBytes);
  });

  test('the longest keys and values fit documents, and stay out of the head', async () => {
    const { open, documents, contents } = world({});
    const { write, link } = open();
    const noise = (length) => randomBytes(length).toString('base64').slice(0, length);
    const prefix = noise(MAX_KEY_LENGTH - 7);
    const entries = rows(0, 40, prefix);
    entries[7][1] = noise(MAX_STATE_VALUE_BYTES);
    await write(putting(entries));
    expect(await contents()).toEqual(entries);
    expect(link.blockCalls('create').filter(({ body }) => body.length > 1_900_000)).toEqual([]);
    expect((await documents.read(PARTITION, 'head')).body.length).toBeLessThan(1_000);
  });

  test('an attachment of any size is kept until a commit leaves it out', async () => {
    const { open, stored } = world({});
    const { shard } = open();
    for (const size of [0, 100, 3_000_000]) {
      const attachment = randomBytes(size);
      const first = won(await shard.commit(await shard.load(), { meta: 1, attachment }));
      expect((await stored()).length > 1).toBe(size > 100);
      expect((await stored()).length).toBeLessThan(15);
      const kept = won(await shard.commit(first, { meta: 2, attachment: 'keep' }));
      expect((await (await open().shard.load()).attachment()).equals(attachment)).toBe(true);
      expect(won(await shard.commit(kept, { meta: 3 })).hasAttachment).toBe(false);
      await shard.settle();
      expect(await stored()).toEqual(['head']);
    }
  });
});

describe('compaction', () => {
  test('under sustained writes, each commit does little and runs stay few', async () => {
    const { open, documents } = world({ ...TINY, blockBytes: 2_000, pageBytes: 1_000 });
    const { write, link } = open();
    const random = seeded(1);
    const most = { runs: 0, bytes: 0, stored: 0 };
    for (let i = 0; i < 500; i++) {
      link.calls = [];
      const batch = Array.from({ length: 30 }, () => [random().toString(36), '1']);
      most.stored = (await write(putting(batch))).storedBytes;
      const head = decodeHead((await documents.read(PARTITION, 'head')).body, PARTITION);
      most.runs = Math.max(most.runs, flatten(manifestOf(head).runs).length);
      most.bytes = Math.max(most.bytes, bytesOf(link.blockCalls('create')));
    }
    expect(most.runs).toBeLessThanOrEqual(15);
    expect(most.bytes).toBeLessThan(most.stored / 10);
  });

  test('a merge that is due advances only with a draft', async () => {
    const { shard, write, link } = world().open();
    await write(putting(rows(0, 500)));
    let version = await write((draft) => {
      for (const [key] of rows(0, 400)) draft.delete(key);
    });
    while (!version.compactionDue) version = await write(putting(rows(0, 500)));
    link.calls = [];
    expect(won(await shard.commit(version, { meta: 0 })).compactionDue).toBe(true);
    expect(link.calls).toHaveLength(1);
    await write(() => {});
    expect(link.blockCalls('delete')).not.toEqual([]);
  });

  test('blocks in time order are moved, not rewritten', async () => {
    const { write, link } = world({ ...TINY, blockBytes: 4_000, pageBytes: 2_000 }).open();
    for (let i = 0; i < 29; i++) await write(putting(rows(i * 1_000, (i + 1) * 1_000)));
    const { storedBytes } = await write(() => {});
    expect(link.blockCalls('delete')).not.toEqual([]);
    expect(bytesOf(link.blockCalls('create'))).toBeLessThan(1.8 * storedBytes);
  });

  test('deleted keys end up taking no space', async () => {
    const { open, stored } = world();
    const { write } = open();
    await write(putting(rows(0, 500)));
    let version = await write((draft) => {
      for (const [key] of rows(0, 500)) draft.delete(key);
    });
    while (version.compactionDue) version = await write(() => {});
    expect(await stored()).toEqual(['head']);
  });

  test('a dropped range frees its blocks without reading or writing any', async () => {
    const { open, stored, reached, contents } = world({ blockBytes: 12_000, pageBytes: 6_000 });
    const entries = rows(0, 8_000);
    await open().write(putting(entries));
    const { write, link } = open();
    await write((draft) => draft.dropRange('k', keyAt(7_600)));
    expect(link.blockCalls('delete').length).toBeGreaterThan(8);
    expect(link.blockCalls('create')).toEqual([]);
    expect(link.blockCalls('read').length).toBeLessThanOrEqual(2); // The indexes.
    expect(await contents()).toEqual(entries.slice(7_600));
    expect(await stored()).toEqual(await reached());
  });
});

describe('reads', async () => {
  const { open } = world({ ...TINY, blockBytes: 2_000, pageBytes: 500 });
  const entries = rows(0, 5_000);
  const keys = entries.map(([key]) => key);
  const writer = open();
  await writer.write(putting(entries));
  const blocks = writer.link.blockCalls('create').length;

  test('a writer reads its own blocks from the cache', async () => {
    expect(await entriesOf(await writer.shard.load())).toEqual(entries);
    expect(writer.link.blockCalls('read')).toEqual([]);
  });

  test('concurrent calls share each read, with a bound on those in flight', async () => {
    const { shard, link } = open();
    const { snapshot } = await shard.load();
    let [inFlight, most] = [0, 0];
    link.intercept = async (_, perform) => {
      most = Math.max(most, ++inFlight);
      await new Promise(setImmediate);
      inFlight--;
      return perform();
    };
    await Promise.all([snapshot.getMany(keys), snapshot.getMany(keys)]);
    expect(link.blockCalls('read')).toHaveLength(blocks);
    expect(most).toBe(16);
  });

  test('a call may need more than the cache holds', async () => {
    const { shard, cache } = open(20_000);
    const version = await shard.load();
    expect(await version.snapshot.getMany(keys)).toEqual(entries.map(([, value]) => value));
    expect(await entriesOf(version)).toEqual(entries);
    expect(cache.bytes).toBeLessThanOrEqual(20_000);
  });

  test.each([false, true])('a limited scan reads one path (reverse: %s)', async (reverse) => {
    const { shard, link } = open();
    const { snapshot } = await shard.load();
    const found = await snapshot.scanMany([{ ...EVERYTHING, limit: 1, reverse }]);
    expect(found).toEqual([[entries.at(reverse ? -1 : 0)]]);
    expect(link.blockCalls('read').length).toBeLessThanOrEqual(3);
  });

  test('filters spare most reads for keys that are absent', async () => {
    const { shard, link } = open();
    const absent = keys.filter((_, i) => i % 10 === 0).map((key) => `${key}x`);
    const values = await (await shard.load()).snapshot.getMany(absent);
    expect(values).toEqual(absent.map(() => undefined));
    expect(link.blockCalls('read').length).toBeLessThan(blocks / 3);
  });
});
