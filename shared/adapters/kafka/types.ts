/** How to reach a Kafka cluster, or the Kafka endpoint of Event Hubs. */
export interface KafkaConnection {
  /** Each as `host:port`. The rest of the cluster is found through them. */
  readonly brokers: readonly string[];
  readonly clientId?: string;
  /** `true` trusts the usual authorities. */
  readonly tls?: boolean | KafkaTls;
  readonly sasl?: KafkaSasl;
  /** By default, whether a broker has the host name of an Event Hubs namespace. */
  readonly isEventHubs?: boolean;
  /** By default on where the broker offers them, and off for Event Hubs. */
  readonly transactions?: boolean;
  /** Whether to end a transaction that Kafka has left hanging; by default on. */
  readonly repairsTransactions?: boolean;
  /** For what Headrace writes; by default none. Every codec is read. */
  readonly compression?: Compression;
  /** For topics that Headrace creates; by default the broker's. */
  readonly replicationFactor?: number;
}

/** Certificates and keys are PEM text, not paths. */
export interface KafkaTls {
  readonly ca?: string | Buffer;
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  readonly passphrase?: string;
}

export type KafkaSasl =
  | {
      readonly mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512';
      readonly username: string;
      readonly password: string;
    }
  | { readonly mechanism: 'oauthbearer'; token(): Promise<string> };

export type Compression = 'none' | 'gzip' | 'snappy';

export interface ProducerIdentity {
  readonly producerId: string;
  readonly producerEpoch: number;
}

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

/** The next offset to read in a partition. */
export interface Position extends TopicPartition {
  readonly offset: number;
}

export interface GroupOptions {
  readonly group: string;
  readonly topics: readonly string[];
  /** Gives up the wait for the first share. */
  readonly signal?: AbortSignal;
  /**
   * Gets the member's whole share, at first and whenever it changes, one call at a time. A share
   * only spreads load: around a rebalance, two members may hold the same partition.
   */
  onAssigned(assignment: TopicPartition[]): void | Promise<void>;
  /** Hears of failures after the first assignment. The member keeps trying regardless. */
  onError?(error: unknown): void;
}

export interface GroupMember {
  /** Commits offsets to the member's own group. Does nothing during a rebalance. */
  commitOffsets(offsets: readonly Position[]): Promise<void>;
  leave(): Promise<void>;
}
