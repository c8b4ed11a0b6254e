import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { codeOf, mustRejoin } from '../failures.js';
import type { Cluster } from '../network/cluster.js';
import { commitOffsets } from '../offsets.js';
import type { CurrentMember } from '../protocol/apis.js';
import { Assignment, Subscription } from '../protocol/kafkajs.js';
import { byTopic, type Request, request } from '../protocol/requests.js';
import type { GroupMember, GroupOptions, Position, TopicPartition } from '../types.js';
import { assign } from './assignment.js';

const HEARTBEAT_MS = 1_000;
const SESSION_TIMEOUT_MS = 10_000;
const REBALANCE_TIMEOUT_MS = 20_000;
const PARTITION_CHECK_MS = 5_000;
const NO_GENERATION = -1;

/** A place in a classic consumer group. It shares out partitions, and fetches nothing. */
export class Membership implements GroupMember {
  private readonly left = new AbortController();
  private memberId = '';
  private generation: number | undefined;
  private share: TopicPartition[] | undefined;
  private announcing: Promise<void> = Promise.resolve();
  /** What this member dealt out, if it leads the group. */
  private dealt: { topics: string[]; counts: Map<string, number>; checkedAt: number } | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: GroupOptions,
  ) {}

  /** Returns once the first share has been announced. */
  async start(): Promise<void> {
    const giveUp = (): void => void this.leave();
    this.options.signal?.addEventListener('abort', giveUp);
    try {
      const share = await this.retry('join', () => this.join());
      this.share = share;
      const first = (async () => this.options.onAssigned(share))();
      this.announcing = first.catch(() => {});
      void this.stay();
      await first;
    } catch (error) {
      await this.leave();
      throw error;
    } finally {
      this.options.signal?.removeEventListener('abort', giveUp);
    }
  }

  commitOffsets(offsets: readonly Position[]): Promise<void> {
    const { cluster, options } = this;
    return cluster.retry(`commit offsets of the group "${options.group}"`, async () => {
      if (this.generation !== undefined && offsets.length > 0)
        await commitOffsets(cluster, options.group, offsets, this.ids());
    });
  }

  async leave(): Promise<void> {
    if (this.left.signal.aborted) return;
    this.left.abort();
    this.generation = undefined;
    // If this fails, the session times out instead.
    if (this.memberId) await this.send(request('LeaveGroup', this.ids())).catch(() => {});
  }

  private async stay(): Promise<void> {
    const { signal } = this.left;
    while (!signal.aborted) {
      try {
        await sleep(HEARTBEAT_MS, undefined, { signal });
        await this.retry('stay in', async () => {
          if (!(await this.isCurrent())) this.announce(await this.join());
        });
      } catch (error) {
        if (!signal.aborted) this.options.onError?.(error);
      }
    }
  }

  /** Sends a heartbeat. The leader also looks for partitions that nobody has. */
  private async isCurrent(): Promise<boolean> {
    if (this.generation === undefined) return false;
    try {
      await this.send(request('Heartbeat', this.ids()));
    } catch (error) {
      if (mustRejoin(error)) return false;
      throw error;
    }
    const { dealt } = this;
    if (!dealt || Date.now() < dealt.checkedAt + PARTITION_CHECK_MS) return true;
    dealt.checkedAt = Date.now();
    return isDeepStrictEqual(await this.partitionCounts(dealt.topics), dealt.counts);
  }

  private async join(): Promise<TopicPartition[]> {
    const { signal } = this.left;
    this.generation = undefined;
    const coordinator = await this.cluster.coordinator('group', this.options.group);
    const metadata = Subscription.encode({ version: 0, topics: this.options.topics });
    const joining = request('JoinGroup', {
      ...this.ids(),
      sessionTimeout: SESSION_TIMEOUT_MS,
      rebalanceTimeout: REBALANCE_TIMEOUT_MS,
      protocolType: 'consumer',
      groupProtocols: [{ name: 'headrace', metadata }],
    });
    const joined = await coordinator.hold(joining, 'control', signal).catch((error: unknown) => {
      const { memberId } = error as { memberId?: string };
      if (!memberId && codeOf(error) !== 'UNKNOWN_MEMBER_ID') throw error;
      this.memberId = memberId ?? '';
    });
    if (!joined) return this.join();

    const { generationId, memberId, leaderId, members } = joined;
    this.memberId = memberId;
    this.dealt = undefined;
    const groupAssignment = memberId === leaderId ? await this.deal(members) : [];
    const syncing = request('SyncGroup', { ...this.ids(), generationId, groupAssignment });
    const { memberAssignment } = await coordinator.hold(syncing, 'control', signal);
    signal.throwIfAborted();
    this.generation = generationId;
    return Object.entries(Assignment.decode(memberAssignment)?.assignment ?? {}).flatMap(
      ([topic, partitions]) => partitions.map((partition) => ({ topic, partition })),
    );
  }

  private async deal(members: readonly { memberId: string; memberMetadata: Buffer }[]) {
    const subscriptions = new Map(
      members.map((member) => [member.memberId, Subscription.decode(member.memberMetadata).topics]),
    );
    const topics = [...new Set([...subscriptions.values()].flat())];
    const counts = await this.partitionCounts(topics);
    this.dealt = { topics, counts, checkedAt: Date.now() };
    return [...assign(subscriptions, counts)].map(([memberId, share]) => {
      const nested = byTopic(share, ({ partition }) => partition);
      const assignment = Object.fromEntries(nested.map((t) => [t.topic, t.partitions]));
      return { memberId, memberAssignment: Assignment.encode({ version: 0, assignment }) };
    });
  }

  /** Heartbeats go on while the listener works. */
  private announce(share: TopicPartition[]): void {
    if (isDeepStrictEqual(share, this.share)) return;
    this.share = share;
    this.announcing = this.announcing
      .then(() => (this.left.signal.aborted ? undefined : this.options.onAssigned(share)))
      .catch((error: unknown) => this.options.onError?.(error));
  }

  private async partitionCounts(topics: readonly string[]): Promise<Map<string, number>> {
    const found = await this.cluster.lookUp(topics);
    return new Map([...found].map(([topic, leaders]) => [topic, leaders.length]));
  }

  private ids(): CurrentMember {
    const { memberId, generation = NO_GENERATION } = this;
    return { groupId: this.options.group, memberId, groupGenerationId: generation };
  }

  private async send<T>(request: Request<T>): Promise<T> {
    return (await this.cluster.coordinator('group', this.options.group)).send(request);
  }

  private retry<T>(verb: string, attempt: () => Promise<T>): Promise<T> {
    return this.cluster.retry(
      `${verb} the group "${this.options.group}"`,
      attempt,
      this.left.signal,
    );
  }
}
