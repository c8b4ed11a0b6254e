import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../shared/adapters/kafka/network/connection.js';
import { codecFor } from '../../shared/adapters/kafka/protocol/kafkajs.js';
import { messageFrom } from '../../shared/adapters/kafka/protocol/requests.js';
import { freeAddresses, type KafkaOptions, prepareNode } from './kafka.js';

const BROKER_IDS = [1, 2, 3];
const CONTROLLER_ID = 0;
const POLL_MS = 200;
/** It only catches a cluster that will never get there. */
const PATIENCE_MS = 180_000;

const REPLICATED = {
  'default.replication.factor': 3,
  'min.insync.replicas': 2,
  'offsets.topic.replication.factor': 3,
  'offsets.topic.num.partitions': 3,
  'transaction.state.log.replication.factor': 3,
  'transaction.state.log.min.isr': 2,
  'transaction.state.log.num.partitions': 3,
  // A broker that is back soon leads again, so that the next fault finds it at work.
  'leader.imbalance.check.interval.seconds': 2,
};

export type KafkaCluster = Awaited<ReturnType<typeof startKafkaCluster>>;
export type ClusterBroker = KafkaCluster['nodes'][number];

interface Metadata {
  brokers: { nodeId: number }[];
  topicMetadata: {
    topic: string;
    partitionMetadata: { partitionId: number; leader: number; replicas: number[]; isr: number[] }[];
  }[];
}

/**
 * Three Apache Kafka brokers on loopback with replication 3, and a controller that no fault
 * touches. Each fault returns at once: `untilFenced` and `untilWhole` wait for the cluster to notice.
 */
export async function startKafkaCluster(options: Omit<KafkaOptions, 'listeners'> = {}) {
  // The controller tells each broker where to find it, so each has a listener and a link of its own.
  const lines = BROKER_IDS.map((id) => `CONTROLLER${id}`);
  const addresses = await freeAddresses(['CONTROLLER', ...lines, ...BROKER_IDS.map(String)]);
  const links = await Promise.all(lines.map((line) => linkTo(addresses[line])));
  const controllerListeners = ['CONTROLLER', ...lines];
  const protocols = ['PLAINTEXT', ...controllerListeners].map((name) => `${name}:PLAINTEXT`);
  const prepare = (properties: KafkaOptions['properties']) =>
    prepareNode({
      heapMb: 256,
      ...options,
      properties: {
        ...REPLICATED,
        'listener.security.protocol.map': protocols.join(),
        ...properties,
        ...options.properties,
      },
    });
  const controller = await prepare({
    'node.id': CONTROLLER_ID,
    'process.roles': 'controller',
    'controller.listener.names': controllerListeners.join(),
    'controller.quorum.voters': `${CONTROLLER_ID}@${addresses.CONTROLLER}`,
    listeners: controllerListeners.map((name) => `${name}://${addresses[name]}`).join(),
    'advertised.listeners': lines.map((line, place) => `${line}://${links[place].address}`).join(),
  });
  const nodes = await Promise.all(
    BROKER_IDS.map(async (id, place) => {
      const link = links[place];
      const node = await prepare({
        'node.id': id,
        'process.roles': 'broker',
        'controller.listener.names': lines[place],
        'controller.quorum.voters': `${CONTROLLER_ID}@${link.address}`,
        listeners: `PLAINTEXT://${addresses[id]}`,
      });
      return {
        id,
        address: addresses[id],
        kill: node.kill,
        /** With the data and the port that it had. */
        start: node.start,
        /** Its connections stay open, and new ones are accepted, but nothing is answered. */
        freeze: () => node.signal('SIGSTOP'),
        thaw: () => node.signal('SIGCONT'),
        /** From the controller only. It goes on answering clients with what it last knew. */
        cutOff: link.cut,
        reconnect: link.mend,
        remove: () => node.remove().finally(link.close),
      };
    }),
  );
  const stop = async () => void (await Promise.all([controller, ...nodes].map((n) => n.remove())));
  await Promise.all([controller, ...nodes].map((node) => node.start())).catch(async (error) => {
    await stop();
    throw error;
  });

  const untilWhole = () => untilEach(nodes, isWhole, 'have every replica in sync');
  await untilWhole();
  return {
    brokers: nodes.map(({ address }) => address),
    nodes,
    /** By partition, as `informant` has it. */
    async leadersOf(topic: string, informant = nodes[0]) {
      const { topicMetadata } = await metadataAt(informant.address);
      return topicMetadata
        .find((each) => each.topic === topic)
        .partitionMetadata.sort((a, b) => a.partitionId - b.partitionId)
        .map(({ leader }) => nodes.find(({ id }) => id === leader));
    },
    /** Until the others know that this one has left, and so have taken over what it led. */
    untilFenced: (gone: { readonly id: number }) =>
      untilEach(
        nodes.filter(({ id }) => id !== gone.id),
        ({ brokers }) => brokers.every(({ nodeId }) => nodeId !== gone.id),
        `fence broker ${gone.id}`,
      ),
    /** Until all three agree that all are back, in sync, and leading what they first led. */
    untilWhole,
    stop,
  };
}

function isWhole({ brokers, topicMetadata }: Metadata): boolean {
  return (
    brokers.length === BROKER_IDS.length &&
    topicMetadata
      .flatMap(({ partitionMetadata }) => partitionMetadata)
      .every(
        ({ leader, replicas, isr }) => leader === replicas[0] && isr.length === replicas.length,
      )
  );
}

async function untilEach(
  nodes: readonly { address: string }[],
  isReached: (metadata: Metadata) => boolean,
  goal: string,
): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  const agrees = ({ address }) => metadataAt(address).then(isReached, () => false);
  while ((await Promise.all(nodes.map(agrees))).includes(false)) {
    if (Date.now() > deadline) throw new Error(`Kafka did not ${goal} in ${PATIENCE_MS} ms.`);
    await sleep(POLL_MS);
  }
}

/** About every topic, from this one broker. */
async function metadataAt(address: string): Promise<Metadata> {
  const connection = new Connection(address, { brokers: [address] });
  try {
    await connection.open();
    return await connection.send((versions) =>
      messageFrom(codecFor<Metadata>('Metadata', versions, { topics: [] })),
    );
  } finally {
    connection.close();
  }
}

/** A TCP relay that can be cut. */
async function linkTo(target: string) {
  const port = Number(target.split(':')[1]);
  const clients = new Set<Socket>();
  let isCut = false;
  const server = createServer({ noDelay: true }, (client) => {
    if (isCut) return void client.destroy();
    clients.add(client);
    const upstream = connect({ host: '127.0.0.1', port, noDelay: true });
    pipeline(client, upstream, client, () => clients.delete(client));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    cut() {
      isCut = true;
      for (const client of clients) client.destroy();
    },
    mend() {
      isCut = false;
    },
    close: () => void server.close(),
  };
}
