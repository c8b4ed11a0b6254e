import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { Append, Log, ReadLimit } from '../../shared/engine/log.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import type { Header, LogRecord } from '../../shared/formats/records.js';

export interface LogTraits {
  /** False where the broker stamps records with its own time. Default: true. */
  readonly keepsTimestamps?: boolean;
  /** True where the log can tell what consumer groups have committed. Default: false. */
  readonly groupOffsets?: boolean;
}

interface Draft {
  key?: string | Buffer | null;
  value: string | Buffer | null;
  timestamp?: number;
  headers?: Header[];
}

export const AMPLE: ReadLimit = { records: 100_000, bytes: 64 << 20 };

/** Text stands for a record with that value and no key. */
export function appendOf(topic: string, partition: number, drafts: (Draft | string)[]): Append {
  const writer = new BatchWriter();
  for (const each of drafts) {
    const draft = typeof each === 'string' ? { value: each } : each;
    writer.add(draft.key ?? null, draft.value, draft.timestamp ?? Date.now(), draft.headers);
  }
  return { topic, partition, batches: writer.finish() };
}

/** Follows `next` from the start of a partition to its end. */
export async function readAll(log: Log, topic: string, partition = 0, limit = AMPLE) {
  const records: LogRecord[] = [];
  let from = (await log.bounds(topic))[partition]!.start;
  for (;;) {
    const result = await log.read(topic, partition, from, limit);
    if (result.records.length === 0) return records;
    expect(result.records.length).toBeLessThanOrEqual(limit.records);
    expect(result.records[0]!.offset).toBeGreaterThanOrEqual(from);
    expect(result.next).toBeGreaterThan(result.records.at(-1)!.offset);
    records.push(...result.records);
    from = result.next;
  }
}

export const textsOf = (records: readonly LogRecord[]) => records.map((r) => r.value?.toString());

const numbered = (count: number, width = 0) =>
  Array.from({ length: count }, (_, i) => String(i).padEnd(width, '.'));

/** What every `Log` must do. `open` is called once. Each test makes topics of its own. */
export function describeLog(name: string, open: () => Promise<Log>, traits: LogTraits = {}): void {
  const { keepsTimestamps = true, groupOffsets = false } = traits;
  let log: Log;

  const uniqueName = () => `t-${randomUUID()}`;
  const valuesIn = async (topic: string, partition = 0) =>
    textsOf(await readAll(log, topic, partition));

  async function topicOf(drafts: (Draft | string)[] = [], partitions = 1): Promise<string> {
    const topic = uniqueName();
    await log.createTopics([{ name: topic, partitions, compacted: false }]);
    if (drafts.length > 0) await log.append([appendOf(topic, 0, drafts)]);
    return topic;
  }

  describe(`${name} as a log`, () => {
    beforeAll(async () => {
      log = await open();
    });
    afterAll(() => log?.close());

    it('describes a new topic, whose partitions are empty', async () => {
      const topic = await topicOf([], 2);
      const empty = { start: 0, end: 0 };
      const description = await log.describe(topic);
      expect(description?.partitions).toBe(2);
      expect(description?.maxRecordBytes).toBeGreaterThanOrEqual(1_000_000);
      expect(await log.bounds(topic)).toEqual([empty, empty]);
      expect(await log.read(topic, 1, 0, AMPLE)).toEqual({ ...empty, records: [], next: 0 });
      expect(await log.offsetAt(topic, 1, 0)).toBe(0);
    });

    it('reads ahead in pages that join up, each as often as it is asked for', async (test) => {
      if (!log.readAhead) test.skip();
      const values = numbered(3_000, 500);
      const topic = await topicOf(values);
      const page = { records: 700, bytes: 1 << 20 };
      const found: LogRecord[] = [];
      for (let from = 0; found.length < values.length; ) {
        const fetch = await log.readAhead!(topic, 0, from, page, { ...AMPLE, records: 900 });
        const { records, next } = await fetch();
        expect(records.length).toBeGreaterThan(0);
        expect(records.length).toBeLessThanOrEqual(900);
        expect((await fetch()).next).toBe(next);
        found.push(...records);
        from = next;
      }
      expect(textsOf(found)).toEqual(values);
    });

    it('leaves a topic as it is when asked to create it again', async () => {
      const topic = await topicOf(['kept']);
      await log.createTopics([{ name: topic, partitions: 3, compacted: false }]);
      expect((await log.describe(topic))?.partitions).toBe(1);
      expect(await valuesIn(topic)).toEqual(['kept']);
    });

    it('refuses a missing topic, and does not create it by use', async () => {
      const topic = uniqueName();
      const noTopic = { code: 'NO_TOPIC', message: expect.stringContaining(topic) };
      await expect(log.bounds(topic)).rejects.toMatchObject(noTopic);
      await expect(log.read(topic, 0, 0, AMPLE)).rejects.toMatchObject(noTopic);
      await expect(log.offsetAt(topic, 0, 0)).rejects.toMatchObject(noTopic);
      await expect(log.append([appendOf(topic, 0, ['a'])])).rejects.toMatchObject(noTopic);
      expect(await log.describe(topic)).toBeUndefined();
    });

    it('keeps bytes exactly, and tells null from empty', async () => {
      const binary = Buffer.from(Array.from({ length: 256 }, (_, i) => i));
      const empty = Buffer.alloc(0);
      const headers: Header[] = [
        ['Trace-Id', binary],
        ['größe', Buffer.from('✓')],
        ['empty', empty],
        ['none', null],
      ];
      const drafts = [
        { key: binary, value: binary, headers },
        { key: Buffer.from('deleted'), value: null, headers: [] },
        { key: empty, value: empty, headers: [] },
        { key: null, value: Buffer.from('{"a": 1.0}'), headers: [] },
        { key: Buffer.alloc(4), value: Buffer.from('null'), headers: [] },
      ];
      const records = await readAll(log, await topicOf(drafts));
      expect(records.map(({ key, value, headers }) => ({ key, value, headers }))).toEqual(drafts);
    });

    it('writes to the partitions that are named, in order', async () => {
      const [first, second] = [await topicOf([], 3), await topicOf()];
      await log.append([
        appendOf(first, 2, ['a', 'b']),
        appendOf(second, 0, ['c']),
        appendOf(first, 0, ['d']),
        appendOf(first, 1, []),
      ]);
      await log.append([appendOf(first, 2, ['e'])]);
      await log.append([]);
      expect((await log.bounds(first)).map(({ end }) => end)).toEqual([1, 0, 3]);
      expect(await valuesIn(first, 2)).toEqual(['a', 'b', 'e']);
      expect(await valuesIn(first, 0)).toEqual(['d']);
      expect(await valuesIn(second)).toEqual(['c']);
    });

    it('keeps order over several batches, however they are read', async () => {
      const values = numbered(600, 3000);
      const topic = await topicOf(values);
      const records = await readAll(log, topic, 0, { records: 250, bytes: 600_000 });
      expect(records.map(({ offset }) => offset)).toEqual([...values.keys()]);
      expect(textsOf(records)).toEqual(values);
    });

    it('takes a record of the size that it states, among small ones', async () => {
      const topic = await topicOf();
      const value = Buffer.alloc(
        Math.min((await log.describe(topic))!.maxRecordBytes, 1_040_000),
        7,
      );
      await log.append([appendOf(topic, 0, ['before', { value }, 'after'])]);
      const records = await readAll(log, topic);
      expect(records.map((record) => record.value!.length)).toEqual([6, value.length, 5]);
      expect(records[1]!.value!.equals(value)).toBe(true);
    });

    it('loses nothing when calls for one partition overlap', async () => {
      const topic = await topicOf();
      const values = numbered(8);
      await Promise.all(values.map((value) => log.append([appendOf(topic, 0, [value])])));
      expect((await valuesIn(topic)).sort()).toEqual(values);
    });

    it('trims a read to its offset and its number of records', async () => {
      const topic = await topicOf(numbered(10));
      const result = await log.read(topic, 0, 3, { ...AMPLE, records: 4 });
      expect(textsOf(result.records)).toEqual(['3', '4', '5', '6']);
      expect(result).toMatchObject({ start: 0, end: 10, next: 7 });
      expect(textsOf((await log.read(topic, 0, 1, { ...AMPLE, records: 1 })).records)).toEqual([
        '1',
      ]);
      expect(await log.read(topic, 0, 8, AMPLE)).toMatchObject({ next: 10 });
    });

    it('trims a read to its bytes, but always returns the first record', async () => {
      const topic = await topicOf(numbered(10, 1000));
      const one = await log.read(topic, 0, 2, { ...AMPLE, bytes: 1 });
      expect(one).toMatchObject({ records: [{ offset: 2 }], next: 3 });
      const some = await log.read(topic, 0, 0, { ...AMPLE, bytes: 3500 });
      expect(some.records.length).toBeOneOf([3, 4]);
      expect(some.next).toBe(some.records.length);
    });

    it('returns nothing at or past the end, and then what was written since', async () => {
      const topic = await topicOf(['a', 'b']);
      for (const from of [2, 50]) {
        const result = await log.read(topic, 0, from, AMPLE);
        expect(result).toEqual({ start: 0, end: 2, records: [], next: from });
      }
      await log.append([appendOf(topic, 0, ['c'])]);
      expect(textsOf((await log.read(topic, 0, 2, AMPLE)).records)).toEqual(['c']);
    });

    it('sends nothing once the signal has aborted', async () => {
      const topic = await topicOf();
      await expect(log.append([appendOf(topic, 0, ['a'])], AbortSignal.abort())).rejects.toThrow();
      await log.append([appendOf(topic, 0, ['b'])], new AbortController().signal);
      expect(await valuesIn(topic)).toEqual(['b']);
    });

    it('finds the first offset at or after a time', async () => {
      const now = Date.now();
      const timestamps = [now - 5000, now - 3000, now - 9000, now - 1000];
      const topic = await topicOf();
      for (const timestamp of timestamps) {
        await log.append([
          appendOf(topic, 0, [
            { value: 'a', timestamp },
            { value: 'b', timestamp: timestamp + 1 },
          ]),
        ]);
      }
      const kept = (await readAll(log, topic)).map(({ timestamp }) => timestamp);
      if (keepsTimestamps) expect(kept).toEqual(timestamps.flatMap((time) => [time, time + 1]));
      else expect(Math.min(...kept)).toBeGreaterThanOrEqual(now);

      for (const time of [0, ...kept, Math.max(...kept) + 1]) {
        const first = kept.findIndex((timestamp) => timestamp >= time);
        expect(await log.offsetAt(topic, 0, time)).toBe(first === -1 ? kept.length : first);
      }
    });

    it('has no offsets for a group that never committed', async () => {
      const offsets = await log.groupOffsets(uniqueName(), await topicOf(['a'], 2));
      expect(offsets).toEqual(groupOffsets ? [undefined, undefined] : []);
    });

    describe('with transactions', () => {
      const withTransactions = (claim: string, test: () => Promise<void>) =>
        it(claim, async ({ skip }) => {
          skip(!(await log.hasTransactions()), 'this log has none');
          await test();
        });

      withTransactions('writes each commit of a writer once', async () => {
        const [topic, other] = [await topicOf([], 2), await topicOf()];
        const write = (writer: string, commit: number, value: string) =>
          log.appendOnce({ writer: `${topic}-${writer}`, topic, commit }, [
            appendOf(topic, 1, [value]),
            appendOf(other, 0, [value]),
          ]);
        await write('a', 1, 'first');
        await write('a', 1, 'repeated');
        await write('a', 5, 'later');
        await write('a', 4, 'overtaken');
        await write('b', 1, 'another writer');
        expect(await valuesIn(topic, 1)).toEqual(['first', 'later', 'another writer']);
        expect(await valuesIn(other)).toEqual(['first', 'later', 'another writer']);
      });

      withTransactions('writes once when calls for one commit overlap', async () => {
        const topic = await topicOf();
        const marker = { writer: uniqueName(), topic, commit: 1 };
        const write = () => log.appendOnce(marker, [appendOf(topic, 0, ['once'])]);
        await Promise.allSettled([write(), write(), write()]);
        await write();
        expect(await valuesIn(topic)).toEqual(['once']);
      });

      withTransactions(
        'takes the first of a void marker and the records, and says which',
        async () => {
          const topic = await topicOf();
          const writer = uniqueName();
          const write = (commit: number) =>
            log.appendOnce({ writer, topic, commit }, [appendOf(topic, 0, [`${commit}`])]);
          const voidAt = (commit: number) =>
            log.appendOnce({ writer, topic, commit, isVoid: true }, []);
          expect([await voidAt(1), await write(1), await voidAt(1)]).toEqual([false, false, false]);
          expect([await write(2), await voidAt(2), await write(2)]).toEqual([true, true, true]);
          expect([await write(1), await voidAt(1)]).toEqual([false, false]);
          expect(await valuesIn(topic)).toEqual(['2']);
        },
      );

      withTransactions('writes neither records nor marker when a part fails', async () => {
        const topic = await topicOf();
        const marker = { writer: uniqueName(), topic, commit: 1 };
        const appends = [appendOf(topic, 0, ['lost']), appendOf(uniqueName(), 0, ['lost'])];
        await expect(log.appendOnce(marker, appends)).rejects.toMatchObject({ code: 'NO_TOPIC' });
        await log.appendOnce(marker, [appendOf(topic, 0, ['kept'])]);
        expect(await valuesIn(topic)).toEqual(['kept']);
      });

      withTransactions('reads over the gaps that markers leave, to the end', async () => {
        const topic = await topicOf();
        const writer = uniqueName();
        for (const commit of [1, 2, 3]) {
          await log.appendOnce({ writer, topic, commit }, [appendOf(topic, 0, [`${commit}`])]);
        }
        const records = await readAll(log, topic, 0, { ...AMPLE, records: 1 });
        expect(textsOf(records)).toEqual(['1', '2', '3']);
        const rest = await log.read(topic, 0, records[2]!.offset + 1, AMPLE);
        expect(rest).toMatchObject({ records: [], next: rest.end });
      });
    });
  });
}
