import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { sharedBroker } from '../../support/kafka.js';
import { administer, newTopic, openLog, usersTopic } from '../../support/kafka-admin.js';
import { readWithJava } from '../../support/kafka-java.js';
import { kafkaProxy } from '../../support/kafka-proxy.js';
import { AMPLE, appendOf, readAll, textsOf } from '../../support/log-conformance.js';

const { brokers } = sharedBroker();
const YEAR = 365 * 86_400_000;
const at = (...times: number[]) => times.map((timestamp) => ({ value: 'v', timestamp }));
const timesOf = (records) => records.map(({ timestamp }) => timestamp);

describe('append', () => {
  it("writes what Kafka's own consumer reads: compressed, at any time, with headers", async () => {
    const log = openLog();
    const topic = await newTopic(log);
    const times = [5, Date.now() + 50 * YEAR, -1, -YEAR];
    await log.append([appendOf(topic, 0, at(...times))]);
    const value = 'ü'.repeat(100_000);
    const headers = [['trace', Buffer.from('1')]];
    for (const compression of ['gzip', 'snappy']) {
      await openLog({ compression }).append([appendOf(topic, 0, [{ key: 'k', value, headers }])]);
    }

    const seen = await readWithJava(brokers, topic);
    expect(timesOf(seen.slice(0, 2))).toEqual(times.slice(0, 2));
    expect(seen[3].timestamp).toBeGreaterThan(0);
    expect(seen[3].headers).toEqual([['headrace-time', Buffer.from(String(-YEAR))]]);
    expect(textsOf(seen.slice(4))).toEqual([value, value]);
    expect(seen[5].headers).toEqual(headers);
    const ours = await readAll(log, topic);
    expect(timesOf(ours.slice(0, 4))).toEqual(times);
    expect(ours[3].headers).toEqual([]);
    expect(textsOf(ours)).toEqual(textsOf(seen));
  });

  it('keeps the times that a topic refuses', async () => {
    const log = openLog();
    const topic = await usersTopic(log, { 'message.timestamp.before.max.ms': '3600000' });
    const times = [Date.now(), Date.now() + YEAR, 1000, -5];
    await log.append([appendOf(topic, 0, at(...times))]);
    await log.appendOnce({ writer: topic, topic, commit: 1 }, [appendOf(topic, 0, at(...times))]);
    expect(timesOf(await readAll(log, topic))).toEqual([...times, ...times]);
  });

  it("reads the broker's time where the topic stamps records", async () => {
    const log = openLog();
    const topic = await usersTopic(log, { 'message.timestamp.type': 'LogAppendTime' });
    const before = Date.now();
    await log.append([appendOf(topic, 0, at(1000, 9000))]);
    const [first, second] = timesOf(await readAll(log, topic));
    expect(first).toBeGreaterThanOrEqual(before);
    expect(second).toBe(first);
  });

  it('splits batches for a topic with a small limit, and states the largest record', async () => {
    const log = openLog();
    const topic = await usersTopic(log, { 'max.message.bytes': '20000' });
    const { maxRecordBytes } = await log.describe(topic);
    expect(maxRecordBytes).toBeGreaterThan(19_000);
    const values = Array.from({ length: 300 }, (_, i) =>
      `${i}`.padEnd(i === 7 ? maxRecordBytes : 900),
    );
    await log.append([appendOf(topic, 0, values)]);
    await log.appendOnce({ writer: topic, topic, commit: 1 }, [appendOf(topic, 0, values)]);

    const tooLarge = [appendOf(topic, 0, ['aborted', 'x'.repeat(20_001)])];
    await expect(
      log.appendOnce({ writer: topic, topic, commit: 2 }, tooLarge),
    ).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringContaining('max.message.bytes'),
    });
    await log.append([appendOf(topic, 0, ['next'])]);
    expect(textsOf(await readAll(log, topic))).toEqual([...values, ...values, 'next']);
  });

  it('neither repeats nor drops a batch whose reply was lost', async () => {
    const proxy = await kafkaProxy(brokers[0]);
    const log = openLog({ brokers: proxy.brokers });
    const topic = await newTopic(log);
    proxy.loseReplyTo('Produce');
    await log.append([appendOf(topic, 0, ['a'])]);
    expect(proxy.stillToLose()).toBe(0);

    // Given up while stored: a producer that went on would have its next batch taken for a repeat.
    proxy.loseReplyTo('Produce');
    const isLost = () => proxy.stillToLose() === 0;
    const signal = { throwIfAborted: () => isLost() && AbortSignal.abort().throwIfAborted() };
    await expect(log.append([appendOf(topic, 0, ['b'])], signal)).rejects.toThrow();
    await log.append([appendOf(topic, 0, ['c'])]);
    expect(textsOf(await readAll(log, topic))).toEqual(['a', 'b', 'c']);
  });

  it('follows a topic that is trimmed, widened, deleted and made anew', async () => {
    const log = openLog();
    const topic = await newTopic(log);
    await log.append([appendOf(topic, 0, ['a', 'b', 'c'])]);
    await administer('DeleteRecords', {
      topics: [{ topic, partitions: [{ partition: 0, offset: 2 }] }],
    });
    expect(await log.read(topic, 0, 1, AMPLE)).toEqual({ start: 2, end: 3, records: [], next: 1 });
    await expect(log.read(topic, 1, 0, AMPLE)).rejects.toMatchObject({ code: 'NO_PARTITION' });

    await administer('CreatePartitions', { topicPartitions: [{ topic, count: 2 }] });
    await expect.poll(() => log.bounds(topic), { timeout: 30_000 }).toHaveLength(2);

    await administer('DeleteTopics', { topics: [topic] });
    const failure = () => log.read(topic, 0, 2, AMPLE).catch((error) => error.code);
    await expect.poll(failure, { timeout: 30_000 }).toBe('NO_TOPIC');
    await log.createTopics([{ name: topic, partitions: 1, compacted: false }]);
    await log.append([appendOf(topic, 0, ['d'])]);
    expect(textsOf(await readAll(log, topic))).toEqual(['d']);
  });
});

describe('a broker that is taken to have no transactions', () => {
  it("still hides another producer's aborted records", async () => {
    const writer = openLog();
    const topic = await usersTopic(writer, { 'max.message.bytes': '2000' });
    await writer.append([appendOf(topic, 0, ['before'])]);
    const refused = [appendOf(topic, 0, ['aborted', 'x'.repeat(2001)])];
    await expect(writer.appendOnce({ writer: topic, topic, commit: 1 }, refused)).rejects.toThrow();
    await writer.appendOnce({ writer: topic, topic, commit: 1 }, [appendOf(topic, 0, ['after'])]);
    const log = openLog({ isEventHubs: true });
    expect(textsOf(await readAll(log, topic))).toEqual(['before', 'after']);
  });
});

describe('appendOnce', () => {
  it('writes each commit once when two logs race, and when any reply is lost', async () => {
    const proxy = await kafkaProxy(brokers[0]);
    const logs = [openLog({ brokers: proxy.brokers }), openLog()];
    const topic = await newTopic(logs[1], 2);
    const write = (log, commit: number) =>
      log.appendOnce({ writer: topic, topic, commit }, [
        appendOf(topic, 0, [`${commit}`]),
        appendOf(topic, 1, [`${commit}`]),
      ]);

    let commit = 0;
    const steps = ['InitProducerId', 'AddPartitionsToTxn', 'Produce', 'AddOffsetsToTxn'];
    for (const api of [...steps, 'TxnOffsetCommit', 'EndTxn']) {
      proxy.loseReplyTo(api);
      await write(logs[0], ++commit);
      expect(proxy.stillToLose()).toBe(0);
    }
    while (commit++ < 20) await Promise.all(logs.map((log) => write(log, commit)));

    const expected = Array.from({ length: 20 }, (_, i) => `${i + 1}`);
    expect(textsOf(await readWithJava(brokers, topic))).toEqual([...expected, ...expected]);
    expect(textsOf(await readAll(logs[1], topic, 1))).toEqual(expected);
  });

  it('gives a writer and a log that voids its commit the same answer, whichever wins', async () => {
    const [owner, rival] = [openLog(), openLog()];
    const topic = await newTopic(owner, 1);
    expect(await owner.groupOffsets(topic, topic)).toEqual([undefined]);
    const written = [];
    for (let commit = 1; commit <= 12; commit++) {
      const marker = { writer: topic, topic, commit };
      const write = () => owner.appendOnce(marker, [appendOf(topic, 0, [`${commit}`])]);
      const cancel = () => rival.appendOnce({ ...marker, isVoid: true }, []);
      // The first two have a known winner. After that, each in turn is a little late.
      if (commit <= 2) await (commit === 1 ? write() : cancel());
      const answers = await Promise.all(
        [write, cancel].map((call, side) => sleep(commit % 2 === side ? 2 * commit : 0).then(call)),
      );
      expect(answers[1]).toBe(answers[0]);
      if (answers[0]) written.push(`${commit}`);
    }
    expect(written).toContain('1');
    expect(written).not.toContain('2');
    expect(textsOf(await readWithJava(brokers, topic))).toEqual(written);
    expect(await rival.groupOffsets(topic, topic)).toEqual([expect.any(Number)]);
  });
});
