import { startEventHubsProxy } from '../support/event-hubs-kafka/proxy.js';
import { type ClusterBroker, startKafkaCluster } from '../support/kafka-cluster.js';

/** Returns once the fault has taken hold, with the way to end it. */
export type BrokerFault = () => Promise<() => Promise<void>>;

/** What a run's topics are on, and what can befall it. */
export interface Brokers {
  /** How the app reaches them. */
  readonly env: Record<string, string>;
  /** Where the input is written and the output is read. */
  readonly direct: readonly string[];
  readonly hasTransactions: boolean;
  readonly faults: Record<string, BrokerFault>;
  stop(): Promise<void>;
}

/** Three real brokers. Each kind of fault goes round them, from a different one. */
export async function startCluster(): Promise<Brokers> {
  const cluster = await startKafkaCluster();
  type Act = (node: ClusterBroker) => unknown;
  const inTurn = (first: number, strike: Act, mend: Act): BrokerFault => {
    let turn = first;
    return async () => {
      const node = cluster.nodes[turn++ % cluster.nodes.length];
      await strike(node);
      await cluster.untilFenced(node);
      return async () => {
        await mend(node);
        await cluster.untilWhole();
      };
    };
  };
  return {
    env: { HEADRACE_KAFKA_BROKERS: cluster.brokers.join(',') },
    direct: cluster.brokers,
    hasTransactions: true,
    faults: {
      // The broker that the settings list first is the one whose old view does most harm.
      'broker cut off': inTurn(
        0,
        (node) => node.cutOff(),
        (node) => node.reconnect(),
      ),
      'broker killed': inTurn(
        1,
        (node) => node.kill(),
        (node) => node.start(),
      ),
      'broker frozen': inTurn(
        2,
        (node) => node.freeze(),
        (node) => node.thaw(),
      ),
    },
    stop: cluster.stop,
  };
}

/** The proxy that behaves as Event Hubs does, over this broker. */
export async function startEventHubs(broker: string): Promise<Brokers> {
  const proxy = await startEventHubsProxy(broker);
  return {
    env: proxy.env,
    direct: [broker],
    hasTransactions: false,
    faults: {
      async 'service restarted'() {
        proxy.restart();
        return async () => {};
      },
    },
    stop: async () => proxy.stop(),
  };
}
