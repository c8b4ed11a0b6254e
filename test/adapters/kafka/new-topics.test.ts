import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Cluster } from '../../../shared/adapters/kafka/network/cluster.js';
import { brokerError } from '../../../shared/adapters/kafka/protocol/kafkajs.js';
import { createTopics } from '../../../shared/adapters/kafka/topics.js';

const NOT_LEADER_FOR_PARTITION = 6;

/** The controller takes the topic at once, and its brokers need `ms` to lead it. */
function createOnClusterThatNeeds(ms: number): Promise<void> {
  vi.useFakeTimers({ toFake: ['Date'], now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const cluster = Object.assign(new Cluster({ brokers: ['127.0.0.1:1'] }), {
    lookUp: async () => new Map(),
    controller: async () => ({ send: async () => ({ topicErrors: [{ errorCode: 0 }] }) }),
    offersTransactions: async () => true,
    async leaders() {
      if (Date.now() >= ms) return [];
      vi.setSystemTime(Date.now() + 15_000);
      throw brokerError(NOT_LEADER_FOR_PARTITION);
    },
  });
  return createTopics(cluster, [{ name: 'orders', partitions: 1, compacted: false }]);
}

describe('a new topic', () => {
  it('is waited for while a busy cluster opens its partitions', async () => {
    await expect(createOnClusterThatNeeds(45_000)).resolves.toBeUndefined();
  });

  it('is an outage if it gets no leader in a minute', async () => {
    await expect(createOnClusterThatNeeds(600_000)).rejects.toMatchObject({ kind: 'outage' });
  });
});
