// Kafka skips end markers only while a partition has no leader, which no test can time. The same
// state comes of writing to a partition that the coordinator was never told of.

import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Cluster } from '../../../shared/adapters/kafka/network/cluster.js';
import { request } from '../../../shared/adapters/kafka/protocol/requests.js';
import { lastTransactionRequest } from '../../../shared/adapters/kafka/protocol/transaction-requests.js';
import { Producer, queuesOf } from '../../../shared/adapters/kafka/writing/producer.js';
import { markerNumber } from '../../../shared/engine/log.js';
import { type KafkaBroker, startKafka } from '../../support/kafka.js';
import { newTopic, openLog } from '../../support/kafka-admin.js';
import { kafkaProxy } from '../../support/kafka-proxy.js';
import { appendOf, readAll, textsOf } from '../../support/log-conformance.js';

const ACL = { topic: 2, cluster: 4, literal: 3, write: 4, alter: 7, deny: 2, allow: 3 };
let kafka: KafkaBroker;

beforeAll(async () => {
  kafka = await startKafka({
    listeners: { SASL: 'SASL_PLAINTEXT' },
    properties: {
      'transaction.partition.verification.enable': false,
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'allow.everyone.if.no.acl.found': true,
      'super.users': 'User:ANONYMOUS',
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.sasl.plain.sasl.jaas.config':
        'org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";',
    },
  });
});
afterAll(() => kafka?.stop());

/** A writer of an output topic with two partitions, which keeps its marker on another topic. */
async function newWriter() {
  const log = openLog({ brokers: kafka.brokers });
  const [topic, output] = [await newTopic(log), await newTopic(log, 2)];
  const cluster = new Cluster({ brokers: kafka.brokers });
  onTestFinished(() => cluster.close());
  const marker = (commit: number) => ({ writer: topic, topic, outputs: [output], commit });
  const appends = (text: string) => [0, 1].map((partition) => appendOf(output, partition, [text]));
  const send = (api, fields) => cluster.retry(api, () => cluster.askAny(request(api, fields)));
  // This also has the broker make its own topics.
  await log.appendOnce(marker(1), appends('one'));
  return {
    log,
    output,
    send,
    marker,
    appends,
    read: () => Promise.all([0, 1].map((each) => readAll(log, output, each).then(textsOf))),
    epoch: async () => (await cluster.askAny(lastTransactionRequest(topic))).producerEpoch,
    /** Tries commit 2 and dies, with the second partition or the marker left open, or both. */
    async leaveHanging(transactionResult: boolean | undefined, hangs: string) {
      const writer = { transactionalId: topic, groupId: topic };
      const identity = await send('InitProducerId', { ...writer, transactionTimeout: 60_000 });
      const ids = { ...writer, ...identity };
      const partitions = hangs.includes('records') ? [0] : [0, 1];
      await send('AddPartitionsToTxn', { ...ids, topics: [{ topic: output, partitions }] });
      await new Producer(cluster, identity, topic).send(queuesOf(appends('first try')));
      if (!hangs.includes('marker')) await send('AddOffsetsToTxn', ids);
      const offsets = [{ partition: 0, offset: markerNumber.of(marker(2)) }];
      await send('TxnOffsetCommit', { ...ids, topics: [{ topic, partitions: offsets }] });
      if (transactionResult !== undefined) await send('EndTxn', { ...ids, transactionResult });
    },
  };
}

const inBoth = (...texts: string[]) => [texts, texts];

describe('a transaction that Kafka ended without all of its markers', () => {
  describe.each(['records', 'marker', 'records and marker'])('with its %s open', (hangs) => {
    it.each([
      ['committed', true, 'first try'],
      ['aborted', false, 'second try'],
      ['left to its successor to abort', undefined, 'second try'],
    ])('is written once if it was %s', async (_, result, written) => {
      const { log, marker, appends, leaveHanging, read } = await newWriter();
      await leaveHanging(result, hangs);
      expect(await log.appendOnce({ ...marker(2), outputs: [] }, appends('second try'))).toBe(true);
      expect(await read()).toEqual(inBoth('one', written));
    });

    it.each([true, false])('tells a void marker that it was written: %s', async (isWritten) => {
      const { log, marker, appends, leaveHanging, read } = await newWriter();
      await leaveHanging(isWritten, hangs);
      expect(await log.appendOnce({ ...marker(2), isVoid: true }, [])).toBe(isWritten);
      await log.appendOnce(marker(3), appends('three'));
      expect(await read()).toEqual(inBoth('one', ...(isWritten ? ['first try'] : []), 'three'));
    });
  });

  it.each(['AddPartitionsToTxn', 'AddOffsetsToTxn'] as const)(
    'is ended by its own writer before the call returns, after a lost %s',
    async (api) => {
      const { log, marker, appends, read } = await newWriter();
      const proxy = await kafkaProxy(kafka.brokers[0]);
      proxy.swallow(api);
      await openLog({ brokers: proxy.brokers }).appendOnce(marker(2), appends('two'));
      expect(proxy.stillToLose()).toBe(0);
      expect(await read()).toEqual(inBoth('one', 'two'));
      const { writer, topic } = marker(2);
      expect(await log.groupOffsets(writer, topic)).toEqual([markerNumber.of(marker(2))]);
    },
  );
});

describe('a repair', () => {
  it.each([true, false])('is reported, with whether it committed: %s', async (commits) => {
    const { log, output, marker, appends, leaveHanging } = await newWriter();
    await leaveHanging(commits, 'records');
    const repairs = [];
    await log.appendOnce(marker(2), appends('second try'), (repair) => repairs.push(repair));
    expect(repairs).toEqual([{ topic: output, partition: 1, commits }]);
  });

  it('can be turned off, and the task then waits without starting producers', async () => {
    const { log, output, marker, appends, leaveHanging, read, epoch } = await newWriter();
    await leaveHanging(undefined, 'records');
    const before = await epoch();
    const proxy = await kafkaProxy(kafka.brokers[0]);
    const stuck = openLog({ brokers: proxy.brokers, repairsTransactions: false });
    await expect(stuck.appendOnce(marker(2), appends('second try'))).rejects.toMatchObject({
      code: 'KAFKA_HANGING',
      message: expect.stringMatching(`turned off.*"${output}" partition 1.*It was aborted`),
    });
    expect(proxy.count('WriteTxnMarkers')).toBe(0);
    // Aborting the open transaction takes one, and the producer that follows it another.
    expect(await epoch()).toBeLessThanOrEqual(before + 2);
    expect(proxy.count('DescribeProducers')).toBeGreaterThan(5);
    await log.appendOnce(marker(2), appends('second try'));
    expect(await read()).toEqual(inBoth('one', 'second try'));
  });
});

describe('a broker that will not describe transactions', () => {
  /** Where the first error code of each reply lies. */
  const CODE_AT = { DescribeTransactions: () => 6, DescribeProducers: (body) => 11 + body[6] };

  async function logDenied(api: string, errorCode: number) {
    const proxy = await kafkaProxy(kafka.brokers[0]);
    proxy.rewrite(api, (body) => void body.writeInt16BE(errorCode, CODE_AT[api](body)));
    return { proxy, denied: openLog({ brokers: proxy.brokers }) };
  }

  it.each([
    ['DescribeTransactions', 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED', 53],
    ['DescribeTransactions', 'CLUSTER_AUTHORIZATION_FAILED', 31],
    ['DescribeTransactions', 'UNSUPPORTED_VERSION', 35],
    ['DescribeProducers', 'CLUSTER_AUTHORIZATION_FAILED', 31],
    ['DescribeProducers', 'UNSUPPORTED_VERSION', 35],
  ])('gets output when it answers %s with %s', async (api, _, errorCode) => {
    const { marker, appends, read } = await newWriter();
    const { proxy, denied } = await logDenied(api, errorCode);
    for (const commit of [1, 2, 3]) await denied.appendOnce(marker(commit), appends(`${commit}`));
    expect(proxy.count(api)).toBeGreaterThan(0);
    expect(await read()).toEqual(inBoth('one', '2', '3'));
  });

  it('loses no commit that hangs, whose ending it cannot learn', async () => {
    const { log, marker, appends, leaveHanging, read } = await newWriter();
    await leaveHanging(true, 'records and marker');
    const { proxy, denied } = await logDenied('DescribeTransactions', 53);
    await expect(denied.appendOnce(marker(2), appends('second try'))).rejects.toThrow(
      /allow this user DescribeTransactions/,
    );
    expect(proxy.count('InitProducerId')).toBe(0);
    await log.appendOnce(marker(2), appends('second try'));
    expect(await read()).toEqual(inBoth('one', 'first try'));
  });
});

describe('a user with few permissions', () => {
  const asUser = () =>
    openLog({
      brokers: [kafka.listeners.SASL],
      sasl: { mechanism: 'plain', username: 'app', password: 'secret' },
    });
  const rule = (resourceType: number, resourceName: string, operation: number, permissionType) => ({
    ...{ resourceType, resourceName, operation, permissionType },
    ...{ resourcePatternType: ACL.literal, principal: 'User:app', host: '*' },
  });

  it('writes a topic that it may not read', async () => {
    const { output, send, marker, appends, read } = await newWriter();
    await send('CreateAcls', { creations: [rule(ACL.topic, output, ACL.write, ACL.allow)] });
    const user = asUser();
    await expect
      .poll(() => readAll(user, output).catch(String))
      .toContain('TOPIC_AUTHORIZATION_FAILED');
    await user.appendOnce(marker(2), appends('two'));
    expect(await read()).toEqual(inBoth('one', 'two'));
  });

  it('writes nothing, and names the way out, until the transaction may be ended', async () => {
    const { log, send, marker, appends, leaveHanging, read } = await newWriter();
    await send('CreateAcls', {
      creations: [rule(ACL.cluster, 'kafka-cluster', ACL.alter, ACL.deny)],
    });
    await leaveHanging(false, 'records');
    await expect(asUser().appendOnce(marker(2), appends('second try'))).rejects.toMatchObject({
      code: 'KAFKA_HANGING',
      message: expect.stringContaining('Alter on the cluster'),
    });
    await log.appendOnce(marker(2), appends('second try'));
    expect(await read()).toEqual(inBoth('one', 'second try'));
  });
});
