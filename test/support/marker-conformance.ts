import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { markerNumber } from '../../shared/engine/log.js';
import { abortsIn, administer, deleteTopic, newTopic, openLog } from './kafka-admin.js';
import { kafkaProxy } from './kafka-proxy.js';
import { appendOf, readAll, textsOf } from './log-conformance.js';

const upTo = (last: number) => Array.from({ length: last }, (_, n) => n + 1);

/** What must hold of markers and transactions on each release of Kafka. */
export function describeMarkers(name: string, brokerOf: () => { brokers: string[] }): void {
  const open = () => openLog({ brokers: brokerOf().brokers });

  async function newWriter() {
    const log = open();
    const [topic, spareTopic, output] = await Promise.all(upTo(3).map(() => newTopic(log)));
    const write = (by: typeof log, commit: number, changes = {}) =>
      by.appendOnce({ writer: output, topic, spareTopic, commit, ...changes }, [
        appendOf(output, 0, [`${commit}`]),
      ]);
    const written = async () => textsOf(await readAll(log, output)).map(Number);
    return { log, topic, spareTopic, output, write, written };
  }

  describe(`a marker on ${name}`, () => {
    it.each(['topic', 'spareTopic'])('outlasts the deletion of its %s', async (which) => {
      const writer = await newWriter();
      const { log, output, write, written } = writer;
      await write(log, 1);
      await deleteTopic(log, writer[which], brokerOf());
      await log.createTopics([{ name: writer[which], partitions: 1, compacted: false }]);
      await expect.poll(() => log.groupOffsets(output, writer[which])).toEqual([undefined]);
      for (const commit of [1, 2]) await write(open(), commit);
      expect(await written()).toEqual([1, 2]);
    });

    it('shows no offset on the topic that the task reads', async () => {
      const { log, topic, spareTopic, output, write } = await newWriter();
      await write(log, 1);
      expect(await log.groupOffsets(output, spareTopic)).toEqual([undefined]);
      expect(await log.groupOffsets(output, topic)).toEqual([markerNumber.of({ commit: 1 })]);
    });

    it('is read in its first format, as a bare offset', async () => {
      const { log, topic, output, write, written } = await newWriter();
      await log.commitOffsets(output, [{ topic, partition: 0, offset: 2 * 7 + 1 }]);
      for (const commit of [7, 8]) expect(await write(open(), commit)).toBe(true);
      expect(await written()).toEqual([8]);
    });

    it('is missed if its group is deleted just after the commit', async () => {
      const { log, output, write, written } = await newWriter();
      const at = Date.now();
      await write(log, 1, { at });
      await administer('DeleteGroups', [output], brokerOf());
      await expect(write(open(), 1, { at })).rejects.toMatchObject({ code: 'MARKER_LOST' });
      expect(await written()).toEqual([1]);
    });

    it('doubles no commit when a deposed coordinator gives an old one', async () => {
      const { log, write, written } = await newWriter();
      await write(log, 1);
      const proxy = await kafkaProxy(brokerOf().brokers[0]);
      let old: Buffer;
      // Only the true coordinator takes a write, and it then answers too.
      proxy.rewrite('OffsetFetch', (body) => {
        old ??= Buffer.from(body);
        return proxy.count('TxnOffsetCommit') === 0 ? old : body;
      });
      const misled = openLog({ brokers: proxy.brokers });
      await write(misled, 1);
      await write(log, 2);

      expect(await write(misled, 2)).toBe(true);
      expect(proxy.count('TxnOffsetCommit')).toBeGreaterThan(0);
      expect(proxy.count('Produce')).toBe(0);
      await write(misled, 3);
      expect(await written()).toEqual([1, 2, 3]);
    });
  });

  describe(`transactions on ${name}, with no fault`, () => {
    it('are never aborted, and send nothing twice', async () => {
      const proxy = await kafkaProxy(brokerOf().brokers[0]);
      const log = openLog({ brokers: proxy.brokers });
      const [topic, output] = [await newTopic(log), await newTopic(log, 4)];
      await Promise.all(
        upTo(4).map(async (n) => {
          for (const commit of upTo(15)) {
            const appends = [0, 1, 2, 3].map((partition) => appendOf(output, partition, ['x']));
            await log.appendOnce({ writer: `${topic}.${n}`, topic, commit }, appends);
          }
        }),
      );
      expect(await readAll(log, output, 3)).toHaveLength(60);
      expect(await abortsIn(output, brokerOf())).toBe(0);
      expect(proxy.count('Produce')).toBe(60);
    });

    it('are not aborted by a second process that is given the same outbox', async () => {
      const { output, write, written } = await newWriter();
      const [proxy, rivals] = await Promise.all(
        upTo(2).map(() => kafkaProxy(brokerOf().brokers[0])),
      );
      // However slow this machine is, the first is not overdue.
      vi.useFakeTimers({ toFake: ['Date'] });
      onTestFinished(() => void vi.useRealTimers());
      let rival: Promise<boolean> | undefined;
      proxy.rewrite('Produce', async () => {
        rival ??= write(openLog({ brokers: rivals.brokers }), 1);
        while (rivals.count('OffsetFetch') < 3) await sleep(10);
      });
      await write(openLog({ brokers: proxy.brokers }), 1);
      expect(await rival).toBe(true);
      expect(await written()).toEqual([1]);
      expect(await abortsIn(output, brokerOf())).toBe(0);
    });
  });
}
