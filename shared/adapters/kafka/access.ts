// Asks what a user may do, without the right to list ACLs and without changing anything.

import { codeOf, isDenied } from './failures.js';
import { Cluster } from './network/cluster.js';
import { metadataRequest } from './protocol/metadata.js';
import { type Request, request, uncheckedRequest } from './protocol/requests.js';
import { mayHang } from './protocol/transaction-requests.js';
import type { KafkaConnection } from './types.js';

/** Each operation's bit in a broker's answer. */
const OPERATIONS = { Read: 3, Write: 4, Alter: 7, DescribeConfigs: 10 };
const TOPIC_AUTHORIZATION_FAILED = 29;
const TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53;
/** No producer has this id, so a request that names it can only be refused. */
const NOBODY = { producerId: String(2n ** 62n), producerEpoch: 0 };

/** In the words of Kafka's ACLs. */
export type Permission = { readonly name: string } & (
  | { readonly resource: 'topic'; readonly operation: 'Read' | 'Write' | 'DescribeConfigs' }
  | { readonly resource: 'group'; readonly operation: 'Read' | 'Describe' }
  | { readonly resource: 'transactional id'; readonly operation: 'Write' }
  | { readonly resource: 'cluster'; readonly operation: 'Alter' }
);

/** What decides which permissions an app needs. */
export interface Traits {
  readonly hasTransactions: boolean;
  readonly mayHang: boolean;
}

export class Access {
  readonly #cluster: Cluster;

  constructor(connection: KafkaConnection) {
    this.#cluster = new Cluster(connection);
  }

  traits(): Promise<Traits> {
    const cluster = this.#cluster;
    return cluster.retry('say what it offers', async () => {
      const hasTransactions = await cluster.usesTransactions();
      return { hasTransactions, mayHang: hasTransactions && mayHang(await cluster.versions()) };
    });
  }

  /** Undefined where the broker does not tell, as Kafka before 2.8 does not for topics. */
  allows(permission: Permission): Promise<boolean | undefined> {
    return this.#cluster.retry('say what this user may do', () => this.ask(permission));
  }

  close(): void {
    this.#cluster.close();
  }

  private async ask({ resource, name, operation }: Permission): Promise<boolean | undefined> {
    const cluster = this.#cluster;
    switch (resource) {
      case 'topic': {
        const [topic] = (await cluster.askAny(metadataRequest([name], true))).topics;
        return topic?.errorCode !== TOPIC_AUTHORIZATION_FAILED && has(topic?.operations, operation);
      }
      case 'cluster':
        return has((await cluster.askAny(metadataRequest([], true))).operations, operation);
      case 'group':
        return this.passes(
          operation === 'Read'
            ? request('Heartbeat', { groupId: name, memberId: 'nobody', groupGenerationId: 0 })
            : request('OffsetFetch', { groupId: name, topics: [] }),
        );
      case 'transactional id': {
        const fields = { ...NOBODY, transactionalId: name, groupId: name };
        const { errorCode } = await cluster.askAny(uncheckedRequest('AddOffsetsToTxn', fields));
        return errorCode !== TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
      }
    }
  }

  /** Any broker checks the permission first, so every other refusal shows that it is there. */
  private passes(probe: Request<unknown>): Promise<boolean> {
    return this.#cluster.askAny(probe).then(
      () => true,
      (error: unknown) => (codeOf(error) ? !isDenied(error) : Promise.reject(error)),
    );
  }
}

function has(bits: number | undefined, operation: keyof typeof OPERATIONS): boolean | undefined {
  return bits === undefined ? undefined : (bits & (1 << OPERATIONS[operation])) !== 0;
}
