import { describe, expect, it } from 'vitest';
import { Reader } from '../../../shared/adapters/kafka/reading/reader.js';
import { Producer, queuesOf } from '../../../shared/adapters/kafka/writing/producer.js';
import { appendOf } from '../../support/log-conformance.js';

function clusterAnswering(reply) {
  const leader = { send: async () => reply, hold: async () => reply };
  return {
    isEventHubs: true,
    settings: {},
    isolationLevel: async () => 0,
    byLeader: async (items) => [[leader, items]],
    retry: (_action, attempt) => attempt(),
  };
}

describe('a broker that answers with topics in lower case, as Event Hubs may', () => {
  it('has its acknowledgements recognised', async () => {
    const partitions = [{ partition: 0, errorCode: 0 }];
    const cluster = clusterAnswering({ topics: [{ topicName: 'orders', partitions }] });
    const queues = queuesOf([appendOf('Orders', 0, ['a'])]);
    await new Producer(cluster, { producerId: '1', producerEpoch: 0 }, null).send(queues);
    expect(queues[0].batches).toEqual([]);
  });

  it('wakes a reader under the name that it asked for', async () => {
    const reply = { topic: 'orders', partition: 0, errorCode: 0, bytes: Buffer.of(1) };
    const reader = new Reader(clusterAnswering([reply]));
    const ready = await reader.wait([{ topic: 'Orders', partition: 0, offset: 0 }], 0);
    expect(ready).toEqual([{ topic: 'Orders', partition: 0 }]);
  });
});
